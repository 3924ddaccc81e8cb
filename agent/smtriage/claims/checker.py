"""From a document to its findings: lower it to blocks, pair what they mention, and judge each pair."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from smtriage.claims.anchors import Anchors
from smtriage.claims.claim import Claim
from smtriage.claims.formats import MARKDOWN, is_read_by_line, is_source, language_of, reader_for
from smtriage.claims.pairer import claims_in, claims_of_existence
from smtriage.claims.records import claims_about
from smtriage.claims.reseeding import reseeds
from smtriage.claims.retired import RETIRED_FACT, find_retired, judge_retired
from smtriage.claims.rules import RULES
from smtriage.claims.rules.verdict import Verdict
from smtriage.claims.runs import Block, Run
from smtriage.claims.sentences import Reading
from smtriage.claims.stance import discredits
from smtriage.files import Document
from smtriage.findings import Finding
from smtriage.hardware import Hardware
from smtriage.settings import TeamFact

SUMMARIES = {rule.name: rule.summary for rule in RULES} | RETIRED_FACT

# Its signatures and examples quote error messages.
_PLAYBOOK_FRONT_MATTER = re.compile(r"---[ \t]*\n(?:(?!---|playbook:).*\n)*+playbook:.*\n(?:(?!---).*\n)*+---")
_FLAG = re.compile(r"""(?:\w=|[\s`]--?\w[\w-]* )["']?\Z""")  # prose shows them too
_SUBJECTS_BY_RANK = ("gpu", "generation", "arch")


def check_document(document: Document, hardware: Hardware, team_facts: Sequence[TeamFact] = ()) -> list[Finding]:
    """Its name says how a document is read."""
    retired = find_retired(document, team_facts)
    starts = [found.start for found in retired]
    by_value: dict[int, list[Claim]] = defaultdict(list)
    verdicts: list[tuple[str, Verdict]] = []
    for block, reading in _blocks(document, hardware, starts):
        sentences = reading.sentences(block)
        claims = [
            *claims_in(block, reading),
            *claims_about(block, reading),
            *claims_of_existence(sentences, block.run.medium, hardware),
        ]
        here = retired[bisect_left(starts, block.run.offsets[0]) : bisect_right(starts, block.run.offsets[-1])]
        if (claims or here) and not _is_discredited(block, reading):
            for claim in claims:
                by_value[claim.value.start].append(claim)
            judged = (judge_retired(found, block, sentences, hardware) for found in here)
            verdicts += [("retired-fact", verdict) for verdict in judged if verdict]
    verdicts += [verdict for claims in by_value.values() for verdict in _judge(claims, hardware)]
    distinct = {(verdict.at.start, verdict.message): (rule, verdict) for rule, verdict in verdicts}
    ordered = [distinct[key] for key in sorted(distinct)]
    contested = _overlapping([verdict for _, verdict in ordered])
    return [_finding(document, rule, verdict, verdict.at.start in contested) for rule, verdict in ordered]


def _blocks(document: Document, hardware: Hardware, others: Sequence[int]) -> Iterator[tuple[Block, Reading]]:
    """Those that hold an anchor."""
    language = language_of(document.path)
    anchors = Anchors(document, hardware, others, in_source=is_source(document))
    for run in _runs_to_read(document.text, language, anchors) if anchors else ():
        reading = Reading(hardware)
        for block in Block.group(reader_for(language)(run)).descendants():
            if anchors.any_in(block.run):
                yield block, reading


def _runs_to_read(text: str, language: str, anchors: Anchors) -> Iterable[Run]:
    whole = Run(text, range(len(text)))
    if is_read_by_line(language):
        return (whole.cut(start, end) for start, end in anchors.stretches())
    if language not in MARKDOWN:
        return [whole]
    front_matter = _PLAYBOOK_FRONT_MATTER.match(text)
    return [anchors.without_far_paragraphs(whole.cut(front_matter.end() if front_matter else 0))]


def _is_discredited(block: Block, reading: Reading) -> bool:
    headings = (block.key, *(ancestor.run for ancestor in block.ancestors()))
    return any(discredits(reading.tokens(run)) for run in headings)


def _judge(claims: list[Claim], hardware: Hardware) -> Iterator[tuple[str, Verdict]]:
    """All the claims about one value. If it is wrong for a GPU, it is not reported again for the GPU's generation."""
    judged = [
        (claim, rule.name, rule.judge(claim, hardware))
        for claim in claims
        for rule in RULES
        if rule.value == claim.value.tag and claim.relation in rule.relations and claim.stance != "quoted"
    ]
    wrong = [(claim, rule, verdict) for claim, rule, verdict in judged if verdict]
    first = min((claim.subject.tag for claim, _, _ in wrong), key=_SUBJECTS_BY_RANK.index, default=None)
    is_shared = len({claim.subject.start for claim, _, _ in judged if claim.subject.tag in ("gpu", first)}) > 1
    for claim, rule, verdict in wrong:
        if claim.subject.tag == first:
            fix = verdict.fix if claim.rewritable and not is_shared else None
            yield rule, replace(verdict, fix=fix, doubtful=verdict.doubtful or claim.stance == "doubtful")


def _overlapping(verdicts: list[Verdict]) -> set[int]:
    """Where two fixes would touch the same characters, as a team's fact and a rule of ours can."""
    fixes = sorted({(verdict.at.start, verdict.at.end, verdict.fix) for verdict in verdicts if verdict.fix})
    contested, reached, reached_from = set(), 0, 0
    for start, end, _ in fixes:
        if start < reached:
            contested |= {reached_from, start}
        reached, reached_from = max((reached, reached_from), (end, start))
    return contested


def _finding(document: Document, rule: str, verdict: Verdict, is_contested: bool) -> Finding:
    at, text = verdict.at, document.text
    is_plainly_written = text[at.start : at.end] == at.text and "\n" not in at.text
    is_fixable = is_plainly_written and not is_contested and not _FLAG.search(text, max(at.start - 30, 0), at.start)
    return Finding.at(
        document,
        at.start,
        at.end,
        rule=rule,
        severity="warning" if verdict.doubtful else "error",
        message=verdict.message,
        fix=verdict.fix if is_fixable and not verdict.doubtful else None,
        source=verdict.source,
        reseeds=reseeds(document.path),
    )

"""A team's own facts: values that were once given for a subject, and must not come back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from smtriage.claims.claim import Stance
from smtriage.claims.rules.verdict import Verdict
from smtriage.claims.runs import Block
from smtriage.claims.sentences import Sentence
from smtriage.claims.stance import stance_of
from smtriage.claims.tokens import Token
from smtriage.files import Document
from smtriage.hardware import Hardware
from smtriage.patterns import compile_re2
from smtriage.settings import TeamFact

RETIRED_FACT = {"retired-fact": "A value that the team's settings have retired is back."}

_SEARCHED_AROUND = 600
_SEPARATORS = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Retired:
    fact: TeamFact
    start: int
    end: int
    text: str
    spelling: str | None  # as the settings give it; none for a pattern's match


def find_retired(document: Document, facts: Sequence[TeamFact]) -> list[Retired]:
    occurrences = (found for fact in facts for found in _occurrences(document.text, fact))
    return sorted(occurrences, key=lambda found: found.start)


def judge_retired(found: Retired, block: Block, sentences: Sequence[Sentence], hardware: Hardware) -> Verdict | None:
    """It is sure only where the subject is named: in the block, a heading above it, or its record."""
    fact = found.fact
    stance = _stance(found, sentences)
    in_a_record = block.run.medium != "prose" or (block.parent and block.parent.is_row)
    surroundings = [*block.siblings(10 if in_a_record else 0), *block.ancestors()]
    runs = [run for near in surroundings for run in (near.run, near.key) if run]
    nearby = _SEPARATORS.sub(" ", " ".join(run.text[:_SEARCHED_AROUND] for run in runs)).lower()
    if found.spelling and not all(word in nearby for word in _SEPARATORS.split(fact.subject.lower())):
        # Of another GPU, the same value may well be true.
        if any(mention.gpus and mention.text.lower() not in nearby for mention in hardware.mentions(fact.subject)):
            return None
        stance = "doubtful" if stance == "asserted" else stance
    message = f"{fact.subject} is {fact.value}, not {found.spelling or found.text}"
    at = Token("word", found.text, found.start, found.end)
    fix = fact.value if block.run.medium == "prose" and found.spelling else None
    verdict = Verdict(at, message, fact.source or "your settings", fix, doubtful=stance == "doubtful")
    return None if stance == "quoted" else verdict


def _stance(found: Retired, sentences: Sequence[Sentence]) -> Stance:
    for sentence in sentences:
        places = [at for at, token in enumerate(sentence.tokens) if token.start < found.end and found.start < token.end]
        if places:
            words = "".join(token.text for token in sentence.tokens)
            before = {token.tag for token in sentence.tokens[max(places[0] - 2, 0) : places[0]]}
            is_corrected = _SEPARATORS.sub("", found.fact.value).lower() in _SEPARATORS.sub("", words).lower()
            if before & {"not", "other", "was", "wrong"} or is_corrected:
                return "quoted"
            return stance_of(sentence, (places[0], places[-1] + 1), stated=False)
    return "asserted"


def _occurrences(text: str, fact: TeamFact) -> Iterator[Retired]:
    right = [match.span() for match in _plain(fact.value).finditer(text)]
    covered = {offset for start, end in right for offset in range(start, end)}
    plain = [(_plain(value), value) for value in fact.retired]
    for expression, spelling in (*plain, *((_compiled(p, fact.subject), None) for p in fact.retired_patterns)):
        for match in expression.finditer(text):
            start, end = match.span()
            if start < end and not covered.issuperset((start, end - 1)):
                yield Retired(fact, start, end, match.group(0), spelling)


@cache
def _plain(value: str) -> re.Pattern[str]:
    """In any letter case and spacing, and not as part of a longer word or number."""
    spaced = r"\s{0,9}".join(map(re.escape, value.split()))
    return re.compile(rf"(?<![a-z0-9])(?<!\d\.){spaced}(?![a-z0-9]|\.\d)", re.IGNORECASE)


def _compiled(pattern: str, subject: str) -> Any:
    return compile_re2(pattern, f"settings: the pattern {pattern!r} for {subject!r}")

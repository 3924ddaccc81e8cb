"""Pairing subjects with values inside a sentence, by the links of data/grammar.toml."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from smtriage.claims.claim import Claim, claims_between
from smtriage.claims.grammar import LINKS, PAIRINGS, Link, Pairing, pattern
from smtriage.claims.runs import Medium
from smtriage.claims.sentences import Sentence
from smtriage.claims.stance import NEGATIVE, relation_of, stance_of, under_heading
from smtriage.claims.tokens import Token
from smtriage.hardware import Hardware

# These stand whatever else the sentence denies: "it fails on B300 (sm_120)" still says what B300 is.
_FIRM = ("is", "family", "between", "inside", "outside", "cannot run")
# These say where a value runs or lies, which leaves it free to be some GPU's architecture too.
_ABOUT_THE_VALUE = ("runs", "cannot run", "inside", "outside")


def claims_in(sentences: Sequence[Sentence], heading: frozenset[str], medium: Medium) -> list[Claim]:
    """For the sentences of one block, under a heading with these tags."""
    claims = []
    for sentence, following in zip(sentences, [*sentences[1:], None], strict=False):
        for pairing in PAIRINGS:
            if pairing.applies_to(sentence.tags):
                for link, match in _matches(sentence, pairing):
                    claims += _claims(sentence, following, pairing, link, match, heading, medium)
    taken = {value for claim in claims for value in claim.values if claim.subject.tag == "gpu"}
    spare = [token for sentence in sentences for token in sentence.tokens if token.tag == "arch" and token not in taken]
    return [replace(claim, stance="doubtful") if _is_corrected(claim, spare[:20]) else claim for claim in claims]


def claims_of_existence(sentences: Sequence[Sentence], medium: Medium, hardware: Hardware) -> Iterator[Claim]:
    """To name a target is to claim that it exists."""
    for sentence in sentences:
        for index, token in enumerate(sentence.tokens):
            if token.target and not hardware.exists(token.target) and NEGATIVE.isdisjoint(sentence.tags):
                stance = stance_of(sentence, (index, index + 1), None, stated=True)
                if stance == "asserted" and medium != "prose" and "build" not in sentence.tags:
                    stance = "doubtful"
                yield Claim(subject=token, relation="exists", values=(token,), cues=sentence.tags, stance=stance)


def _matches(sentence: Sentence, pairing: Pairing) -> Iterator[tuple[Link, re.Match[str]]]:
    shape = pairing.view(sentence.shape)
    paired: set[int] = set()
    for link in (link for link in LINKS if pairing.name in link.pairings):
        for notation in link.patterns:
            position = 0
            while match := pattern(notation).search(shape, position):
                values, subjects = (set(range(*match.span(group))) for group in ("values", "subjects"))
                is_barred = pattern(f"(beside | {link.not_after or 'beside'}) $").search(shape, 0, match.start())
                if is_barred or paired & values or (paired & subjects and link is not LINKS[-1] and link.loose):
                    position = max(match.start() + 1, min(match.end("values"), match.end("subjects")))
                    continue
                if link.relation not in _ABOUT_THE_VALUE:
                    paired |= values | subjects
                position = max(match.end("values"), match.end("subjects"))
                yield link, match


def _claims(
    sentence: Sentence,
    following: Sentence | None,
    pairing: Pairing,
    link: Link,
    match: re.Match[str],
    heading: frozenset[str],
    medium: Medium,
) -> list[Claim]:
    subjects = sentence.terms(match.span("subjects"), pairing.subjects)
    values = sentence.terms(match.span("values"), [pairing.value])
    relation = relation_of(sentence, match.span("values")) if link.relation in ("is", "built for") else link.relation
    if link.relation == "built for" and relation == "is":
        relation = link.relation
    if link.loose:
        relation = "" if "other" in sentence.tags else under_heading(relation, heading)
    if not relation or not subjects or (relation not in _FIRM and _is_denied(sentence, match)):
        return []
    if link.nearest and len(values) < len(subjects):
        subjects = _nearest(sentence, match.span("subjects"), pairing)
    span = min(match.start("subjects"), match.start("values")), max(match.end("subjects"), match.end("values"))
    stance = stance_of(sentence, span, following, stated=link.stated)
    in_one_quotation = 0 != subjects[-1].quote == values[0].quote
    if stance == "asserted" and medium == "prose" and in_one_quotation:
        stance = "doubtful"
    is_a_sentence = medium == "prose" or (medium == "data" and not link.loose)
    return claims_between(subjects, relation, values, sentence.tags | heading & {"ptx"}, stance, is_a_sentence)


def _is_denied(sentence: Sentence, match: re.Match[str]) -> bool:
    return not NEGATIVE.isdisjoint(sentence.tags)


def _nearest(sentence: Sentence, span: tuple[int, int], pairing: Pairing) -> list[Token]:
    """The last subject, and those that a slash ties to it."""
    breaks = [index for index in range(*span) if sentence.tokens[index].tag in ("comma", "and")]
    return sentence.terms((max(breaks, default=span[0]), span[1]), pairing.subjects)


def _is_corrected(claim: Claim, spare: list[Token]) -> bool:
    """The GPU's right architecture stands close by and belongs to no other: the text may be setting the pair right."""
    if claim.stance != "asserted" or claim.subject.tag != "gpu" or claim.value.tag != "arch" or claim.relation != "is":
        return False
    return any(
        abs(token.start - claim.value.start) < 100
        and token.mention
        and claim.subject.mention
        and token.mention.archs == claim.subject.mention.archs
        for token in spare
    )

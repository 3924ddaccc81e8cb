"""Pairing subjects with values inside a sentence, by the links of data/grammar.toml."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from smtriage.claims.claim import Claim, claims_between
from smtriage.claims.corrections import doubting_corrections
from smtriage.claims.grammar import LINKS, PAIRINGS, Link, Pairing, pattern
from smtriage.claims.runs import Block, Medium
from smtriage.claims.sentences import Reading, Sentence
from smtriage.claims.stance import NEGATIVE, holds_despite, may_be_cited, relation_of, stance_of, under_heading
from smtriage.claims.tokens import Token
from smtriage.hardware import Hardware

# These say where a value runs or lies, which leaves it free to be some GPU's architecture too.
_ABOUT_THE_VALUE = ("runs", "cannot run", "inside", "outside")
_CONTRAST_REACH = 6  # words
_IN_A_NAME = ("gpu", "generation", "device", "hyphen", "number", "slash", "comma", "open", "close")


@dataclass(frozen=True)
class _Pair:
    sentence: Sentence
    pairing: Pairing
    link: Link
    match: re.Match[str]

    @property
    def span(self) -> tuple[int, int]:
        edges = (*self.match.span("subjects"), *self.match.span("values"))
        return min(edges), max(edges)

    def relation(self, heading: frozenset[str]) -> str:
        relation = self.link.relation
        if relation == "exactly":
            return "is"
        if (
            relation in ("is", "built for")
            and (modified := relation_of(self.sentence, self.match.span("values"))) != "is"
        ):
            relation = modified
        if self.link.loose:
            start, end = self.span
            around = self.sentence.terms((max(start - _CONTRAST_REACH, 0), end + _CONTRAST_REACH), ["other"])
            relation = "" if around else under_heading(relation, heading)
        return relation if holds_despite(relation, self.sentence.tags) else ""

    def terms(self) -> tuple[list[Token], list[Token]]:
        start, end = self.match.span("subjects")
        subjects = self.sentence.terms((start, end), self.pairing.subjects)
        values = self.sentence.terms(self.match.span("values"), [self.pairing.value])
        if self.link.nearest and len(values) < len(subjects):
            tied = pattern("subject (ABOUT slash ABOUT subject)* $").search(self.match.string, start, end)
            subjects = self.sentence.terms(tied.span() if tied else (start, end), self.pairing.subjects)
        return subjects, values


def claims_in(block: Block, reading: Reading) -> Iterator[Claim]:
    sentences, heading = reading.sentences(block), reading.cues_above(block)
    pairs = [list(_pairs(sentence)) for sentence in sentences]
    if not any(pairs):
        return iter(())
    claims = [
        [claim for pair in found for claim in _claims(pair, following, heading, block.run.medium)]
        for found, following in zip(pairs, [*sentences[1:], reading.reply_to(block)], strict=True)
    ]
    return doubting_corrections(sentences, claims)


def claims_of_existence(sentences: Sequence[Sentence], medium: Medium, hardware: Hardware) -> Iterator[Claim]:
    """To name a target is to claim that it exists."""
    for sentence in (sentence for sentence in sentences if not NEGATIVE & sentence.tags):
        for index, token in enumerate(sentence.tokens):
            if token.tag == "arch" and token.target and not hardware.exists(token.target):
                stance = stance_of(sentence, (index, index + 1), stated=True)
                if stance == "asserted" and medium != "prose" and "build" not in sentence.tags:
                    stance = "doubtful"
                yield Claim(subject=token, relation="exists", values=(token,), cues=sentence.tags, stance=stance)


def _pairs(sentence: Sentence) -> Iterator[_Pair]:
    for pairing in PAIRINGS:
        if not pairing.applies_to(sentence.tags):
            continue
        shape = pairing.view(sentence.shape)
        paired: set[int] = set()
        for link in LINKS:
            for notation in link.patterns if pairing.name in link.pairings else ():
                for match in _free_matches(shape, notation, link, paired):
                    yield _Pair(sentence, pairing, link, match)


def _free_matches(shape: str, notation: str, link: Link, paired: set[int]) -> Iterator[re.Match[str]]:
    position = 0
    while match := pattern(notation).search(shape, position):
        values, subjects = (set(range(*match.span(group))) for group in ("values", "subjects"))
        ends = match.end("values"), match.end("subjects")
        is_barred = pattern(f"(beside | {link.not_after}) $").search(shape, max(match.start() - 8, 0), match.start())
        if (
            is_barred
            or (paired & values and (not link.stated or paired & subjects))
            or (link.loose and paired & subjects)
        ):
            position = min(ends)
            continue
        if link.relation not in _ABOUT_THE_VALUE:
            paired |= values | subjects
        position = max(ends)
        yield match


def _claims(pair: _Pair, following: Sentence, heading: frozenset[str], medium: Medium) -> list[Claim]:
    sentence, link, relation = pair.sentence, pair.link, pair.relation(heading)
    subjects, values = pair.terms()
    if not relation or not subjects or (link.loose and _ends_another_string(sentence, subjects[-1], values[0])):
        return []
    stance = stance_of(sentence, pair.span, following, stated=link.stated)
    if stance == "asserted" and medium == "prose" and may_be_cited(sentence, pair.span):
        stance = "doubtful"
    is_a_sentence = medium == "prose" or (medium == "data" and not link.loose)
    # Correcting "is X, not Y" to "is Y, not Y" would help nobody.
    rewritable = is_a_sentence and not sentence.fits("not [arch generation]")
    # Where each GPU is given a target of its own, it is not one whose PTX would do.
    is_per_gpu = "build" in heading or sentence.fits("(arch for device? gpu .*){2}")
    cues = sentence.tags | (heading & {"ptx", "cubin"}) | ({"cubin"} if is_per_gpu else set())
    return claims_between(subjects, relation, values, cues, stance, rewritable)


def _ends_another_string(sentence: Sentence, subject: Token, value: Token) -> bool:
    """Across two strings, a name pairs with a value only if it stands by itself, and not at the end of a sentence."""
    others = [token for token in sentence.tokens if token.quote == subject.quote and token.tag not in _IN_A_NAME]
    return 0 != subject.quote != value.quote and len(others) > 1

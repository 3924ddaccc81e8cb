"""A wrong value with the right one close by: the text may be setting it right, in words that no cue covers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from smtriage.claims.claim import Claim
from smtriage.claims.grammar import pattern
from smtriage.claims.sentences import Sentence
from smtriage.claims.tokens import Token

_CLOSE_BY = 100  # characters


def doubting_corrections(sentences: Sequence[Sentence], claims: Sequence[list[Claim]]) -> Iterator[Claim]:
    """`claims` holds those of each sentence."""
    owners = {value: c.subject.gpus for found in claims for c in found if c.subject.gpus for value in c.values}
    for index, found in enumerate(claims):
        for claim in found:
            unowned = (t for near in sentences[index : index + 2] for t in _affirmed(near) if t not in owners)
            its_own = (t for t in _affirmed(sentences[index]) if owners.get(t) == claim.subject.gpus)
            is_plain = claim.stance == "asserted" and claim.relation == "is" and claim.subject.gpus
            is_corrected = is_plain and any(_corrects(token, claim) for token in (*unowned, *its_own))
            yield replace(claim, stance="doubtful") if is_corrected else claim


def _affirmed(sentence: Sentence) -> list[Token]:
    return [sentence.tokens[match.start()] for match in pattern("(?<! not) arch").finditer(sentence.shape)]


def _corrects(token: Token, claim: Claim) -> bool:
    """In another spelling it is a second claim, as in "9.0 (sm_90)"."""
    value = claim.value
    is_spelled_alike = value.tag == "arch" and ("." in token.text) == ("." in value.text)
    return is_spelled_alike and token.archs == claim.subject.archs and abs(token.start - value.start) < _CLOSE_BY

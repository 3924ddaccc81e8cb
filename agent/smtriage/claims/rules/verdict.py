"""What a rule answers, and how rules name things in their messages."""

from collections.abc import Callable
from dataclasses import dataclass

from smtriage.claims.claim import Claim
from smtriage.claims.tokens import Token
from smtriage.hardware import Hardware


@dataclass(frozen=True)
class Verdict:
    at: Token
    message: str  # the same for every spelling of one wrong fact, since copies are grouped by it
    source: str
    fix: str | None = None
    doubtful: bool = False


@dataclass(frozen=True)
class Rule:
    name: str
    summary: str
    value: str  # the tag of the values that it judges
    relations: tuple[str, ...]
    judge: Callable[[Claim, Hardware], Verdict | None]


def named(term: Token) -> str:
    """One spelling for each GPU, generation and architecture."""
    if term.target:
        return str(term.target)
    if term.gpus:
        return term.gpus[0].name if len(term.gpus) == 1 else term.text
    if term.tag == "generation":
        variant = term.archs[0].variant
        return variant if variant and len(term.archs) == 1 else term.archs[0].generation
    return f"sm_{term.archs[0].current_sm // 10}x" if term.archs else term.text


def architectures(term: Token) -> str:
    return either([f"sm_{sm}" for sm in sorted({arch.current_sm for arch in term.archs})])


def described(term: Token) -> str:
    return named(term) if term.tag == "arch" else f"{named(term)} ({architectures(term)})"


def source_of(term: Token) -> str:
    return (term.gpus[0] if term.gpus else term.archs[0]).sources[0]


def either(options: list[str]) -> str:
    *others, last = dict.fromkeys(options)
    return f"{', '.join(others)} or {last}" if others else last

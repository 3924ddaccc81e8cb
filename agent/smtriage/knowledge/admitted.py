"""Reading which architectures a refusal says that it admits: "sm_80 or newer", "SM 10.x", "[90, 100]", "Hopper"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from smtriage.hardware import Arch, Hardware, parse_target
from smtriage.knowledge.vocabulary import pattern

_NUMBER = re.compile(r"(?<![\w.])(?:\(\d{1,2}, ?\d\)|\d{1,2}\.[\dx][af]?|\d{1,4}x?[af]?)(?![\w]|\.\d)", re.IGNORECASE)
_MAJOR = re.compile(r"(\d{1,2})(?:\.?x)?", re.IGNORECASE)
_FROM_BEFORE = re.compile(r"(?:>=?|≥|least|minimum|min\b|from|since|than|above)[^\d<]{0,28}$", re.IGNORECASE)
_FROM_AFTER = re.compile(
    r"\+|\s*<=|[^\d,;]{0,18}(?:(?:or|and|&) (?:newer|higher|above|later|greater|up|more|beyond|better)|以上|或更)",
    re.IGNORECASE,
)
_UP_TO_BEFORE = re.compile(
    r"(?:(?P<strictly><|below|less than)|<=|≤|up to|at most|maximum)[^\d>=]{0,16}$", re.IGNORECASE
)
_RANGE_BETWEEN = re.compile(r"\)?\s*(?:-|–|~|to|through)\s*\(?", re.IGNORECASE)


@dataclass(frozen=True)
class Admitted:
    archs: frozenset[Arch]
    open_ended: bool  # a minimum


@dataclass(frozen=True, order=True)
class _Value:
    start: int
    end: int
    sms: tuple[int, ...]


def read_admitted(text: str, hardware: Hardware) -> Admitted | None:
    """None where the text names no architecture."""
    text = pattern("{not-a-capability}").sub(" ", pattern("{end-of-requirement}").split(text, 1)[0])
    text, *exceptions = pattern("{excepting}").split(text, 1)
    values = _values(text, hardware)
    if not values:
        return None
    every = set(hardware.archs)
    listed: set[int] = set()
    ceiling, open_ended = max(every), False
    for previous, value in zip([None, *values], values, strict=False):
        before = text[previous.end if previous else 0 : value.start]
        if previous and (_RANGE_BETWEEN.fullmatch(before) or ("between" in text and "and" in before)):
            listed |= {sm for sm in every if min(previous.sms) <= sm <= max(value.sms)}
        elif limit := _UP_TO_BEFORE.search(before):
            ceiling = min(value.sms) - 1 if limit["strictly"] else max(value.sms)
            listed = listed or every
        elif _FROM_BEFORE.search(before) or _FROM_AFTER.match(text, value.end):
            listed |= {sm for sm in every if sm >= min(value.sms)}
            open_ended = True
        else:
            listed |= _first_family(value, hardware)
    listed -= {sm for exception in exceptions for value in _values(exception, hardware) for sm in value.sms}
    archs = frozenset(hardware.archs[sm] for sm in listed if sm <= ceiling)
    return Admitted(archs, open_ended and ceiling == max(every))


def _values(text: str, hardware: Hardware) -> list[_Value]:
    named = [_Value(m.start, m.end, tuple(arch.sm for arch in m.archs)) for m in hardware.mentions(text) if m.archs]
    bare = [value for value in _numbers(text, hardware) if not any(n.start <= value.start < n.end for n in named)]
    return sorted([*named, *bare])


def _first_family(value: _Value, hardware: Hardware) -> set[int]:
    """Of a generation with several: "needs Blackwell" promises nothing to the others."""
    return set(value.sms) & hardware.family_of(hardware.archs[min(value.sms)])


def _numbers(text: str, hardware: Hardware) -> Iterator[_Value]:
    for number in _NUMBER.finditer(text):
        target, major = parse_target(number[0]), _MAJOR.fullmatch(number[0])
        if target and target.sm in hardware.archs:
            yield _Value(*number.span(), (target.sm,))
        elif major and (members := tuple(sm for sm in hardware.archs if sm // 10 == int(major[1]))):
            yield _Value(*number.span(), members)

"""Comparing and computing with values, one of which may be the GPU in an encoding that only its use reveals."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import re2

from smtriage.gates.evaluation.logic import Maybe, Truth, any_of, negate
from smtriage.gates.spelling import in_string, spellings
from smtriage.hardware import Target, load_hardware
from smtriage.patterns import re2_options

Value = Any  # a number, string, tuple, None, Truth, Gpu or Member

_ORDER: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
}
_LOWEST_PACKED, LOWEST_TIMES_TEN = 20, 300  # a number below the first is a major one
_LONGEST_JOINED = 1000
_LARGEST_NUMBER = 2**64
_QUIET = re2_options()


@dataclass(frozen=True)
class Gpu:
    """103, 1030, 10, (10, 3), 10.3 or "sm_103a": whichever it is compared with."""

    sm: int

    @property
    def pair(self) -> tuple[int, int]:
        return divmod(self.sm, 10)

    def is_in_family_of(self, sm: int) -> bool:
        arch = load_hardware().archs.get(sm)
        return self.sm in arch.family if arch and arch.family else self.sm // 10 == sm // 10


@dataclass(frozen=True)
class Member:
    """Of an enum of architectures."""

    sm: int
    aliased: bool = False  # in an enum where a renamed architecture may keep its old place in the order


class Table(tuple[Value, ...]):
    """A dictionary. As in Python, `in` is about its keys."""

    values: tuple[Value, ...]

    def get(self, key: Value, default: Value, unknown: Maybe) -> Value:
        for own, value in zip(self, self.values, strict=True):
            if (found := compare("==", key, own, unknown)) is not False:
                return value if found is True else unknown
        return default


def old_number(sm: int) -> int:
    return next((arch.sm for arch in load_hardware().archs.values() if arch.renamed_to == sm), sm)


def compare(op: str, left: Value, right: Value, unknown: Maybe) -> Truth:
    if op in ("!=", "not in"):
        return negate(compare("==" if op == "!=" else "in", left, right, unknown))
    if isinstance(left, Maybe) or isinstance(right, Maybe):
        return unknown
    if op == "in" and isinstance(right, tuple):
        # Beside "sm_100", "sm_100f" is one more spelling of that architecture, and not its family's build.
        items = (item for item in right if not (isinstance(item, str) and item[-1:] == "f" and item[:-1] in right))
        return any_of(compare("==", left, item, unknown) for item in items)
    if op in ("in", "matches"):
        return _search(op, left, right, unknown)
    if op == "==" and isinstance(left, tuple) and isinstance(right, tuple) and len(left) == len(right):
        return negate(any_of(compare("!=", one, other, unknown) for one, other in zip(left, right, strict=True)))
    try:
        right, left = _align(op, right, left) if isinstance(right, Gpu | Member) else (right, left)
        left, right = _align(op, left, right) if isinstance(left, Gpu | Member) else (left, right)
        return _ORDER[op](left, right)
    except TypeError:
        return unknown


def compute(op: str, left: Value, right: Value, unknown: Maybe) -> Value:
    if isinstance(left, str) and isinstance(right, Gpu):  # "sm_" + ..., "%d%d" % ...
        return right
    if isinstance(left, Gpu):
        # `arch / 100` divides the macro's encoding, and `cc * 10` may begin to pack a major number.
        left = left.sm * 10 if right == 100 and op != "*" else left.sm
    numbers = all(isinstance(side, int | float) and abs(side) < _LARGEST_NUMBER for side in (left, right))
    joined = op == "+" and type(left) is type(right) and isinstance(left, str | tuple) and len(left) < _LONGEST_JOINED
    try:
        return ARITHMETIC[op](left, right) if numbers or joined else unknown
    except (TypeError, ZeroDivisionError):
        return unknown


def _align(op: str, arch: Gpu | Member, other: Value) -> tuple[Value, Value]:
    """Both sides in one encoding."""
    if isinstance(other, Gpu | Member):
        aliased = op != "==" and any(isinstance(side, Member) and side.aliased for side in (arch, other))
        return (old_number(arch.sm), old_number(other.sm)) if aliased else (arch.sm, other.sm)
    if isinstance(other, str):
        if not (target := in_string(other)):
            return str(arch.sm // 10), other
        covered = op == "==" and target.suffix == "f" and Gpu(arch.sm).is_in_family_of(target.sm)
        return target.sm if covered else arch.sm, target.sm
    if isinstance(other, tuple):
        parts = tuple(int(part[0]) if isinstance(part, str) and part[:1].isdecimal() else part for part in other[:2])
        return divmod(arch.sm, 10), parts
    if isinstance(other, float):
        return arch.sm / 10, other
    if isinstance(other, int) and other >= _LOWEST_PACKED:
        return arch.sm * 10 if other >= LOWEST_TIMES_TEN else arch.sm, other
    return arch.sm // 10, other


def _search(op: str, left: Value, right: Value, unknown: Maybe) -> Truth:
    needle, haystack = (left, right) if op == "in" else (right, left)
    if not isinstance(needle, str):
        # `100 in cuda_archs`: a list of what to build for stands for the GPU.
        return compare("==", needle, haystack, unknown) if isinstance(haystack, Gpu) else unknown
    found = _is_found(needle, haystack, op == "matches") if isinstance(haystack, Gpu | str) else None
    return unknown if found is None else found


@lru_cache(maxsize=4096)
def _is_found(needle: str, haystack: Gpu | str, as_pattern: bool) -> bool | None:
    texts = _names(haystack, needle) if isinstance(haystack, Gpu) else [haystack]
    try:
        return any(re2.search(needle, text, _QUIET) if as_pattern else needle in text for text in texts)
    except re2.error:
        return None


def _names(gpu: Gpu, wanted: str) -> list[str]:
    """Those of its family's target count only where the code asks for an `f`."""
    targets = [Target(gpu.sm, suffix) for suffix in ("", "a", "f")]
    if re2.search(r"[\d\[a|(]f", wanted):
        targets += [Target(sm, "f") for sm, arch in load_hardware().archs.items() if gpu.sm in arch.family]
    return [name for target in targets for name in spellings(target)]

"""Choosing, in one pass and in bounded memory, the lines of a long log that are worth cleaning."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from smtriage.logs.chunks import Span, Window
from smtriage.logs.cleaning import bare_text
from smtriage.logs.prefilter import Prefilter, Role

COPIES_OF_A_LINE = 16  # enough to tell which of a node's workers was first
MAX_KEPT_BYTES = 2**22

_EXCEPTION_NAME = re.compile(rb"[A-Z][A-Za-z]{1,40}(?:Error|Exception):")
_MOST_EXCEPTION_NAMES = 64  # that make a kind of their own
_MOST_SHAPES = 100_000
_VARYING = b"0123456789abcdef"  # deleted from a line, they leave its shape
_CODE = re.compile(rb"(?:rror|code|tatus|ailure|Xid|sm_|SM|bility)\W{0,3}\d{1,3}\b")  # these digits are part of it
_ROUTINE = re.compile(rb"[^\n]{0,100}?(?:(?:\b|(?<=\dm))(?:INFO|DEBUG)\b|\"(?:info|debug)\")(?!.*(?:Error|Exception):)")
# A pattern is common once it has hit this often, and on more than one line in so many.
_COMMON: dict[Role, tuple[int, int]] = {"specific": (20, 20_000), "broad": (20, 20_000), "hint": (1_000, 1_000)}
_LONG_LINES = 200_000  # from here every common anchor is narrowed in full, since RE2 slows as its union grows
_WORTH_NARROWING = 3_000  # hits, which cost about as much as RE2 takes to warm up on a new union


@dataclass(frozen=True)
class _Ration:
    lines: int  # of one kind
    first_context: tuple[int, int]  # lines before and after the first of a kind
    context: tuple[int, int]
    until_bytes: int  # once this much of the log is kept, no more are added


_RECOGNISED = _Ration(24, (60, 12), (1, 2), MAX_KEPT_BYTES)
_UNRECOGNISED = _Ration(4, (2, 2), (0, 1), MAX_KEPT_BYTES // 128)
_ENVIRONMENT = _Ration(32, (3, 3), (0, 0), MAX_KEPT_BYTES // 4)
_THRIFTY_BYTES = MAX_KEPT_BYTES // 8  # from here on only the first line of each new kind is kept


class Sieve:
    """Keeps the first few lines of each kind, so a flood of one error neither fills memory nor hides another."""

    def __init__(self, prefilter: Prefilter) -> None:
        self.overflowed = False
        self._prefilter = prefilter
        self._union: Any = None  # once it is narrowed
        self._common: set[int] = set()
        self._still_common: set[int] = set()  # even once narrowed
        self._narrowed_at = 0  # a line's number
        self._shown: set[int] = set()  # the patterns that some kept line has: the first for each is always kept
        self._hits: Counter[int] = Counter()  # by pattern, since the union was last narrowed
        self._exceptions: set[bytes] = set()
        self._shapes: dict[int, int] = {}
        self._kinds: Counter[Hashable] = Counter()
        self._kept_bytes: Counter[_Ration] = Counter()

    def sift(self, window: Window) -> Iterator[Span]:
        self._narrow(lines=window.number_at(window.start))
        matches = []
        for start, end in window.hits(self._union or self._prefilter.union):
            line = window.data[start:end]
            matches.append(matched := self._prefilter.matching(line))
            if not self._is_routine(line, matched) and self._is_fresh(line, matched):
                yield from self._rationed(window, start, end, matched)
        for matched, count in Counter(matches).items():
            self._hits.update(dict.fromkeys(matched, count))

    def _is_routine(self, line: bytes, matched: frozenset[int]) -> bool:
        """Below a warning, and with anchors that are common or that have often led to nothing."""
        is_spent = matched <= self._common or self._kinds[matched] >= _UNRECOGNISED.lines
        return bool(matched and is_spent and _ROUTINE.match(line))

    def _is_fresh(self, line: bytes, matched: frozenset[int]) -> bool:
        if len(self._shapes) > _MOST_SHAPES:
            self._shapes.clear()
        shape = hash((matched, line.translate(None, _VARYING), *_CODE.findall(line)))
        copies = self._shapes[shape] = self._shapes.get(shape, 0) + 1
        return copies <= COPIES_OF_A_LINE

    def _rationed(self, window: Window, start: int, end: int, matched: frozenset[int]) -> Iterator[Span]:
        ration, kind = self._sort(window.data[start:end], matched)
        rank, kept = self._kinds[kind], self._kept_bytes[ration]
        if rank >= (ration.lines if kept < _THRIFTY_BYTES else 1):
            return
        if kept > ration.until_bytes and matched <= self._shown:
            self.overflowed |= ration is _RECOGNISED
            return
        has_room = kept < ration.until_bytes // 2
        span = window.span(start, end, *(ration.first_context if has_room and not rank else ration.context))
        self._kinds[kind] += 1
        self._shown |= matched
        self._kept_bytes[ration] += len(span.data)
        yield span

    def _sort(self, line: bytes, matched: frozenset[int]) -> tuple[_Ration, Hashable]:
        exception = _EXCEPTION_NAME.search(line)
        hints = frozenset(index for index in matched if self._prefilter.role(index) == "hint")
        if hints != matched or exception or not matched:
            kind = self._prefilter.kind_of(bare_text(line))
            if kind or exception or not matched:  # nothing matches the line alone where its anchor was wrapped
                return _RECOGNISED, (kind or matched, hints, exception and self._name_if_room(exception[0]))
        return (_ENVIRONMENT, hints) if hints else (_UNRECOGNISED, matched)

    def _name_if_room(self, exception: bytes) -> bytes | None:
        if len(self._exceptions) < _MOST_EXCEPTION_NAMES:
            self._exceptions.add(exception)
        return exception if exception in self._exceptions else None

    def _narrow(self, lines: int) -> None:
        lines_since = lines - self._narrowed_at
        limits = {role: max(hits, lines_since // one_in) for role, (hits, one_in) in _COMMON.items()}
        common = {index for index, hits in self._hits.items() if hits > limits[self._prefilter.role(index)]}
        is_long = lines > _LONG_LINES
        again = self._common if is_long else common & self._common
        again = {index for index in again if self._prefilter.role(index) == "specific"} - self._still_common
        if (is_long and again) or sum(self._hits[index] for index in common - self._common | again) > _WORTH_NARROWING:
            self._common |= common
            self._still_common |= self._common if is_long else again
            self._hits, self._narrowed_at = Counter(), lines
            self._union = self._prefilter.narrowed(self._common, self._still_common)

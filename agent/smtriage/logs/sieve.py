"""Choosing, in one pass and in bounded memory, the lines of a long log that are worth cleaning."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import re2

from smtriage.logs.chunks import Span, Window, byte_options, compile_bytes
from smtriage.logs.cleaning import bare_text

WIDE, NARROW = (60, 12), (2, 3)  # lines before and after a hit
COPIES_OF_A_LINE = 16  # enough to tell which of a node's workers was first
LINES_OF_A_KIND = 48
WIDE_SPANS_OF_A_KIND = 2
THRIFTY_BYTES = 2**19  # once this much is kept, only the first line of each new kind is added
MAX_KEPT_BYTES = 2**22

_MOST_REMEMBERED = 100_000
_VARYING = b"0123456789abcdef"  # deleted from a line, they leave its shape
_SPELLINGS = {" ": r"(?:\s|\xc2\xa0)+", "'": r"(?:'|\xe2\x80[\x98\x99])", '"': r'(?:\\?"|\xe2\x80[\x9c\x9d])'}
_COMMON_HITS, _COMMON_LINES = 2_000, 500  # common: this many hits, and on more than one line in so many


def literal(anchor: str) -> str:
    """A pattern for the words, also as a web page or a narrow terminal would have them."""
    return "".join(_SPELLINGS.get(letter) or re.sub(r"([!-/:-@\[-^`{-~])", r"\\\1", letter) for letter in anchor)


@dataclass(frozen=True)
class Prefilter:
    """Patterns for failures, specific and broad, and hints at the environment. Only the specific are never given up."""

    specific: Sequence[str]
    broad: Sequence[str]
    hints: Sequence[str]
    kind_of: Callable[[str], Hashable]

    @cached_property
    def patterns(self) -> list[str]:
        return [*self.specific, *self.broad, *self.hints]

    @cached_property
    def matcher(self) -> Any:
        matcher = re2.Set.SearchSet(byte_options())
        for pattern in self.patterns:
            matcher.Add(f"(?m){pattern}".encode())
        matcher.Compile()
        return matcher


class Sieve:
    """Keeps the first few lines of each kind, so a flood of one error neither fills memory nor hides another."""

    def __init__(self, prefilter: Prefilter) -> None:
        self.overflowed = False
        self._prefilter = prefilter
        self._union: Any = None
        self._given_up: set[int] = set()
        self._hits: Counter[int] = Counter()  # by pattern
        self._shapes: dict[int, int] = {}
        self._kinds: Counter[Hashable] = Counter()
        self._kept_bytes = 0

    def sift(self, window: Window) -> Iterator[Span]:
        self._give_up_common_patterns(window.number_at(window.start))
        matches: Counter[frozenset[int]] = Counter()
        for start, end in window.hits(self._union):
            line = window.data[start:end]
            matched = frozenset(self._prefilter.matcher.Match(line) or ())
            matches[matched] += 1
            if self._is_fresh(line, matched) and (context := self._context_for(line, matched)):
                span = window.span(start, end, *context)
                self._kept_bytes += len(span.data)
                yield span
        for matched, count in matches.items():
            self._hits.update(dict.fromkeys(matched, count))

    def _is_fresh(self, line: bytes, matched: frozenset[int]) -> bool:
        if len(self._shapes) > _MOST_REMEMBERED:
            self._shapes.clear()
        shape = hash((matched, line.translate(None, _VARYING)))
        copies = self._shapes[shape] = self._shapes.get(shape, 0) + 1
        return copies <= COPIES_OF_A_LINE

    def _context_for(self, line: bytes, matched: frozenset[int]) -> tuple[int, int] | None:
        prefilter = self._prefilter
        first = min(matched, default=0)  # nothing matches the line alone where its anchor was wrapped
        is_failure = first < len(prefilter.specific) + len(prefilter.broad)
        kind = matched, prefilter.kind_of(bare_text(line)) if is_failure else None
        rank, is_specific = self._kinds[kind], first < len(prefilter.specific)
        is_thrifty = self._kept_bytes > THRIFTY_BYTES
        if rank >= (1 if is_thrifty else LINES_OF_A_KIND):
            return None
        # Half of the room is held back for what the specific patterns find.
        if self._kept_bytes > (MAX_KEPT_BYTES if is_specific else MAX_KEPT_BYTES // 2):
            self.overflowed |= is_specific
            return None
        self._kinds[kind] += 1
        has_room = self._kept_bytes < (MAX_KEPT_BYTES // 2 if is_specific else THRIFTY_BYTES)
        return WIDE if is_failure and has_room and rank < WIDE_SPANS_OF_A_KIND else NARROW

    def _give_up_common_patterns(self, lines: int) -> None:
        most = max(_COMMON_HITS, lines // _COMMON_LINES)
        common = {index for index, hits in self._hits.items() if hits > most and index >= len(self._prefilter.specific)}
        if not self._union or common - self._given_up:
            self._given_up |= common
            wanted = (pattern for index, pattern in enumerate(self._prefilter.patterns) if index not in self._given_up)
            self._union = compile_bytes(wanted)

"""Choosing, in one pass and in bounded memory, the parts of a long log that are worth cleaning."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import re2

from smtriage.logs.chunks import Span, Window, byte_options, compile_bytes
from smtriage.logs.cleaning import bare_text

HEAD_BYTES = 48 * 2**10
TAIL_BYTES = 16 * 2**10
WIDE, NARROW = (60, 12), (2, 3)  # lines before and after a hit
COPIES_OF_A_LINE = 16  # enough to tell which of a node's workers was first
LINES_OF_A_KIND = 48
WIDE_SPANS_OF_A_KIND = 3
MAX_KEPT_BYTES = 2**20  # past this only the first line of a new kind is kept, and past four times this, nothing

_MOST_SHAPES = 100_000
_VARYING = b"0123456789abcdef"  # deleted from a line, they leave its shape
_SPELLINGS = {" ": r"(?:\s|\xc2\xa0)+", "'": r"(?:'|\xe2\x80[\x98\x99])", '"': r'(?:\\?"|\xe2\x80[\x9c\x9d])'}
# A hint that stands on more than one line in so many has told what it can, and only costs time.
_COMMON_HINT_HITS, _COMMON_HINT_LINES = 2_000, 300


def literal(anchor: str) -> str:
    """A pattern for the words, also as a web page or a narrow terminal would have them."""
    return "".join(
        _SPELLINGS.get(character) or re.sub(r"([!-/:-@\[-^`{-~])", r"\\\1", character) for character in anchor
    )


class Sieve:
    """Anchors are patterns for failures, and hints for the environment.

    Every line with an anchor is looked at, and the first few of each kind are kept. So a flood of one kind of error
    neither fills the memory nor hides a single line of another kind.
    """

    def __init__(self, anchors: Sequence[str], hints: Sequence[str], kind_of: Callable[[str], Hashable]) -> None:
        self._patterns = [*anchors, *hints]
        self._anchor_count = len(anchors)
        self._kind_of = kind_of
        self._set = re2.Set.SearchSet(byte_options())
        for pattern in self._patterns:
            self._set.Add(f"(?m){pattern}".encode())
        self._set.Compile()

    def sift(self, window: Window, tally: "Tally") -> Iterator[Span]:
        if self._retire_common_hints(tally, window.number_at(window.start)) or not tally.union:
            tally.union = compile_bytes(p for index, p in enumerate(self._patterns) if index not in tally.retired)
        for start, end in window.hits(tally.union):
            if context := self._context_for(window.data[start:end], tally):
                span = window.span(start, end, *context)
                tally.kept_bytes += len(span.data)
                yield span

    def _context_for(self, line: bytes, tally: "Tally") -> tuple[int, int] | None:
        matched = tuple(sorted(self._set.Match(line) or ()))
        tally.hits[matched] += 1
        shape = hash((matched, line.translate(None, _VARYING)))
        copies = tally.shapes[shape] = tally.shapes.get(shape, 0) + 1
        if copies > COPIES_OF_A_LINE:
            return None
        if len(tally.shapes) > _MOST_SHAPES:
            tally.shapes.clear()
        is_failure = not matched or matched[0] < self._anchor_count  # no match: the anchor was wrapped
        kind = matched, self._kind_of(bare_text(line)) if is_failure else None
        rank = tally.kinds[kind]
        if rank >= (LINES_OF_A_KIND if tally.kept_bytes < MAX_KEPT_BYTES else 1):
            return None
        if tally.kept_bytes > 4 * MAX_KEPT_BYTES:
            tally.overflowed = True
            return None
        tally.kinds[kind] += 1
        is_wide = is_failure and rank < WIDE_SPANS_OF_A_KIND and tally.kept_bytes < MAX_KEPT_BYTES
        return WIDE if is_wide else NARROW

    def _retire_common_hints(self, tally: "Tally", lines: int) -> bool:
        most = max(_COMMON_HINT_HITS, lines // _COMMON_HINT_LINES)
        common = {index for matched, hits in tally.hits.items() if hits > most for index in matched}
        new = {index for index in common if index >= self._anchor_count} - tally.retired
        tally.retired |= new
        if len(tally.hits) > _MOST_SHAPES:
            tally.hits.clear()
        return bool(new)


class Tally:
    """What the sieve has seen of one log."""

    def __init__(self) -> None:
        self.hits: Counter[tuple[int, ...]] = Counter()
        self.shapes: dict[int, int] = {}
        self.kinds: Counter[Hashable] = Counter()
        self.retired: set[int] = set()
        self.union: Any = None  # of the patterns that are not retired
        self.kept_bytes = 0
        self.overflowed = False

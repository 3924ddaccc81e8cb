"""The few places in a file that can hold a wrong claim. The rest is never split into words."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice

from smtriage.claims.prefilter import Prefilter, prefilter_for
from smtriage.claims.runs import Run
from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.hardware import Hardware

MAX_ANCHORS = 100_000

# How many characters around a name can hold what is said of it.
_SENTENCE_REACH = 150
_RECORD_REACH = 500

_LONGEST_LINE = 4_000  # of a longer one, a stretch takes only a part

_RUNNING_TEXT = re.compile(rb"(?: [a-z]+){4} ")

Span = tuple[int, int]


class TooLarge(InputError):
    """One file is past a limit. Others can still be checked."""


class Anchors:
    """Prose is anchored at every GPU and architecture. Source is far larger, so there a value has to be in reach."""

    def __init__(self, document: Document, hardware: Hardware, others: Iterable[int], *, in_source: bool) -> None:
        self._text = document.text
        self._reaches = dict.fromkeys(others, _RECORD_REACH)
        # One byte for each character, so that offsets stay as they are.
        found = _found_in(self._text.encode("ascii", "replace").lower(), prefilter_for(hardware), in_source)
        self._reaches.update(islice(found, MAX_ANCHORS))
        if next(found, None):
            raise TooLarge(f"cannot check {document.path}: it names GPUs in more than {MAX_ANCHORS:,} places")
        self._offsets = sorted(self._reaches)

    def __bool__(self) -> bool:
        return bool(self._offsets)

    def any_in(self, run: Run) -> bool:
        index = bisect_left(self._offsets, run.offsets[0]) if run.text else len(self._offsets)
        return index < len(self._offsets) and self._offsets[index] <= run.offsets[-1]

    def stretches(self) -> Iterator[Span]:
        """Whole lines around the anchors, each stretch starting outside any docstring."""
        text = self._text
        start = end = quotes = counted = 0
        for low, high in sorted((offset - reach, offset + reach) for offset, reach in self._reaches.items()):
            first = text.rfind("\n", max(low - _LONGEST_LINE, 0), max(low, 0)) + 1 or max(low - _LONGEST_LINE, 0)
            if first > end:
                quotes, counted = quotes + text.count('"""', counted, first), first
                if quotes % 2:
                    first = text.rfind("\n", end, max(text.rfind('"""', end, first), end)) + 1
            if first > end:
                yield start, end
                start = first
            if high > end:
                end = text.find("\n", high, high + _LONGEST_LINE) + 1 or min(high + _LONGEST_LINE, len(text))
        yield start, end


def _found_in(text: bytes, prefilter: Prefilter, in_source: bool) -> Iterator[tuple[int, int]]:
    """Each anchor's offset and reach."""
    for match in (prefilter.claims_about_archs if in_source else prefilter.archs).finditer(text):
        yield match.start(), _SENTENCE_REACH if in_source else _RECORD_REACH
        if in_source:
            yield match.end() - 1, _SENTENCE_REACH
    for match in prefilter.names.finditer(text):
        at = sum(match.span()) // 2
        line = text[max(at - 80, 0) : at].rpartition(b"\n")[2] + text[at : at + 80].partition(b"\n")[0]
        reach = _SENTENCE_REACH if in_source and _RUNNING_TEXT.search(line) else _RECORD_REACH
        if not in_source or prefilter.may_be_wrong(match[0], text[max(at - reach, 0) : at], text[at : at + reach]):
            yield at, reach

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

_PARAGRAPH = re.compile(r"^(?:[^\n]++\n)++", re.MULTILINE)
_STRUCTURE = re.compile(r"```|~~~|^[ \t>]*(?:[#<]|\*\*[^*\n]*\*\*:?$|---|===)|-->", re.MULTILINE)
_RUNNING_TEXT = re.compile(rb"(?: [a-z]+){4} ")

Span = tuple[int, int]


class TooLarge(InputError):
    """One file is past a limit. Others can still be checked."""


class Anchors:
    """Prose is anchored at every GPU's name. Source is far larger, so there a value has to be in reach."""

    def __init__(self, document: Document, hardware: Hardware, others: Iterable[int], *, in_source: bool) -> None:
        self._document = document
        self._reaches = dict.fromkeys(others, _RECORD_REACH)
        found = _found_in(_byte_for_character(document).lower(), prefilter_for(hardware), in_source)
        self._reaches.update(islice(found, MAX_ANCHORS))
        if next(found, None):
            raise TooLarge(f"cannot check {document.path}: it names GPUs in more than {MAX_ANCHORS:,} places")
        self._offsets = sorted(self._reaches)

    def __bool__(self) -> bool:
        return bool(self._offsets)

    def any_in(self, run: Run) -> bool:
        index = bisect_left(self._offsets, run.offsets[0]) if run.text else len(self._offsets)
        return index < len(self._offsets) and self._offsets[index] <= run.offsets[-1]

    def without_far_paragraphs(self, run: Run) -> Run:
        """Less for a parser to read. What gives the document its structure stays."""

        def is_far(paragraph: re.Match[str]) -> bool:
            first, last = (
                run.offsets[paragraph.start()] - _RECORD_REACH,
                run.offsets[paragraph.end() - 1] + _RECORD_REACH,
            )
            index = bisect_left(self._offsets, first)
            return (index == len(self._offsets) or self._offsets[index] > last) and not _STRUCTURE.search(paragraph[0])

        return run.without([paragraph.span() for paragraph in _PARAGRAPH.finditer(run.text) if is_far(paragraph)])

    def stretches(self) -> Iterator[Span]:
        """Whole lines around the anchors, each stretch starting outside any docstring."""
        text = self._document.text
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


def _byte_for_character(document: Document) -> bytes:
    """Its offsets are those of the text. Most files are that already, and need never be decoded."""
    data = document.data
    return data if data.isascii() and b"\r" not in data else document.text.encode("ascii", "replace")


def _found_in(text: bytes, prefilter: Prefilter, in_source: bool) -> Iterator[tuple[int, int]]:
    """Each anchor's offset and reach."""
    for match in () if in_source else prefilter.archs.finditer(text):
        if match[1] or not _in_running_text(text, match.start()):
            yield match.start(), _RECORD_REACH
    for match in prefilter.subjects.finditer(text):
        start, end = match.span()
        if prefilter.is_about_an_arch(match[0]):
            # Such a match runs from an architecture to a value, and may pass over a name on the way.
            names = (start + (name.start() + name.end()) // 2 for name in prefilter.names.finditer(match[0]))
            yield from ((at, _SENTENCE_REACH) for at in (start, *names, end - 1))
            continue
        at = (start + end) // 2
        may_head_a_record = not match[0].isalpha() and not _in_running_text(text, at)  # a generation seldom does
        reach = _RECORD_REACH if may_head_a_record or not in_source else _SENTENCE_REACH
        if not in_source or prefilter.may_be_wrong(match[0], text[max(at - reach, 0) : at], text[at : at + reach]):
            yield at, reach


def _in_running_text(text: bytes, at: int) -> bool:
    """A sentence stands by itself, while a short line may be one field of a record."""
    line = text[max(at - 80, 0) : at].rpartition(b"\n")[2] + text[at : at + 80].partition(b"\n")[0]
    return bool(_RUNNING_TEXT.search(line))

"""Finding the few places in a file that can hold a claim, so that the rest is never split into words."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import re2

from smtriage.claims.grammar import WORDS
from smtriage.claims.runs import Run
from smtriage.hardware import Hardware, Target

_CONTEXT = 600  # characters of source that are read around an anchor
_ARCH = r"\b(?:(?:sm|compute)[ _?-]?\d[\d.]{1,3}[afx]?|(?:capability|cc)\W{1,3}\d\d?\.\d)\b"
_BETWEEN = r"[^\n]{0,60}?"
_CUE_TAGS = ("smem", "runs", "runs on", "inside", "outside", "range")


class Anchors:
    """Where a GPU or a generation is named, or an architecture stands near something that can be claimed of it."""

    def __init__(self, text: str, hardware: Hardware, others: Sequence[int] = (), *, in_prose: bool) -> None:
        # One byte for each character, so that offsets stay as they are.
        lowered = text.encode("ascii", "replace").lower()
        names, archs, cues = _scanners(hardware)
        found = [*others, *((match.start() + match.end()) // 2 for match in names.finditer(lowered))]
        for match in archs.finditer(lowered):
            if in_prose or cues.search(lowered, max(match.start() - 60, 0), match.end() + 60):
                found.append(match.start())
        self._text = text
        self._offsets = sorted(found)

    def __bool__(self) -> bool:
        return bool(self._offsets)

    def any_in(self, run: Run) -> bool:
        index = bisect_left(self._offsets, run.offsets[0]) if run.text else len(self._offsets)
        return index < len(self._offsets) and self._offsets[index] <= run.offsets[-1]

    def stretches(self) -> Iterator[tuple[int, int]]:
        """Whole lines around the anchors, each stretch starting outside any docstring."""
        text = self._text
        start = end = quotes = counted = 0
        for offset in self._offsets:
            first = text.rfind("\n", end, max(offset - _CONTEXT, end)) + 1
            if first > end:
                quotes, counted = quotes + text.count('"""', counted, first), first
                if quotes % 2:
                    first = text.rfind("\n", end, max(text.rfind('"""', end, first), end)) + 1
            if first > end:
                yield start, end
                start = first
            if offset + _CONTEXT > end:
                end = text.find("\n", offset + _CONTEXT) + 1 or len(text)
        yield start, end


@cache
def _scanners(hardware: Hardware) -> tuple[Any, Any, Any]:
    distinct = (name for name in sorted(hardware.names) if len(name) > 2 or not hardware.mentions(name)[0].everyday)
    names = "|".join(r"[^a-z0-9]?".join(re.findall(r"[a-z]+|\d+", name.lower())) for name in distinct)
    numbers = range(min(hardware.archs), max(hardware.archs) + 9)
    unreal = "|".join(f"{sm}{x}" for sm in numbers for x in ("", "a", "f") if not hardware.exists(Target(sm, x)))
    lists = (*WORDS["features"].values(), *WORDS["number_formats"].values(), *(WORDS["tags"][t] for t in _CUE_TAGS))
    cues = "|".join(
        phrase.replace(" ", ".") for words in lists for phrase in re.split(r",\s", words) if phrase.isascii()
    )
    return (
        _compiled(
            rf"(?:^|[^a-z0-9]|\dx|\\[nt]|\\u00..)(?:{names}|rtx|[1-5]0[5-9]0\W{{1,3}}(?:sm|cc|compute|is))(?:$|[^a-z0-9]|[sxpn])"
            rf"|\b(?:sm|compute)_?(?:{unreal})\b"
        ),
        _compiled(_ARCH),
        _compiled(rf"\b(?:{cues.strip()})\b|(?:cuda|nvcc|toolkit)\W{{0,4}}\d|\?\?\?"),
    )


def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(pattern.replace("\n", "").encode(), options)

"""Messages that run over several lines: tracebacks with a prefix only on the first, and lines wrapped to a width."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from smtriage.logs.line import Line
from smtriage.logs.tracebacks import TRACEBACK, frame_of

_MOST_CONTINUATIONS = 5
_NARROWEST, _NARROWEST_PARAGRAPH = 24, 56
_TERMINAL_WIDTHS = (80, 100, 119, 120, 132, 160)
_ENDS_SENTENCE = re.compile(r"(?:[.!?。]|```|\^)$")
_ENDS_MIDWAY = re.compile(
    r"(?:[,(\\=]|\b(?:an?|the|is|are|was|not|no|of|to|for|on|in|at|by|with|and|or|but|only|than|got|requires?|supports?"
    r"|CUDA|SM|[Ee]rror:|Required:|limit:))$"
)
_STARTS_MIDWAY = re.compile(r"[a-z0-9'\"(\[.>=]|(?:SM|CUDA|GPU|PTX)(?![a-z])")
_STARTS_MESSAGE = re.compile(
    r"[\w./\[\]-]*(?:Error|Exception|Warning|\]|make| fatal| error| warning) *:|[$#`|*+-]|\d\. "
)


def joined(lines: Sequence[Line]) -> list[Line]:
    """Consecutive lines, each with the time and worker that it inherits and with its whole message."""
    lines = list(_inheriting(lines))
    by_worker: dict[str | None, list[int]] = defaultdict(list)
    for index, line in enumerate(lines):
        by_worker[line.worker].append(index)
    for indexes in by_worker.values():
        own = [lines[index] for index in indexes]
        joints = [_joint(own, position) for position in range(len(own))]
        for position, index in enumerate(indexes):
            message, last = own[position].text, position
            while (joint := joints[last]) is not None and last - position < _MOST_CONTINUATIONS:
                last += 1
                message += joint + own[last].text
            if last > position:
                lines[index] = replace(own[position], message=message)
    return lines


def _inheriting(lines: Sequence[Line]) -> Iterator[Line]:
    time = tracing = None
    for line in lines:
        time = time if line.time is None else line.time
        worker = line.worker or tracing
        yield line if (time, worker) == (line.time, line.worker) else replace(line, time=time, worker=worker)
        tracing = worker if TRACEBACK in line.text or (tracing and line.indent and not line.worker) else None


def _joint(lines: Sequence[Line], position: int) -> str | None:
    """What stood between this line and the next before they were wrapped, or None if they are two messages."""
    if position + 1 == len(lines):
        return None
    line, following = lines[position], lines[position + 1]
    if not line.text or not following.text or line.text[:_NARROWEST] == following.text[:_NARROWEST]:
        return None
    if _STARTS_MESSAGE.match(following.text) or frame_of(line) or frame_of(following):
        return None
    if _fills_the_width(line, following, lines[max(position - 3, 0) : position + 4]):
        return " " if following.indent == line.indent + 1 else ""
    if len(line.text) < _NARROWEST or _ENDS_SENTENCE.search(line.text[-3:]):
        return None
    if _ENDS_MIDWAY.search(line.text[-16:]) or following.indent > line.indent:
        return " "
    # The next word would not have fitted, if this line is as wide as the text was allowed to be.
    was_full = len(line.text) + len(following.text.split()[0]) >= max(len(following.text), _NARROWEST_PARAGRAPH)
    return " " if was_full and _STARTS_MIDWAY.match(following.text) else None


def _fills_the_width(line: Line, following: Line, neighbours: Sequence[Line]) -> bool:
    """A terminal breaks a line at its last column, even inside a word. A prefix was added before that, or after."""
    is_bare = following.original.strip() == following.text
    widths = {other: len(other.original) if is_bare else other.indent + len(other.text) for other in neighbours}
    width, equally_wide = widths[line], sum(other == widths[line] for other in widths.values())
    if width < _TERMINAL_WIDTHS[0] or width < widths[following]:
        return False
    return width in _TERMINAL_WIDTHS or (equally_wide > 2 and width == max(widths.values()))

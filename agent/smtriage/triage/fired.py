"""Which gate in the source a failure came from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from smtriage.gates.gate import Gate
from smtriage.logs import Frame, Line, Log

_INNERMOST_FRAMES = 3  # a refusal may be raised by a helper or two
_FEWEST_LETTERS = 10  # in a message that identifies a gate
_LINES_BEFORE = 4


class Tie(IntEnum):
    NONE = 0
    FILE = 1  # the failure was raised in the gate's file
    FUNCTION = 2
    MESSAGE = 3  # the gate's own words are in the log
    PLACE = 4  # the traceback points at the gate
    BOTH = 5


@dataclass(frozen=True)
class Trace:
    """What the log shows of where a failure was raised."""

    message: str
    frames: tuple[Frame, ...]  # outermost first
    statements: str  # the source that the traceback quotes last

    @classmethod
    def of(cls, log: Log, line: Line) -> "Trace":
        quoted = " ".join(near.text for near in log.around(line, before=_LINES_BEFORE, after=0))
        return cls(line.message, tuple(log.frames(line)), quoted)


@dataclass(frozen=True)
class Fired:
    gate: Gate
    tie: Tie
    alike: tuple[Gate, ...]  # tied just as closely


def find_fired(gates: Sequence[Gate], trace: Trace, raised_in: Iterable[str] = ()) -> Fired | None:
    """`raised_in` are the files that hold the message's text, for a gate that refuses by way of other code."""
    files = set(raised_in)
    ties = {gate: max(_tie(gate, trace), Tie.FILE if gate.path in files else Tie.NONE) for gate in gates}
    tie = max(ties.values(), default=Tie.NONE)
    closest = [gate for gate in gates if ties[gate] == tie]
    # Two copies of one check are told apart by how much of their paths the traceback shares.
    shared = {gate: max((shared_parts(gate.path, frame.path) for frame in trace.frames), default=0) for gate in closest}
    closest = [gate for gate in closest if shared[gate] == max(shared.values())]
    return Fired(closest[0], tie, tuple(closest[1:])) if tie else None


def shared_parts(path: str, other: str) -> int:
    """How many parts two paths share at their ends. A log's paths begin elsewhere than a checkout's."""
    pairs = zip(*(reversed(re.split(r"[/\\]+", each)) for each in (path, other)), strict=False)
    return next((count for count, (one, two) in enumerate([*pairs, ("", "/")]) if one != two))


def says(template: str, message: str) -> bool:
    """Whether the message is this text with each {} filled in."""
    position, parts, message = 0, [_squeezed(part) for part in template.split("{}")], _squeezed(message)
    for part in parts:
        if (found := message.find(part, position)) < 0:
            return False
        position = found + len(part)
    return sum(map(len, parts)) >= _FEWEST_LETTERS


def _tie(gate: Gate, trace: Trace) -> Tie:
    frames = [frame for frame in trace.frames[-_INNERMOST_FRAMES:] if _is_in_file(frame, gate)]
    spans = [(gate.line, gate.end_line), *([(gate.refusal.line, gate.refusal.end_line)] if gate.refusal else [])]
    at_place = any(first <= frame.line <= last for frame in frames for first, last in spans)
    quoted = bool(frames) and len(gate.condition) >= _FEWEST_LETTERS and says(gate.condition, trace.statements)
    if gate.message and says(gate.message, trace.message):
        return Tie.BOTH if at_place else Tie.MESSAGE
    # A line number that has other words on it comes from another version of the file.
    if quoted or (at_place and len(_squeezed((gate.message or "").replace("{}", ""))) < _FEWEST_LETTERS):
        return Tie.PLACE if at_place else Tie.MESSAGE
    if any(frame.function and frame.function == (gate.function or "<module>") for frame in frames):
        return Tie.FUNCTION
    return Tie.FILE if trace.frames and trace.frames[-1] in frames else Tie.NONE


def _is_in_file(frame: Frame, gate: Gate) -> bool:
    """A name that many files have, such as utils.py or __init__.py, needs its folder too."""
    needed = min(2, *(len(re.split(r"[/\\]+", path.lstrip("./"))) for path in (frame.path, gate.path)))
    shared = shared_parts(frame.path, gate.path)
    return shared >= needed or (shared == 1 and frame.function is not None and frame.function == gate.function)


def _squeezed(text: str) -> str:
    return re.sub(r"\\[nt]|[\s\\'\"]", "", text)

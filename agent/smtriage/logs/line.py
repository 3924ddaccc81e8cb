"""One line of a log, and which of several came first."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Level = Literal["error", "warning", "info"]

DAY = 24 * 3600
_YEAR = 366 * DAY


@dataclass(frozen=True, eq=False, slots=True)
class Line:
    """Redacted throughout. A JSON record, or messages glued together, give several lines with one number."""

    path: str
    number: int
    original: str  # the whole line, without control codes
    text: str  # without prefixes and progress bars
    message: str  # the text, and the lines that it was wrapped onto
    indent: int = 0
    worker: str | None = None
    time: float | None = None  # seconds into the year, which many formats leave out; under a day if there is no date
    level: Level | None = None


def first_failed(lines: Iterable[Line]) -> Line:
    """The earliest by the clock. Lines without a time come after those with one, and ties keep their order."""
    lines = list(lines)
    times = {line: line.time for line in lines if line.time is not None}
    if not times:
        return lines[0]
    # Times lie on a circle, so that midnight or New Year may fall between two of them.
    period = DAY if min(times.values()) < DAY else _YEAR
    origin = next(iter(times.values())) - period / 2
    return min(times, key=lambda line: (times[line] - origin) % period)

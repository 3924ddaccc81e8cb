"""A problem at a place in a file: what `check` reports, and what baselines, ignores and the CI formats work on."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Finding:
    rule: str
    severity: Literal["error", "warning"]
    path: str
    line: int
    column: int
    end_line: int
    end_column: int  # one past the last character
    message: str
    text: str  # the line that it starts on
    fix: str | None = None  # what to put between column and end_column, where there is one right answer
    source: str | None = None  # where the right value is documented

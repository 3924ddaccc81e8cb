"""Searching and reading the logs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from pydantic import Field

from smtriage.llm.case import Case
from smtriage.llm.prompts import phrase
from smtriage.llm.shown import Item
from smtriage.logs import Line
from smtriage.triage.diagnosis import Evidence

_MOST_MATCHES = 20
LineCount = Annotated[int, Field(ge=1, le=100)]


@dataclass(frozen=True)
class LogTools:
    case: Case

    def search_log(self, pattern: str, path: str = "") -> list[Item]:
        found = self.case.logs.search(pattern, self.case.only or path or None, limit=_MOST_MATCHES + 1)
        return first_matches(as_evidence(found))

    def read_log(self, line: int, count: LineCount = 30, path: str = "") -> Iterator[Evidence]:
        return as_evidence(self.case.logs.read(self.case.only or path or self.case.paths[0], max(line, 1), count))


def as_evidence(lines: Iterable[Line]) -> Iterator[Evidence]:
    return (Evidence(line.path, line.number, line.original) for line in lines)


def first_matches(matches: Iterator[Evidence]) -> list[Item]:
    first: list[Item] = list(islice(matches, _MOST_MATCHES))
    return [*first, phrase("remarks", "cut")] if next(matches, None) else first

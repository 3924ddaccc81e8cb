"""Finding the line that a model quoted. Its words must be right; its path and line number only break ties."""

import re

import re2

from smtriage.llm.case import Case
from smtriage.llm.shown import Shown
from smtriage.llm.tools.logs import as_evidence
from smtriage.llm.verdict import Quote
from smtriage.triage.diagnosis import Evidence

_SHORTEST_PART = 8  # characters: less than this stands in almost any log, unless it is a whole line
_LONGEST_SEARCH = 1000
_OUR_FRAME = re.compile(r"^\S.{,200}?:\d+: | \[\.\.\.\]$")


def locate(quote: Quote, shown: Shown, case: Case) -> list[Evidence] | None:
    """None for an invented quote, and no lines for one from a playbook or the facts."""
    located = []
    for part in filter(None, map(_plain, quote.text.splitlines())):
        bare = _OUR_FRAME.sub("", part)
        lines = _holding(part, shown.lines) or _holding(bare, shown.lines) or _search(bare, case)
        if lines:
            located.append(min(lines, key=lambda line: (line.path != quote.path, abs(line.line - quote.line))))
        elif not any(_holds(statement, part) for statement in shown.statements):
            return None
    return located


def _search(part: str, case: Case) -> list[Evidence]:
    pattern = r"\s+".join(re2.escape(word) for word in part[:_LONGEST_SEARCH].split())
    found = case.logs.search(pattern, case.only)
    return list(as_evidence(line for line in found if _holds(line.original, part) or _holds(line.text, part)))


def _holding(part: str, lines: list[Evidence]) -> list[Evidence]:
    return [line for line in lines if _holds(line.text, part)]


def _holds(text: str, part: str) -> bool:
    return part in _plain(text) if len(part) >= _SHORTEST_PART else bool(part) and part == _plain(text)


def _plain(text: str) -> str:
    return " ".join(text.split())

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
# What may stand around a quote: the line's place, quotation marks, and dots for the rest of the line.
_PLACE = re.compile(r"^(?:\S.{,200}?:|line |L)?\d+: ", re.IGNORECASE)
_MARKS = "`'\"\u201c\u201d\u2018\u2019.\u2026 "


def locate(quote: Quote, shown: Shown, case: Case) -> list[Evidence] | None:
    """None for an invented quote, and no lines for one from a playbook or the facts."""
    located = []
    for part in filter(None, map(_plain, quote.text.splitlines())):
        spellings = dict.fromkeys([part, _unmarked(part), _unmarked(_PLACE.sub("", _unmarked(part)))])
        if lines := next(filter(None, (_holding(one, shown.lines) or _search(one, case) for one in spellings)), None):
            located.append(min(lines, key=lambda line: (line.path != quote.path, abs(line.line - quote.line))))
        elif not any(_holds(statement, _unmarked(part)) for statement in shown.statements):
            return None
    return located


def _unmarked(part: str) -> str:
    return part.removesuffix("[...]").strip(_MARKS)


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

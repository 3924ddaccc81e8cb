"""A verdict counts only if its quotes are real, the input supports its GPU, and the facts allow its cause."""

from dataclasses import dataclass

from smtriage.errors import InputError
from smtriage.gates import Gate
from smtriage.hardware import Device
from smtriage.llm.case import Case
from smtriage.llm.contradictions import contradiction
from smtriage.llm.device import supported_device
from smtriage.llm.prompts import phrase
from smtriage.llm.quotes import locate
from smtriage.llm.shown import Shown
from smtriage.llm.verdict import Verdict
from smtriage.triage.diagnosis import Evidence

_MOST_QUOTES = 8


class Rejected(Exception):
    def __init__(self, *problems: tuple[str, str]) -> None:
        """Each problem is a kind, which is a key of [problems] in phrases.toml, and its particulars."""
        super().__init__("\n".join(f"- {phrase('problems', kind, detail=detail)}" for kind, detail in problems))
        self.kinds = list(dict.fromkeys(kind for kind, _ in problems))


@dataclass(frozen=True)
class Verified:
    verdict: Verdict
    evidence: tuple[Evidence, ...]  # the real lines, in the place of the quotes
    device: Device | None
    gates: tuple[Gate, ...]  # those that it quoted, then the rules'


def verify(verdict: Verdict, case: Case, shown: Shown) -> Verified:
    """Raises Rejected with every problem at once, since there is only one chance to repair them."""
    located = [(quote, locate(quote, shown, case)) for quote in verdict.evidence[:_MOST_QUOTES]]
    problems = [("invented-quote", quote.text) for quote, lines in located if lines is None]
    evidence = tuple(dict.fromkeys(line for _, lines in located for line in lines or ()))[:_MOST_QUOTES]
    if not evidence and verdict.cause == case.rules.cause:
        evidence = case.rules.evidence
    elif not evidence and not problems and verdict.cause != "unknown":
        problems.append(("no-evidence", ""))
    device = case.device
    try:
        device = supported_device(verdict, case, evidence, shown)
    except InputError as error:
        problems.append(("unsupported-gpu", str(error)))
    gates = tuple(dict.fromkeys([*shown.gates_quoted_in(evidence, device), *case.rules.gates]))
    if fact := contradiction(verdict.cause, device, evidence, gates, case):
        problems.append(("contradicts-facts", fact))
    if problems:
        raise Rejected(*problems)
    return Verified(verdict, evidence, device, gates)

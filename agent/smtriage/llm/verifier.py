"""A verdict counts only if its quotes are real, the input supports its GPU, and the facts allow its cause."""

from dataclasses import dataclass

from smtriage.claims import vet
from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.gates import Gate
from smtriage.hardware import Device
from smtriage.llm.case import Case
from smtriage.llm.contradictions import contradiction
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
        device = _supported_device(verdict, case, evidence, shown)
    except InputError as error:
        problems.append(("unsupported-gpu", str(error)))
    gates = tuple(dict.fromkeys([*shown.gates_quoted_in(evidence, device), *case.rules.gates]))
    if fact := contradiction(verdict.cause, device, evidence, gates, case):
        problems.append(("contradicts-facts", fact))
    if problems:
        raise Rejected(*problems)
    return Verified(verdict, evidence, device, gates)


def _supported_device(verdict: Verdict, case: Case, evidence: tuple[Evidence, ...], shown: Shown) -> Device | None:
    named = [case.hardware.resolve(name) for name in (verdict.gpu, verdict.arch) if name and name != "unknown"]
    if not named:
        return case.device
    if len({device.arch.current_sm for device in named}) > 1:
        raise InputError(f"it is {named[0]}, not {named[1].arch}.")
    claimed, known = named[0], case.device
    if known and known.arch.current_sm == claimed.arch.current_sm:
        return known if known.gpu or not _is_named(claimed, shown.lines, case, as_product=True) else claimed
    if case.given or (known and case.environment.device_reported):
        raise InputError(f"the GPU is {known}.")
    # To overturn the rules' GPU, the verdict has to quote the line that names its own.
    lines = list(evidence) if known else [*evidence, *shown.lines]
    if _is_named(claimed, lines, case, as_product=True):
        return claimed
    if not known and _is_named(claimed, lines, case, as_product=False):
        return Device(claimed.arch)
    raise InputError(f"no quoted line of the logs names {claimed}.")


def _is_named(device: Device, lines: list[Evidence], case: Case, as_product: bool) -> bool:
    """Source names many GPUs, so only logs count, and only after a reporter's own mistakes are corrected."""
    paths = set(case.paths)
    text = "\n\n".join(line.text for line in lines if line.path in paths)
    mentions = case.hardware.mentions(vet(Document.from_text(text, "log.txt"), case.hardware).text)
    return any(
        device.gpu in mention.gpus if as_product else mention.arch == device.arch and not mention.embedded
        for mention in mentions
        if not mention.everyday
    )

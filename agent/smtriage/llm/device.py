"""Whether the input supports the GPU that a verdict names."""

from collections.abc import Sequence

from smtriage.claims import vet
from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.hardware import Device, Mention
from smtriage.llm.case import Case
from smtriage.llm.shown import Shown
from smtriage.llm.verdict import Verdict
from smtriage.triage.diagnosis import Evidence


def supported_device(verdict: Verdict, case: Case, evidence: Sequence[Evidence], shown: Shown) -> Device | None:
    """The GPU to report. Raises InputError with the reason where the verdict's cannot be it."""
    known = case.device
    names = [name for name in (verdict.gpu, verdict.arch) if name and name.lower() != "unknown"]
    if not names or (known and all(_may_mean(name, known, case) for name in names)):
        return known
    claimed = case.hardware.resolve(names[0])
    if not _may_mean(names[-1], claimed, case):
        raise InputError(f"{claimed} is not {names[-1]}.")
    if known and (case.given or case.environment.device_reported or case.rules.certainty == "confirmed"):
        raise InputError(f"the GPU is {known}.")
    # To overturn the rules' GPU, the verdict has to quote the line that names its own.
    mentions = _mentions(evidence if known else [*evidence, *shown.lines], case)
    if any(claimed.gpu in mention.gpus for mention in mentions):
        return claimed
    if not known and any(mention.arch == claimed.arch and not mention.embedded for mention in mentions):
        return Device(claimed.arch)
    raise InputError(f"no quoted line of the logs names {claimed}.")


def _may_mean(name: str, device: Device, case: Case) -> bool:
    return any(other.arch.current_sm == device.arch.current_sm for other in case.hardware.candidates(name))


def _mentions(lines: Sequence[Evidence], case: Case) -> list[Mention]:
    """Source names many GPUs, so only logs count, and only after a reporter's own mistakes are corrected."""
    paths = set(case.paths)
    text = "\n\n".join(line.text for line in lines if line.path in paths)
    vetted = vet(Document.from_text(text, "log.txt"), case.hardware).text
    return [mention for mention in case.hardware.mentions(vetted) if not mention.everyday]

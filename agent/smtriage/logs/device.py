"""Which GPU the failure happened on: the one that the witnesses support best."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from smtriage.hardware import Device, Hardware, parse_target
from smtriage.logs.cues import Weight
from smtriage.logs.layout import statements
from smtriage.logs.line import Line
from smtriage.logs.witnesses import Witness, witnesses_in

_CORROBORATION = 0.2  # of a further witness's weight
_MOST_CORROBORATING = 3
_POINTED_AT = 5  # for the one of several listed GPUs that the failure names

_FAILED_INDEX = re.compile(r"\b(?:cuda:?|GPU ?|device:? )(\d\d?)\b(?!\.\d)", re.IGNORECASE)
_SECOND_FAILS = re.compile(r"\bsecond(?: card| gpu| one)? (?:fail|crash|give|throw|die|hang)|第二[张块]", re.IGNORECASE)
_VISIBLE_INDEXES = re.compile(r"CUDA_VISIBLE_DEVICES[=: \"']+(\d[\d,]*)")
_LISTED_INDEX = re.compile(r"(?:\b(?:GPU|Device|cuda:?) ?|^\| +)(\d\d?)\b(?!\.\d)", re.IGNORECASE)

# A compiler that runs while the program does compiles for the GPU that is there.
_REJECTED_TARGET = re.compile(
    r"(?:Value|architecture|on \.target|\.target) '(\w+)'|'(sm_\w+)' is not a recognized processor"
)
_AT_RUN_TIME = re.compile(
    r"triton|inductor|PTXASError|Repro command|nvrtc|\bjit\b|cached_ops|torch_extensions|pycuda|xla|numba|tilelang"
    r"|recognized processor",
    re.IGNORECASE,
)
# So does someone who builds one program by hand and then runs it.
_BUILT_BY_HAND = re.compile(r"\bnvcc\b.* -arch[= ](sm_\w+)")
_NOT_RUN = re.compile(r"fatal|; error|no kernel image|invalid device function|named symbol|\bmake\b.*\*\*\*")


@dataclass(frozen=True)
class Sighting:
    device: Device
    line: Line
    reported: bool  # by a program, and not only in prose


def find_device(lines: Sequence[Line], hardware: Hardware, failure: Sequence[Line] = ()) -> Sighting | None:
    """None where no GPU is named, or only in a way that fits several architectures equally."""
    lines = list(statements(lines, hardware))
    witnesses = [witness for line in lines for witness in witnesses_in(line, hardware)]
    witnesses += _implied_by_compilers(lines, hardware)
    listed = {witness.line for witness in witnesses if witness.weight == Weight.REPORTED}
    index = _index_of_failed_gpu([line for line in failure if line not in listed], lines)
    support: dict[int, list[float]] = defaultdict(list)
    for witness in witnesses:
        is_pointed_at = witness.line in listed and _LISTED_INDEX.findall(witness.line.text)[:1] == [index]
        for sm in witness.sms:
            support[sm].append((witness.weight + _POINTED_AT * is_pointed_at) / min(len(witness.sms), 2))
    credible = sorted(filter(_is_credible, witnesses), key=lambda witness: -witness.weight)
    scores = {sm: _score(support[sm]) for witness in credible for sm in sorted(witness.sms)}
    if not scores:
        return None
    sm = max(scores, key=scores.__getitem__)
    agreeing = sorted((witness for witness in credible if sm in witness.sms), key=lambda witness: len(witness.sms) > 1)
    best = agreeing[0]
    if any(scores[other] == scores[sm] for other in best.sms - {sm}):
        return None
    named = (
        device for witness in agreeing for device in witness.devices if device.gpu and device.arch.current_sm == sm
    )
    return Sighting(next(named, Device(hardware.archs[sm])), best.line, best.weight >= Weight.REPORTED)


def _implied_by_compilers(lines: Sequence[Line], hardware: Hardware) -> Iterator[Witness]:
    text = "\n".join(line.text for line in lines)
    for pattern, weight, applies in (
        (_REJECTED_TARGET, Weight.OWN_NUMBER, _AT_RUN_TIME.search),
        (_BUILT_BY_HAND, Weight.ASIDE, lambda text: not _NOT_RUN.search(text)),
    ):
        written = {match[match.lastindex or 0]: line for line in lines if (match := pattern.search(line.message))}
        targets = {target.sm: line for word, line in written.items() if (target := parse_target(word))}
        if len(targets) == 1 and applies(text):
            yield from (
                Witness((Device(hardware.archs[sm]),), weight, line)
                for sm, line in targets.items()
                if sm in hardware.archs
            )


def _index_of_failed_gpu(failure: Sequence[Line], lines: Sequence[Line]) -> str | None:
    """As nvidia-smi counts. The program counts only the GPUs that it was allowed to see."""
    named = next((int(match[1]) for line in failure if (match := _FAILED_INDEX.search(line.text))), None)
    visible = next((match[1].split(",") for line in lines if (match := _VISIBLE_INDEXES.search(line.text))), None)
    if visible and (named or 0) < len(visible):
        return visible[named or 0]
    if named is None:
        return "1" if any(_SECOND_FAILS.search(line.text) for line in lines) else None
    return str(named)


def _is_credible(witness: Witness) -> bool:
    return witness.weight > Weight.HINT and (len(witness.sms) == 1 or bool(witness.devices[0].gpu))


def _score(weights: list[float]) -> float:
    best, *others = sorted(weights, reverse=True)
    is_said_to_work = Weight.ASIDE in others
    return best + _CORROBORATION * (sum(others[:_MOST_CORROBORATING]) - is_said_to_work * Weight.OWN_PRODUCT)

"""Which GPU the failure happened on. Every mention is a witness, weighed by who wrote it and how."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from smtriage.hardware import Device, Hardware
from smtriage.logs.line import Line
from smtriage.logs.witnesses import Weight, Witness, witnesses_in

_FAILED_INDEX = re.compile(r"\b(?:cuda:|GPU ?|(?:current )?device:? )(\d\d?)\b(?!\.\d)", re.IGNORECASE)
_VISIBLE_INDEX = re.compile(r"CUDA_VISIBLE_DEVICES[=: \"']+(\d\d?)\b(?!,)")
_LISTED_INDEX = re.compile(r"(?:\b(?:GPU|Device|cuda:) ?|^\| +)(\d\d?)\b(?![.,]\d)", re.IGNORECASE)
_CORROBORATION = 0.2  # of a further witness's weight
_MOST_CORROBORATING = 3
_POINTED_AT = 3.0  # for the one of several listed GPUs that the failure names


@dataclass(frozen=True)
class Sighting:
    device: Device
    line: Line
    reported: bool  # by a program, and not only in prose


def find_device(lines: Sequence[Line], hardware: Hardware, near_failure: Sequence[Line] = ()) -> Sighting | None:
    """None where no GPU is named, or only in a way that fits several architectures."""
    witnesses = [witness for line in _spoken(lines) for witness in witnesses_in(line, hardware)]
    pointed_at = _index_of_failed_gpu(near_failure, lines)
    support: dict[int, list[tuple[float, Witness]]] = defaultdict(list)
    for witness in witnesses:
        weight = float(witness.weight)
        if weight >= Weight.REPORTED and (listed := _LISTED_INDEX.search(witness.line.text)):
            weight += _POINTED_AT * (listed[1] == pointed_at)
        if weight >= Weight.REPORTED and witness.line in near_failure:
            weight += 1
        for sm in {device.arch.current_sm for device in witness.devices}:
            support[sm].append((weight if witness.is_exact else weight / 2, witness))
    candidates = {sm: found for sm, found in support.items() if _is_credible(found)}
    if not candidates:
        return None
    sm = max(candidates, key=lambda sm: _score(candidates[sm]))
    ranked = [witness for _, witness in sorted(candidates[sm], key=lambda pair: -pair[0])]
    products = (
        device for witness in ranked if witness.weight > Weight.HINT for device in witness.devices if device.gpu
    )
    device = next((device for device in products if device.arch.current_sm == sm), Device(hardware.archs[sm]))
    best = next(witness for witness in ranked if witness.is_exact)
    return Sighting(device, best.line, best.weight >= Weight.REPORTED)


def _spoken(lines: Sequence[Line]) -> Iterator[Line]:
    """Once each, and not the comments of an issue template, whose examples name GPUs."""
    seen, in_comment = set(), False
    for line in lines:
        opens, closes = line.text.startswith("<!--"), "-->" in line.text
        if not (in_comment or opens or line.text in seen):
            yield line
        seen.add(line.text)
        in_comment = (in_comment or opens) and not closes


def _index_of_failed_gpu(near_failure: Sequence[Line], lines: Sequence[Line]) -> str | None:
    searches = ((_VISIBLE_INDEX, lines), (_FAILED_INDEX, near_failure))
    return next(
        (match[1] for pattern, among in searches for line in among if (match := pattern.search(line.text))), None
    )


def _is_credible(found: list[tuple[float, Witness]]) -> bool:
    return any(witness.is_exact and witness.weight > Weight.HINT for _, witness in found)


def _score(found: list[tuple[float, Witness]]) -> float:
    best, *others = sorted((weight for weight, _ in found), reverse=True)
    return best + _CORROBORATION * sum(others[:_MOST_CORROBORATING])

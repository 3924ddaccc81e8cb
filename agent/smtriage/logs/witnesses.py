"""What each mention of a GPU or an architecture on a line says about the machine that the log comes from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from smtriage.hardware import Device, Hardware, Mention, parse_target
from smtriage.logs.line import Line


class Weight(IntEnum):
    NONE = 0
    HINT = 1  # a build target or a name inside a path: it can only support another witness
    NUMBER = 2  # an architecture in prose, which people often get wrong
    OWN_NUMBER = 3
    PRODUCT = 4
    OWN_PRODUCT = 6  # "my 5090", "GPU: B300"
    REPORTED = 10  # printed by a program that asked the driver
    REFUSED = 12  # named as the device by the error itself


@dataclass(frozen=True)
class Witness:
    devices: tuple[Device, ...]
    weight: Weight
    line: Line

    @property
    def is_exact(self) -> bool:
        return len({device.arch.current_sm for device in self.devices}) == 1


def witnesses_in(line: Line, hardware: Hardware) -> Iterator[Witness]:
    for mention in hardware.mentions(line.text):
        if mention.gpus and not mention.everyday:
            yield Witness(tuple(Device(gpu.arch, gpu) for gpu in mention.gpus), Weight.PRODUCT, line)


def device_hints(hardware: Hardware) -> list[str]:
    return []

"""Questions to the fact base."""

import json
from dataclasses import asdict, dataclass

from smtriage.errors import InputError
from smtriage.hardware import Hardware, parse_target, runs_on
from smtriage.hardware.card import gpu_card

_ANSWERS = {True: "runs on", False: "does not run on", None: "is not promised to run on"}


@dataclass(frozen=True)
class FactTools:
    hardware: Hardware

    def look_up_gpu(self, name: str) -> list[str]:
        card = asdict(gpu_card(self.hardware.resolve(name), self.hardware))
        return [f"{key}: {json.dumps(value)}" for key, value in card.items() if value and key != "sources"]

    def runs_on(self, target: str, gpu: str) -> list[str]:
        device, built_for = self.hardware.resolve(gpu), parse_target(target)
        if not built_for or not self.hardware.exists(built_for):
            raise InputError(f"{target} is not a build target.")
        return [
            f"A cubin for {built_for} {_ANSWERS[runs_on(built_for, device.arch, 'cubin')]} {device}.",
            f"PTX for {built_for} {_ANSWERS[runs_on(built_for, device.arch, 'ptx')]} {device}.",
        ]

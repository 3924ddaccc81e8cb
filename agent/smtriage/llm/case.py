"""What a model is given to investigate."""

from dataclasses import dataclass
from pathlib import Path

from smtriage.hardware import Device, Hardware, load_hardware
from smtriage.knowledge.library import Library
from smtriage.logs import Environment, LogSet
from smtriage.settings import Settings
from smtriage.triage.diagnosis import Diagnosis


@dataclass(frozen=True, kw_only=True)
class Case:
    rules: Diagnosis  # the answer without a model
    logs: LogSet
    only: str | None = None  # the one log of them that is this incident, where each is another
    environment: Environment
    library: Library
    settings: Settings
    given: Device | None = None  # by --gpu
    repo: Path | None = None

    @property
    def paths(self) -> list[str]:
        return [self.only] if self.only else self.logs.paths

    @property
    def hardware(self) -> Hardware:
        return load_hardware(self.settings.gpus)

    @property
    def device(self) -> Device | None:
        """The GPU that failed, as far as the rules could tell."""
        gpu = next((gpu for gpu in self.hardware.gpus.values() if gpu.name == self.rules.gpu), None)
        return Device(self.hardware.resolve(self.rules.arch).arch, gpu) if self.rules.arch else None

"""The machine and the software that a failure happened on, as far as the logs tell."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from smtriage.hardware import Device, Hardware, Target, Version
from smtriage.logs.compiler import COMPILER_HINTS, Compiler, find_compiler
from smtriage.logs.device import find_device
from smtriage.logs.line import Line
from smtriage.logs.log import Log
from smtriage.logs.shorthand import mention_hints, mentions_in
from smtriage.logs.versions import Statements, version_hints

_MOST_CLAIMS = 20


@dataclass(frozen=True, kw_only=True)
class Environment:
    device: Device | None = None  # the GPU that failed
    device_line: Line | None = None
    device_reported: bool = False  # by a program, and not only in prose
    driver: Version | None = None
    driver_cuda: Version | None = None  # the newest CUDA that the driver supports, as nvidia-smi shows it
    runtime_cuda: Version | None = None  # what the framework was built with
    toolkit: Version | None = None  # the visible one
    compiler: Compiler | None = None  # the one that complained
    packages: dict[str, str] = field(default_factory=dict)
    image: str | None = None
    built_for: tuple[Target, ...] = ()
    claims: tuple[Line, ...] = ()  # lines that pair a GPU with an architecture, rightly or not
    repo: Path | None = None  # the checkout that is searched beside the logs
    installed: tuple[Path, ...] = ()  # only from this machine: site-packages, and the checkouts of editable installs

    def shown(self) -> dict[str, str]:
        facts = {
            "driver": self.driver,
            "driver's CUDA": self.driver_cuda,
            "CUDA runtime": self.runtime_cuda,
            "CUDA toolkit": self.toolkit,
            "compiler": self.compiler,
            "image": self.image,
            "built for": " ".join(map(str, self.built_for)),
        }
        return {name: str(value) for name, value in facts.items() if value} | self.packages


def environment_hints(hardware: Hardware) -> list[str]:
    """Patterns for the lines of a long log that the environment is read from."""
    return [*mention_hints(hardware), "CUDA_VISIBLE_DEVICES", *version_hints(), *COMPILER_HINTS]


def read_environment(logs: Sequence[Log], hardware: Hardware, failure: Line | None = None) -> Environment:
    """Where logs disagree, the one that holds the failure is believed."""
    failed = [log for log in logs if failure and log.path == failure.path]
    lines = [line for log in dict.fromkeys([*failed, *logs]) for line in log.lines if line.text]
    near = failed[0].around(failure, before=0, after=3) if failed and failure else []
    own = find_device(failed[0].lines, hardware, near) if failed and len(logs) > 1 else None
    sighting = own if own and own.reported else find_device(lines, hardware, near)
    stated = Statements(line.text for line in lines)
    toolkit, runtime = stated.version("toolkit"), stated.version("runtime_cuda")
    packages = stated.packages()
    compiler = find_compiler([line.text for line in (*near, *lines)], hardware, toolkit, runtime)
    return Environment(
        device=sighting.device if sighting else None,
        device_line=sighting.line if sighting else None,
        device_reported=bool(sighting and sighting.reported),
        driver=stated.version("driver"),
        driver_cuda=stated.version("driver_cuda"),
        runtime_cuda=runtime,
        toolkit=toolkit,
        compiler=compiler and compiler.as_shipped(packages),
        packages=packages,
        image=stated.image(),
        built_for=stated.built_for(hardware),
        claims=tuple(line for log in logs for line in log.messages if _is_claim(line, hardware))[:_MOST_CLAIMS],
    )


def _is_claim(line: Line, hardware: Hardware) -> bool:
    kinds = {
        mention.kind for mention in mentions_in(line.text, hardware) if not mention.embedded and not mention.everyday
    }
    return "gpu" in kinds and len(kinds) > 1

"""From documents to ranked gates."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

from smtriage.files import Document
from smtriage.gates.gate import Gate
from smtriage.hardware import Arch, Hardware


@dataclass(frozen=True)
class GateSearch:
    gates: list[Gate]
    notices: list[str]


def is_source(path: str | PurePath) -> bool:
    return PurePath(path).suffix in {".py", ".cu", ".cuh", ".cpp", ".h", ".cmake", ".sh"}


class Codebase:
    """Source that is parsed once and can then be asked about any number of GPUs."""

    def __init__(self, documents: Iterable[Document], hardware: Hardware) -> None:
        self.notices: list[str] = []

    def gates(self, arch: Arch, like: Arch) -> list[Gate]:
        return []


def find_gates(documents: Iterable[Document], arch: Arch, like: Arch, hardware: Hardware) -> GateSearch:
    codebase = Codebase(documents, hardware)
    return GateSearch(codebase.gates(arch, like), codebase.notices)

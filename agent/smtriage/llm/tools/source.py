"""Searching and reading source, and asking the readers of gates and binaries."""

from collections.abc import Iterator
from dataclasses import dataclass

from smtriage import binaries, gates
from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.hardware import Hardware
from smtriage.llm.shown import Item, Shown
from smtriage.llm.tools.folders import Folders
from smtriage.llm.tools.logs import LineCount, first_matches
from smtriage.patterns import compile_re2
from smtriage.redaction import redact
from smtriage.triage.diagnosis import Evidence


@dataclass(frozen=True)
class SourceTools:
    folders: Folders
    hardware: Hardware
    shown: Shown

    def list_gates(self, gpu: str, path: str = "") -> Iterator[Item]:
        arch = self.hardware.resolve(gpu).arch
        if arch.like is None:
            raise InputError(f"{arch} has no sibling to compare with.")
        documents = list(self.folders.documents(list(filter(gates.is_source, self.folders.names(path)))))
        for gate in gates.find_gates(documents, arch, self.hardware.archs[arch.like], self.hardware).gates:
            self.shown.gates.append(gate)
            yield from self.read_source(gate.path, gate.line, count=1)
            yield f"  {gate.verdict}, {gate.effect}: {gate.reason}"

    def search_source(self, pattern: str, path: str = "") -> list[Item]:
        search = compile_re2(f"(?m){pattern}".encode(errors="replace"), caseless=True).search
        documents = self.folders.documents(self.folders.names(path))
        # Lines are matched after redaction, or a pattern could spell out a secret letter by letter.
        lines = (line for document in documents if search(document.text.encode()) for line in _lines(document))
        return first_matches(line for line in lines if search(line.text.encode()))

    def read_source(self, path: str, line: int = 1, count: LineCount = 60) -> list[Evidence]:
        first = max(line, 1) - 1
        return _lines(self.folders.document(path))[first : first + count]

    def list_binaries(self, gpu: str) -> Iterator[str]:
        arch = self.hardware.resolve(gpu).arch
        files = [file for root in self.folders.roots for file in binaries.candidate_files(root)]
        for package in binaries.judge_packages(binaries.read_binaries(files, self.hardware), arch, self.hardware):
            yield f"{package.title} runs: {package.runs}. {package.reason} {package.advice or ''}"
            for binary in package.binaries:
                if binary.runs != "yes" and not binary.covered_by:
                    yield f"  {binary.path} ({', '.join(binary.targets)}) runs: {binary.runs}. {binary.reason}"


def _lines(document: Document) -> list[Evidence]:
    if document.is_binary:
        raise InputError(f"{document.path} is not text.")
    lines = redact(document.text).removesuffix("\n").split("\n")
    return [Evidence(document.path, number, text) for number, text in enumerate(lines, 1)]

"""Source and binaries, in the one folder that the user named."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import re2

from smtriage import binaries, gates
from smtriage.errors import InputError
from smtriage.files import Document, confine, find_files, read_document, read_documents, shown_path
from smtriage.hardware import Hardware
from smtriage.llm.shown import Item
from smtriage.llm.tools.logs import LineCount, first_matches
from smtriage.redaction import redact
from smtriage.triage.diagnosis import Evidence


@dataclass(frozen=True)
class SourceTools:
    folder: Path
    hardware: Hardware

    def list_gates(self, gpu: str, path: str = "") -> Iterator[Item]:
        arch = self.hardware.resolve(gpu).arch
        if arch.like is None:
            raise InputError(f"{arch} has no sibling to compare with.")
        for gate in self._codebase.gates(arch, self.hardware.archs[arch.like]):
            if path in gate.path:
                yield from self.read_source(gate.path, gate.line, count=1)
                yield f"  {gate.verdict}, {gate.effect}: {gate.reason}"

    def search_source(self, pattern: str, path: str = "") -> list[Item]:
        options = re2.Options()
        options.case_sensitive = options.log_errors = False
        try:
            search = re2.compile(f"(?m){pattern}".encode(errors="replace"), options).search
        except re2.error as error:
            raise InputError(f"not an RE2 pattern: {error}") from error
        documents = read_documents((file for file in self._files if path in shown_path(file)), [])
        # Lines are matched after redaction, or a pattern could spell out a secret letter by letter.
        lines = (line for document in documents if search(document.text.encode()) for line in _lines(document))
        return first_matches(line for line in lines if search(line.text.encode()))

    def read_source(self, path: str, line: int = 1, count: LineCount = 60) -> list[Evidence]:
        first = max(line, 1) - 1
        return _lines(read_document(self._file_named(path)))[first : first + count]

    def list_binaries(self, gpu: str) -> Iterator[str]:
        arch = self.hardware.resolve(gpu).arch
        inventory = binaries.read_binaries(binaries.candidate_files(self.folder), self.hardware)
        for package in binaries.judge_packages(inventory, arch, self.hardware):
            yield f"{package.title} runs: {package.runs}. {package.reason} {package.advice or ''}"
            for binary in package.binaries:
                if binary.runs != "yes" and not binary.covered_by:
                    yield f"  {binary.path} ({', '.join(binary.targets)}) runs: {binary.runs}. {binary.reason}"

    @cached_property
    def _files(self) -> list[Path]:
        """No links, nothing that git ignores, and of hidden files only source: keys are kept in the others."""
        folder = self.folder.resolve()
        return [
            file
            for file in find_files([folder])
            if file.resolve() == file and ("/." not in f"/{file.relative_to(folder)}" or gates.is_source(file.name))
        ]

    @cached_property
    def _codebase(self) -> gates.Codebase:
        documents = read_documents((file for file in self._files if gates.is_source(file.name)), [])
        return gates.Codebase(list(documents), self.hardware)

    def _file_named(self, path: str) -> Path:
        """By the name that results give it, or by its path in the folder."""
        file = next((file for file in self._files if shown_path(file) == path), None) or confine(path, self.folder)
        if file not in self._files:
            raise InputError(f"{path} is not among the source files.")
        return file


def _lines(document: Document) -> list[Evidence]:
    if document.is_binary:
        raise InputError(f"{document.path} is not text.")
    lines = redact(document.text).removesuffix("\n").split("\n")
    return [Evidence(document.path, number, text) for number, text in enumerate(lines, 1)]

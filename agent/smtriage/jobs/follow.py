"""Following a failure out of the log, into a checkout or the installed packages. Files are read and never run."""

import mmap
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from smtriage import progress
from smtriage.binaries import Binary, candidate_files, judge_packages, read_binaries
from smtriage.files import Document, find_files, read_documents, shown_path
from smtriage.gates import Codebase, is_source, patch
from smtriage.hardware import Arch, Device, Hardware
from smtriage.logs import Environment, Log
from smtriage.settings import Settings
from smtriage.triage.culprit import with_culprit
from smtriage.triage.diagnosis import Diagnosis
from smtriage.triage.fired import Tie, Trace, find_fired, says
from smtriage.triage.source import with_gates, with_patch

_MOST_PACKAGES = 2  # of those that the traceback passes through, from the innermost
_EXTENSION = re.compile(r"\.(?:so(?:\.[\d.]+)?|pyd|dll|cubin|fatbin)$")
_STRING = re.compile(r'"((?:[^"\\\n]|\\.){12,400})"')
_FIELD = re.compile(r"\{[^{}]*\}|%[\w.]*[a-z]")


@dataclass(frozen=True)
class Follower:
    environment: Environment
    hardware: Hardware
    settings: Settings

    def follow(self, diagnosis: Diagnosis, logs: Sequence[Log]) -> Diagnosis:
        cited = diagnosis.evidence[:1] if diagnosis.failure_seen else ()
        failed = [
            (log, line)
            for e in cited
            for log in logs
            if log.path == e.path
            for line in log.lines
            if line.number == e.line
        ]
        if not failed:
            return diagnosis
        if not diagnosis.arch:
            return _noting(diagnosis, "the source and binaries were not searched, as the GPU is unknown: give --gpu.")
        device = self.hardware.resolve(diagnosis.gpu or diagnosis.arch)
        # A JSON record is many lines under one number, and its traceback ends at the last of them.
        log, line = max(failed, key=lambda pair: (len(pair[0].frames(pair[1])), len(pair[1].message)))
        if diagnosis.cause == "binary-missing-arch":
            inventory = read_binaries(self._binary_files(), self.hardware)
            packages = judge_packages(inventory, device.arch, self.hardware)
            diagnosis = with_culprit(diagnosis, packages, log, line, _holds)
            if not self.environment.repo:
                return diagnosis
        return self._to_gates(diagnosis, Trace.of(log, line), device)

    def _to_gates(self, diagnosis: Diagnosis, trace: Trace, device: Device) -> Diagnosis:
        notices: list[str] = []
        root, folders = (
            (self.environment.repo, [self.environment.repo]) if self.environment.repo else self._packages_in(trace)
        )
        files = filter(
            is_source, find_files(folders, self.settings.exclude if self.environment.repo else (), self.settings.root)
        )
        documents = list(read_documents(progress.counted(list(files), "Reading source"), notices))
        if not documents:
            where = (
                f"in {shown_path(root)}" if self.environment.repo else "of an installed package that the failure names"
            )
            return _noting(diagnosis, f"there is no source {where}.")
        codebase, raised_in = Codebase(documents, self.hardware), list(_files_that_say(trace.message, documents))
        searches = []
        for like in self._siblings(device.arch, trace):
            gates = codebase.gates(device.arch, like)
            searches.append((gates, fired := find_fired(gates, trace, raised_in)))
            if fired and fired.tie >= Tie.MESSAGE:
                searches.reverse()
                break
        gates, fired = searches[0] if searches else ([], None)
        diagnosis = with_gates(diagnosis, gates, fired, trace, device, self.hardware)
        inside = {document.path: os.path.relpath(document.path, root).replace(os.sep, "/") for document in documents}
        diff = patch(
            (replace(document, path=inside[document.path]) for document in documents),
            (replace(gate, path=inside[gate.path]) for gate in diagnosis.gates),
        )
        diagnosis = with_patch(diagnosis, diff.decode(errors="replace"), shown_path(root))
        return _noting(diagnosis, *notices)

    def _siblings(self, arch: Arch, trace: Trace) -> list[Arch]:
        """A gate shows only beside an architecture that it admits: the usual one, one that it names, or an older."""
        older: list[Arch] = []
        while (like := (older[-1] if older else arch).like) and self.hardware.archs[like] not in older:
            older.append(self.hardware.archs[like])
        named = [mention.archs[0] for mention in self.hardware.mentions(trace.message) if mention.archs]
        return [other for other in dict.fromkeys([*older[:1], *named[:2], *older]) if other != arch]

    def _packages_in(self, trace: Trace) -> tuple[Path, list[Path]]:
        """The installed packages that the failure names, innermost first, and the folder that holds them."""
        paths = [*(frame.path for frame in reversed(trace.frames)), trace.message.lower()]
        names = dict.fromkeys(
            name for path in paths for name in re.findall(r"\w+", path.rpartition("-packages")[2])[:40]
        )
        for root in self.environment.installed:
            # Only a name is taken from the log, so it cannot lead anywhere but to a package.
            known = {entry.name for entry in root.iterdir() if entry.is_dir() and not entry.is_symlink()}
            if packages := [root / name for name in names if name in known][:_MOST_PACKAGES]:
                return root, packages
        return Path(), []

    def _binary_files(self) -> list[Path]:
        installed = (
            path for root in self.environment.installed for path in root.rglob("*") if _EXTENSION.search(path.name)
        )
        files = [*(candidate_files(self.environment.repo) if self.environment.repo else ()), *installed]
        return [file for file in dict.fromkeys(files) if not is_source(file) and not file.is_symlink()]


def _files_that_say(message: str, documents: Sequence[Document]) -> Iterator[str]:
    phrases = [" ".join(words).encode() for words in re.findall(r"(?=\b([A-Za-z]+) ([a-z]+) )", message)[:20]]
    for document in documents:
        if any(phrase in document.data for phrase in phrases):
            literals = (_FIELD.sub("{}", literal) for literal in _STRING.findall(document.text))
            if any(literal.count(" ") > 1 and says(literal, message) for literal in literals):
                yield document.path


def _holds(binary: Binary, symbol: str) -> bool:
    with suppress(OSError, ValueError), Path(binary.path).open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ).find(symbol.encode()) >= 0
    return False


def _noting(diagnosis: Diagnosis, *notices: str) -> Diagnosis:
    return replace(diagnosis, notices=(*diagnosis.notices, *notices))

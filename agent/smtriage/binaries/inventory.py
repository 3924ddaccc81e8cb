"""From files of any kind to the GPU code in them."""

import io
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from smtriage import progress
from smtriage.binaries import wheels
from smtriage.binaries.formats import HEAD_BYTES, reader_for, unread_format
from smtriage.binaries.images import Code, Unreadable
from smtriage.binaries.owners import Installed, Owner, wheel_owner
from smtriage.binaries.siblings import name_pattern
from smtriage.binaries.window import Window
from smtriage.files import Document, shown_path
from smtriage.hardware import Hardware

_EXAMPLES = 3


@dataclass(frozen=True)
class Holding:
    """A file that has GPU code, or that may have and cannot be read."""

    path: str
    pattern: str  # shared with the same file built for other architectures
    code: Code
    owner: Owner | None


@dataclass
class Inventory:
    holdings: list[Holding] = field(default_factory=list)
    files: int = 0  # binaries and wheels, with GPU code or without
    unread: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # paths by format

    @property
    def notices(self) -> list[str]:
        return [
            f"not read ({kind}): {', '.join(paths[:_EXAMPLES])}"
            + (f" and {len(paths) - _EXAMPLES:,} more" if len(paths) > _EXAMPLES else "")
            for kind, paths in self.unread.items()
        ]


def read_binaries(files: Iterable[Path | Document], hardware: Hardware, named: Collection[str] = ()) -> Inventory:
    """A file that is no binary costs one short read, and gets a notice only if the user `named` its path."""
    reader = _Reader(hardware, named)
    for file in progress.counted(list(files), "Reading binaries"):
        reader.read(file)
    return reader.inventory


class _Reader:
    def __init__(self, hardware: Hardware, named: Collection[str]) -> None:
        self._named = named
        self.inventory = Inventory()
        self._installed = Installed()
        self._gpu_names = {name.lower() for name in hardware.names}

    def read(self, file: Path | Document) -> None:
        path = file.path if isinstance(file, Document) else shown_path(file)
        try:
            with io.BytesIO(file.data) if isinstance(file, Document) else file.open("rb") as stream:
                if path.lower().endswith(wheels.SUFFIXES):
                    self._read_wheel(path, stream)
                elif code := self._code(path, stream.read, partial(Window.of_file, stream)):
                    self._add(path, code, self._installed.owner_of(file) if isinstance(file, Path) else None)
        except OSError as error:
            self.inventory.unread[error.strerror or "not a regular file"].append(path)

    def _read_wheel(self, path: str, stream: IO[bytes]) -> None:
        self.inventory.files += 1
        try:
            wheel = wheels.Wheel(stream)
        except Unreadable as error:
            self._add(path, Code(problem=str(error)), wheel_owner(path, ()))
            return
        owner = wheel_owner(path, (member.filename for member in wheel.members))
        if any(member.filename.endswith(".py") for member in wheel.members):
            self.inventory.unread["source in a wheel; unpack it to find its gates"].append(path)
        for member in progress.counted(wheel.members, f"Reading {owner.name}"):
            member_path = f"{path}/{member.filename}"
            if code := self._code(member_path, partial(wheel.head, member), partial(wheel.window, member)):
                self._add(member_path, code, owner)

    def _code(self, path: str, read_head: Callable[[int], bytes], open_window: Callable[[], Window]) -> Code | None:
        try:
            head = read_head(HEAD_BYTES)
            kind = unread_format(head)
            if kind or not (read := reader_for(path, head)):
                if kind or path in self._named:
                    self.inventory.unread[kind or "unknown format"].append(path)
                return None
            self.inventory.files += 1
            window = open_window()
            code = read(window)
            window.read(window.size - 1, 1)  # a wheel's member is compared with its checksum on reaching the end
        except Unreadable as error:
            return Code(problem=str(error))
        return code if code.containers else None

    def _add(self, path: str, code: Code, owner: Owner | None) -> None:
        self.inventory.holdings.append(Holding(path, name_pattern(path, code, self._gpu_names), code, owner))

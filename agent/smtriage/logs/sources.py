"""The logs of one incident, wherever they are: files, folders, archives, standard input or memory."""

import io
import sys
import threading
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Self

import re2

from smtriage import progress
from smtriage.errors import InputError
from smtriage.files import Document, shown_path
from smtriage.logs.chunks import CHUNK_BYTES, Span, Window, compile_bytes, is_binary, text_chunks
from smtriage.logs.cleaning import printable, whole_lines
from smtriage.logs.line import Line
from smtriage.logs.unpacking import MAX_MEMBERS, Borrowed, Unpacker, spooled

STANDARD_INPUT = "<stdin>"
MAX_LOG_BYTES = 64 * 2**30


@dataclass(frozen=True)
class Source:
    path: str
    chunks: Iterator[bytes]


class LogSet:
    """With `reread`, what can be read only once, such as a pipe, is kept in a temporary file until the set closes."""

    def __init__(self, inputs: Iterable[str | Path | Document], *, reread: bool = False) -> None:
        self.notices: list[str] = []
        self.damaged: set[str] = set()
        self._inputs = list(dict.fromkeys(file for given in inputs for file in self._files_of(given)))
        self._reread = reread
        self._copies: dict[str, IO[bytes]] = {}
        self._paths: list[str] = []
        self._closing = ExitStack()
        self._lock = threading.Lock()  # a model may ask two things at once, and a copy has one position

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def __iter__(self) -> Iterator[Source]:
        """Each text log. Anything else is named in a notice."""
        paths: dict[str, None] = {}
        for given in self._inputs:
            with self._opened(given) as (name, file):
                unpacker = Unpacker(name, file)
                for member, content in unpacker.files(name, io.BufferedReader(file)):
                    path = printable(member if member not in paths else f"{member} ({len(paths) + 1})")
                    if chunks := self._text_of(path, content, is_damaged=member in unpacker.damaged):
                        paths[path] = None
                        yield Source(path, _counted(path, chunks))
                for member, reason in unpacker.damaged.items():
                    self.damaged.add(printable(member))
                    self.notify(printable(f"{member} is cut off or damaged ({reason})."))
        self._paths = list(paths)

    @property
    def paths(self) -> list[str]:
        return self._paths or [source.path for source in self]

    def notify(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def search(self, pattern: str, path: str | None = None, limit: int = 20) -> list[Line]:
        """The first lines that match an RE2 pattern, in any letter case."""
        try:
            compiled = compile_bytes([pattern])
        except (re2.error, UnicodeError) as error:
            raise InputError(f"{pattern!r} is not an RE2 pattern: {error}") from error
        found = (
            line
            for source in self._named(path)
            for window in Window().slide(source.chunks)
            for start, end in window.hits(compiled)
            for line in whole_lines(source.path, window.span(start, end))
            if compiled.search(line.original.encode())  # or a secret could be guessed, a letter at a time
        )
        with self._lock:
            return list(islice(found, limit))

    def read(self, path: str, first: int, count: int = 40) -> list[Line]:
        lines = (
            line
            for source in self._named(path)
            for span in _spans_from(source, first)
            for line in whole_lines(source.path, span)
        )
        with self._lock:
            return list(islice(lines, max(count, 0)))

    def _named(self, path: str | None) -> Iterator[Source]:
        if path is not None and path not in self.paths:
            raise InputError(f"no log is named {path!r}. The logs are: {', '.join(self.paths[:20])}")
        return (source for source in self if path in (None, source.path))

    def _files_of(self, given: str | Path | Document) -> list[Path | Document]:
        if isinstance(given, Document):
            return [given]
        path = Path(given)
        with suppress(OSError):  # opening it will say what is wrong
            if path.is_dir():
                return self._files_in(path)
        return [path]

    def _files_in(self, path: Path) -> list[Path | Document]:
        # Not files.find_files, which leaves out what git ignores, as it usually does logs.
        inside = (file for file in path.rglob("*") if ".git" not in file.parts and file.is_file())
        files = sorted(islice(inside, MAX_MEMBERS + 1))
        if len(files) > MAX_MEMBERS:
            raise InputError(f"cannot read {shown_path(path)}: it is over the limit of {MAX_MEMBERS:,} files.")
        if not files:
            self.notify(f"the folder {shown_path(path)} is empty.")
        for link in filter(Path.is_symlink, files):
            self.notify(f"{shown_path(link)} is a link, which is followed only when it is named.")
        return [file for file in files if not file.is_symlink()]

    @contextmanager
    def _opened(self, given: Path | Document) -> Iterator[tuple[str, Borrowed]]:
        if isinstance(given, Document):
            yield given.path, Borrowed(io.BytesIO(given.data))
            return
        name = STANDARD_INPUT if str(given) == "-" else shown_path(given)
        try:
            with ExitStack() as stack:
                file = self._copies.get(name) or (
                    sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(given.open("rb"))
                )
                if self._reread and not file.seekable():
                    file = self._copies[name] = self._closing.enter_context(spooled(name, file))
                if file.seekable():
                    file.seek(0)
                yield name, Borrowed(file)
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from error

    def _text_of(self, path: str, content: IO[bytes], *, is_damaged: bool) -> Iterator[bytes] | None:
        chunks = text_chunks(content)
        head = next(chunks, b"")
        if is_binary(head):
            self.notify(f"{path} is a binary file, not a log.")
        elif len(head) >= CHUNK_BYTES // 4 or head.removeprefix(BOM_UTF8).strip():
            return chain([head], chunks)
        elif not is_damaged:
            self.notify(f"{path} is empty.")
        return None


def _counted(path: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > MAX_LOG_BYTES:
            raise InputError(f"cannot read {path}: it is over the limit of {MAX_LOG_BYTES // 2**30} GiB.")
        progress.report(f"reading {path}: {size // 10**6:,} MB")
        yield chunk


def _spans_from(source: Source, first: int) -> Iterator[Span]:
    """The start of each line from this number on."""
    line_start = compile_bytes(["^"])
    for window in Window().slide(source.chunks):
        if window.number_at(window.end) >= first:
            yield from (
                window.span(*bounds) for bounds in window.hits(line_start) if window.number_at(bounds[0]) >= first
            )

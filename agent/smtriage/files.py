"""Finding files, and reading them as text."""

import codecs
import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path

import webencodings

from smtriage.errors import InputError
from smtriage.git import git

MAX_TEXT_BYTES = 32 * 2**20

# One U+FFFD for each bad byte, so that offsets in the text are those of the lossless decoding that edits use.
codecs.register_error("bytewise", lambda error: ("\ufffd", error.start + 1))


@dataclass(frozen=True)
class Document:
    """A file's content under a name: read from disk, or pasted, downloaded or drafted. Jobs take one for any path."""

    path: str
    data: bytes = field(repr=False)

    @classmethod
    def from_text(cls, text: str, path: str) -> "Document":
        return cls(path, text.encode(errors="replace"))

    @cached_property
    def text(self) -> str:
        """Without a byte-order mark, and with every line ending in \\n."""
        text: str = webencodings.decode(self.data, "utf-8", errors="bytewise")[0]
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    @property
    def is_binary(self) -> bool:
        return "\0" in webencodings.decode(self.data[:8192], "utf-8")[0]

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset in `text`, both from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        start = self.line_starts[number - 1]
        return self.text[start : self.line_starts[number] - 1] if number < len(self.line_starts) else self.text[start:]


def shown_path(path: Path) -> str:
    """As results name a file: relative to the working directory."""
    is_short = not path.is_absolute() and ".." not in path.parts  # most are, and relpath is slow
    return (str(path) if is_short else os.path.relpath(path)).replace(os.sep, "/")


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size or MAX_TEXT_BYTES, MAX_TEXT_BYTES) + 1)
    except OSError as error:
        raise InputError(f"cannot read {shown_path(path)}: {error.strerror}") from error
    document = Document(shown_path(path), data)
    if len(data) > MAX_TEXT_BYTES and not document.is_binary:
        raise InputError(f"cannot read {document.path}: it is over the limit of {MAX_TEXT_BYTES // 2**20} MiB")
    return document


def read_documents(paths: Iterable[Path], notices: list[str]) -> Iterator[Document]:
    """The text files among these. One that cannot be read is named in a notice."""
    for path in paths:
        try:
            document = read_document(path)
        except InputError as error:
            notices.append(str(error))
        else:
            if not document.is_binary:
                yield document


def find_files(paths: Iterable[Path], exclude: Sequence[str] = (), root: Path = Path()) -> list[Path]:
    """The named files, and what git does not ignore in the named folders. `exclude` is a .gitignore in `root`."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"no such file or folder: {path}")
        found += _files_in(path) if path.is_dir() else [path]
    kept = (path for path in found if not (exclude and _matcher(tuple(exclude))(os.path.relpath(path, root))))
    return list(dict.fromkeys(kept))


def find_requested_files(paths: Iterable[Path], exclude: Sequence[str], root: Path) -> list[Path]:
    """For paths that a user typed: excludes prune the search of a folder, but what is named is read all the same."""

    def is_exempt(path: Path) -> bool:
        relative = os.path.relpath(path, root)
        return not path.is_dir() or (relative != "." and _matcher(tuple(exclude))(f"{relative}/"))

    groups = [find_files([path], () if not exclude or is_exempt(path) else exclude, root) for path in paths]
    if len(groups) == 1:
        return groups[0]
    return list({shown_path(file): file for group in groups for file in group}.values())  # one file, by two routes


def confine(path: str | Path, folder: Path) -> Path:
    """Resolve a path that someone else chose, links included, and refuse it unless it stays inside the folder."""
    resolved = Path(os.path.realpath(folder / str(path).replace("\0", "")))
    if not resolved.is_relative_to(folder.resolve()):
        raise InputError(f"{path} is outside the folder that may be read.")
    return resolved


@lru_cache(maxsize=16)
def _matcher(exclude: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(exclude).match_file
    except ValueError as error:
        raise InputError(f"settings: exclude: {error}") from error


def _files_in(folder: Path) -> Iterator[Path]:
    """Links are not followed. git still lists the files of a folder that has since been replaced by one."""

    @cache
    def is_linked(parent: Path) -> bool:
        return parent != folder and (parent.is_symlink() or is_linked(parent.parent))

    for path in _known_to_git(folder) or sorted(path for path in folder.rglob("*") if ".git" not in path.parts):
        if not path.is_symlink() and not is_linked(path.parent) and path.is_file():
            yield path


def _known_to_git(folder: Path) -> list[Path]:
    """Nothing outside a checkout, and nothing for an ignored folder such as a virtual environment."""
    try:
        listing = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=folder)
    except InputError:
        return []
    return [folder / os.fsdecode(name) for name in sorted(listing.split(b"\0")) if name]

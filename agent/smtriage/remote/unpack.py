"""Zip and tar archives from strangers: regular files only, and a cap on what they expand to."""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.remote.download import MIB

MAX_LOG_BYTES = 128 * MIB  # of one job, or of everything in one archive
MAX_LOGS_IN_ARCHIVE = 1_000

_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
_COMPRESSED_LOGS = (".gz", ".zst", ".xz", ".bz2")  # the log reader opens these itself
_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)
_Entry = tuple[str, int, Callable[[], IO[bytes] | None] | None]  # name, size, and how to open a regular file


def logs_in(download: Document) -> list[Document]:
    """The download itself or, for an archive, its files. Pictures and other binary files are left out."""
    files = [download]
    if download.path.lower().endswith(_ARCHIVES):
        members = files_in(download.data, MAX_LOG_BYTES, MAX_LOGS_IN_ARCHIVE)
        files = [Document(f"{download.path}/{file.path}", file.data) for file in members]
    return [file for file in files if file.data and (not file.is_binary or _is_compressed_log(file.path.lower()))]


def files_in(archive: bytes, max_bytes: int, max_entries: int) -> Iterator[Document]:
    expanded = 0
    try:
        for count, (name, size, opener) in enumerate(_entries(archive), 1):
            expanded += size
            if expanded > max_bytes or count > max_entries:
                raise InputError(f"it expands past the limit of {max_bytes // MIB:,} MiB or {max_entries:,} files.")
            if opener and (file := opener()):
                yield Document(name, file.read(size))
    except (*_DAMAGED, ValueError) as error:
        raise InputError("the archive is damaged or encrypted.") from error


def _entries(archive: bytes) -> Iterator[_Entry]:
    if archive.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
            for entry in zipped.infolist():
                yield entry.filename, entry.file_size, None if entry.is_dir() else partial(zipped.open, entry)
    else:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            for member in tar:
                yield member.name, member.size, partial(tar.extractfile, member) if member.isfile() else None


def _is_compressed_log(name: str) -> bool:
    return name.endswith(_COMPRESSED_LOGS) and not name.endswith(_ARCHIVES)

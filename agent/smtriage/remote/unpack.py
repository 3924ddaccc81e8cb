"""The logs in a stranger's download, under a tighter cap than the log reader's own."""

import io
from collections.abc import Callable, Sequence

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.logs.unpacking import Borrowed, Unpacker
from smtriage.remote.download import MIB
from smtriage.remote.failures import optional

MAX_LOG_BYTES = 128 * MIB  # of one job, or of everything in one archive
MAX_ATTACHMENTS = 10

Attachment = tuple[str, Callable[[], list[Document]]]  # a name, and how to get its logs


def read_attachments(attachments: Sequence[Attachment], notices: list[str]) -> list[Document]:
    """Each one that is left out gets a notice that says why."""
    logs: list[Document] = []
    for count, (name, read) in enumerate(attachments):
        if count == MAX_ATTACHMENTS or sum(len(log.data) for log in logs) > MAX_LOG_BYTES:
            notices.append(f"Only the first {count} of {len(attachments)} attachments were read.")
            break
        with optional(f"The attachment {name} was not read", notices):
            logs += read()
    return logs


def holds_text(download: Document) -> bool:
    """From the start of each file in it, so that the log reader can then stream what would not fit in memory."""
    unpacker, whole = _opened(download)
    files = unpacker.files(download.path, whole)
    return any(_is_text(Document(name, stream.read(io.DEFAULT_BUFFER_SIZE))) for name, stream in files)


def logs_in(download: Document) -> list[Document]:
    """Opened here, so that a bad archive costs a note and not the diagnosis. Pictures and the like are left out."""
    unpacker, whole = _opened(download)
    files, left = [], MAX_LOG_BYTES
    for name, stream in unpacker.files(download.path, whole):
        files.append(download if stream is whole else Document(name, stream.read(left + 1)))
        left -= len(files[-1].data)
        if left < 0:
            raise InputError(f"it expands past the limit of {MAX_LOG_BYTES // MIB} MiB.")
    logs = list(filter(_is_text, files))
    if unpacker.damaged and not logs:
        raise InputError("the archive is damaged or encrypted.")
    return logs


def _opened(download: Document) -> tuple[Unpacker, io.BufferedReader]:
    packed = Borrowed(io.BytesIO(download.data))
    return Unpacker(download.path, packed), io.BufferedReader(packed)


def _is_text(file: Document) -> bool:
    return bool(file.data) and not file.data.isspace() and not file.is_binary

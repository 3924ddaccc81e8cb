"""The logs in a stranger's download, under a tighter cap than the log reader's own."""

import io

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.logs.unpacking import Unpacker
from smtriage.remote.download import MIB

MAX_LOG_BYTES = 128 * MIB  # of one job, or of everything in one archive


def logs_in(download: Document) -> list[Document]:
    """Opened here, so that a bad archive costs a note and not the diagnosis. Pictures and the like are left out."""
    unpacker, left = Unpacker(download.path, len(download.data)), MAX_LOG_BYTES
    files = []
    for name, stream in unpacker.files(download.path, io.BufferedReader(io.BytesIO(download.data))):
        files.append(Document(name, stream.read(left + 1)))
        left -= len(files[-1].data)
        if left < 0:
            raise InputError(f"it expands past the limit of {MAX_LOG_BYTES // MIB} MiB.")
    logs = [file for file in files if file.data.strip() and not file.is_binary]
    if unpacker.damaged and not logs:
        raise InputError("the archive is damaged or encrypted.")
    return logs

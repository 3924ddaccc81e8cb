"""Replacing spans of a document while every other byte stays as it was."""

import difflib
import io
import os
import re
import shutil
import tempfile
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import webencodings

from smtriage.errors import InputError
from smtriage.files import Document


@dataclass(frozen=True, order=True)
class Edit:
    start: int  # offsets in Document.text
    end: int
    replacement: str


def apply_edits(document: Document, edits: Iterable[Edit]) -> Document:
    try:
        original, encoding = webencodings.decode(document.data, "utf-8", errors="surrogateescape")
    except UnicodeDecodeError as error:
        raise InputError(f"cannot edit {document.path}: it is not valid {error.encoding}") from error
    # Where `text` lacks the \r of a \r\n.
    dropped = [match.start() - index for index, match in enumerate(re.finditer("\r\n", original))]
    pieces, position = [], 0
    for edit in sorted(set(edits)):
        start, end = (offset + bisect_left(dropped, offset) for offset in (edit.start, edit.end))
        if start < position:
            raise ValueError(f"edits overlap in {document.path}")
        pieces += [original[position:start], edit.replacement.replace("\n", "\r\n" if dropped else "\n")]
        position = end
    pieces.append(original[position:])
    before, after = (text.encode(encoding.name, "surrogateescape") for text in (original, "".join(pieces)))
    byte_order_mark = document.data[: len(document.data) - len(before)]
    return Document(document.path, byte_order_mark + after)


def unified_diff(before: Document, after: Document) -> bytes:
    """In the form that `git apply` takes."""
    path = os.fsencode(before.path) + (b"\t" if " " in before.path else b"")
    old, new = (io.BytesIO(document.data).readlines() for document in (before, after))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + path, b"b/" + path)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def write_atomically(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one. Its mode is kept, and a link to it stays a link."""
    real = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=real.parent, prefix=".smtriage-") as folder:
            draft = Path(folder, real.name)
            draft.write_bytes(data)
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error

"""From a log's bytes to lines that say only what the program said."""

import html
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from smtriage.logs.chunks import Span
from smtriage.logs.line import Line
from smtriage.logs.prefixes import GLUE, Prefix, prefix_end, read_prefix
from smtriage.logs.records import read_record
from smtriage.redaction import redact

MAX_SHOWN_CHARACTERS = 4_000

# Colour codes also arrive spelt out, or with the escape character lost in a paste.
_INVISIBLE = r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u00ad\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff"
_CONTROL = re.compile(
    rf"""(?=[\[^\\\#␛\ufffd{_INVISIBLE}]) (?:
        \x1b\[[0-?]*[ -/]*[@-~] | \x1b\][^\x07\x1b\n]{{0,2000}}(?:\x07|\x1b\\) | \x1b[()][A-Z0-9] | [{_INVISIBLE}]
      | (?:\^\[|␛|\ufffd|\\x1b|\\u001[bB]|\\033|\#033)\[[\d;]*[mKA]
      | \[(?:[0134]|[39]\d|\d\d?(?:;\d{{1,3}})+)m(?![a-z]?\]) )""",
    re.VERBOSE,
)
_PLAIN = str.maketrans("\u00a0\u2007\u2009\u202f\u3000‘’“”‐‑–−", "     ''\"\"----")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|nbsp|#39|#x27|#34);")
_PROGRESS_BAR = re.compile(
    r"\d{1,3}%(?: Completed )?\|[^|]{0,200}\|? ?(?:[\d.]+\w{0,2}/[\d.]+\w{0,2} )?\[[^\]]{0,200}\]"
)
# A message that was printed as a string literal. In a Windows path the same two characters are no line break.
_ESCAPED_BREAK = re.compile(r"(?:\\r)?\\n")
_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\(?!n)|\\[A-Za-mo-qsvwyz_]")
_NO_PREFIX = Prefix(0, None, None, None)


def printable(text: str) -> str:
    return _CONTROL.sub("", text.encode(errors="replace").decode())


def clean_lines(path: str, span: Span) -> Iterator[Line]:
    text = redact(_CONTROL.sub("", span.data.decode(errors="replace")))
    for number, physical in enumerate(text.removesuffix("\n").split("\n"), span.number):
        # A carriage return starts the line again, and what is written over it is often another message.
        for written in physical.strip("\r").split("\r"):
            original = physical.replace("\r", " ").rstrip() if len(physical) <= MAX_SHOWN_CHARACTERS else written
            yield from _lines_in(Line(path, number, original, "", ""), written, _NO_PREFIX)


def whole_lines(path: str, span: Span) -> Iterator[Line]:
    """One for each line of the file, for a reader who wants to see it as it is."""
    lines = list(clean_lines(path, span))
    text = " ".join(line.text for line in lines).strip()[:MAX_SHOWN_CHARACTERS]
    original = " ".join(dict.fromkeys(line.original for line in lines))[:MAX_SHOWN_CHARACTERS]
    yield replace(lines[0], original=original, text=text, message=text)


def _lines_in(line: Line, written: str, outer: Prefix) -> Iterator[Line]:
    plain = written if written.isascii() else written.translate(_PLAIN)
    prefix = _within(outer, read_prefix(plain))
    if outer is _NO_PREFIX and plain.startswith('{"', prefix.end) and (record := read_record(written[prefix.end :])):
        for inner in re.split(r"\r?\n|\r", redact(_CONTROL.sub("", record[1]))):
            yield from _lines_in(line, inner, _within(prefix, record[0]))
        return
    first, *glued = GLUE.split(plain[prefix.end :])
    for piece in _pieces(first):
        yield _line(line, piece, prefix)
    for message in glued:
        own = _within(replace(prefix, worker=None, level=None), read_prefix(message))
        prefix = replace(own, worker=own.worker or prefix.worker)
        yield from (_line(line, piece, prefix) for piece in _pieces(message[own.end :]))


def _within(outer: Prefix, inner: Prefix) -> Prefix:
    """The outer clock is the one that all workers share; the inner worker and level are the more exact."""
    time = inner.time if outer.time is None else outer.time
    return Prefix(inner.end, time, inner.worker or outer.worker, inner.level or outer.level)


def _pieces(message: str) -> Iterator[str]:
    message = _ENTITY.sub(lambda entity: html.unescape(entity[0]).translate(_PLAIN), message)
    for piece in _PROGRESS_BAR.split(message):
        for part in [piece] if "\\n" not in piece or _WINDOWS_PATH.search(piece) else _ESCAPED_BREAK.split(piece):
            yield from (
                [part] if len(part) <= MAX_SHOWN_CHARACTERS else textwrap.wrap(part, MAX_SHOWN_CHARACTERS) or [""]
            )


def _line(line: Line, piece: str, prefix: Prefix) -> Line:
    text = piece.rstrip(" \t│┃").lstrip()
    original = line.original if len(line.original) <= MAX_SHOWN_CHARACTERS else text
    indent = len(piece) - len(piece.lstrip())
    return Line(line.path, line.number, original, text, text, indent, prefix.worker, prefix.time, prefix.level)


def bare_text(line: bytes) -> str:
    """A quick approximation of a line's text, not redacted: for sorting lines into kinds, never for showing."""
    text = _CONTROL.sub("", line.decode(errors="replace")).strip()
    text = text if text.isascii() else text.translate(_PLAIN)
    return text[prefix_end(text) :].strip()

"""Jupyter notebooks: the source of each cell, read in place so that offsets are those of the file."""

import json
import re
from collections.abc import Callable

from smtriage.claims.runs import Block, Run

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_ENTRY = re.compile(rf'"cell_type"\s*:\s*"(?P<type>\w+)"|"source"\s*:\s*(?P<source>{_STRING}|\[(?:[\s,]*+{_STRING})*+)')
_SYNTAX = re.compile(r'^\[?\s*"|"[\s,]*"|"$|(?P<escape>\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])')


def read_notebook(run: Run, reader_for: Callable[[str], Callable[[Run], list[Block]]]) -> list[Block]:
    """Outputs are what a program printed, so they are left alone."""
    entries = list(_ENTRY.finditer(run.text))
    types = [entry["type"] for entry in entries if entry["type"]]
    sources = [run.cut(*entry.span("source")) for entry in entries if entry["source"]]
    if not sources or len(types) != len(sources):
        return reader_for("json")(run)
    return [
        Block.group(reader_for("py" if kind == "code" else "md")(source.replace(_SYNTAX, _decoded)))
        for kind, source in zip(types, sources, strict=True)
    ]


def _decoded(match: re.Match[str]) -> str:
    return str(json.loads(f'"{match["escape"] or ""}"'))

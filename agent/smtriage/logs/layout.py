"""A report's lines as statements: what a table's column or a heading says of a GPU is put beside its name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, zip_longest

from smtriage.hardware import Hardware
from smtriage.logs.line import Line
from smtriage.logs.shorthand import mentions_in

_HEADING = re.compile(r"#+ .*|\*\*.*\*\*:?|.{,40}[:：]")
_OF_WHAT_WORKS = re.compile(r"\W*(?:working|works|good|passing|unaffected|正常)", re.IGNORECASE)
_MOST_ROWS = 12


def statements(lines: Iterable[Line], hardware: Hardware) -> Iterator[Line]:
    for is_table, block in groupby(_under_headings(_spoken(lines)), key=lambda line: line.text.startswith("|")):
        rows = list(block)
        yield from _by_column(rows, hardware) if is_table else rows


def _spoken(lines: Iterable[Line]) -> Iterator[Line]:
    """Once each, and not the comments of an issue template, whose examples name GPUs."""
    seen, in_comment = {""}, False
    for line in lines:
        in_comment |= line.text.startswith("<!--")
        if not in_comment and line.text not in seen:
            yield line
        seen.add(line.text)
        in_comment &= "-->" not in line.text


def _under_headings(lines: Iterable[Line]) -> Iterator[Line]:
    works = False
    for line in lines:
        works &= line.text.startswith(("- ", "* "))
        yield replace(line, text=f"{line.text} works") if works else line
        works |= bool(_OF_WHAT_WORKS.match(line.text) and _HEADING.fullmatch(line.text))


def _by_column(table: list[Line], hardware: Hardware) -> Iterator[Line]:
    """A row that names several GPUs heads a comparison, so each is read with the cells above and below it."""
    rows = [line.text.split("|") for line in table[:_MOST_ROWS]]
    columns = list(zip_longest(*rows, fillvalue=""))
    for line, row in zip(table, rows, strict=False):
        named = [index for index, cell in enumerate(row) if any(one.gpus for one in mentions_in(cell, hardware))]
        if len(named) < 2:
            yield line
            continue
        for index in named:
            others = (cell for cell in columns[index] if cell != row[index])
            yield replace(line, text=" ".join(" ".join([row[index], *others]).split()))
    yield from table[_MOST_ROWS:]

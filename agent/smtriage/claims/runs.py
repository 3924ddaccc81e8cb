"""What every format is lowered to: runs of text that keep their offsets, nested in blocks."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

# Prose may be rewritten, data only inside a sentence, and code never.
Medium = Literal["prose", "data", "code"]

MAX_DEPTH = 40
MAX_RUN_CHARACTERS = 8_000

_PART = re.compile(r"(?s).{1,4000}(?:\Z|[.。}>]\s)|.{1,4000}(?:[\s,]|。)|.{1,4000}")


@dataclass(eq=False, slots=True)
class Run:
    text: str
    offsets: Sequence[int]  # of each character, in the document
    medium: Medium = "prose"

    def cut(self, start: int, end: int | None = None) -> "Run":
        return Run(self.text[start:end], self.offsets[start:end], self.medium)

    def read_as(self, medium: Medium) -> "Run":
        return Run(self.text, self.offsets, medium)

    def replace(self, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str] = lambda _: "") -> "Run":
        pieces: list[str] = []
        offsets = array("I")
        position = 0
        for match in pattern.finditer(self.text):
            new = replacement(match)
            pieces += self.text[position : match.start()], new
            offsets.extend(self.offsets[position : match.start()])
            offsets.extend(self.offsets[match.start()] for _ in new)
            position = match.end()
        if not pieces:
            return self
        offsets.extend(self.offsets[position:])
        return Run("".join(pieces) + self.text[position:], offsets, self.medium)

    def without(self, spans: Sequence[tuple[int, int]]) -> "Run":
        edges = [0, *chain.from_iterable(spans), len(self.text)]
        return Run.joined([self.cut(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)])

    @classmethod
    def joined(cls, runs: Sequence["Run"]) -> "Run":
        if len(runs) == 1:
            return runs[0]
        offsets = array("I", chain.from_iterable(run.offsets for run in runs))
        return cls("".join(run.text for run in runs), offsets, runs[0].medium if runs else "prose")

    def find_all(self, pattern: re.Pattern[str], group: int = 0) -> list["Run"]:
        return [self.cut(*match.span(group)) for match in pattern.finditer(self.text)]


@dataclass(eq=False, slots=True)
class Block:
    """A heading, paragraph, line, cell or field, with what stands under it."""

    run: Run
    children: list["Block"] = field(default_factory=list)
    key: Run | None = None  # a cell's heading
    is_row: bool = False  # its children are cells, which belong together even without headings
    parent: "Block | None" = field(default=None, repr=False)
    index: int = 0

    @classmethod
    def group(cls, children: Sequence["Block"] = (), *, is_row: bool = False) -> "Block":
        return cls(Run("", ()), list(children), is_row=is_row)

    def descendants(self) -> list["Block"]:
        """In reading order. Each learns where it stands, and a very long one is cut into parts."""
        found = []
        for index, child in enumerate(self.children):
            child.parent, child.index = self, index
            found.append(child)
            if len(child.run.text) > MAX_RUN_CHARACTERS:
                child.children[:0] = map(Block, child.run.find_all(_PART))
                child.run = child.run.cut(0, 0)
            if child.children:
                found += child.descendants()
        return found

    @property
    def following(self) -> "Block | None":
        return next((sibling for sibling in self.siblings(1) if sibling.index > self.index), None)

    def ancestors(self) -> Iterator["Block"]:
        block = self
        while block.parent:
            yield (block := block.parent)

    def siblings(self, reach: int) -> list["Block"]:
        """With itself, and no farther away than `reach`."""
        return self.parent.children[max(self.index - reach, 0) : self.index + reach + 1] if self.parent else []


class Outline:
    """Nests blocks by level: each goes under the last one of a lower level. Past MAX_DEPTH they are siblings."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._open: list[tuple[float, Block]] = []

    @property
    def last(self) -> Block | None:
        """The innermost block that is still open."""
        return self._open[-1][1] if self._open else None

    def close(self, level: float) -> None:
        while self._open and self._open[-1][0] >= level:
            self._open.pop()

    def attach(self, level: float, *blocks: Block) -> None:
        """Add blocks that take nothing more under them."""
        self.close(level)
        (self.last.children if self.last else self.blocks).extend(blocks)

    def add(self, level: float, block: Block) -> None:
        self.attach(level, block)
        self.reopen(level, block)

    def reopen(self, level: float, block: Block) -> None:
        if len(self._open) < MAX_DEPTH:
            self._open.append((level, block))

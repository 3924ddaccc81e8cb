"""The cue words and the grammar, read from data/. A tag is stored as one character, so that a pattern is a regex."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text(encoding="utf-8"))


WORDS, GRAMMAR = _read("words"), _read("grammar")
TERMS = ("gpu", "generation", "arch", "feature", "size", "toolkit")

_UNLISTED = ("subject", "value", "CLAIM", "number", "hyphen", "question", "stop")
_TAGS = dict.fromkeys([*TERMS, *_UNLISTED, *" ".join(WORDS["tags"]).split()])
_CODES = {tag: chr(0xA1 + index) for index, tag in enumerate(_TAGS)}
_NAME = re.compile(r"\(\?P<\w+>|(?P<name>[A-Za-z_]+)|\s+")


@dataclass(frozen=True)
class Link:
    """data/grammar.toml explains the fields."""

    pairings: list[str]
    patterns: list[str]
    relation: str = "is"
    not_after: str = "beside"
    nearest: bool = False
    loose: bool = False
    stated: bool = False


@dataclass(frozen=True)
class Pairing:
    name: str
    subjects: list[str]
    value: str

    def applies_to(self, tags: frozenset[str]) -> bool:
        return self.value in tags and not tags.isdisjoint(self.subjects)

    def view(self, shape: str) -> str:
        shape = shape.replace(_CODES[self.value], _CODES["value"])
        for tag in self.subjects:
            shape = shape.replace(_CODES[tag], _CODES["subject"])
        return shape


LINKS = [Link(**entry) for entry in GRAMMAR["links"]]
PAIRINGS = [Pairing(name, **entry) for name, entry in GRAMMAR["pairings"].items()]


def phrases_in(listed: str) -> list[str]:
    return re.split(r",\s", listed.strip())


def shape_of(tags: Iterable[str]) -> str:
    return "".join([_CODES[tag] for tag in tags])


@cache
def pattern(notation: str) -> re.Pattern[str]:
    """Compiled on first use: a small file needs few of them."""
    return re.compile(_expanded(notation))


@cache
def _expanded(notation: str) -> str:
    def expand(match: re.Match[str]) -> str:
        name = match["name"]
        if not name:
            return match[0].strip()
        return _CODES.get(name) or f"(?:{_expanded(GRAMMAR['phrases'][name])})"

    return _NAME.sub(expand, notation)

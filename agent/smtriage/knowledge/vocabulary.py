"""Patterns as playbooks write them: RE2, caseless, with {names} from playbooks/vocabulary.yaml."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import re2
import yaml

from smtriage.errors import InputError
from smtriage.hardware import load_hardware
from smtriage.patterns import compile_re2, re2_options

BUILT_IN = Path(__file__).parents[1] / "playbooks"

_NAME = re.compile(r"(?<!\\[pPx])\{([a-z][a-z0-9-]*)\}")


def read_yaml(text: str) -> Any:
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@cache
def vocabulary() -> dict[str, list[str]]:
    words: dict[str, list[str]] = read_yaml((BUILT_IN / "vocabulary.yaml").read_text(encoding="utf-8"))
    return words | {"generation": sorted({arch.generation for arch in load_hardware().archs.values()})}


@cache
def expand(written: str) -> str:
    def alternatives(name: re.Match[str]) -> str:
        if name[1] not in vocabulary():
            raise InputError(f"{name[0]} is not in the vocabulary")
        return f"(?:{'|'.join(map(expand, vocabulary()[name[1]]))})"

    return _NAME.sub(alternatives, written)


@cache
def pattern(written: str) -> Any:
    return compile_re2(expand(written), f"`{written}`", caseless=True)


@lru_cache(maxsize=4096)  # a line is asked about again as the neighbour of others
def says(name: str, text: str) -> bool:
    """Whether the text has one of a vocabulary entry's wordings."""
    return bool(pattern(f"{{{name}}}").search(text))


def entries_in(prefix: str, text: str) -> list[str]:
    """Of the entries that share a prefix, those that the text has, without the prefix."""
    return [name.removeprefix(prefix) for name in vocabulary() if name.startswith(prefix) and says(name, text)]


class PatternSet:
    """Many patterns, searched in one pass."""

    def __init__(self, expressions: Sequence[str]) -> None:
        self._set = re2.Set.SearchSet(re2_options(caseless=True))
        for expression in expressions:
            self._set.Add(expression)
        self._set.Compile()

    def found_in(self, text: str) -> list[int]:
        return sorted(self._set.Match(text) or ())

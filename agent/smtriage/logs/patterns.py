"""The tables of patterns in this folder, which share their words."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def compiled(name: str, pattern: str) -> re.Pattern[str]:
    """Compiled on first use, since a short log needs few of them."""
    return re.compile(_expanded(pattern, table(name)["words"]), re.IGNORECASE | re.MULTILINE | re.ASCII)


def _expanded(pattern: str, words: dict[str, str]) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda word: _expanded(words[word[1]], words), pattern)

"""How much a mention of a GPU counts, by the words around it. cues.toml has the words."""

import re
import tomllib
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, Literal

Kind = Literal["product", "number", "name"]


class Weight(IntEnum):
    """Spaced so that several lesser witnesses together do not outweigh one of the next class."""

    NONE = 0  # an example
    HINT = 1  # a requirement, a build target, part of a file's name: it only supports another witness
    ASIDE = 2  # the GPU that works, a host's name: it counts when nothing else does
    NUMBER = 3  # an architecture in prose, which people often get wrong
    OWN_NUMBER = 4
    PRODUCT = 7
    OWN_PRODUCT = 10  # "my 5090", "GPU: B300"
    REPORTED = 17  # printed by a program that asked the driver
    REFUSED = 28  # named as the device by an error


def weigh(kind: Kind, context: str, *, in_prose: bool) -> Weight:
    rules = _data()["kinds"][kind]
    entry = next((_data()["cues"][name] for name in rules["cues"] if _pattern(name).search(context)), rules)
    usual = entry.get("weight") or entry["otherwise"]
    return Weight[entry.get("in_prose", usual) if in_prose else usual]


@cache
def _pattern(cue: str) -> re.Pattern[str]:
    return re.compile(_expanded("|".join(_data()["cues"][cue]["patterns"])), re.IGNORECASE)


def _expanded(pattern: str) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda word: _expanded(_data()["words"][word[1]]), pattern)


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

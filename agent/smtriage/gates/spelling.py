"""Architectures as source code spells them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from smtriage.gates.expression import Expr
from smtriage.hardware import Target, load_hardware, parse_target

_STRING = re.compile(r"((?:sm|compute)_?)?(\d{2,3}[af]?|\d{1,2}\.\d[af]?)(\+PTX|-real|-virtual)?", re.IGNORECASE)
_SYMBOL = re.compile(
    r"(?:[A-Z]+_)?"  # a project's prefix. More words, as in TASK_DECODE_SM100, name something else.
    r"(?:k|Arch_?|(?:NV|NVIDIA|CUDA|GPU|ARCH|DEVICE|TARGET)_)*(?:SM|Sm|sm)_?(\d{2,3}[afAF]?)"
)
_IN_NAME = re.compile(r"(?:(?<![a-z])sm|Sm|SM)_?(\d{2,3})([afAF](?![a-z]))?(?![\dx])")


def known(target: Target | None) -> Target | None:
    return target if target and target.sm in load_hardware().archs else None


@lru_cache(maxsize=4096)
def in_string(text: str) -> Target | None:
    """ "103", "sm_103a", "10.3+PTX"."""
    match = _STRING.fullmatch(text)
    return known(parse_target(match[2])) if match else None


def in_symbol(name: str) -> Target | None:
    """sm_103a, NVIDIA_SM103, kSM_103."""
    match = _SYMBOL.fullmatch(name)
    return known(parse_target(match[1])) if match else None


def in_name(name: str) -> list[Target]:
    """Those anywhere in an identifier: is_sm103, CUTLASS_ARCH_MMA_SM103A_ENABLED."""
    found = (known(Target(int(number), suffix.lower())) for number, suffix in _IN_NAME.findall(name))
    return [target for target in found if target]


def in_literal(literal: Expr) -> Target | None:
    """A number, string, pair or enum member that could be an architecture. In a longer key, the part that is."""
    literal = literal.bare
    if literal.op in ("name", "attr"):
        return in_symbol(literal.name)
    if literal.op == "const":
        return in_string(str(literal.value)) or (known(parse_target(literal.text)) if literal.value else None)
    if literal.op != "list":
        return None
    if len(literal.args) == 2 and (pair := in_string(".".join(str(part.value) for part in literal.args))):
        return pair
    parts = [part for part in literal.args if speaks_for_itself(part)]
    return in_literal(parts[0]) if len(parts) == 1 < len(literal.args) else None


def speaks_for_itself(literal: Expr) -> bool:
    """Whether it can be nothing but an architecture, as "sm_100" and "100a" can and 100 cannot."""
    if literal.op == "const":
        return isinstance(literal.value, str) and is_marked(literal.value)
    return literal.op in ("name", "attr") and in_symbol(literal.name) is not None


def is_marked(text: str) -> bool:
    return in_string(text) is not None and not text.replace(".", "").isdigit()


def spellings(target: Target) -> Iterator[str]:
    for number in (f"{target.sm}{target.suffix}", target.dotted):
        for prefix in ("", "sm_", "sm", "SM", "compute_"):
            yield prefix + number
        yield f"{number}-real"


def respell(text: str, old: Target, new: Target) -> str:
    """The same code about another architecture."""
    for pattern, replacement in (
        (rf"(?<![\d.]){old.sm}(?=0?(?!\d))", str(new.sm)),
        (rf"(?<![\d.]){old.major}(\.|,\s*[\"']?){old.minor}(?!\d)", rf"{new.major}\g<1>{new.minor}"),
    ):
        text = re.sub(pattern, replacement, text)
    return text

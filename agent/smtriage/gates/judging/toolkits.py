"""Which CUDA toolkits get to a line. An arm for one that predates the GPU cannot name it."""

import re
from collections.abc import Iterable, Sequence

from smtriage.gates.expression import Expr, leaves
from smtriage.gates.names import is_about_software
from smtriage.hardware import Version

_VERSION = re.compile(r"(?<![\d.])(1[1-9])(?:(?:\.|, *)(\d)|0(\d)0)?(?!\d|\.\d[af])|cu(1\d)(\d)")
_BELOW = re.compile(r"<|-l[te]\b|LESS|!=|-ne\b")
_ABOVE = re.compile(r">|-g[te]\b|GREATER")
_ANCIENT = Version("0")


def oldest_toolkit(within: Iterable[Expr]) -> Version | None:
    """None where the conditions do not say."""
    return max((version for condition in within if (version := _oldest(condition))), default=None)


def newest_named(within: Sequence[Expr]) -> Version | None:
    """Where an arm is for several toolkits, as in `12.8.* || 13.*`, the last of them."""
    alternatives = (part for condition in within if condition.op == "other" for part in condition.text.split("||"))
    return oldest_toolkit([*within, *(Expr("other", text=part) for part in alternatives)])


def is_only_before(within: Iterable[Expr], version: Version) -> bool:
    """As under `#if CUDA_VERSION < 12090`."""
    limits = (condition.text for condition in within if condition.op == "<" and is_about_software(condition.text))
    return any(_version(match) <= version for match in map(_VERSION.search, limits) if match)


def _version(match: re.Match[str]) -> Version:
    return Version(f"{match[1] or match[4]}.{match[2] or match[3] or match[5] or 0}")


def _oldest(condition: Expr) -> Version | None:
    holds = True
    while condition.op == "not":
        condition, holds = condition.args[0], not holds
    for leaf, _ in leaves(condition):
        if (match := _VERSION.search(leaf.text)) and (leaf.op == "other" or is_about_software(leaf.text)):
            below, above = _BELOW.search(leaf.text), _ABOVE.search(leaf.text)
            if not (below or above or holds):
                return None
            return _ANCIENT if bool(below) == holds else _version(match)
    return None

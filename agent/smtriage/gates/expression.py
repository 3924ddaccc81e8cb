"""The one form that every language's conditions and lists are lowered to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

LOGIC = frozenset({"and", "or", "not"})
ORDERINGS = frozenset({"<", "<=", ">", ">="})
COMPARISONS = ORDERINGS | {"==", "!=", "in", "not in", "matches"}

MAX_NESTING = 64


class TooDeepError(Exception):
    """Code is nested past MAX_NESTING."""


class Span(NamedTuple):
    start: int  # offsets in Document.text
    end: int

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end


NOWHERE = Span(0, 0)


@dataclass(frozen=True, slots=True, eq=False)
class Expr:
    """One node. Beside LOGIC, COMPARISONS and arithmetic, `op` is one of these:

    const      `value`                          name     `value`, which may be a macro
    attr       args[0].`value`                  index    args[0][args[1]]
    call       args[0](args[1], ...)            keyword  `value`=args[0], also a parameter's default
    list       `value` separates new items      dict     of `pair`s, each a key and a value
    if         args[1] if args[0] else args[2]  chain    a < b < c, as its comparisons
    format     an f-string's parts              defined  whether the macro `value` is
    group      (args[0])                        gpu      the architecture under test
    runs       whether one of the build targets in args[0], which the variable `value` holds, runs on it
    assign     args[0] = args[1]                extend   args[0] += args[1]
    return     args[0]                          other    anything else, with what it holds
    """

    op: str
    args: tuple["Expr", ...] = ()
    value: Any = None
    span: Span = NOWHERE
    text: str = ""

    @property
    def bare(self) -> "Expr":
        """Without its parentheses."""
        return self.args[0].bare if self.op == "group" else self

    @property
    def name(self) -> str:
        """The last identifier of `a`, `x.a` or `x.a(...)`."""
        if self.op in ("call", "group"):
            return self.args[0].name
        return self.value if self.op in ("name", "attr", "defined") else ""

    def walk(self) -> Iterator["Expr"]:
        yield self
        for argument in self.args:
            yield from argument.walk()

    def wrapped(self, op: str, *before: "Expr") -> "Expr":
        """A node that the source implies around this one."""
        return Expr(op, (*before, self), None, self.span, self.text)


ALWAYS = Expr("const", value=True)
NEVER = Expr("const", value=False)
GPU = Expr("gpu")


def leaves(condition: Expr, parent: str = "group") -> Iterator[tuple[Expr, str]]:
    """The tests that and, or and not join, each with the operator directly above it."""
    if condition.op in LOGIC or condition.op == "group":
        for operand in condition.args:
            yield from leaves(operand, condition.op)
    else:
        yield condition, parent

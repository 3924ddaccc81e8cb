"""Chains that are written as markers on lines of their own: #if ... #endif, and if() ... endif()."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from smtriage.gates.expression import ALWAYS, MAX_NESTING, Expr, Span, TooDeepError
from smtriage.gates.site import Arm, Body, Context, Site, Source, otherwise


@dataclass(eq=False)
class Marker:
    kind: Literal["if", "elif", "else", "end"]
    span: Span
    parse: Callable[[], Expr] = lambda: ALWAYS
    chain: list["Marker"] = field(default_factory=list)
    parent: "Marker | None" = None  # the arm that holds its chain
    end: int = 0  # of its body

    @cached_property
    def condition(self) -> Expr:
        return self.parse()

    @property
    def body(self) -> Span:
        return Span(self.span.end, self.end)

    def path(self) -> Iterator[Expr]:
        """What must hold for its condition to be reached."""
        marker = self
        for _ in range(MAX_NESTING):
            earlier = marker.chain[: marker.chain.index(marker)][-MAX_NESTING:]
            yield from (arm.condition.wrapped("not") for arm in earlier)
            if not marker.parent:
                return
            marker = marker.parent
            yield marker.condition
        raise TooDeepError


def link(markers: Iterable[Marker], source: Source) -> list[Marker]:
    """The arms in order, each knowing its chain, its body and the arm around it."""
    arms: list[Marker] = []
    inside: list[Marker] = []
    for marker in markers:
        if marker.kind != "if":
            if not inside:
                source.damaged = True
                continue
            previous = inside.pop()
            previous.end, marker.chain = marker.span.start, previous.chain
        if marker.kind != "end":
            marker.parent, marker.end = inside[-1] if inside else None, len(source.text)
            marker.chain.append(marker)
            inside.append(marker)
            arms.append(marker)
    source.damaged |= bool(inside)
    return arms


def innermost(arms: list[Marker], offset: int) -> Marker | None:
    return next((arm for arm in reversed(arms) if arm.body.holds(offset)), None)


def site_of(source: Source, arm: Marker, read: Callable[[Marker], Body], missing: Body) -> Site:
    """`missing` is what happens where a chain has no `else`."""
    later = arm.chain[arm.chain.index(arm) + 1 :][:MAX_NESTING]
    rest = tuple(Arm(marker.condition, read(marker)) for marker in later)
    if not later or later[-1].kind != "else":
        rest += otherwise(missing)
    everything = Span(0, len(source.text))
    whole = Span(arm.chain[0].span.start, arm.chain[-1].end)
    context = Context(whole, arm.parent.body if arm.parent else everything, everything, within=tuple(arm.path()))
    return Site(source, "branch", arm.condition, read(arm), rest, context)

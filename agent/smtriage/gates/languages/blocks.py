"""Chains that are written as markers on lines of their own: #if ... #endif, and if() ... endif()."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from smtriage.gates.expression import ALWAYS, MAX_NESTING, Expr, Span, TooDeepError
from smtriage.gates.site import FURTHEST_ARM, Arm, Body, Context, Site, Source, otherwise

Kind = Literal["if", "elif", "else", "end"]


@dataclass(eq=False)
class Marker:
    kind: Kind
    span: Span
    parse: Callable[[Span], Expr] = lambda body: ALWAYS
    chain: list["Marker"] = field(default_factory=list)
    index: int = 0  # in its chain
    parent: "Marker | None" = None  # the arm that holds its chain
    end: int = 0  # of its body

    @cached_property
    def condition(self) -> Expr:
        return self.parse(self.body)

    @property
    def body(self) -> Span:
        return Span(self.span.end, self.end)

    def path(self) -> Iterator[Expr]:
        """What must hold for its condition to be reached."""
        marker = self
        for _ in range(MAX_NESTING):
            earlier = marker.chain[max(marker.index - FURTHEST_ARM, 0) : marker.index]
            yield from (arm.condition.wrapped("not") for arm in earlier)
            if not marker.parent:
                return
            marker = marker.parent
            yield marker.condition
        raise TooDeepError


class Chains:
    def __init__(self, source: Source, markers: Iterable[Marker]) -> None:
        self._source = source
        self._markers = list(markers)
        inside: list[Marker] = []
        for marker in self._markers:
            if marker.kind != "if" and inside:
                previous = inside.pop()
                previous.end, marker.chain = marker.span.start, previous.chain
            elif marker.kind != "if":
                source.damaged = True
            marker.parent = inside[-1] if inside else None
            if marker.kind != "end":
                marker.index, marker.end = len(marker.chain), len(source.text)
                marker.chain.append(marker)
                inside.append(marker)
        source.damaged |= bool(inside)

    def arm_at(self, offset: int) -> Marker | None:
        """The one whose condition stands here."""
        marker = self._last_before(offset)
        return marker if marker and marker.kind in ("if", "elif") and marker.span.holds(offset) else None

    def conditions_at(self, offset: int) -> tuple[Expr, ...]:
        marker = self._last_before(offset)
        arm = marker.parent if marker and marker.kind == "end" else marker
        return (*arm.path(), arm.condition) if arm else ()

    def site_of(self, arm: Marker, read: Callable[[Marker], Body], missing: Body) -> Site:
        """`missing` is what happens where a chain has no `else`."""
        later = arm.chain[arm.index + 1 : arm.index + 1 + FURTHEST_ARM]
        rest = tuple(Arm(marker.condition, read(marker)) for marker in later)
        if not later or later[-1].kind != "else":
            rest += otherwise(missing)
        statement, whole = Span(arm.chain[0].span.start, arm.chain[-1].end), self._source.whole
        context = Context(statement, arm.parent.body if arm.parent else whole, whole, within=tuple(arm.path()))
        return Site(self._source, "branch", arm.condition, read(arm), rest, context)

    def _last_before(self, offset: int) -> Marker | None:
        index = bisect_right(self._markers, offset, key=lambda marker: marker.span.start)
        return self._markers[index - 1] if index else None

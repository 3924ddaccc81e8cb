"""Long work says how far it is; whoever started it may listen."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def report(status: str) -> None:
    if listen := listener.get():
        listen(status)


def counted(items: Sequence[Item], activity: str) -> Iterator[Item]:
    for done, item in enumerate(items):
        report(f"{activity}: {done:,} of {len(items):,}")
        yield item

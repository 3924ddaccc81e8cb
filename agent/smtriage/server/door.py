"""What the server needs of a door."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, Literal

from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.responses import Response

from smtriage.settings import Settings


class Task(BaseModel):
    """The stored format. A database outlives a release, so a field is only ever added, with a default."""

    version: Literal[1] = 1
    door: str
    id: str  # the same for a delivery that comes twice
    thread: str  # of one thread's tasks, one runs at a time across all servers
    account: str  # whose daily tokens a model spends
    payload: dict[str, Any]  # cut down and redacted
    attempt: int = 1


Enqueue = Callable[[Task], None]
Spend = Callable[[int], None]


class Door(ABC):
    name: str
    max_body_bytes: int
    secret: str | None  # without one, the door has no route

    @abstractmethod
    def is_signed(self, body: bytes, headers: Headers) -> bool: ...

    @abstractmethod
    async def receive(self, body: bytes, headers: Headers) -> Response:
        """Store what a signed request asks for, and no more: its sender is waiting."""

    @abstractmethod
    def work(self, task: Task, settings: Settings, spend: Spend) -> None:
        """On a worker. It runs again after a crash, and later if it raises Unavailable.

        That later attempt finds what this one added to the payload, and so need not pay a model again.
        """

    def catch_up(self) -> None:
        """Enqueue what was sent while no server listened, where the sender can tell."""
        return

    def connection(self) -> AbstractAsyncContextManager[None]:
        """Held for as long as the server listens."""
        return nullcontext()

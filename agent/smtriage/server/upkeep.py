"""Work that recurs: a heartbeat, taking over from dead servers, catching up, and pruning."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from smtriage.errors import InputError
from smtriage.remote.project import remove_abandoned_projects
from smtriage.server.database import Database
from smtriage.server.door import Door
from smtriage.server.journal import log
from smtriage.server.queue import Queue

_BEAT_SECONDS = 2
_SILENT_BEATS = 8
_CATCH_UP_SECONDS = 600
_PRUNE_SECONDS = 3600


class Peers:
    """DBOS leaves a dead server's running tasks, and so their threads, blocked until a server of that name returns."""

    def __init__(self, database: Database, adopt: Callable[[str], int], own_name: str) -> None:
        self._database, self._adopt, self._own_name = database, adopt, own_name
        self._silence: dict[tuple[str, int], int] = {}

    def beat(self) -> None:
        """Silence is counted in our own beats, so neither skewed clocks nor a database outage look like a death."""
        self._database.beat(self._own_name)
        self._silence = {last: self._silence.get(last, -1) + 1 for last in self._database.heartbeats().items()}
        for (server, _), beats in self._silence.items():
            if beats >= _SILENT_BEATS:
                log("took over from a server that is gone", server=server, tasks=self._adopt(server))
                self._database.forget_server(server)


@contextmanager
def keeping_up(peers: Peers, queue: Queue, doors: Iterable[Door]) -> Iterator[None]:
    stopped = threading.Event()
    chores = [(peers.beat, _BEAT_SECONDS), (queue.prune, _PRUNE_SECONDS), (remove_abandoned_projects, _PRUNE_SECONDS)]
    chores += [(door.catch_up, _CATCH_UP_SECONDS) for door in doors]
    for chore, seconds in chores:
        threading.Thread(target=_repeat, args=(chore, seconds, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _repeat(chore: Callable[[], None], seconds: float, stopped: threading.Event) -> None:
    while not stopped.is_set():
        try:
            chore()
        except Exception as error:
            is_bug = not isinstance(error, InputError)
            log("upkeep failed, and will be tried again", logging.WARNING, trace=is_bug, reason=str(error))
        stopped.wait(seconds)

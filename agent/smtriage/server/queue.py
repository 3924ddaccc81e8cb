"""The durable queue, on DBOS: one for each door, so that a backlog of issues does not hold up chat."""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID

from smtriage.errors import InputError
from smtriage.remote.failures import Unavailable
from smtriage.server.database import Database
from smtriage.server.door import Door, Task
from smtriage.server.journal import log
from smtriage.settings import Settings

# DBOS strands the tasks of any other version, and by default derives one from the code. This must never change.
_DBOS_VERSION = "v1"
_RETRY_SECONDS = (2, 10, 30, 120, 600, 1800, 3600, 3600)
_CRASHES_PER_TASK = 10
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_PRUNE_BATCH = 500


class Queue:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

        @DBOS.workflow(name="task", max_recovery_attempts=_CRASHES_PER_TASK)
        def workflow(stored: dict[str, Any]) -> str:
            return self._run(Task.model_validate(stored))

        self._workflow = workflow

    def start(self, database: Database, server: str, doors: Iterable[Door]) -> None:
        self._database, self._doors = database, {door.name: door for door in doors}
        # SQLite's waiting writers sleep and try again in no order, so that in a burst some would lose for seconds.
        self._turn: AbstractContextManager[object] = threading.Lock() if database.is_sqlite else nullcontext()
        DBOS(
            config={
                "name": "smtriage",
                "system_database_url": database.url.render_as_string(hide_password=False),
                "application_version": _DBOS_VERSION,
                "executor_id": server,
                "serializer": DBOSPortableJSONSerializer(),  # the default is pickle
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )
        DBOS.listen_queues(list(self._doors))
        DBOS.launch()
        for name in self._doors:
            DBOS.register_queue(name, worker_concurrency=self._settings.server.workers, partition_concurrency=1)

    def stop(self, seconds: int) -> None:
        """Take no more tasks, and wait for the running ones. Any that is cut off stays in the database."""
        DBOS.destroy(workflow_completion_timeout_sec=seconds)

    def put(self, task: Task, delay: float | None = None) -> None:
        """Returns once the task is stored. One whose id is already known is dropped."""
        with (
            self._turn,
            SetWorkflowID(f"{task.door}:{task.id}:{task.attempt}"),
            SetEnqueueOptions(queue_partition_key=task.thread, delay_seconds=delay),
        ):
            DBOS.enqueue_workflow(task.door, self._workflow, task.model_dump())
        DBOS.wake_queue(task.door)

    def adopt(self, server: str) -> int:
        """Queue again what a dead server was running, and say how much that was."""
        return len(DBOS.recover_workflows([server]))

    def prune(self) -> None:
        cutoff = datetime.now(UTC) - timedelta(days=self._settings.server.keep_days)
        while old := DBOS.list_workflows(
            status=_FINISHED, end_time=cutoff.isoformat(), limit=_PRUNE_BATCH, load_input=False, load_output=False
        ):
            DBOS.delete_workflows([task.workflow_id for task in old])
            log("pruned", tasks=len(old))
        self._database.forget_old_spend()

    def _run(self, task: Task) -> str:
        started = time.monotonic()
        outcome, level, reason = self._attempt(task)
        named = task.model_dump(include={"door", "id", "thread", "attempt"})
        log(outcome, level, **named, reason=reason, seconds=round(time.monotonic() - started, 3))
        # Or the next task would wait a second for the next poll. By then this one has given up its place.
        threading.Timer(0.02, DBOS.wake_queue, [task.door]).start()
        return outcome

    def _attempt(self, task: Task) -> tuple[str, int, str | None]:
        spend = partial(self._database.spend, task.account)
        try:
            self._doors[task.door].work(task, self._within_cap(task.account), spend)
        except Unavailable as error:
            if task.attempt > len(_RETRY_SECONDS):
                return "failed", logging.ERROR, str(error)
            delay = max(error.wait(0), _RETRY_SECONDS[task.attempt - 1])
            self.put(task.model_copy(update={"attempt": task.attempt + 1}), delay)
            return "postponed", logging.WARNING, str(error)
        except InputError as error:
            return "failed", logging.ERROR, str(error)
        except Exception as error:
            log("this is a bug in smtriage; please report it", logging.ERROR, trace=True, id=task.id)
            return "failed", logging.ERROR, repr(error)
        return "done", logging.INFO, None

    def _within_cap(self, account: str) -> Settings:
        left = self._settings.server.daily_tokens_per_repository - self._database.spent_today(account)
        if left <= 0:
            log("today's tokens are spent, so the rules answer alone", logging.WARNING, account=account)
        return self._settings.within(left)

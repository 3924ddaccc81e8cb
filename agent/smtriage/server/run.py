"""Starting and stopping: which doors open, and in what order the parts come up."""

import logging
import os
import signal
import socket
import sys

import uvicorn

from smtriage.errors import InputError
from smtriage.jobs.diagnose import Diagnostician
from smtriage.server.database import Database, database_url
from smtriage.server.door import Door, Enqueue
from smtriage.server.journal import log, start_journal
from smtriage.server.queue import Queue
from smtriage.server.routes import application
from smtriage.server.upkeep import Peers, keeping_up
from smtriage.settings import Settings

# Together under the 30 s that Kubernetes allows between SIGTERM and SIGKILL.
_REQUESTS_GRACE_SECONDS = 5
_TASKS_GRACE_SECONDS = 20
# A request gives up the interpreter's lock at each call into the database, and waits this long for a busy worker.
_SWITCH_SECONDS = 0.0002


def serve(host: str, port: int, settings: Settings) -> None:
    """Until SIGTERM or SIGINT."""
    start_journal()
    listener = _listen(host, port)
    port = listener.getsockname()[1]
    # No two living servers share this name, and a restarted one finds its own tasks by it.
    name = f"{socket.gethostname()}/{host}:{port}"
    queue = Queue(settings)
    doors = _doors(queue.put)
    Diagnostician.prepare(settings=settings)  # a playbook that is missing or broken stops the start, not each task
    database = Database(database_url())
    peers = Peers(database, queue.adopt, name)
    peers.beat()  # before any task is taken, so that none is ever held by a server that the others do not watch
    app = application(doors, settings.server.requests_per_minute, database.is_reachable)
    server = uvicorn.Server(
        uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=_REQUESTS_GRACE_SECONDS)
    )
    # uvicorn raises the signal again once it has stopped, which must not end the process before the workers do.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)
    sys.setswitchinterval(_SWITCH_SECONDS)

    queue.start(database, name, doors)
    with keeping_up(peers, queue, doors):
        routes = [f"/{door.name}" for door in doors if door.secret]
        log("listening", host=host, port=port, doors=[door.name for door in doors], routes=routes, server=name)
        server.run([listener])
        log("stopping")
        queue.stop(_TASKS_GRACE_SECONDS)
    database.close()
    log("stopped")


def _doors(enqueue: Enqueue) -> list[Door]:
    """Each is imported only when it is configured, so that the GitHub App needs no Slack library."""
    doors: list[Door] = []
    if secret := _variable("GITHUB_WEBHOOK_SECRET"):
        from smtriage.server.github import GitHubDoor

        doors.append(GitHubDoor(enqueue, secret))
    elif _variable("GITHUB_APP_ID") or _variable("GITHUB_TOKEN"):
        log("/github stays shut without GITHUB_WEBHOOK_SECRET", logging.WARNING)
    secret, app_token = _variable("SLACK_SIGNING_SECRET"), _variable("SLACK_APP_TOKEN")
    if secret or app_token:
        from smtriage.server.slack import SlackDoor

        doors.append(SlackDoor(enqueue, secret, app_token))
    elif _variable("SLACK_BOT_TOKEN"):
        log("Slack stays shut without SLACK_SIGNING_SECRET or SLACK_APP_TOKEN", logging.WARNING)
    if not doors:
        raise InputError(
            "there is nothing to serve, since no route opens without its secret. Set GITHUB_WEBHOOK_SECRET for GitHub; "
            "for Slack, set SLACK_SIGNING_SECRET, or SLACK_APP_TOKEN for Socket Mode."
        )
    return doors


def _variable(name: str) -> str | None:
    """A secret that was mounted from a file often ends in a newline."""
    return os.environ.get(name, "").strip() or None


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from error

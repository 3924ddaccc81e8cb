"""From an event to an answer. This reads from GitHub and writes nothing."""

from smtriage.github.answer import Answer
from smtriage.github.events import Event
from smtriage.github.on_issue import answer_issue
from smtriage.github.on_run import answer_run
from smtriage.remote.project import Project
from smtriage.remote.repository import Repository


def prepare(event: Event, repository: Repository, project: Project) -> Answer:
    """For every kind of event but a pull request, which needs a checkout and is the Action's alone."""
    if event.run:
        return answer_run(event, event.run, repository, project)
    if event.issue:
        return answer_issue(event, event.issue, repository, project)
    raise ValueError(f"a {event.kind} event has no answer")

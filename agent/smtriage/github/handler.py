"""From an event to an answer. This reads from GitHub and writes nothing."""

from contextlib import AbstractContextManager
from dataclasses import replace

from smtriage.github.answer import UNDIAGNOSED, Answer
from smtriage.github.events import Event
from smtriage.github.on_issue import answer_issue
from smtriage.github.on_run import answer_passed_run, answer_run
from smtriage.remote.failures import optional
from smtriage.remote.models import Issue
from smtriage.remote.project import Project
from smtriage.remote.repository import Repository


def prepare(
    event: Event, repository: Repository, source: AbstractContextManager[Project], earlier: Answer | None = None
) -> Answer:
    """For every kind of event but a pull request, which needs a checkout and is the Action's alone.

    `source` is entered only if it is needed. `earlier`, which could not be posted, is given back if it still holds.
    """
    if event.run and event.kind == "passed-run":
        return answer_passed_run(event, event.run, repository)
    if earlier and not earlier.digest:  # a run's logs do not change
        return earlier
    with source as project:
        if event.run:
            return answer_run(event, event.run, repository, project)
        if not event.issue:
            raise ValueError(f"a {event.kind} event has no answer")
        answer = answer_issue(event, event.issue, repository, project, earlier)
        if event.issue.pull_request and answer is not earlier:
            return _or_a_failed_run(answer, event, event.issue, repository, project)
        return answer


def _or_a_failed_run(answer: Answer, event: Event, pull: Issue, repository: Repository, project: Project) -> Answer:
    """/triage on a pull request means its failed runs, unless a log was pasted. The first with a cause counts."""
    tokens, notices = answer.tokens, list[str]()
    with optional("The pull request's runs were not read", notices):
        for run in () if _has_cause(answer) else repository.failed_runs(pull.number):
            left = project.settings.within(project.settings.budget.tokens - tokens)
            answer = answer_run(event, run, repository, replace(project, settings=left))
            tokens += answer.tokens
            if _has_cause(answer):
                break
    asked = {"speak": True, "asked_in": event.asked_in, "tokens": tokens, "notices": (*answer.notices, *notices)}
    return answer.model_copy(update=asked)


def _has_cause(answer: Answer) -> bool:
    return any(cause not in UNDIAGNOSED for cause in answer.causes)

"""The answer to a failed workflow run: its jobs, grouped by cause."""

from collections.abc import Iterable
from dataclasses import replace

from smtriage.errors import InputError
from smtriage.github.answer import UNDIAGNOSED, Answer
from smtriage.github.events import Event
from smtriage.github.places import home, permalink, without_folder
from smtriage.jobs.diagnose import Diagnostician
from smtriage.remote.failures import optional
from smtriage.remote.models import FAILED, Run
from smtriage.remote.project import Project
from smtriage.remote.repository import Repository
from smtriage.remote.runs import Failure, failures_in
from smtriage.render.run import JobGroup, RunReport, render_passed_run, render_run


def answer_run(event: Event, run: Run, repository: Repository, project: Project) -> Answer:
    notices = list(without_folder(project.notices, project))
    jobs = repository.jobs(run.id)
    failures = failures_in(repository, run.id, jobs, project.settings.github.artifacts, notices)
    groups = _grouped(failures, project)
    failed = sum(job.conclusion in FAILED for job in jobs)
    if failed and not groups and notices:
        raise InputError(notices[-1])
    number = _number(event, run, repository, notices)
    report = RunReport(
        workflow=run.name,
        url=_url(event, run, repository),
        commit=run.head_sha,
        failed=failed,
        cancelled=sum(job.conclusion == "cancelled" for job in jobs),
        groups=groups,
        notices=tuple(notices),
    )
    return Answer(
        number=number,
        on_pull_request=True,
        topic=_topic(run),
        text=render_run(report, permalink(event, repository, project)),
        speak=any(group.diagnosis.cause not in UNDIAGNOSED for group in groups),
        causes=tuple(group.diagnosis.cause for group in groups),
        tokens=_tokens(groups),
        notices=tuple(notices),
    )


def answer_passed_run(event: Event, run: Run, repository: Repository) -> Answer:
    """It only takes the place of what was said about an earlier failure."""
    notices: list[str] = []
    return Answer(
        number=_number(event, run, repository, notices),
        on_pull_request=True,
        topic=_topic(run),
        text=render_passed_run(run.name, _url(event, run, repository), run.head_sha),
        speak=False,
        causes=(),
        notices=tuple(notices),
    )


def _number(event: Event, run: Run, repository: Repository, notices: list[str]) -> int | None:
    with optional("The run's pull request was not found", notices):
        return event.number or pull_request_from_fork(run, repository)
    return None


def _topic(run: Run) -> str:
    return f"workflow-{run.workflow_id}"


def _url(event: Event, run: Run, repository: Repository) -> str:
    return f"{home(event, repository)}/actions/runs/{run.id}"


def _grouped(failures: Iterable[Failure], project: Project) -> list[JobGroup]:
    """The rules sort every job. Only the first of each kind gets the source and the model, on the run's one budget."""
    settings = project.settings
    rules = Diagnostician.prepare(settings=settings.within(0))
    groups: dict[tuple[str | None, ...], JobGroup] = {}
    for failure in (failure for failure in failures if failure.logs):
        gpu = failure.gpu(rules.library.hardware)
        by_rules = rules.together(failure.logs, gpu)
        key = (by_rules.cause, by_rules.playbook, by_rules.arch)
        if key not in groups:
            left = settings.within(settings.budget.tokens - _tokens(groups.values()))
            in_depth = replace(rules, repo=project.folder, settings=left, model=left.model).together(failure.logs, gpu)
            groups[key] = JobGroup(without_folder(in_depth, project), [])
        groups[key].jobs.append(failure.name if failure.job else f"artifact {failure.name}")
    return sorted(groups.values(), key=lambda group: (group.diagnosis.cause in UNDIAGNOSED, -len(group.jobs)))


def _tokens(groups: Iterable[JobGroup]) -> int:
    return sum(group.diagnosis.tokens for group in groups)


def pull_request_from_fork(run: Run, repository: Repository) -> int | None:
    owner = run.head_repository.full_name.partition("/")[0]
    if not (owner and run.event.startswith("pull_request")):
        return None
    pulls = repository.open_pull_requests(owner, run.head_branch)
    return next((pull.number for pull in pulls if pull.head.sha == run.head_sha), None)

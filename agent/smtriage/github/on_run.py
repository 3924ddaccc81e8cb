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
from smtriage.render.run import JobGroup, RunReport, render_run


def answer_run(event: Event, run: Run, repository: Repository, project: Project) -> Answer:
    notices = list(without_folder(project.notices, project))
    jobs = repository.jobs(run.id)
    failures = failures_in(repository, run.id, jobs, project.settings.github.artifacts, notices)
    groups = _grouped(failures, project, notices)
    failed = sum(job.conclusion in FAILED for job in jobs)
    if failed and not groups and notices:
        raise InputError(notices[-1])
    number = event.number or _pull_request_from_fork(run, repository, notices)
    report = RunReport(
        workflow=run.name,
        url=f"{home(event, repository)}/actions/runs/{run.id}",
        commit=run.head_sha,
        failed=failed,
        cancelled=sum(job.conclusion == "cancelled" for job in jobs),
        groups=groups,
        notices=tuple(notices),
    )
    return Answer(
        number=number,
        on_pull_request=True,
        topic=f"workflow-{run.workflow_id}",
        text=render_run(report, permalink(event, repository, project)),
        speak=any(group.diagnosis.cause not in UNDIAGNOSED for group in groups),
        causes=tuple(group.diagnosis.cause for group in groups),
        tokens=_tokens(groups),
        notices=tuple(notices),
    )


def _grouped(failures: Iterable[Failure], project: Project, notices: list[str]) -> list[JobGroup]:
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


def _pull_request_from_fork(run: Run, repository: Repository, notices: list[str]) -> int | None:
    owner = run.head_repository.full_name.partition("/")[0]
    if owner and run.event.startswith("pull_request"):
        with optional("The run's pull request was not found", notices):
            pulls = repository.open_pull_requests(owner, run.head_branch)
            return next((pull.number for pull in pulls if pull.head.sha == run.head_sha), None)
    return None

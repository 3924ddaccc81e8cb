"""The answer to a failed workflow run: its jobs, grouped by cause."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from smtriage.errors import InputError
from smtriage.github.answer import Answer
from smtriage.github.diagnosing import UNDIAGNOSED, diagnose_in, home, permalink, without_folder
from smtriage.github.events import Event
from smtriage.hardware import load_hardware
from smtriage.remote.failures import optional
from smtriage.remote.models import FAILED, Run
from smtriage.remote.project import Project
from smtriage.remote.repository import Repository
from smtriage.remote.runs import Failure, failures_in
from smtriage.render.run import JobGroup, RunReport, render_run
from smtriage.triage.diagnosis import Diagnosis


@dataclass
class _Grouping:
    """The rules sort every job. Only the first of each kind gets the source search and the model."""

    project: Project
    tokens: int = 0

    def groups(self, failures: Iterable[Failure], notices: list[str]) -> list[JobGroup]:
        groups: dict[tuple[str | None, ...], JobGroup] = {}
        for failure in (failure for failure in failures if failure.logs):
            with optional(f"{failure.name} was not diagnosed", notices):
                gpu, sorted_as = self._by_rules(failure)
                key = (sorted_as.cause, sorted_as.playbook, sorted_as.arch)
                if key not in groups:
                    groups[key] = JobGroup(self._in_depth(failure, gpu), [])
                groups[key].jobs.append(failure.name if failure.job else f"artifact {failure.name}")
        return sorted(groups.values(), key=lambda group: (group.diagnosis.cause in UNDIAGNOSED, -len(group.jobs)))

    def _by_rules(self, failure: Failure) -> tuple[str | None, Diagnosis]:
        plain = Project(self.project.settings.model_copy(update={"model": None}))
        diagnosis = diagnose_in(plain, failure.logs)
        gpu = None if diagnosis.arch else failure.gpu(load_hardware(plain.settings.gpus))
        return gpu, diagnose_in(plain, failure.logs, gpu) if gpu else diagnosis

    def _in_depth(self, failure: Failure, gpu: str | None) -> Diagnosis:
        """The whole run has one diagnosis's budget of tokens."""
        settings = self.project.settings
        left = settings.budget.tokens - self.tokens
        limit = {"budget": settings.budget.model_copy(update={"tokens": left})} if left > 0 else {"model": None}
        diagnosis = diagnose_in(replace(self.project, settings=settings.model_copy(update=limit)), failure.logs, gpu)
        self.tokens += diagnosis.tokens
        return diagnosis


def answer_run(event: Event, run: Run, repository: Repository, project: Project) -> Answer:
    notices = list(without_folder(project.notices, project))
    jobs = repository.jobs(run.id)
    failures = failures_in(repository, run.id, jobs, project.settings.github.artifacts, notices)
    grouping = _Grouping(project)
    groups = grouping.groups(failures, notices)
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
        tokens=grouping.tokens,
        notices=tuple(notices),
    )


def _pull_request_from_fork(run: Run, repository: Repository, notices: list[str]) -> int | None:
    owner = run.head_repository.full_name.partition("/")[0]
    if owner and run.event.startswith("pull_request"):
        with optional("The run's pull request was not found", notices):
            pulls = repository.open_pull_requests(owner, run.head_branch)
            return next((pull.number for pull in pulls if pull.head.sha == run.head_sha), None)
    return None

"""A failed workflow run as GitHub's Markdown: a count, then one diagnosis for each group of jobs."""

from dataclasses import dataclass

from smtriage.render.markdown import MAX_COMMENT, MAX_ITEMS, headline, notes, render_markdown
from smtriage.render.markup import code, folded, link, paragraphs
from smtriage.triage.diagnosis import Diagnosis


@dataclass(frozen=True)
class JobGroup:
    diagnosis: Diagnosis  # of the first job
    jobs: list[str]


@dataclass(frozen=True, kw_only=True)
class RunReport:
    workflow: str
    url: str
    commit: str
    failed: int
    cancelled: int
    groups: list[JobGroup]
    notices: tuple[str, ...]


def render_run(report: RunReport, permalink: str) -> str:
    cancelled = f" {_jobs(report.cancelled)} cancelled, and not diagnosed." if report.cancelled else ""
    text = paragraphs(
        f"## {_title(report.workflow, report.url, report.commit)}", f"{_jobs(report.failed)} failed.{cancelled}"
    )
    ending = notes(report.notices)
    for shown, group in enumerate(report.groups):
        whole = render_markdown(group.diagnosis, permalink)
        if shown and group.diagnosis.cause == "not-arch":
            whole = folded("Nothing to do with the GPU's architecture", whole)
        forms = (paragraphs("---", _members(group), form) for form in (whole, f"### {headline(group.diagnosis)}"))
        fitting = next((form for form in forms if len(text) + len(form) + len(ending) < MAX_COMMENT), None)
        if not fitting:
            return paragraphs(text, f"There is no room for {len(report.groups) - shown} more causes.", ending)
        text = paragraphs(text, fitting)
    return paragraphs(text, ending)


def render_passed_run(workflow: str, url: str, commit: str) -> str:
    return f"{_title(workflow, url, commit)} now passes."


def _title(workflow: str, url: str, commit: str) -> str:
    return link(workflow, url) + (f" at {code(commit[:10])}" if commit else "")


def _members(group: JobGroup) -> str:
    more = f" and {len(group.jobs) - MAX_ITEMS} more" if len(group.jobs) > MAX_ITEMS else ""
    return f"**{_jobs(len(group.jobs))}:** {', '.join(map(code, group.jobs[:MAX_ITEMS]))}{more}"


def _jobs(count: int) -> str:
    return f"{count} job" if count == 1 else f"{count} jobs"

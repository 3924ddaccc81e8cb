"""The answer to an issue, to its reporter's follow-up, and to /triage."""

from contextlib import suppress
from dataclasses import replace

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.github.answer import UNDIAGNOSED, Answer
from smtriage.github.events import Event
from smtriage.github.places import permalink, without_folder
from smtriage.jobs.diagnose import diagnose
from smtriage.knowledge.causes import MEANINGS
from smtriage.remote.issues import issue_documents
from smtriage.remote.models import Issue
from smtriage.remote.project import Project
from smtriage.remote.repository import Repository
from smtriage.render.markdown import render_markdown
from smtriage.triage.diagnosis import Diagnosis


def answer_issue(event: Event, issue: Issue, repository: Repository, project: Project) -> Answer:
    # Deliveries come late and out of order, so the payload's copy is only the fallback.
    with suppress(InputError):
        issue = repository.issue(issue.number)
    notices = list(project.notices)
    documents = issue_documents(repository, issue, notices)
    diagnosis = diagnose(*documents, repo=project.folder, settings=project.settings)
    diagnosis = without_folder(replace(diagnosis, notices=(*notices, *diagnosis.notices)), project)
    labels = {cause: project.settings.github.label_prefix + cause for cause in MEANINGS if cause not in UNDIAGNOSED}
    label = labels.get(diagnosis.cause)
    return Answer(
        number=issue.number,
        on_pull_request=bool(issue.pull_request),
        topic="report",
        text=render_markdown(diagnosis, permalink(event, repository, project)),
        speak=_is_worth_saying(event, diagnosis, documents[0]),
        causes=(diagnosis.cause,),
        label=None if label in issue.label_names else label,
        stale_labels=tuple(name for name in issue.label_names if name in labels.values() and name != label),
        asked_in=event.comment_id,
        tokens=diagnosis.tokens,
        notices=diagnosis.notices,
    )


def _is_worth_saying(event: Event, diagnosis: Diagnosis, report: Document) -> bool:
    if event.kind == "command":
        return True
    # A "thanks" on an issue that is older than the bot must not wake it.
    if event.kind == "follow-up" and all(item.path == report.path for item in diagnosis.evidence):
        return False
    if diagnosis.cause == "unknown":
        return bool(diagnosis.arch) and diagnosis.failure_seen
    return diagnosis.cause not in UNDIAGNOSED

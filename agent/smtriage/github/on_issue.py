"""The answer to an issue, to its reporter's follow-up, and to /triage."""

import hashlib
from contextlib import suppress
from dataclasses import replace

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.github.answer import UNDIAGNOSED, Answer
from smtriage.github.events import Event
from smtriage.github.places import permalink, without_folder
from smtriage.jobs.diagnose import diagnose
from smtriage.knowledge.causes import MEANINGS
from smtriage.remote.issues import MARKER, issue_documents, links_an_attachment
from smtriage.remote.models import Issue
from smtriage.remote.project import Project
from smtriage.remote.repository import Repository
from smtriage.render.markdown import render_markdown
from smtriage.settings import Settings
from smtriage.triage.diagnosis import Diagnosis

_THE_LOG = "The log with the error. Paste or attach it in a comment that starts with `/triage`."


def is_small_talk(issue: Issue, repository: Repository, settings: Settings) -> bool:
    """Nobody in the thread names a GPU or a failure or attaches a file, and we have not spoken there."""
    comments = (comment.body for comment in repository.comments(issue.number))
    text = "\n".join((issue.title or "Untitled", issue.body, *comments))
    if MARKER in text or links_an_attachment(text):
        return False
    diagnosis = diagnose(Document.from_text(text, "thread"), settings=settings.within(tokens=0))
    return not (diagnosis.arch or diagnosis.failure_seen)


def answer_issue(
    event: Event, issue: Issue, repository: Repository, project: Project, earlier: Answer | None = None
) -> Answer:
    # Deliveries come late and out of order, so the payload's copy is only the fallback.
    with suppress(InputError):
        issue = repository.issue(issue.number)
    notices = list(project.notices)
    documents = issue_documents(repository, issue, notices, event.comment)
    digest = hashlib.sha256(b"".join(hashlib.sha256(document.data).digest() for document in documents)).hexdigest()
    if earlier and earlier.digest == digest:
        return earlier
    diagnosis = diagnose(*documents, repo=project.folder, settings=project.settings)
    diagnosis = without_folder(replace(diagnosis, notices=(*notices, *diagnosis.notices)), project)
    if not diagnosis.failure_seen:
        diagnosis = replace(diagnosis, missing=(*diagnosis.missing, _THE_LOG))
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
        asked_in=event.asked_in,
        digest=digest,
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

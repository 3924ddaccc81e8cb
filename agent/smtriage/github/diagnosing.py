"""A diagnosis against a project's source, worded for readers who see the repository and not our folder."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any
from urllib.parse import quote

from smtriage.files import Document, shown_path
from smtriage.github.events import Event
from smtriage.jobs.diagnose import diagnose
from smtriage.remote.project import Project
from smtriage.remote.repository import Repository
from smtriage.triage.diagnosis import Diagnosis

UNDIAGNOSED = ("not-arch", "unknown")


def diagnose_in(project: Project, logs: Sequence[Document], gpu: str | None = None) -> Diagnosis:
    diagnosis = diagnose(*logs, gpu=gpu, repo=project.folder, settings=project.settings)
    relative: Diagnosis = without_folder(diagnosis, project)
    return relative


def home(event: Event, repository: Repository) -> str:
    return event.repository.html_url or f"{repository.api.site}/{repository.name}"


def permalink(event: Event, repository: Repository, project: Project) -> str:
    return f"{home(event, repository)}/blob/{quote(project.commit or event.repository.default_branch or 'HEAD')}"


def without_folder(value: Any, project: Project) -> Any:
    """Results name files relative to the working directory, in their paths and in their sentences."""
    if not project.folder or shown_path(project.folder) == ".":
        return value
    if isinstance(value, str):
        return value.replace(f"{shown_path(project.folder)}/", "").replace(f"{project.folder}/", "")
    if type(value) is tuple:
        return tuple(without_folder(item, project) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: without_folder(getattr(value, f.name), project) for f in fields(value)})
    return value

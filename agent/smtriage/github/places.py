"""Where things are, for readers who see the repository and not our copy of it."""

import re
from dataclasses import fields, is_dataclass, replace
from typing import Any
from urllib.parse import quote

from smtriage.files import shown_path
from smtriage.github.events import Event
from smtriage.remote.project import Project
from smtriage.remote.repository import Repository


def home(event: Event, repository: Repository) -> str:
    return event.repository.html_url or f"{repository.api.site}/{repository.name}"


def permalink(event: Event, repository: Repository, project: Project) -> str:
    return f"{home(event, repository)}/blob/{quote(project.commit or event.repository.default_branch or 'HEAD')}"


def without_folder(value: Any, project: Project) -> Any:
    """Results name files relative to the working directory, in their paths and in their sentences."""
    if not project.folder or shown_path(project.folder) == ".":
        return value
    if isinstance(value, str):
        folder = "|".join(map(re.escape, (shown_path(project.folder), str(project.folder))))
        return re.sub(f"(?:{folder})(/)?", lambda match: "" if match[1] else "the repository", value)
    if type(value) is tuple:
        return tuple(without_folder(item, project) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: without_folder(getattr(value, f.name), project) for f in fields(value)})
    return value

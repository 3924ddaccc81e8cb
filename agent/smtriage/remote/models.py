"""GitHub's objects, as webhooks and the REST API both send them. Only the fields in use are read."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

FAILED = ("failure", "timed_out")


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        """An empty body, a deleted user and much else arrive as null."""
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class User(Model):
    login: str = ""
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


class Label(Model):
    name: str


class Issue(Model):
    number: int
    title: str = ""
    body: str = ""
    user: User = User()
    labels: tuple[Label | str, ...] = ()
    pull_request: Model | None = None  # present where the issue is one

    @property
    def label_names(self) -> list[str]:
        return [label if isinstance(label, str) else label.name for label in self.labels]

    def is_by(self, user: User) -> bool:
        return bool(user.login) and user.login == self.user.login


class Comment(Model):
    id: int = 0
    body: str = ""
    user: User = User()
    author_association: str = "NONE"


class RepositoryInfo(Model):
    id: int = 0
    full_name: str = ""
    default_branch: str = ""
    html_url: str = ""


class Branch(Model):
    sha: str = ""
    ref: str = ""
    repo: RepositoryInfo = RepositoryInfo()


class PullRequest(Model):
    number: int = 0
    base: Branch = Branch()
    head: Branch = Branch()


class Run(Model):
    id: int
    name: str = "Workflow"
    workflow_id: int = 0
    conclusion: str = ""
    event: str = ""
    head_sha: str = ""
    head_branch: str = ""
    head_repository: RepositoryInfo = RepositoryInfo()
    pull_requests: tuple[PullRequest | None, ...] = ()


class Job(Model):
    id: int
    name: str = "job"
    conclusion: str = ""
    labels: tuple[str, ...] = ()
    runner_name: str = ""


class Artifact(Model):
    id: int
    name: str
    expired: bool = False


class Delivery(Model):
    """One attempt to deliver a webhook. Attempts at the same event share a `guid`."""

    id: int
    guid: str
    delivered_at: datetime
    status_code: int = 0
    event: str = ""

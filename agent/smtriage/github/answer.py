"""What the bot has to say about an event, before any of it is posted."""

from typing import Literal

from smtriage.remote.models import Model

UNDIAGNOSED = ("not-arch", "unknown")  # these get no label, and seldom a comment


class Answer(Model):
    """Fit to store as `model_dump(mode="json")`, so that a retried post does not ask the model again."""

    version: Literal[1] = 1
    number: int | None = None  # the issue or pull request, if there is one to comment on
    on_pull_request: bool = False
    topic: str  # the part of the comment that this replaces: the report's, or one workflow's
    text: str
    speak: bool  # otherwise it only replaces what was said before
    causes: tuple[str, ...]
    label: str | None = None
    stale_labels: tuple[str, ...] = ()
    asked_in: int | None = None  # the comment that holds /triage
    digest: str = ""  # of what was read from an issue, which may change before a retry
    tokens: int = 0  # spent by a model
    notices: tuple[str, ...] = ()

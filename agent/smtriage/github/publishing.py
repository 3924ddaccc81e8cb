"""Posting an answer: one comment for each thread, found by our marker and our authorship, and edited in place."""

import re
from dataclasses import dataclass
from typing import Literal

from smtriage.github.answer import Answer
from smtriage.remote.failures import Refused, optional
from smtriage.remote.issues import MARKER
from smtriage.remote.repository import Repository
from smtriage.render.markdown import MAX_COMMENT

Action = Literal["created", "edited", "unchanged", "silent"]

_TOPIC = re.compile(r"^<!-- topic:([\w-]+) -->$", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    action: Action
    notices: tuple[str, ...] = ()


def publish(answer: Answer, repository: Repository) -> Outcome:
    """Safe to run again after any failure."""
    number = answer.number
    if number is None:
        return Outcome("silent")
    needs = "pull-requests: write" if answer.on_pull_request else "issues: write"
    # The look and the post are retried together, since a post that seemed to fail may have worked.
    action = repository.api.retrying(lambda: _upsert(answer, number, repository, needs))
    if action == "silent":
        return Outcome(action)
    notices: list[str] = []
    with optional("The labels were not changed", notices):
        if answer.label:
            repository.add_label(number, answer.label, needs)
        for label in answer.stale_labels:
            repository.remove_label(number, label, needs)
    if answer.asked_in and action != "created":  # an edit far up the thread is easy to miss
        with optional("/triage was answered, but got no reaction", notices):
            repository.acknowledge(answer.asked_in, needs)
    return Outcome(action, tuple(notices))


def comment_body(answer: Answer, earlier: str = "") -> str:
    """A pull request's one comment has a part for each workflow. The other parts stay while there is room."""
    topics = _topics(earlier) | {answer.topic: answer.text}
    if sum(map(len, topics.values())) > MAX_COMMENT:
        topics = {answer.topic: answer.text}
    return MARKER + "".join(f"\n<!-- topic:{topic} -->\n\n{text}\n" for topic, text in topics.items()).rstrip()


def _upsert(answer: Answer, number: int, repository: Repository, needs: str) -> Action:
    marked = (comment for comment in repository.comments(number) if comment.body.startswith(MARKER))
    ours = next((comment for comment in marked if repository.is_ours(comment.user)), None)
    if not answer.speak and not (ours and answer.topic in _topics(ours.body)):
        return "silent"
    if ours:
        body = comment_body(answer, ours.body)
        if body == ours.body:
            return "unchanged"
        try:
            repository.edit_comment(ours.id, body, needs)
            return "edited"
        except Refused as error:
            if error.status != 404:  # someone has just deleted it
                raise
    repository.create_comment(number, comment_body(answer), needs)
    return "created"


def _topics(body: str) -> dict[str, str]:
    _, *rest = _TOPIC.split(body.replace("\r\n", "\n"))
    return {topic: text.strip() for topic, text in zip(rest[::2], rest[1::2], strict=True)}

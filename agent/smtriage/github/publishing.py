"""Posting an answer: one comment for each thread, found by our marker and our authorship, and edited in place."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from smtriage.github.answer import Answer
from smtriage.remote.failures import Refused, optional
from smtriage.remote.issues import MARKER
from smtriage.remote.models import Comment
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


def _upsert(answer: Answer, number: int, repository: Repository, needs: str) -> Action:
    ours = [comment for comment in _marked(repository, number) if repository.is_ours(comment.user)]
    if not answer.speak and answer.topic not in _topics(ours):
        return "silent"
    if ours:
        return _rewrite(ours, answer, repository, needs)
    repository.create_comment(number, _body(answer, []), needs)
    # GitHub has no lock, so two workers may both have found nothing. The older comment stays.
    marked = _marked(repository, number)
    if len(marked) > 1 and (ours := [comment for comment in marked if repository.is_ours(comment.user)]):
        _rewrite(ours, answer, repository, needs)
    return "created"


def _rewrite(ours: list[Comment], answer: Answer, repository: Repository, needs: str) -> Action:
    kept, *doubles = ours
    body = _body(answer, ours)
    if body != kept.body:
        repository.edit_comment(kept.id, body, needs)
    for double in doubles:
        with suppress(Refused):  # the other worker was quicker
            repository.delete_comment(double.id, needs)
    return "unchanged" if body == kept.body else "edited"


def _marked(repository: Repository, number: int) -> list[Comment]:
    return [comment for comment in repository.comments(number) if comment.body.startswith(MARKER)]


def _body(answer: Answer, ours: list[Comment]) -> str:
    """A pull request's one comment has a part for each workflow. The other parts stay while there is room."""
    topics = _topics(ours) | {answer.topic: answer.text}
    if sum(map(len, topics.values())) > MAX_COMMENT:
        topics = {answer.topic: answer.text}
    return MARKER + "".join(f"\n<!-- topic:{topic} -->\n\n{text}\n" for topic, text in topics.items()).rstrip()


def _topics(comments: list[Comment]) -> dict[str, str]:
    splits = (_TOPIC.split(comment.body.replace("\r\n", "\n")) for comment in comments)
    return {topic: text.strip() for parts in splits for topic, text in zip(parts[1::2], parts[2::2], strict=True)}

"""An issue as Documents: the report, the reporter's follow-ups, and the logs attached to them."""

import re
from collections.abc import Iterable
from functools import partial
from urllib.parse import unquote

from smtriage.files import Document
from smtriage.remote.api import Api
from smtriage.remote.download import MIB, download, origin_of
from smtriage.remote.failures import Refused, optional
from smtriage.remote.models import Comment, Issue
from smtriage.remote.repository import NAME, Repository
from smtriage.remote.unpack import MAX_LOG_BYTES, logs_in

MARKER = "<!-- smtriage:v1 -->"  # begins each comment of ours
MAX_ATTACHMENTS = 10
MAX_ATTACHMENT_BYTES = 25 * MIB  # what GitHub lets anyone upload

_COMMAND = re.compile(r"^ {0,3}/triage(?![\w/.-])", re.IGNORECASE | re.MULTILINE)
_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL)
_COLLABORATORS = ("OWNER", "MEMBER", "COLLABORATOR")
_STORAGE = (
    "https://objects.githubusercontent.com",
    "https://github-production-repository-file-5c1aeb.s3.amazonaws.com",
)
_ATTACHMENT_PATH = rf"/(?:user-attachments|{NAME})/files/\d+/([\w.%+~-]*\w)"


def asks_for_triage(comment: Comment, issue: Issue) -> bool:
    """`/triage` at the start of a line, from a collaborator or the reporter."""
    entitled = issue.is_by(comment.user) or comment.author_association in _COLLABORATORS
    return entitled and not comment.user.is_bot and bool(_COMMAND.search(_FENCED.sub("", comment.body)))


def issue_documents(repository: Repository, issue: Issue, notices: list[str]) -> list[Document]:
    """The first is the report itself, with its title on line 1."""
    texts = [Document.from_text(f"{issue.title}\n{issue.body}", f"issue-{issue.number}")]
    texts += [
        Document.from_text(comment.body, f"comment-{comment.id}")
        for comment in repository.comments(issue.number)
        if (issue.is_by(comment.user) and not comment.body.startswith(MARKER)) or asks_for_triage(comment, issue)
    ]
    return texts + _attachments(repository.api, texts, notices)


def _attachments(api: Api, texts: Iterable[Document], notices: list[str]) -> list[Document]:
    link = re.compile(re.escape(api.site) + _ATTACHMENT_PATH, re.IGNORECASE)
    names = {match[0]: unquote(match[1]) for text in texts for match in link.finditer(text.text)}
    logs: list[Document] = []
    for count, (url, name) in enumerate(names.items()):
        if count == MAX_ATTACHMENTS or sum(len(log.data) for log in logs) > MAX_LOG_BYTES:
            notices.append(f"Only the first {count} of {len(names)} attachments were read.")
            break
        with optional(f"The attachment {name} was not read", notices):
            logs += logs_in(Document(name, api.retrying(partial(_fetch, url, api.site))))
    return logs


def _fetch(url: str, site: str) -> bytes:
    own = origin_of(site)
    hosts = {own, own.replace("://", "://media."), *_STORAGE}  # media. is Enterprise Server's subdomain for uploads
    try:
        return download(url, allowed=hosts.__contains__, limit=MAX_ATTACHMENT_BYTES)
    except Refused as error:
        if error.status:
            raise Refused(f"{error} A private repository's attachments are closed to bots: paste the log.") from error
        raise

"""What someone asked, cut down from Slack's payload to what the queue must keep."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel

from smtriage.redaction import redact
from smtriage.slack.markup import typed_text

Payload = dict[str, Any]


class File(BaseModel):
    id: str | None = None
    name: str | None = None
    mimetype: str | None = None
    size: int | None = None
    url_private: str | None = None
    url_private_download: str | None = None

    @property
    def url(self) -> str:
        return self.url_private_download or self.url_private or ""


class Question(BaseModel):
    kind: Literal["command", "mention", "shortcut"]
    text: str
    files: tuple[File, ...] = ()
    channel: str | None = None
    thread: str | None = None
    response_url: str | None = None


def from_command(body: Payload) -> Question:
    return Question(kind="command", text=_kept(body.get("text") or ""), response_url=body["response_url"])


def from_mention(body: Payload) -> Question:
    return _about(body["event"], kind="mention", channel=body["event"]["channel"])


def from_shortcut(body: Payload) -> Question:
    channel = (body.get("channel") or {}).get("id")
    message = {"ts": body.get("message_ts"), **body["message"]}
    return _about(message, kind="shortcut", channel=channel, response_url=body.get("response_url"))


def _about(message: Payload, **fields: Any) -> Question:
    shared = [file for part in (message, *message.get("attachments", ())) for file in part.get("files") or ()]
    text = "\n".join(dict.fromkeys(filter(None, _texts(message))))
    return Question(
        text=_kept(text), files=tuple(shared), thread=message.get("thread_ts") or message.get("ts"), **fields
    )


def _texts(message: Payload) -> Iterator[str | None]:
    """Alerting bots keep their log in sections or attachments, and a forwarded message is an attachment too."""
    yield message.get("text")
    for block in message.get("blocks") or ():
        if block.get("type") == "section":
            yield from (part.get("text") for part in (block.get("text") or {}, *block.get("fields", ())))
    for attachment in message.get("attachments", ()):
        # A link's preview is not what the person wrote.
        if attachment.get("is_share") or "original_url" not in attachment:
            yield from _texts(attachment)


def _kept(markup: str) -> str:
    """JSON can carry half of an emoji, which cannot be stored."""
    return redact(typed_text(markup)).encode(errors="replace").decode()

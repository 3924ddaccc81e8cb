"""Sending an answer: to the asker alone for a command, and otherwise into the message's thread."""

import os

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError

from smtriage.remote.failures import Refused, Unavailable
from smtriage.render.blocks import Message
from smtriage.slack.question import Question


def web_client() -> WebClient:
    """The queue does the retrying."""
    base_url = os.environ.get("SLACK_API_URL") or WebClient.BASE_URL
    return WebClient(os.environ.get("SLACK_BOT_TOKEN"), base_url, retry_handlers=[])


def reply(question: Question, message: Message) -> None:
    try:
        _send(question, message)
    except OSError as error:
        raise Unavailable(f"cannot reach Slack: {error}") from error


def _send(question: Question, message: Message) -> None:
    if question.channel and web_client().token:
        try:
            _post_in_thread(question, message)
            return
        except Refused:
            # A shortcut works in any conversation, also one that we were never invited to.
            if not question.response_url:
                raise
    if not question.response_url:
        raise Refused("a mention cannot be answered without SLACK_BOT_TOKEN.")
    _respond(question.response_url, message)


def _post_in_thread(question: Question, message: Message) -> None:
    try:
        web_client().chat_postMessage(
            channel=question.channel or "", thread_ts=question.thread, unfurl_links=False, unfurl_media=False, **message
        )
    except SlackApiError as error:
        response = error.response
        needed = f" The app needs the scope {response['needed']}." if response.get("needed") else ""
        raise _refusal(response.status_code, response.headers, f"{response.get('error')}.{needed}") from error


def _respond(response_url: str, message: Message) -> None:
    response = WebhookClient(response_url, retry_handlers=[]).send(response_type="ephemeral", **message)
    if response.status_code != 200:
        raise _refusal(response.status_code, response.headers, response.body[:200])


def _refusal(status: int, headers: dict[str, str], reason: str) -> Refused | Unavailable:
    if status == 429 or status >= 500:
        wait = {name.lower(): value for name, value in headers.items()}.get("retry-after", "")
        return Unavailable(f"Slack answered {status}", int(wait) if wait.isdecimal() else 0)
    return Refused(f"Slack refused the answer: {reason}")

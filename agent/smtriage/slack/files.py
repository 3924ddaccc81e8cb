"""A message's attached files, as logs."""

import re
from functools import partial

from slack_sdk.errors import SlackApiError

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.remote.download import MIB, download, origin_of
from smtriage.remote.unpack import MAX_LOG_BYTES, holds_text, read_attachments
from smtriage.slack.question import File
from smtriage.slack.reply import web_client

_SLACK_ORIGIN = re.compile(r"https://(?:[\w-]+\.)*(?:slack\.com|slack-files\.com|slack-gov\.com)")
_NO_LOG = "it is empty or holds no text. Attach the log itself: plain, compressed, or in a zip or tar archive."
_NO_ACCESS = "Slack did not hand it over. The app needs the scope `files:read`, and an invitation to this channel."


def attached_logs(files: tuple[File, ...], notices: list[str]) -> list[Document]:
    return read_attachments([(file.name or file.id or "", partial(_logs_in, file)) for file in files], notices)


def _logs_in(file: File) -> list[Document]:
    if not web_client().token:
        raise InputError("the server has no SLACK_BOT_TOKEN. Paste the part of the log that has the error.")
    file = file if file.url else _looked_up(file)
    if (file.mimetype or "").startswith(("image/", "video/", "audio/", "application/pdf")):
        raise InputError(_NO_LOG)
    if (file.size or 0) > MAX_LOG_BYTES:
        raise InputError(
            f"it is over the limit of {MAX_LOG_BYTES // MIB} MiB. Compress it, or run `smtriage diagnose`."
        )
    token = {"Authorization": f"Bearer {web_client().token}"}
    data = download(file.url, allowed=_is_slack, limit=MAX_LOG_BYTES, headers=token)
    # To someone who may not see a file, Slack sends its sign-in page with status 200.
    if data[:15].lower() == b"<!doctype html>" and len(data) != file.size:
        raise InputError(_NO_ACCESS)
    if not holds_text(log := Document(file.name or "file", data)):
        raise InputError(_NO_LOG)
    return [log]


def _looked_up(file: File) -> File:
    """In a channel that is shared with another organisation, an event gives only the file's id."""
    try:
        return File.model_validate(web_client().files_info(file=file.id or "")["file"])
    except (SlackApiError, OSError) as error:
        raise InputError(_NO_ACCESS) from error


def _is_slack(origin: str) -> bool:
    return bool(_SLACK_ORIGIN.fullmatch(origin)) or origin == origin_of(web_client().base_url)

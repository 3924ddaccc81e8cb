"""A GitHub issue or run that a message asks about."""

import re
from fnmatch import fnmatchcase

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.jobs.diagnose import diagnose
from smtriage.remote.access import Access
from smtriage.remote.urls import Fetched, fetch_url, parse_url
from smtriage.settings import Settings

_URL = re.compile(r"https?://[^\s`<>]*[^\s`<>.,;:!?)]", re.IGNORECASE)


def link_in(text: str, settings: Settings) -> str | None:
    """In "why did this fail? URL", but not in a log, where an error may well cite an issue."""
    if "\n" in text or not (url := _URL.search(text)):
        return None
    rest = _URL.sub("", text).strip("`<> ")
    if not rest:
        return url[0]
    verdict = diagnose(Document.from_text(rest, "message"), settings=settings.within(tokens=0))
    is_a_question = verdict.cause == "unknown" or not verdict.failure_seen
    return url[0] if is_a_question and re.search(r"/(issues|pull|runs)/\d", url[0]) else None


def read_link(url: str, settings: Settings) -> Fetched:
    """The server's token may see more than the person who asks, so only listed repositories are read."""
    name = parse_url(url).repository
    if not any(fnmatchcase(name.lower(), allowed.lower()) for allowed in settings.slack.repositories):
        raise InputError(
            f"{name} is not among the repositories that I may read. Paste the log instead, or have it added to "
            "`repositories` under `[slack]` in the server's settings."
        )
    return fetch_url(url, settings, Access(patience=20).repository(name))

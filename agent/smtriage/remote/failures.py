"""What a failed reply from GitHub means, and how long its documentation says to wait."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from requests import Response

from smtriage.errors import InputError

FIRST_WAIT_SECONDS = 0.25
UNSTATED_LIMIT_SECONDS = 60


class Refused(InputError):
    """Asking again will not help."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(InputError):
    """Asking again later may help: a rate limit, a server's error or a broken connection."""

    def __init__(self, message: str, retry_after: float = 0, first_wait: float = FIRST_WAIT_SECONDS) -> None:
        super().__init__(message)
        self._retry_after = retry_after
        self._first_wait = first_wait

    def wait(self, earlier_failures: int) -> float:
        """Seconds until the next try: what GitHub stated, and at least twice as long each time."""
        return max(self._retry_after, self._first_wait * 2.0**earlier_failures)


def failure_of(response: Response, call: str, needs: str) -> Refused | Unavailable:
    status, reason = response.status_code, _reason(response)
    answer = f"GitHub answered {status} ({reason}) to {call}."
    wait = _stated_wait(response)
    if wait is not None and (status in (403, 429) or status >= 500):
        return Unavailable(f"{answer} It allows another try in {wait:.0f} s.", wait)
    if status == 429 or (status == 403 and "rate limit" in reason.lower()):
        return Unavailable(answer, first_wait=UNSTATED_LIMIT_SECONDS)
    if status >= 500:
        return Unavailable(answer)
    hints = {
        401: " The token is missing, wrong or expired.",
        403: f" The token needs the permission `{needs}`." if needs else "",
        404: f" It does not exist, or it is private and needs a token with `{needs}`." if needs else "",
    }
    return Refused(answer + hints.get(status, ""), status)


@contextmanager
def optional(consequence: str, notices: list[str]) -> Iterator[None]:
    """Around a step whose failure must not cost the answer."""
    try:
        yield
    except InputError as error:
        notices.append(f"{consequence}: {error}")


def _stated_wait(response: Response) -> float | None:
    retry_after, remaining, reset = (
        response.headers.get(name, "") for name in ("retry-after", "x-ratelimit-remaining", "x-ratelimit-reset")
    )
    if retry_after.isdecimal():
        return float(retry_after)
    if remaining == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0)
    return None


def _reason(response: Response) -> str:
    try:
        return str(response.json()["message"])[:200]
    except (ValueError, KeyError, TypeError):
        return response.reason

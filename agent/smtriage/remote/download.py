"""Downloads with a cap on their size, from hosts that the caller allows."""

import io
from collections.abc import Callable, Mapping
from urllib.parse import urljoin

import requests
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from smtriage.remote.failures import Refused, Unavailable

MIB = 2**20
_MAX_REDIRECTS = 5
_TIMEOUT_SECONDS = 30


def download(url: str, *, allowed: Callable[[str], bool], limit: int, headers: Mapping[str, str] = {}) -> bytes:
    """`allowed` judges the origin of the URL and of each redirect. `headers` go to the first origin alone."""
    first = origin_of(url)
    for _ in range(_MAX_REDIRECTS + 1):
        origin = origin_of(url)
        if not allowed(origin):
            raise Refused(f"files are not fetched from {origin}.")
        with _get(url, headers if origin == first else {}) as response:
            if response.is_redirect:
                url = urljoin(url, response.headers["location"])
            elif response.ok:
                return read_capped(response, limit)
            elif response.status_code == 429 or response.status_code >= 500:
                raise Unavailable(f"{origin} answered {response.status_code}.")
            else:
                raise Refused(f"{origin} answered {response.status_code}.", response.status_code)
    raise Refused(f"it is redirected more than {_MAX_REDIRECTS} times.")


def origin_of(url: str) -> str:
    """Such as https://github.com, read by the parser that also decides where to connect."""
    try:
        parts = parse_url(url)
    except LocationParseError as error:
        raise Refused("its address is not a URL.") from error
    port = "" if (parts.scheme, parts.port) in (("https", 443), ("http", 80)) or not parts.port else f":{parts.port}"
    return f"{parts.scheme}://{parts.host}{port}"


def read_capped(response: requests.Response, limit: int) -> bytes:
    """The body of a streamed response. The limit holds for what a compressed transfer expands to."""
    too_large = Refused(f"it is over the limit of {limit / MIB:g} MiB.")
    stated = response.headers.get("content-length", "")
    body = io.BytesIO()  # which hands over its bytes without a copy
    with response:
        if stated.isdecimal() and int(stated) > limit:
            raise too_large
        try:
            for chunk in response.iter_content(MIB):
                body.write(chunk)
                if body.tell() > limit:
                    raise too_large
        except requests.RequestException as error:
            raise Unavailable("the download broke off.") from error
    return body.getvalue()


def _get(url: str, headers: Mapping[str, str]) -> requests.Response:
    try:
        # With no `auth` at all, requests would add the credentials in ~/.netrc.
        return requests.get(
            url, headers=headers, auth=lambda same: same, stream=True, allow_redirects=False, timeout=_TIMEOUT_SECONDS
        )
    except requests.RequestException as error:
        raise Unavailable(f"no answer from {origin_of(url)}: {type(error).__name__}.") from error

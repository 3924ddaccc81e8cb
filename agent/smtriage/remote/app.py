"""A GitHub App: tokens for its installations, and the webhook deliveries that it missed."""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import islice, takewhile

import jwt
from github3.session import AppBearerTokenAuth, TokenAuth
from pydantic import AwareDatetime
from requests.auth import AuthBase

from smtriage.errors import InputError
from smtriage.remote.api import MAX_PAGES, PAGE_SIZE, Api, parse_reply
from smtriage.remote.failures import Refused
from smtriage.remote.models import Delivery, Model, User

MAX_DELIVERIES = MAX_PAGES * PAGE_SIZE  # the newest; past that, some catching up is better than none

# GitHub refuses a JWT from its future, and one that lasts over ten minutes. Our clock may be a minute off either way.
_JWT_BACKDATED_SECONDS = 60
_JWT_SECONDS = 9 * 60
_RENEW_BEFORE_EXPIRY = timedelta(minutes=5)


class _Access(Model):
    token: str
    expires_at: AwareDatetime


class _Identity(Model):
    id: int = 0
    slug: str = ""


class App:
    """Safe to share between threads. Keep one, since it holds the installations' tokens."""

    def __init__(self, app_id: str, private_key: str, *, patience: float = 300) -> None:
        self._id, self._key, self._patience = app_id.strip(), private_key.encode(), patience
        self._installations: dict[int, _Installation] = {}
        try:
            self.auth()
        except Exception as error:  # PyJWT and cryptography each raise their own kinds
            raise InputError("the GitHub App's private key is not an RSA key in PEM form.") from error

    def installation(self, installation_id: int) -> Api:
        credentials = self._installations.setdefault(installation_id, _Installation(self, installation_id))
        return Api(credentials, patience=self._patience)

    def installation_on(self, repository: str) -> Api:
        return self.installation(self.api().get(_Identity, f"/repos/{repository}/installation").id)

    def missed_deliveries(self, since: datetime) -> list[Delivery]:
        """For each event since then that no attempt delivered, the last attempt. Oldest first."""
        newest_first = islice(self.api().pages(Delivery, "/app/hook/deliveries"), MAX_DELIVERIES)
        attempts = list(takewhile(lambda attempt: attempt.delivered_at >= since, newest_first))
        arrived = {attempt.guid for attempt in attempts if 200 <= attempt.status_code < 300}
        return list({attempt.guid: attempt for attempt in reversed(attempts) if attempt.guid not in arrived}.values())

    def redeliver(self, delivery: Delivery) -> None:
        self.api().request("POST", f"/app/hook/deliveries/{delivery.id}/attempts")

    def api(self) -> Api:
        return Api(self, patience=self._patience)

    def auth(self) -> AuthBase:
        now = int(time.time())
        claims = {"iss": self._id, "iat": now - _JWT_BACKDATED_SECONDS, "exp": now + _JWT_SECONDS}
        auth: AuthBase = AppBearerTokenAuth(jwt.encode(claims, self._key, "RS256"), _JWT_SECONDS)
        return auth

    def renew(self) -> bool:
        return False

    def belong_to(self, user: User, api: Api) -> bool | None:
        with suppress(Refused):
            return user.is_bot and user.login == self._login
        return None

    @cached_property
    def _login(self) -> str:
        return f"{self.api().get(_Identity, '/app').slug}[bot]"


class _Installation:
    def __init__(self, app: App, installation_id: int) -> None:
        self._app = app
        self._path = f"/app/installations/{installation_id}/access_tokens"
        self._access: _Access | None = None

    def auth(self) -> AuthBase:
        access = self._access
        if not access or access.expires_at - datetime.now(UTC) < _RENEW_BEFORE_EXPIRY:
            # A failure here is retried by the request that wanted the token.
            reply = self._app.api().request("POST", self._path, repeatable=False, json={})
            access = self._access = parse_reply(_Access, reply)
        auth: AuthBase = TokenAuth(access.token)
        return auth

    def renew(self) -> bool:
        self._access = None
        return True

    def belong_to(self, user: User, api: Api) -> bool | None:
        return self._app.belong_to(user, api)

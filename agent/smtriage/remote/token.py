"""A plain token: a workflow's, a person's, or one that an App made elsewhere."""

from contextlib import suppress

from github3.session import TokenAuth
from requests.auth import AuthBase

from smtriage.remote.api import Api, parse_reply
from smtriage.remote.failures import Refused
from smtriage.remote.models import Model, User

_WORKFLOW = "github-actions[bot]"


class _Data(Model):
    viewer: User


class _Viewer(Model):
    data: _Data


class Token:
    """An empty one reads public repositories."""

    def __init__(self, token: str) -> None:
        self._token = token.strip()
        self._login = ""

    def auth(self) -> AuthBase | None:
        return TokenAuth(self._token) if self._token else None

    def renew(self) -> bool:
        return False

    def belong_to(self, user: User, api: Api) -> bool | None:
        if user.login == _WORKFLOW:
            return True
        self._login = self._login or _holder(api)
        return user.login == self._login if self._login else None


def _holder(api: Api) -> str:
    with suppress(Refused):
        return api.get(User, "/user").login
    # /user is for people. Only GraphQL tells an App's token whose it is.
    with suppress(Refused):
        reply = parse_reply(_Viewer, api.request("POST", "/graphql", json={"query": "{viewer{login}}"}))
        return reply.data.viewer.login.removesuffix("[bot]") + "[bot]"
    return ""

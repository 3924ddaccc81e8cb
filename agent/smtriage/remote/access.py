"""Who the environment says we are: a GitHub App, or else the holder of a token."""

import os

from smtriage.errors import InputError
from smtriage.remote.api import Api
from smtriage.remote.app import App
from smtriage.remote.repository import Repository
from smtriage.remote.token import Token


class Access:
    """Safe to share between threads. `patience` is as for Api."""

    def __init__(self, *, patience: float = 300) -> None:
        app_id, key = (os.environ.get(f"GITHUB_APP_{name}", "") for name in ("ID", "PRIVATE_KEY"))
        if bool(app_id) != bool(key):
            raise InputError("a GitHub App needs both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.")
        self.app = App(app_id, key, patience=patience) if app_id else None
        self._token, self._patience = Token(os.environ.get("GITHUB_TOKEN", "")), patience

    def repository(self, name: str, installation: int | None = None) -> Repository:
        """For one thread. An App looks its installation up where none is given."""
        if not self.app:
            return Repository(Api(self._token, patience=self._patience), name)
        return Repository(self.app.installation(installation) if installation else self.app.installation_on(name), name)

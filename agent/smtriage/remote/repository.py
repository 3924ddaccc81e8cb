"""The calls about one repository, each with the permission that it needs."""

import re
from contextlib import suppress
from urllib.parse import quote

from smtriage.errors import InputError
from smtriage.remote.api import Api, parse_reply
from smtriage.remote.download import read_capped
from smtriage.remote.failures import Refused
from smtriage.remote.models import FAILED, Artifact, Comment, Issue, Job, PullRequest, Run, User

NAME = r"[\w-]+/(?!\.\.?(?:/|$))[\w.-]+"

_USUAL_LOGIN = re.compile(r"(?:github-actions|smtriage[\w-]*)\[bot\]")


class Repository:
    def __init__(self, api: Api, name: str) -> None:
        if not re.fullmatch(NAME, name, re.ASCII):
            raise InputError(f"{name!r} is not a repository's name, which has the form OWNER/NAME.")
        self.api, self.name = api, name
        self._path = f"/repos/{name}"
        self._posted_as = ""

    def issue(self, number: int) -> Issue:
        return self.api.get(Issue, f"{self._path}/issues/{number}", needs="issues: read")

    def comments(self, number: int) -> list[Comment]:
        return list(self.api.pages(Comment, f"{self._path}/issues/{number}/comments", needs="issues: read"))

    def is_ours(self, user: User) -> bool:
        """A proxy may pass only the repository's calls. Then the usual names count, and the one on our own post."""
        if self._posted_as and user.login == self._posted_as:
            return True
        known = self.api.credentials.belong_to(user, self.api)
        return bool(_USUAL_LOGIN.fullmatch(user.login)) if known is None else known

    def create_comment(self, number: int, body: str, needs: str) -> None:
        """Not retried: after an error or a lost reply the comment may exist all the same."""
        path = f"{self._path}/issues/{number}/comments"
        response = self.api.request("POST", path, needs=needs, repeatable=False, json={"body": body})
        with suppress(Refused):
            self._posted_as = parse_reply(Comment, response).user.login

    def edit_comment(self, comment_id: int, body: str, needs: str) -> None:
        self.api.request("PATCH", f"{self._path}/issues/comments/{comment_id}", needs=needs, json={"body": body})

    def delete_comment(self, comment_id: int, needs: str) -> None:
        self.api.request("DELETE", f"{self._path}/issues/comments/{comment_id}", needs=needs)

    def acknowledge(self, comment_id: int, needs: str) -> None:
        path = f"{self._path}/issues/comments/{comment_id}/reactions"
        self.api.request("POST", path, needs=needs, json={"content": "+1"})

    def add_label(self, number: int, label: str, needs: str) -> None:
        self.api.request("POST", f"{self._path}/issues/{number}/labels", needs=needs, json={"labels": [label]})

    def remove_label(self, number: int, label: str, needs: str) -> None:
        self.api.request("DELETE", f"{self._path}/issues/{number}/labels/{quote(label, safe='')}", needs=needs)

    def open_pull_requests(self, owner: str, branch: str) -> list[PullRequest]:
        path = f"{self._path}/pulls"
        return list(self.api.pages(PullRequest, path, needs="pull-requests: read", head=f"{owner}:{branch}"))

    def failed_runs(self, pull_request: int) -> list[Run]:
        """Of its last commit: the newest run of each workflow, where that failed."""
        head = self.api.get(PullRequest, f"{self._path}/pulls/{pull_request}", needs="pull-requests: read").head
        path = f"{self._path}/actions/runs"
        runs = self.api.pages(Run, path, needs="actions: read", key="workflow_runs", head_sha=head.sha)
        newest = {run.workflow_id: run for run in sorted(runs, key=lambda run: run.id)}
        return [run for run in newest.values() if run.conclusion in FAILED]

    def jobs(self, run_id: int) -> list[Job]:
        return list(self.api.pages(Job, f"{self._path}/actions/runs/{run_id}/jobs", needs="actions: read", key="jobs"))

    def artifacts(self, run_id: int) -> list[Artifact]:
        path = f"{self._path}/actions/runs/{run_id}/artifacts"
        return list(self.api.pages(Artifact, path, needs="actions: read", key="artifacts"))

    def job_log(self, job_id: int, limit: int) -> bytes:
        return self._download(f"/actions/jobs/{job_id}/logs", "actions: read", limit)

    def artifact_zip(self, artifact_id: int, limit: int) -> bytes:
        return self._download(f"/actions/artifacts/{artifact_id}/zip", "actions: read", limit)

    def tarball(self, branch: str, limit: int) -> bytes:
        """With no branch, the default one."""
        return self._download(f"/tarball/{quote(branch)}".rstrip("/"), "contents: read", limit)

    def _download(self, path: str, needs: str, limit: int) -> bytes:
        """GitHub redirects to its storage. requests drops the token when a redirect leaves the host."""

        def attempt() -> bytes:
            response = self.api.request("GET", self._path + path, needs=needs, repeatable=False, stream=True)
            return read_capped(response, limit)

        return self.api.retrying(attempt)

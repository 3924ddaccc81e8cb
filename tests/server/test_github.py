"""Webhooks against the installed server and a loopback GitHub."""

import json
import uuid
from urllib.parse import urlencode

import pytest
import requests

from tests.support.fake_github import FakeGitHub
from tests.support.served import LOG, VERDICT, WEBHOOK_ENV, Server, wait_for


@pytest.fixture(scope="module")
def github():
    with FakeGitHub() as github:
        yield github


@pytest.fixture(scope="module")
def server(github, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), github.app_env | WEBHOOK_ENV) as server:
        yield server


@pytest.fixture
def handle(server):
    """Deliver an event, and give the log line of its end."""

    def handle(event, payload, outcome="done"):
        guid = str(uuid.uuid4())
        assert server.deliver(event, payload, guid).status_code == 202
        return wait_for(lambda: [line for line in server.logged(outcome) if line["id"] == guid])[0]

    return handle


def test_an_issue_gets_one_comment_and_a_label_however_often_it_is_delivered(github, server, handle):
    payload = github.open_issue("It does not start", LOG)
    number = payload["issue"]["number"]
    assert [server.deliver("issues", payload, "twice").status_code for _ in range(2)] == [202, 202]
    wait_for(lambda: server.logged("done"))
    assert server.deliver("issues", payload, "twice").status_code == 202
    handle("issue_comment", github.comment(number, "/triage"))
    assert [line["comment"] for line in server.logged("answered") if line["id"] == "twice"] == ["created"]
    (comment,) = github.bot_comments(number)
    assert "no variants support SM103" in comment
    assert github.labels(number) == [f"smtriage:{VERDICT}"]


def test_a_webhook_sent_as_a_form_is_read(github, handle):
    payload = github.open_issue("It does not start", LOG)
    handle("issues", urlencode({"payload": json.dumps(payload)}).encode())
    assert len(github.bot_comments(payload["issue"]["number"])) == 1


def test_the_run_of_a_fork_is_posted_in_its_pull_requests_turn(github, server, handle):
    github.open_pull_request(500, head="stranger:topic")
    github.add_job(77, "test", LOG)
    fork = {"head_repository": {"full_name": "stranger/kernels", "owner": {"login": "stranger"}}}
    guid = handle("workflow_run", github.failed_run(77, event="pull_request", **fork))["id"]
    (posted,) = wait_for(lambda: [line for line in server.logged("done") if line["id"] == f"{guid}/pull"])
    assert posted["thread"] == "acme/kernels#500"
    assert len(github.bot_comments(500)) == 1


def test_nothing_is_downloaded_for_small_talk_or_for_a_run_with_no_pull_request(github, handle):
    downloads = len(github.storage.requests)
    github.add_job(78, "test", LOG)
    handle("workflow_run", github.failed_run(78))
    handle("issues", github.open_issue("Typo in the README", "It says teh."))
    assert len(github.storage.requests) == downloads


def test_a_missing_permission_is_named(github, handle, monkeypatch):
    monkeypatch.setattr(github, "denied", {"issues: write"})
    assert "`issues: write`" in handle("issues", github.open_issue("It does not start", LOG), "failed")["reason"]


def test_a_long_rate_limit_postpones_the_task_and_frees_the_worker(github, handle):
    github.fail(429, on="POST .*/comments", headers={"Retry-After": "900"})
    postponed, other = (github.open_issue("It does not start", LOG) for _ in range(2))
    assert "another try in 900 s" in handle("issues", postponed, "postponed")["reason"]
    handle("issues", other)
    assert [len(github.bot_comments(payload["issue"]["number"])) for payload in (postponed, other)] == [0, 1]


def test_no_secret_reaches_the_database_or_the_log(github, server, handle):
    token = "hf_" + "b2" * 17
    handle("issues", github.open_issue("It does not start", f"HF_TOKEN={token}\n{LOG}"))
    kept = b"".join(path.read_bytes() for path in server.folder.iterdir())
    assert b"no variants support SM103" in kept
    assert not [secret for secret in (token, *github.tokens, *WEBHOOK_ENV.values()) if secret.encode() in kept]


def test_what_needs_no_work_is_not_stored(github, server):
    for event, payload in [("ping", {"zen": "."}), ("pull_request", github.open_pull_request(600)), ("star", {})]:
        assert server.deliver(event, payload).status_code == 200


def test_a_bad_signature_gets_401(github, server):
    payload = github.open_issue("It does not start", LOG)
    assert server.deliver("issues", payload, secret="another").status_code == 401
    for headers in ({}, {"X-Hub-Signature-256": "sha256=é"}):
        assert server.post("/github", json.dumps(payload), headers).status_code == 401


def test_an_oversized_body_gets_413_whether_or_not_its_length_is_stated(server):
    assert server.deliver("issues", b" " * (25 * 2**20 + 1)).status_code == 413
    assert server.post("/github", (b" " * 2**20 for _ in range(26)), {}).status_code == 413


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b"[" * 100_000, b'{"issue": 1}'], ids=len)
def test_a_signed_body_that_is_not_githubs_gets_400(server, body):
    response = server.deliver("issues", body)
    assert (response.status_code, "not GitHub's" in response.text) == (400, True)


def test_only_the_configured_door_is_open(server):
    assert requests.get(f"{server.url}/healthz", timeout=60).json() == {"status": "ok", "doors": ["github"]}
    assert server.post("/slack", b"", {}).status_code == 404

import pytest

from smtriage.errors import InputError
from smtriage.remote.issues import MARKER
from smtriage.remote.unpack import MAX_ATTACHMENTS
from smtriage.remote.urls import fetch_url, parse_url
from smtriage.settings import GitHubSettings, Settings
from tests.support.github_objects import zipped
from tests.support.loopback import Reply

ISSUE = "https://github.com/acme/kernels/issues/1"
RUN = "https://github.com/acme/kernels/actions/runs/5"
SETTINGS = Settings(github=GitHubSettings(artifacts=("logs-*",)))


def texts(url):
    return [document.text for document in fetch_url(url, SETTINGS).documents]


@pytest.mark.parametrize(
    ("url", "numbers"),
    [
        (f"{ISSUE}#issuecomment-9", (1, None, None)),
        (" HTTPS://www.GitHub.com/acme/kernels/pull/2/files\n", (2, None, None)),
        (f"{RUN}/", (None, 5, None)),
        (f"{RUN}/job/6?pr=2#step:4:1", (None, 5, 6)),
    ],
)
def test_urls_as_a_browser_gives_them(url, numbers):
    address = parse_url(url)
    assert (address.host, address.repository) == ("github.com", "acme/kernels")
    assert (address.issue, address.run, address.job) == numbers


def test_other_urls_are_refused_before_any_request(github):
    with pytest.raises(InputError, match="only the URL of a GitHub issue"):
        fetch_url(f"{github.storage.url}/server.log", SETTINGS)
    with pytest.raises(InputError, match="set GITHUB_API_URL"):
        fetch_url(f"{github.storage.url}/acme/kernels/issues/1", SETTINGS)
    assert github.requests == github.storage.requests == []


def test_an_issue_is_the_reporters_words_and_files(github):
    github.open_issue("Title", f"See {github.attach('server%20one.log', 'attached')}.")
    github.comment(1, f"Me too {github.attach('other.log', 'theirs')}", login="stranger")
    github.comment(1, f"{MARKER} our own answer")
    github.comment(1, github.attach("more.zip", zipped({"rank0.log": "zipped"})))
    github.comment(1, "/triage\nIt is a B300.", login="maintainer", association="MEMBER")
    documents = fetch_url(ISSUE, SETTINGS).documents
    assert [document.path.partition("-")[0] for document in documents[:3]] == ["issue", "comment", "comment"]
    assert [(log.path, log.text) for log in documents[3:]] == [
        ("server one.log", "attached"),
        ("more.zip/rank0.log", "zipped"),
    ]
    downloads = [request for request in github.requests if "attachments" in request.path]
    assert [request.headers["Authorization"] for request in downloads] == [None, None]


def test_attachments_come_only_from_githubs_hosts(github):
    moved = github.attach("moved.log", Reply(302, headers={"Location": f"{github.storage.url}/log"}))
    github.open_issue("Title", f"{github.storage.url}/user-attachments/files/1/a.log {moved}")
    assert "files are not fetched from" in fetch_url(ISSUE, SETTINGS).notices[0]
    assert github.storage.requests == []


def test_a_private_attachment_brings_a_request_to_paste_it(github):
    github.open_issue("Title", github.attach("server.log", Reply(404)))
    assert "paste the log" in fetch_url(ISSUE, SETTINGS).notices[0]


def test_attachments_are_limited_in_number(github):
    github.open_issue("Title", " ".join(github.attach("a.log", "text") for _ in range(12)))
    fetched = fetch_url(ISSUE, SETTINGS)
    assert len(fetched.documents) == 1 + MAX_ATTACHMENTS
    assert fetched.notices == ["Only the first 10 of 12 attachments were read."]


def test_a_run_is_its_failed_jobs_and_their_named_artifacts(github):
    github.add_job(5, "bench h100", "passed", conclusion="success")
    failed = github.add_job(5, "bench b300", "died")
    for name in ("logs-h100", "logs-b300", "weights-b300"):
        github.add_artifact(5, name, {"server.log": name})
    assert texts(RUN) == texts(f"{RUN}/job/{failed['id']}") == ["died", "logs-b300"]


def test_a_jobs_url_leaves_out_the_other_jobs_artifacts(github):
    jobs = [github.add_job(5, f"bench {name}", name) for name in ("alpha", "beta")]
    for name in ("logs-alpha", "logs-beta"):
        github.add_artifact(5, name, {"server.log": name})
    assert texts(f"{RUN}/job/{jobs[1]['id']}") == ["beta", "logs-beta"]


@pytest.mark.parametrize(
    ("name", "labels", "gpu"),
    [
        ("bench", ["self-hosted", "gpu-b300-x8"], "b300"),
        ("bench (dsr1, B300, tp8)", ["self-hosted"], "B300"),
        ("compare with H100", ["linux.dgx.b200"], "b200"),
        ("build sm_90 on B300", [], "B300"),
        ("H100 against B300", [], None),
        ("L2 tests", ["ubuntu-latest"], None),
    ],
)
def test_the_gpu_comes_from_the_labels_and_then_the_name(github, name, labels, gpu):
    github.add_job(5, name, "died", labels=labels)
    assert fetch_url(RUN, SETTINGS).gpu == gpu


def test_a_run_with_no_failed_job_says_so(github):
    github.add_job(5, "bench", conclusion="cancelled")
    with pytest.raises(InputError, match="no such failed job"):
        fetch_url(RUN, SETTINGS)

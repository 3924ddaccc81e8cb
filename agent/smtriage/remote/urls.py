"""The address of an issue or a workflow run, as copied from a browser, to Documents."""

import re
from dataclasses import dataclass

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.hardware import load_hardware
from smtriage.remote.access import Access
from smtriage.remote.issues import issue_documents
from smtriage.remote.models import Job
from smtriage.remote.repository import NAME, Repository
from smtriage.remote.runs import failures_in
from smtriage.remote.unpack import MAX_LOG_BYTES
from smtriage.settings import Settings

_URL = re.compile(
    rf"""https?://(?:www\.)?(?P<host>[^/\s]+)/(?P<repository>{NAME})/
         (?: (?:issues|pull)/(?P<issue>\d{{1,18}})
           | actions/runs/(?P<run>\d{{1,18}})(?:/jobs?/(?P<job>\d{{1,18}}))? )
         (?:[/?\#]\S*)?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Address:
    host: str
    repository: str
    issue: int | None
    run: int | None
    job: int | None


@dataclass(frozen=True)
class Fetched:
    documents: list[Document]
    gpu: str | None  # what a run's labels or job names say; for use where the logs name no GPU
    notices: list[str]


def parse_url(url: str) -> Address:
    match = _URL.fullmatch(url.strip())
    if not match:
        raise InputError("only the URL of a GitHub issue, pull request, workflow run or job can be read.")
    numbers = (int(match[name]) if match[name] else None for name in ("issue", "run", "job"))
    return Address(match["host"].lower(), match["repository"], *numbers)


def fetch_url(url: str, settings: Settings, repository: Repository | None = None) -> Fetched:
    """Through the API alone: the URL's own host is never asked. `repository` defaults to the environment's."""
    address = parse_url(url)
    repository = repository or Access(patience=60).repository(address.repository)
    if address.host not in ("github.com", repository.api.site.partition("://")[2].lower()):
        raise InputError(f"to read from {address.host}, set GITHUB_API_URL to that GitHub's API.")
    if address.run is not None:
        return _fetch_run(repository, address.run, address.job, settings)
    notices: list[str] = []
    return Fetched(issue_documents(repository, repository.issue(address.issue or 0), notices), None, notices)


def _fetch_run(repository: Repository, run_id: int, job_id: int | None, settings: Settings) -> Fetched:
    hardware = load_hardware(settings.gpus)
    # The other jobs count as passed, so that their artifacts stay theirs.
    jobs = [job if job_id in (None, job.id) else Job(id=job.id, name=job.name) for job in repository.jobs(run_id)]
    documents: list[Document] = []
    notices: list[str] = []
    gpus = set()
    for failure in failures_in(repository, run_id, jobs, settings.github.artifacts, notices):
        documents += failure.logs
        gpus.add(failure.gpu(hardware))
        if sum(len(document.data) for document in documents) > MAX_LOG_BYTES:
            notices.append(f"Jobs after {failure.name} were not read. Give a job's own URL to read it.")
            break
    if not documents:
        raise InputError(" ".join(notices) or f"the latest attempt of run {run_id} has no such failed job.")
    gpus.discard(None)
    return Fetched(documents, gpus.pop() if len(gpus) == 1 else None, notices)

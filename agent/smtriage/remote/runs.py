"""A workflow run as Documents: each failed job's log, with the log artifacts that it uploaded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from smtriage.files import Document
from smtriage.hardware import Hardware
from smtriage.progress import counted
from smtriage.remote.failures import optional
from smtriage.remote.models import FAILED, Artifact, Job
from smtriage.remote.repository import Repository
from smtriage.remote.unpack import MAX_LOG_BYTES, logs_in

MAX_JOBS = 50
MAX_ARTIFACTS = 50

_UPLOADED = re.compile(rb"Artifact ([^\n]{1,300}?) has been successfully uploaded")


@dataclass(frozen=True)
class Failure:
    """A failed job, or an artifact that cannot be traced to one job."""

    name: str
    logs: list[Document]
    job: Job | None = None

    def gpu(self, hardware: Hardware) -> str | None:
        """What the runner's labels say, or else the job's name, where they name one architecture."""
        for text in (" ".join(self.job.labels), self.name, self.job.runner_name) if self.job else (self.name,):
            mentions = [mention for mention in hardware.mentions(text) if mention.arch and not mention.everyday]
            # In "build sm_90 on H200" the product is the machine.
            named = [mention for mention in mentions if mention.gpus] or mentions
            if len({mention.arch for mention in named}) == 1:
                return named[0].text
        return None


def failures_in(
    repository: Repository, run_id: int, jobs: Sequence[Job], patterns: Sequence[str], notices: list[str]
) -> Iterator[Failure]:
    """One at a time, since a wide matrix can have more log than memory. `patterns` name the artifacts to read."""
    failed = [job for job in jobs if job.conclusion in FAILED]
    if len(failed) > MAX_JOBS:
        notices.append(f"Only the first {MAX_JOBS} of {len(failed)} failed jobs were read.")
    suspects = {
        artifact: [job for job in _named_like(artifact, jobs) if job in failed]
        for artifact in (_log_artifacts(repository, run_id, patterns, notices) if failed else ())
    }
    unclaimed = [artifact for artifact, likely in suspects.items() if likely]
    for job in counted(failed[:MAX_JOBS], "Reading failed jobs"):
        logs: list[Document] = []
        with optional(f"The log of {job.name} was not read", notices):
            logs += logs_in(Document(f"{job.name}.log", repository.job_log(job.id, MAX_LOG_BYTES)))
        uploaded = {name for log in logs for name in _UPLOADED.findall(log.data)}
        own = [artifact for artifact in suspects if artifact.name.encode() in uploaded]
        own = own or [artifact for artifact in unclaimed if suspects[artifact] == [job]]
        unclaimed = [artifact for artifact in unclaimed if artifact not in own]
        yield Failure(job.name, logs + _unpacked(repository, own, notices), job)
    for artifact in unclaimed[:MAX_ARTIFACTS]:
        yield Failure(artifact.name, _unpacked(repository, [artifact], notices))


def _log_artifacts(repository: Repository, run_id: int, patterns: Sequence[str], notices: list[str]) -> list[Artifact]:
    listed: list[Artifact] = []
    if patterns:
        with optional("The artifacts were not read", notices):
            listed = repository.artifacts(run_id)
    return [artifact for artifact in listed if any(fnmatchcase(artifact.name, pattern) for pattern in patterns)]


def _named_like(artifact: Artifact, jobs: Sequence[Job]) -> list[Job]:
    """GitHub does not say which job made an artifact. These share the most words with its name."""

    def words(name: str) -> set[str]:
        return set(re.findall(r"[^\W_]+", name.lower()))

    shared = {job: len(words(artifact.name) & words(f"{job.name} {job.id}")) for job in jobs}
    most = max(shared.values())
    return [job for job in jobs if shared[job] == most]


def _unpacked(repository: Repository, artifacts: Sequence[Artifact], notices: list[str]) -> list[Document]:
    logs: list[Document] = []
    for artifact in artifacts:
        if artifact.expired:
            notices.append(f"The artifact {artifact.name} has expired.")
        elif sum(len(log.data) for log in logs) > MAX_LOG_BYTES:
            notices.append(f"The artifact {artifact.name} was not read: its job has too much log already.")
        else:
            with optional(f"The artifact {artifact.name} was not read", notices):
                logs += logs_in(Document(f"{artifact.name}.zip", repository.artifact_zip(artifact.id, MAX_LOG_BYTES)))
    return logs

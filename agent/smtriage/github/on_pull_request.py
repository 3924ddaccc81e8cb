"""What a pull request adds: wrong GPU facts, and gates that shut out a GPU in the settings."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from smtriage.errors import InputError
from smtriage.files import Document, find_files, read_documents
from smtriage.findings import Finding
from smtriage.gates import is_source
from smtriage.git import git
from smtriage.github.checkout import commit_of, default_commit, settings_at
from smtriage.github.events import Event
from smtriage.jobs.audit import audit
from smtriage.jobs.check import check
from smtriage.remote.models import Branch
from smtriage.settings import Settings


def review(event: Event) -> tuple[list[Finding], list[str]]:
    """The findings and the notices for the checkout, under settings that the pull request cannot have changed."""
    base = _base_commit(event.pull_request.base if event.pull_request else Branch())
    settings = settings_at(default_commit(event) or base)
    report = check(since=base, settings=settings)
    notices = list(report.notices)
    return [*report.findings, *_new_gates(base, settings, notices)], notices


def _base_commit(base: Branch) -> str:
    """Where the checkout left its base. GitHub merges with the branch's tip, which may be past the payload's commit."""
    forks: list[str] = []
    for revision in (base.sha, f"refs/remotes/origin/{base.ref}"):
        with suppress(InputError):
            forks += git("merge-base", "--end-of-options", revision, "HEAD").decode().split()
    if forks:
        return git("merge-base", "--independent", *forks).decode().split()[0]
    if commit_of(base.sha):  # fetched by itself into a shallow checkout
        return base.sha
    raise InputError("the pull request's base is not checked out. Use actions/checkout with `fetch-depth: 0`.")


def _new_gates(base: str, settings: Settings, notices: list[str]) -> Iterator[Finding]:
    if not settings.audit_gpus:
        return
    earlier_names = {new: old for old, new in _changes(base) if is_source(new) and not Path(new).is_symlink()}
    now = list(read_documents(find_files(map(Path, earlier_names), settings.exclude, settings.root), notices))
    before = [Document(file.path, git("show", f"{base}:./{old}")) for file in now if (old := earlier_names[file.path])]
    for gpu in settings.audit_gpus if now else ():
        known = Counter(map(_identity, audit(*before, gpu=gpu, settings=settings).findings if before else ()))
        report = audit(*now, gpu=gpu, settings=settings)
        notices += [notice for notice in report.notices if notice not in notices]
        for finding in report.findings:
            known[_identity(finding)] -= 1
            if known[_identity(finding)] < 0:
                yield finding


def _changes(base: str) -> Iterator[tuple[str | None, str]]:
    """Each added, changed or renamed file's name at the base, if it was there, and its name now."""
    listing = git("diff", "--name-status", "--find-renames", "--diff-filter=AMR", "--relative", "-z", base)
    fields = iter(os.fsdecode(listing).split("\0")[:-1])
    for status, name in zip(fields, fields, strict=True):
        yield (None if status == "A" else name), (next(fields) if status.startswith("R") else name)


def _identity(finding: Finding) -> tuple[str, ...]:
    """What stays the same when a gate is only moved or indented."""
    return finding.path, finding.rule, finding.severity, *finding.text.split()

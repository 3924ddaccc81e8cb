"""Find wrong GPU facts in files."""

from dataclasses import dataclass
from pathlib import Path

from smtriage.claims import check_document
from smtriage.files import Document, find_files, read_documents
from smtriage.findings import Finding
from smtriage.hardware import load_hardware
from smtriage.settings import Settings, load_settings


@dataclass(frozen=True)
class CheckReport:
    files: int
    findings: list[Finding]
    notices: list[str]


def check(
    *paths: str | Path | Document,
    since: str | None = None,
    baseline: str | Path | None = None,
    settings: Settings | None = None,
) -> CheckReport:
    settings = settings or load_settings()
    hardware = load_hardware(settings.gpus)
    notices: list[str] = []
    on_disk = find_files(
        [Path(p) for p in paths or ["."] if not isinstance(p, Document)], settings.exclude, settings.root
    )
    documents = [*(p for p in paths if isinstance(p, Document)), *read_documents(on_disk, notices)]
    findings = [finding for document in documents for finding in check_document(document, hardware, settings.facts)]
    return CheckReport(len(documents), findings, notices)

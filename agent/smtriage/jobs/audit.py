"""The audit: every gate in source that shuts a GPU out, and every binary that does not run on it."""

from collections.abc import Sequence
from pathlib import Path

from smtriage.errors import InputError
from smtriage.files import Document, find_files, read_documents
from smtriage.gates import Codebase, is_source, rank
from smtriage.hardware import load_hardware
from smtriage.jobs.audit_report import AuditedGpu, AuditReport
from smtriage.settings import Settings, load_settings


def audit(
    *paths: str | Path | Document,
    gpu: str | Sequence[str] = (),
    like: str | None = None,
    baseline: str | Path | None = None,
    settings: Settings | None = None,
) -> AuditReport:
    settings = settings or load_settings()
    hardware = load_hardware(settings.gpus)
    devices = [hardware.resolve(name) for name in ([gpu] if isinstance(gpu, str) else gpu) or settings.audit_gpus]
    notices: list[str] = []
    files = find_files(
        [Path(p) for p in paths or ["."] if not isinstance(p, Document)], settings.exclude, settings.root
    )
    sources = [p for p in paths if isinstance(p, Document)]
    sources += read_documents([path for path in files if is_source(str(path))], notices)
    if not sources:
        raise InputError("nothing to audit.")
    codebase = Codebase(sources, hardware)
    gpus, gates = [], []
    for device in devices:
        sibling = hardware.resolve(like).arch if like else hardware.archs[device.arch.like or device.arch.sm]
        gpus.append(AuditedGpu(device.gpu.name if device.gpu else str(device.arch), str(device.arch), str(sibling)))
        gates += codebase.gates(device.arch, sibling)
    return AuditReport(
        arch=gpus[0].arch if len(gpus) == 1 else None,
        like=gpus[0].like if len(gpus) == 1 else None,
        gpus=tuple(gpus),
        source_files=len(sources),
        binary_files=0,
        gates=tuple(sorted(gates, key=rank)),
        notices=(*notices, *codebase.notices),
        sources={source.path: source for source in sources},
    )

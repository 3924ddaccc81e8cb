"""The four tools. prompts/phrases.toml describes them to the client."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

import smtriage
from smtriage import gates
from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.hardware import load_hardware
from smtriage.hardware.card import GpuCard, gpu_card
from smtriage.mcp.folder import confined_settings, inside
from smtriage.mcp.results import Audited, Checked, Diagnosed
from smtriage.mcp.shorten import attach_patch, shortened

Paths = Annotated[list[str] | None, BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


def diagnose(
    paths: Paths = None, text: str | None = None, gpu: str | None = None, repo: str | None = None
) -> Diagnosed:
    settings, notices = confined_settings()
    logs = _inputs(paths, text, "text.log")
    if not logs:
        raise InputError("give `paths` to logs, or a log as `text`.")
    folder = inside([repo])[0] if repo else None
    return shortened(Diagnosed, smtriage.diagnose(*logs, gpu=gpu, repo=folder, settings=settings), notices)


def check(paths: Paths = None, text: str | None = None, filename: str = "draft.md") -> Checked:
    settings, _ = confined_settings()
    return shortened(Checked, smtriage.check(*_inputs(paths, text, filename), settings=settings), [])


def audit(gpu: str, paths: Paths = None, like: str | None = None, patch: bool = False) -> Audited:
    settings, _ = confined_settings()
    load_hardware(settings.gpus).resolve(gpu)  # an empty name would mean every GPU
    report = smtriage.audit(*inside(paths or ["."]), gpu=gpu, like=like, settings=settings)
    result = shortened(Audited, report, [])
    if patch:
        attach_patch(result, gates.patch(report.sources.values(), report.gates).decode(errors="replace"))
    return result


def gpu(name: str) -> GpuCard:
    hardware = load_hardware(confined_settings()[0].gpus)
    return gpu_card(hardware.resolve(name), hardware)


def _inputs(paths: Paths, text: str | None, name: str) -> list[Path | Document]:
    if text is not None and not text.strip():
        raise InputError("`text` is empty.")
    return [*inside(paths or ()), *([Document.from_text(text, name)] if text else [])]

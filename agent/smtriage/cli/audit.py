"""smtriage audit"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from smtriage.cli import terminal
from smtriage.cli.baseline import accept_and_exit
from smtriage.errors import InputError
from smtriage.files import Document

if TYPE_CHECKING:
    from smtriage.jobs.audit_report import AuditReport


MAX_PIPED_BYTES = 2**30


class Format(StrEnum):
    text = "text"
    json = "json"
    github = "github"
    sarif = "sarif"
    html = "html"


def command(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Source, binaries, wheels or folders of them. Default: this folder."),
    ] = None,
    gpu: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="B300, sm_103 or 10.3; may be repeated. Default: each current architecture."),
    ] = None,
    like: Annotated[
        str | None, typer.Option(metavar="NAME", help="The GPU that gates admit. Default: the nearest sibling.")
    ] = None,
    patch: Annotated[
        bool, typer.Option("--patch", help="Print a diff that widens the gates. Changes no file.")
    ] = False,
    baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="Leave out what this file accepts.")] = None,
    write_baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="Accept all that is found now.")] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="html is the support matrix.")] = Format.text,
) -> None:
    """Find the gates in source, and the binaries, that shut a GPU out.

    Exits 1 for a gate that excludes the GPU, or a package with nothing that runs on it.
    """
    from smtriage.jobs.audit import audit

    if patch and (format != Format.text or write_baseline):
        raise InputError("--patch prints a diff, so it goes with neither --format nor --write-baseline.")
    if baseline and write_baseline:
        raise InputError("--write-baseline accepts all that is found, so it does not go with --baseline.")
    inputs = [_standard_input() if path == "-" else path for path in paths or ()]
    with terminal.showing_progress("Finding files"):
        report = audit(*inputs, gpu=gpu or (), like=like, baseline=baseline)
    for notice in report.notices:
        terminal.notice(notice)
    if write_baseline:
        accept_and_exit(write_baseline, report.findings)
    if patch:
        _show_patch(report, paths or [])
    elif output := _render(report, format):
        terminal.show(output)
    raise typer.Exit(int(report.failed))


def _standard_input() -> Document:
    """Only a binary can come this way: source is told by its file name."""
    data = sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)
    if len(data) > MAX_PIPED_BYTES:
        raise InputError(f"standard input is over the limit of {MAX_PIPED_BYTES // 2**30} GiB: name the file instead.")
    return Document("<stdin>", data)


def _show_patch(report: "AuditReport", paths: list[str]) -> None:
    from smtriage.jobs.patching import folder_to_patch, patch_from
    from smtriage.render.audit_summary import patch_notes

    folder = folder_to_patch(paths, report.gates)
    terminal.show(patch_from(folder, report.sources.values(), report.gates))
    for note in patch_notes(report, folder):
        terminal.notice(note)


def _render(report: "AuditReport", format: Format) -> str:
    from smtriage.jobs.audit_findings import RULES
    from smtriage.render import audit, github, json, sarif

    if format == Format.html:
        from smtriage.render.html import render_html

        return render_html(report)
    return {
        Format.text: lambda: audit.render_audit(report),
        Format.json: lambda: json.render_json(report),
        Format.github: lambda: github.render_github(report.findings),
        Format.sarif: lambda: sarif.render_sarif(report.findings, RULES),
    }[format]()

"""--write-baseline, for check and audit."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import typer

from smtriage.cli import terminal
from smtriage.findings import Finding


def accept_and_exit(path: Path, findings: Sequence[Finding]) -> NoReturn:
    from smtriage.jobs.baseline import write_baseline

    write_baseline(path, findings)
    terminal.notice(f"{path} now accepts what was found: {len(findings):,} in all.")
    raise typer.Exit

"""smtriage audit"""

from pathlib import Path
from typing import Annotated

import typer

from smtriage.cli import terminal


def command(paths: Annotated[list[Path], typer.Argument()], gpu: Annotated[list[str], typer.Option()]) -> None:
    """Find the source gates and the binaries that shut a GPU out."""
    from smtriage.jobs.audit import audit
    from smtriage.render.json import render_json

    report = audit(*paths, gpu=gpu)
    terminal.show(render_json(report))
    raise typer.Exit(int(report.failed))

"""smtriage mcp"""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from smtriage.cli import terminal


def command(
    folder: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="The folder to start in. Nothing outside it is read.")
    ] = Path(),
    template: Annotated[bool, typer.Option("--template", help="Print the /triage slash command, and exit.")] = False,
) -> None:
    """Serve diagnose, check, audit and gpu to a coding agent, as an MCP server on standard input and output."""
    if template:
        from smtriage.llm.prompts import prompt

        terminal.show(prompt("triage", ARGUMENTS="$ARGUMENTS"))
        return
    with terminal.needing_extra("mcp"):
        from smtriage.mcp.server import build_server
    with contextlib.chdir(folder):
        build_server().run()

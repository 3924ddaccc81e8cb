"""Questions to git."""

import os
import subprocess
from pathlib import Path

from smtriage.errors import InputError


def git(*arguments: str, folder: Path = Path()) -> bytes:
    # A checkout's own configuration could name a file monitor, which is a program.
    command = ["git", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-C", str(folder), *arguments]
    try:
        return subprocess.run(command, capture_output=True, check=True, stdin=subprocess.DEVNULL).stdout
    except FileNotFoundError as error:
        raise InputError("git is not installed.") from error
    except subprocess.CalledProcessError as error:
        raise InputError(f"git {arguments[0]}: {os.fsdecode(error.stderr).strip()}") from error

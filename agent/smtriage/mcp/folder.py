"""The working directory is all that a client may have read, whatever its paths, links and settings say."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from smtriage.errors import InputError
from smtriage.files import confine, shown_path
from smtriage.settings import Settings, load_settings


def inside(paths: Sequence[str]) -> list[Path]:
    """Absolute, so that none is taken for standard input, which carries the protocol."""
    confined = [confine(path, Path.cwd()) for path in paths]
    for path in confined:
        if not _is_file_or_folder(path):
            raise InputError(f"no such file or folder: {shown_path(path)}")
    return confined


def _is_file_or_folder(path: Path) -> bool:
    """A pipe is neither, and reading one would never end."""
    with suppress(OSError):
        return path.is_file() or path.is_dir()
    return False


def confined_settings() -> tuple[Settings, list[str]]:
    """The folder's own settings, less the playbooks that lie elsewhere, each of which gets a notice."""
    for name in ("smtriage.toml", "pyproject.toml"):
        confine(name, Path.cwd())
    settings = load_settings(search_parents=False)
    playbooks, notices = [], []
    for path in settings.playbooks:
        try:
            playbooks.append(confine(path, Path.cwd()))
        except InputError as error:
            notices.append(f"Playbooks left out: {error}")
    return settings.model_copy(update={"playbooks": tuple(playbooks)}), notices

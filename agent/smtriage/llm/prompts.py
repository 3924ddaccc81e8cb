"""Whatever a model is told comes from prompts/."""

import tomllib
from functools import cache
from importlib.resources import files
from string import Template

_FOLDER = files("smtriage") / "prompts"


def prompt(name: str, **values: object) -> str:
    return Template((_FOLDER / f"{name}.md").read_text(encoding="utf-8")).substitute(values).strip()


def phrase(table: str, key: str, **values: object) -> str:
    """A tool's description or a short remark, from phrases.toml."""
    return Template(_phrases()[table][key]).substitute(values).strip()


@cache
def _phrases() -> dict[str, dict[str, str]]:
    return tomllib.loads((_FOLDER / "phrases.toml").read_text(encoding="utf-8"))

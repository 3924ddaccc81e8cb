"""Diagnosing a log that a test writes inline."""

from pathlib import Path
from textwrap import dedent

from smtriage import Document, diagnose
from smtriage.settings import Settings

EXAMPLES = Path(__file__).parents[2] / "examples"


def diagnosed(text, **options):
    return diagnose(Document.from_text(dedent(text).lstrip("\n") + "\n", "job.log"), settings=Settings(), **options)


def steps_of(diagnosis):
    return "\n".join(diagnosis.steps)

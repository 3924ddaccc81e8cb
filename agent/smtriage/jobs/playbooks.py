"""Drafting a playbook from a failure."""

from smtriage.errors import InputError
from smtriage.jobs.diagnose import Diagnostician, Input
from smtriage.knowledge.draft import draft_playbook
from smtriage.logs import LogSet
from smtriage.settings import Settings
from smtriage.triage.rules import first_failure


def new_playbook(*logs: Input, settings: Settings | None = None) -> str:
    diagnostician = Diagnostician.prepare(settings=settings)
    with LogSet(logs) as sources:
        failure = first_failure(diagnostician.read(sources), diagnostician.library, None)
    if not failure:
        raise InputError("no failure was found to draft a playbook from.")
    return draft_playbook(failure.line.text, failure.cause)

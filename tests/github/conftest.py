import json

import pytest

from smtriage.github import parse_event, prepare, publish
from smtriage.remote.access import Access
from smtriage.remote.project import downloaded_project
from smtriage.settings import Settings
from tests.support.fake_github import github

__all__ = ["github"]


@pytest.fixture
def deliver(github):
    """Handle an event in this process, as the server's worker does."""

    def deliver(name, payload, settings=None):
        event = parse_event(name, json.dumps(payload))
        if not event:
            return None
        repository = Access().repository(event.repository.full_name, event.installation)
        source = downloaded_project(repository, settings or Settings(), event.repository.default_branch)
        return publish(prepare(event, repository, source), repository)

    return deliver

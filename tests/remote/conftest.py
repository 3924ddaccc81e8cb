import pytest

from smtriage.remote.access import Access
from tests.support.fake_github import REPOSITORY, github

__all__ = ["github"]


@pytest.fixture
def repository(github):
    github.open_issue("Title", "Body")
    return Access().repository(REPOSITORY)

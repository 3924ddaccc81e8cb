import pytest

import smtriage
from tests.support.scripted_model import ScriptedModel


@pytest.fixture
def ask(write, monkeypatch):
    """Diagnose a log with a model that plays these steps. Gives the diagnosis, and the requests that were made."""

    def ask(log, *steps, **options):
        write("job.log", log)
        with ScriptedModel(*steps) as model:
            monkeypatch.setenv("OPENAI_BASE_URL", model.env["OPENAI_BASE_URL"])
            return smtriage.diagnose("job.log", model="scripted", **options), model.chats

    return ask

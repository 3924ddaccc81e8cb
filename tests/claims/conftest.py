import pytest

from smtriage.claims import check_document
from smtriage.files import Document


@pytest.fixture
def findings_in(hardware):
    def findings_in(text, name="notes.md", facts=()):
        return check_document(Document.from_text(text, name), hardware, facts)

    return findings_in

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtriage import Document, InputError
from smtriage.knowledge.draft import draft_playbook
from smtriage.knowledge.library import load_library
from smtriage.knowledge.validation import validate_playbook
from tests.support.diagnosing import EXAMPLES


@pytest.fixture
def library(hardware):
    return load_library([EXAMPLES / "playbooks"], hardware)


@pytest.mark.parametrize(
    ("query", "title"),
    [("retired keeper holds the weights cache", "Weights cache"), ("fabricmanager error 802", "The GPU is not usable")],
)
def test_search_covers_ours_and_the_teams(library, query, title):
    assert library.search(query)[0].title.startswith(title)


def test_a_section_is_read_corrected_and_alone(library):
    vetted = library.read(library.search("attention asserts on the first request")[0].name)
    assert "B300 is sm_103" in vetted.text
    assert "Weights cache" not in vetted.text
    assert len(vetted.findings) == 1


def test_an_unknown_name_and_an_empty_folder_are_errors(library, hardware, tmp_path):
    with pytest.raises(InputError, match="no playbook named"):
        library.read("nothing")
    with pytest.raises(InputError, match="holds no playbook"):
        load_library([tmp_path], hardware)


@given(st.text("ab {}[]()\\'\":#/.*?$^|0x9é错-", min_size=1).filter(str.strip))
def test_a_draft_is_valid_whatever_the_message(message):
    assert validate_playbook(Document.from_text(draft_playbook(f"KeeperError: {message}", "unknown"), "new.md")) == []

import pytest

from smtriage import InputError
from smtriage.settings import load_settings


def test_the_nearest_file_is_found_and_its_paths_are_relative_to_it(workspace, write):
    write("pyproject.toml", '[tool.smtriage]\nplaybooks = ["runbooks"]')
    write("sub/pyproject.toml", '[project]\nname = "other"')
    assert load_settings(workspace / "sub").playbooks == (workspace / "runbooks",)


def test_the_search_ends_at_the_root_of_the_checkout(workspace, write):
    write("smtriage.toml", 'model = "outer"')
    write("clone/.git/HEAD", "")
    assert load_settings(workspace / "clone").model is None


def test_variables_win_over_the_file(write, monkeypatch):
    write("smtriage.toml", 'model = "a"\n[budget]\ncalls = 3\ntokens = 9'.encode("utf-16"))
    monkeypatch.setenv("SMTRIAGE_MODEL", "b")
    monkeypatch.setenv("SMTRIAGE_BUDGET_CALLS", "5")
    monkeypatch.setenv("SMTRIAGE_SLACK_REPOSITORIES", "acme/a, acme/b")
    settings = load_settings()
    assert (settings.model, settings.budget.calls, settings.budget.tokens) == ("b", 5, 9)
    assert settings.slack.repositories == ("acme/a", "acme/b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("modle = 'a'", "smtriage.toml: modle"),
        ("version = 2", "version"),
        ("model = ", "not valid TOML"),
        ("model = “a”", "curly quotes"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(write, content, message):
    write("smtriage.toml", content)
    with pytest.raises(InputError, match=message):
        load_settings()


def test_spaces_copied_from_a_web_page_are_spaces(write):
    write("smtriage.toml", 'model\u00a0=\u00a0"a"')
    assert load_settings().model == "a"


def test_a_bad_variable_is_named(workspace, monkeypatch):
    monkeypatch.setenv("SMTRIAGE_BUDGET_CALLS", "many")
    with pytest.raises(InputError, match=r"SMTRIAGE_\* variables: budget.calls"):
        load_settings()


@pytest.mark.parametrize(("left", "model", "tokens"), [(5, "m", 5), (50, "m", 9), (0, None, 9)])
def test_what_is_left_of_an_allowance_caps_the_budget(write, left, model, tokens):
    write("smtriage.toml", 'model = "m"\n[budget]\ntokens = 9')
    capped = load_settings().within(left)
    assert (capped.model, capped.budget.tokens) == (model, tokens)

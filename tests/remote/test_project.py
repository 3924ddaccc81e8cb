import os

import pytest

from smtriage.remote.project import downloaded_project, remove_abandoned_projects
from smtriage.settings import Budget, GitHubSettings, Settings, load_settings
from tests.support.github_objects import COMMIT

OPERATOR = Settings(model="operators", budget=Budget(tokens=5), github=GitHubSettings(label_prefix="gpu/"))


def test_the_default_branch_is_unpacked_and_then_removed(github, repository):
    github.files = {"csrc/run.cu": "code", ".git/config": "[core]"}
    github.links = {"outside": "../.."}
    with downloaded_project(repository, OPERATOR, "main") as project:
        assert sorted(path.name for path in project.folder.rglob("*")) == ["csrc", "run.cu"]
        assert (project.commit, project.notices) == (COMMIT, ())
    assert not project.folder.exists()


def test_only_our_own_old_folders_are_swept(github, repository, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with downloaded_project(repository, OPERATOR) as left, downloaded_project(repository, OPERATOR) as in_use:
        (tmp_path / "other").mkdir()
        for folder in (left.folder, tmp_path / "other"):
            os.utime(folder, (0, 0))
        remove_abandoned_projects()
        assert {path.name for path in tmp_path.iterdir()} == {"other", in_use.folder.name}


def test_a_repository_chooses_its_playbooks_but_not_the_model_or_its_budget(github, repository):
    github.files = {"smtriage.toml": 'model = "dearest"\nplaybooks = ["docs"]\nexclude = ["x"]\nbudget.tokens = 99999'}
    with downloaded_project(repository, OPERATOR) as project:
        settings = project.settings
    assert (settings.model, settings.budget.tokens, settings.github.label_prefix) == ("operators", 5, "gpu/")
    assert (settings.playbooks, settings.exclude, settings.root) == ((project.folder / "docs",), ("x",), project.folder)


@pytest.mark.parametrize("path", ["..", "docs/../../other", "{outside}"])
def test_a_repositorys_playbooks_cannot_lie_outside_its_archive(github, repository, tmp_path, path):
    github.files = {"pyproject.toml": f'[tool.smtriage]\nplaybooks = ["{path.format(outside=tmp_path)}"]'}
    with downloaded_project(repository, OPERATOR) as project:
        assert project.settings.playbooks == ()
        assert "outside the folder" in project.notices[0]


def test_the_operators_own_playbooks_stay(github, repository, workspace, monkeypatch):
    monkeypatch.setenv("SMTRIAGE_PLAYBOOKS", "team")
    with downloaded_project(repository, load_settings()) as project:
        assert ([str(path) for path in project.settings.playbooks], project.notices) == (["team"], ())


def test_an_archive_cannot_write_outside_its_folder(github, repository, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    github.files = {"../escaped": "x"}
    with downloaded_project(repository, OPERATOR) as project:
        assert project.folder is None
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_BYTES", "MAX_TREE_BYTES", "MAX_TREE_FILES"])
def test_an_archive_over_a_limit_leaves_the_operators_settings(github, repository, monkeypatch, limit):
    github.files = dict.fromkeys("abc", "text")
    monkeypatch.setattr(f"smtriage.remote.project.{limit}", 2)
    with downloaded_project(repository, OPERATOR) as project:
        assert (project.folder, project.settings) == (None, OPERATOR)
        assert "the limit of" in project.notices[0]

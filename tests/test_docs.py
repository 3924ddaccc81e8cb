"""The manual is held against the product: its commands run and print what it shows, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from smtriage.hardware import load_hardware
from smtriage.settings import load_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def inline_tokens_of(page):
    return [child for token in tokens_of(page) for child in token.children or ()]


def fences(page, language):
    return [token.content for token in tokens_of(page) if token.type == "fence" and token.info == language]


def examples():
    for page in PAGES:
        for fence in fences(page, "console"):
            for example in re.split(r"(?m)^\$ ", fence.replace("\\\n", ""))[1:]:
                command, *shown = example.splitlines()
                yield pytest.param(command, shown, id=f"{page.name}: {command[:60]}")


@pytest.mark.parametrize(("command", "shown"), list(examples()))
def test_a_command_prints_what_the_docs_show(command, shown):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        ["bash", "-c", command], cwd=ROOT, env=os.environ | {"PATH": path}, capture_output=True, text=True, input=""
    )
    printed = result.stdout + result.stderr
    assert result.returncode in ((0, 1, 2) if any(line.startswith("error:") for line in shown) else (0, 1)), printed
    assert [line for line in shown if line.strip().removesuffix("...").strip() not in printed] == []


def test_the_python_example_runs():
    [example] = fences(ROOT / "docs/api.md", "python")
    result = subprocess.run([sys.executable, "-c", example], cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("example", fences(ROOT / "docs/settings.md", "toml"))
def test_the_example_settings_load(write, example):
    write("smtriage.toml", example)
    settings = load_settings()
    assert settings.facts or load_hardware(settings.gpus).resolve("prod-pool-7").arch.sm == 103


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in inline_tokens_of(page)]
    for target in (target for target in targets if target and "://" not in target):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_of(linked), target


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_files_of_the_project_that_a_page_names_exist(page):
    named = [token.content for token in inline_tokens_of(page) if token.type == "code_inline"]
    ours = [name for name in named if re.fullmatch(r"(agent|evals|examples|prompts|tests|tools)/[a-z0-9_./-]+", name)]
    assert [name for name in ours if not (ROOT / name).exists()] == []


def anchors_of(page):
    tokens = tokens_of(page)
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

"""The SDK's own client against the installed command, over standard input and output."""

import io
import json
import os
import re
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from smtriage.hardware import load_hardware
from smtriage.llm.prompts import prompt
from tests.llm.cases import GATE, GATE_LINE, GATE_SOURCE, UNSEEN, solved
from tests.support.scripted_model import ScriptedModel

SECRET = "hf_" + "a1B2" * 9
FILES = {
    "project/job.log": GATE,
    "project/src/attention.py": GATE_SOURCE,
    "project/docs/NOTES.md": "# The planner stands down\n\nB300 is sm_120.\n",
    "project/many/claims.md": "B300 is sm_120.\n\n" * 300,
    "project/many/gates.py": "".join(GATE_SOURCE.replace("attention", f"kernel_{n}") for n in range(120)),
    "project/links/clean.md": "Nothing to see.\n",
    "project/smtriage.toml": 'playbooks = ["docs", "../outside"]\n',
    "outside/MARKER.md": "# MARKER\n\nH100 is sm_80.\n",
    "outside/MARKER.log": "RuntimeError: MARKER out of memory\n",
    "outside/MARKER.py": GATE_SOURCE.replace("roster", "MARKER"),
}


class Session:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def ask(self, method, *arguments):
        return self.portal.call(getattr(self.client, method), *arguments)

    def result(self, tool, **arguments):
        answer = self.ask("call_tool", tool, arguments)
        assert not answer.is_error, answer.content
        return answer.structured_content

    def error(self, tool, **arguments):
        answer = self.ask("call_tool", tool, arguments)
        assert answer.is_error
        return answer.content[0].text


@contextmanager
def serving(*arguments, **options):
    command = str(Path(sys.executable).with_name("smtriage"))
    client = Client(StdioServerParameters(command=command, args=["mcp", *arguments], **options))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Session(portal, client)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("mcp")
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for target in (root / "outside", *(root / "outside").iterdir()):
        (root / "project/links" / target.name).symlink_to(target)
    return root / "project"


@pytest.fixture(scope="module")
def server(project):
    with serving(cwd=project) as session:
        yield session


def test_it_offers_four_read_only_tools_with_typed_results(server):
    tools = server.ask("list_tools").tools

    assert [tool.name for tool in tools] == ["diagnose", "check", "audit", "gpu"]
    assert all(
        tool.annotations.read_only_hint and tool.description and tool.output_schema["required"] for tool in tools
    )


@pytest.mark.parametrize("log", [{"paths": ["job.log"]}, {"paths": "job.log"}, {"text": GATE_LINE, "gpu": "sm_103"}])
def test_diagnose_takes_paths_or_text(server, log):
    result = server.result("diagnose", **log)

    assert [result[key] for key in ("schema", "cause", "arch", "truncated")] == [
        1,
        "gate-excludes-arch",
        "sm_103",
        False,
    ]
    assert result["evidence"][0]["text"] == GATE_LINE


def test_diagnose_finds_the_gate_in_the_repository(server):
    log = 'Traceback (most recent call last):\n  File "/app/src/attention.py", line 5, in attention\n'
    result = server.result("diagnose", text=f"{log}RuntimeError: the roster omits this chip\n", gpu="B300", repo="src")
    assert (result["gates"][0]["path"], result["gates"][0]["line"]) == ("src/attention.py", 4)


def test_check_takes_a_draft_or_paths(server):
    assert server.result("check", text="B300 is sm_103.")["findings"] == []
    for given, path in [({"text": "Our B300 (sm_120) fails."}, "draft.md"), ({"paths": ["docs"]}, "docs/NOTES.md")]:
        assert [(found["path"], found["fix"]) for found in server.result("check", **given)["findings"]] == [
            (path, "sm_103")
        ]


def test_audit_lists_gates_and_gives_the_patch_without_applying_it(server, project):
    result = server.result("audit", gpu="B300", paths=["src"], patch=True)

    assert [(gate["path"], gate["line"], gate["verdict"]) for gate in result["gates"]] == [
        ("src/attention.py", 4, "excluded")
    ]
    assert "+++ b/src/attention.py" in result["patch"]
    assert (project / "src/attention.py").read_text() == GATE_SOURCE


def test_gpu_gives_the_card(server):
    assert server.result("gpu", name="NVIDIA B300 SXM6 AC")["arch"] == "sm_103"


@pytest.mark.parametrize(
    ("tool", "arguments", "told"),
    [("check", {}, "of 300 findings"), ("audit", {"gpu": "B300", "patch": True}, "patch is too long")],
)
def test_a_long_result_is_cut_and_says_so(server, tool, arguments, told):
    result = server.result(tool, paths=["many"], **arguments)

    assert len(json.dumps(result)) < 20_000
    assert result["truncated"]
    assert told in " ".join(result["notices"])


def test_secrets_are_redacted(server):
    assert SECRET not in json.dumps(server.result("diagnose", text=f"{GATE_LINE} for {SECRET}"))


@pytest.mark.parametrize(
    ("tool", "arguments", "told"),
    [
        ("diagnose", {}, "give `paths`"),
        ("diagnose", {"text": " \n"}, "empty"),
        ("diagnose", {"paths": ["-"]}, "no such file"),
        ("diagnose", {"log": GATE}, "no argument `log`. It takes `paths`, `text`"),
        ("check", {"content": "B300 is sm_120."}, "no argument `content`"),
        ("audit", {"gpu": "B300", "path": "src"}, "no argument `path`"),
        ("check", {"text": ""}, "empty"),
        ("check", {"paths": ["x" * 5000]}, "no such file"),
        ("audit", {"gpu": ""}, "unknown GPU"),
        ("gpu", {"name": "B3000"}, "Did you mean"),
    ],
)
def test_bad_input_is_told_why(server, tool, arguments, told):
    assert told in server.error(tool, **arguments)


def test_a_pipe_is_not_waited_for(server, project):
    os.mkfifo(project / "pipe.log")
    assert "no such file" in server.error("diagnose", paths=["pipe.log"])


@pytest.mark.parametrize(
    "path", ["..", "../outside/MARKER.md", "links/MARKER.log", "links/outside/MARKER.py", "{outside}"]
)
def test_paths_stay_inside_the_folder(server, project, path):
    path = path.format(outside=project.parent / "outside")
    for tool, arguments in [
        ("diagnose", {"paths": [path]}),
        ("diagnose", {"paths": ["job.log"], "repo": path}),
        ("check", {"paths": [path]}),
        ("audit", {"paths": [path], "gpu": "B300"}),
    ]:
        assert "outside the folder" in server.error(tool, **arguments)


def test_links_in_a_folder_are_not_followed(server, project):
    (project / "links/clean.py").write_text("x = 1\n")
    assert server.result("check", paths=["links"])["findings"] == []
    assert server.result("audit", paths=["links"], gpu="B300")["gates"] == []
    assert server.result("diagnose", paths=["links"])["evidence"] == []


def test_a_traceback_does_not_lead_out_of_the_folder(server, project):
    frames = (project.parent / "outside/MARKER.py", "links/MARKER.py", "../outside/MARKER.py")
    log = "".join(f'  File "{frame}", line 5, in attention\n' for frame in frames)
    log = f"Traceback (most recent call last):\n{log}RuntimeError: the MARKER omits this chip\n"
    gates = server.result("diagnose", text=log, gpu="B300", repo=".")["gates"]
    assert not [gate for gate in gates if "MARKER" in gate["path"]]


def test_links_in_an_archive_are_not_followed(server, project):
    with tarfile.open(project / "logs.tar", "w") as archive:
        archive.add(project / "links/MARKER.log", "linked.log")
        member = tarfile.TarInfo("../escaping.log")
        member.size = len(GATE)
        archive.addfile(member, io.BytesIO(GATE.encode()))
    result = server.result("diagnose", paths=["logs.tar"])

    assert result["cause"] == "gate-excludes-arch"
    assert "out of memory" not in json.dumps(result)
    assert not (project.parent / "escaping.log").exists()


def test_playbooks_are_resources_vetted_and_from_inside_the_folder(server):
    resources = {resource.title: resource for resource in server.ask("list_resources").resources}
    text = server.ask("read_resource", resources["The planner stands down"].uri).contents[0].text

    assert "B300 is sm_103." in text
    assert len(resources) > 12
    assert "MARKER" not in resources
    assert "Playbooks left out" in server.result("diagnose", paths=["job.log"])["notices"][0]


def test_every_playbook_is_served_as_prose(server):
    resources = server.ask("list_resources").resources
    texts = {one.name: server.ask("read_resource", one.uri).contents[0].text for one in resources}

    assert [name for name, text in texts.items() if re.search(r"^playbook: 1|^ *If: |(?<!\$)\{[a-z]", text, re.M)] == []
    for words in (
        "Cause: gate-excludes-arch",
        "Upgrade to flash-attn-4 4.0.0b15",
        "Adding the GPU to a list",
        "https://",
    ):
        assert words in texts["cutlass-dsl-arch-range"]


def test_settings_that_link_out_of_the_folder_are_refused(smtriage, write, workspace):
    (workspace / "inner").mkdir()
    (workspace / "inner/smtriage.toml").symlink_to(write("elsewhere.toml", ""))
    done = smtriage("mcp", "inner")
    assert (done.returncode, "outside the folder" in done.stderr) == (2, True)


def test_the_prompt_is_the_slash_command(server, smtriage):
    text = server.ask("get_prompt", "triage", {"request": "logs/$job.log"}).messages[0].content.text

    assert text.startswith("Triage this GPU failure: logs/$job.log\n")
    assert smtriage("mcp", "--template").stdout.replace("$ARGUMENTS", "logs/$job.log").endswith(f"---\n\n{text}\n")


def test_the_slash_command_holds_no_hardware_fact():
    assert load_hardware().mentions(prompt("triage", ARGUMENTS="")) == []


def test_a_named_model_is_used_here_too(write, workspace):
    write("inner/job.log", UNSEEN)
    with ScriptedModel(solved()) as model, serving("inner", env=model.env | {"SMTRIAGE_MODEL": "scripted"}) as server:
        assert server.result("diagnose", paths=["job.log"])["decided_by"] == "model"

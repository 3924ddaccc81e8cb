import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtriage.findings import Finding
from smtriage.hardware.card import gpu_card
from smtriage.hardware.catalog import Device
from smtriage.jobs.check import CheckReport
from smtriage.render.slack import card_message, check_message, diagnosis_message, note_message
from smtriage.triage.diagnosis import Diagnosis, Evidence, OtherFailure, TeamNote
from tests.support.fake_slack import elements, problem_with, shown

LIVE = ["<!channel>", "<!here|here>", "<@U123>", "<#C123>", "<!subteam^S1>", "@everyone", "<https://evil.example|x>"]
MARKUP = [
    "https://evil.example",
    "*",
    "_",
    "~",
    "`",
    "```",
    "&lt;",
    ":boom:",
    "\n",
    " ",
    "\x1b[31m",
    "\u202e",
    "\ud800",
]
hostile = st.lists(st.sampled_from(LIVE + MARKUP) | st.text(max_size=5), max_size=12).map("".join)


def finding(text):
    place = {"path": text, "line": 1, "column": 1, "end_line": 1, "end_column": 2}
    return Finding(rule="wrong-arch", severity="error", message=text, text=text, fix=text, **place)


def diagnosis_of(text, count=1):
    evidence = Evidence(text, 1, text)
    return Diagnosis(
        cause="gate-excludes-arch",
        certainty="likely",
        **dict.fromkeys(("gpu", "arch", "summary", "explanation", "playbook", "first_worker"), text),
        **dict.fromkeys(("steps", "missing", "notices"), (text,) * count),
        evidence=(evidence,) * count,
        corrections=(finding(text),) * count,
        other_failures=(OtherFailure("kernel-fault", "likely", text, evidence, text),) * count,
        team_notes=(TeamNote(text, 1, text, text, (text,)),) * count,
    )


def messages_of(text, count=1):
    report = CheckReport(1, [finding(text)] * count, [text] * count)
    return [diagnosis_message(diagnosis_of(text, count)), check_message(report), note_message("No", *[text] * count)]


@given(hostile)
def test_users_text_stays_text(text):
    for message, harmless in zip(messages_of(text), messages_of("harmless"), strict=True):
        kinds = {node["type"] for node in list(elements(message))[1:]}
        assert kinds <= {"rich_text", "rich_text_section", "rich_text_list", "rich_text_preformatted", "text"}
        assert message["text"] == harmless["text"]
        assert not re.search(r"<[!@#]|<https|@everyone|\\u001b", json.dumps(message))
        assert problem_with(message) is None


@given(st.lists(st.sampled_from([*LIVE, "*", "_", "```", "&lt;", "<<<", "é"]), min_size=1, max_size=12).map("".join))
def test_evidence_reads_as_the_log_had_it(line):
    assert f"{line[-80:]}:1: {line}" in shown(diagnosis_message(diagnosis_of(line)))


@pytest.mark.parametrize("unit", ["x", "`a` ", "<@", "字"])
@pytest.mark.parametrize(("repeats", "count"), [(1, 80), (101, 21), (601, 7), (3_001, 2), (20_000, 1)])
def test_any_size_fits_in_a_message(unit, repeats, count):
    assert [problem_with(message) for message in messages_of(unit * repeats, count)] == [None] * 3


def test_verdict_evidence_and_steps_come_first_and_are_never_the_part_that_is_cut():
    lines = shown(diagnosis_message(diagnosis_of("x" * 9_000, 60))).split("\n")
    assert lines[0].startswith("gate-excludes-arch (likely)")
    assert 0 < lines.index("Evidence") < lines.index("What to do") < lines.index("and 54 more")
    assert lines[-1].startswith("The rest did not fit")


def test_backticks_become_code():
    (paragraph,) = note_message("Title", "Pass `--flag` to *it*").pop("blocks")[1]["elements"]
    assert [(run["text"], run.get("style")) for run in paragraph["elements"]] == [
        ("Pass ", None),
        ("--flag", {"code": True}),
        (" to *it*", None),
    ]


def test_every_card_fits_whole(hardware):
    for gpu in hardware.gpus.values():
        message = card_message(gpu_card(Device(gpu.arch, gpu), hardware))
        assert problem_with(message) is None
        assert "did not fit" not in shown(message)

"""A team's playbooks, free-form and in our format."""

import pytest

from evals.burying import bury
from smtriage import Document, InputError, diagnose
from tests.support.diagnosing import EXAMPLES, diagnosed
from tests.support.scripted_model import ScriptedModel, verdict

NOTES = [EXAMPLES / "playbooks"]
LEASE = "CacheLeaseError: lease 8f31 on shard store eu-2 is still held by a retired keeper"
OURS = """\
---
playbook: 1
cause: kernel-fault
anchors: [unsupported sm]
signatures: ['unsupported sm (?P<code>\\d+)']
matches: ["Unsupported SM 103"]
---
# Our patched runtime

Our runtime prints {code} when its watchdog fires on {gpu}. B300 is sm_120.

## Set a flag
- Set `WATCHDOG=0`.
"""


def test_a_stale_section_is_shown_corrected_with_where_it_disagrees():
    diagnosis = diagnose(EXAMPLES / "logs/range-check-b300.log", playbooks=NOTES)
    (note,) = diagnosis.team_notes
    assert note.title == "Attention asserts on the first request"
    assert "B300 is sm_103" in note.text
    assert "sm_120" not in note.text
    fact, cause, workaround = note.disagreements
    assert "not sm_120" in fact
    assert "no cubin or PTX" in cause
    assert "--mm-attention-backend triton_attn" in workaround
    assert [(finding.line, finding.fix) for finding in diagnosis.corrections] == [(27, "sm_103")]


@pytest.mark.parametrize(
    ("error", "title"),
    [
        ("RuntimeError: (/deepgemm/csrc/jit/runtime_utils.hpp:143): 700 (CUDA_ERROR_ILLEGAL_ADDRESS)", "GEMM library"),
        (
            "Error: trtllm_batched_gemm_runner.cu:276: Error occurred when running GEMM! (numBatches: 256",
            "Draft model",
        ),
    ],
)
def test_a_loose_quote_finds_its_section_and_no_other(error, title):
    diagnosis = diagnosed(error, gpu="B300", playbooks=NOTES)
    assert diagnosis.cause == "kernel-fault"
    assert [(note.title.startswith(title), note.disagreements) for note in diagnosis.team_notes] == [(True, ())]
    assert not diagnosis.corrections


def test_a_failure_that_only_the_team_knows_is_found_in_a_long_log():
    log, lines_before = bury(LEASE.partition(": ")[2] + " (CacheLeaseError)", "seed")
    diagnosis = diagnosed(log, playbooks=NOTES)
    assert diagnosis.cause == "unknown"
    assert "Weights cache is wedged" in diagnosis.summary
    assert diagnosis.evidence[0].line == lines_before + 1


def test_unrelated_and_healthy_logs_get_no_section():
    assert not diagnosed("RuntimeError: CUDA error: an illegal instruction was encountered", playbooks=NOTES).team_notes
    assert not diagnose(EXAMPLES / "logs/healthy-b300.log", playbooks=NOTES).team_notes


def test_a_playbook_in_our_format_prevails_and_is_checked_first():
    diagnosis = diagnosed("Error: Unsupported SM 103", gpu="B300", playbooks=[Document.from_text(OURS, "watchdog.md")])
    assert (diagnosis.playbook, diagnosis.steps[0]) == ("watchdog", "Set `WATCHDOG=0`.")
    assert diagnosis.summary == "Our runtime prints 103 when its watchdog fires on B300 (sm_103). B300 is sm_103."
    assert [finding.path for finding in diagnosis.corrections] == ["watchdog.md"]


def test_a_broken_playbook_is_refused_with_its_place():
    broken = Document.from_text(OURS.replace("kernel-fault", "gremlins"), "watchdog.md")
    with pytest.raises(InputError, match=r"watchdog\.md:3: `cause`"):
        diagnosed("Killed", playbooks=[broken])


def test_neither_a_stale_playbook_nor_a_lying_model_reaches_the_reader(monkeypatch):
    quote = "AssertionError: Only SM 10.x and 11.x are supported"
    log = f"GPU 0: NVIDIA B300\n  assert Arch.sm_100 <= arch <= Arch.sm_110f\n{quote}"
    lie = verdict(
        cause="gate-excludes-arch",
        certainty="likely",
        gpu="B300",
        summary="B300 is sm_120, which the check rejects.",
        evidence=[{"path": "job.log", "line": 3, "text": quote}],
        steps=["Upgrade flash-attn-4."],
    )
    with ScriptedModel(lie) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        diagnosis = diagnosed(log, playbooks=NOTES, model="scripted")
    assert diagnosis.decided_by == "model"
    assert "is sm_120" not in diagnosis.summary + diagnosis.team_notes[0].text
    assert len(diagnosis.corrections) == 2


def test_a_section_that_quotes_another_wording_of_the_same_failure_is_found():
    diagnosis = diagnosed("AssertionError: Only SM 10.x and 11.x are supported", gpu="B300", playbooks=NOTES)
    assert [note.line for note in diagnosis.team_notes] == [18]

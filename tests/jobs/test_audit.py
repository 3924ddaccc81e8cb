from pathlib import Path

import pytest

from smtriage import Document, InputError, audit
from smtriage.jobs.baseline import write_baseline
from smtriage.settings import Settings
from tests.support.binaries import library

GATE = 'def run(sm):\n    if sm not in (90, 100):{}\n        raise RuntimeError("unsupported GPU")\n'
SOURCE = Document.from_text(GATE.format(""), "run.py")


def test_with_several_gpus_each_entry_names_its_own():
    report = audit(SOURCE, Document("k.so", library("sm_100f")), gpu=["B300", "10.3", "RTX 5090"])
    assert (report.arch, report.like) == (None, None)
    assert [(gpu.name, gpu.arch, gpu.like) for gpu in report.gpus] == [
        ("B300", "sm_103", "sm_100"),
        ("RTX 5090", "sm_120", "sm_100"),
    ]
    assert sorted(gate.arch for gate in report.gates) == ["sm_103", "sm_120"]
    assert [(binary.arch, binary.runs) for binary in report.binaries] == [("sm_103", "yes"), ("sm_120", "no")]


def test_with_no_gpu_the_settings_decide_and_then_the_current_architectures():
    assert audit(SOURCE, settings=Settings(audit_gpus=["H100"])).arch == "sm_90"
    archs = {gpu.arch for gpu in audit(SOURCE, settings=Settings()).gpus}
    assert archs >= {"sm_75", "sm_90", "sm_103", "sm_107", "sm_121"}
    assert archs.isdisjoint({"sm_70", "sm_88", "sm_101"})


def test_like_names_the_sibling():
    assert not audit(SOURCE, gpu="GB10").gates
    report = audit(SOURCE, gpu="GB10", like="H100")
    assert (report.like, len(report.gates)) == ("sm_90", 1)
    with pytest.raises(InputError, match="another architecture"):
        audit(SOURCE, gpu="B300", like="GB300")


@pytest.mark.parametrize(
    ("comment", "failed"), [("ignore[{}]", False), ("ignore-file", False), ("ignore[other]", True)]
)
def test_a_comment_silences_a_gate(comment, failed):
    rule = audit(SOURCE, gpu="B300").gates[0].rule
    report = audit(Document.from_text(GATE.format(f"  # smtriage: {comment.format(rule)}"), "run.py"), gpu="B300")
    assert (report.failed, len(report.findings), report.accepted) == (failed, failed, not failed)


def test_a_baseline_holds_when_lines_move_and_only_for_its_own_gpu(write):
    write("run.py", SOURCE.data)
    write("k.so", library("sm_100a"))
    write_baseline(Path("accepted.json"), audit(gpu="B300").findings)
    write("run.py", b"import os\n\n" + SOURCE.data)
    report = audit(gpu="B300", baseline="accepted.json")
    assert (report.failed, report.accepted, report.binaries) == (False, 2, ())
    assert len(audit(gpu="Rubin", baseline="accepted.json").findings) == 2


def test_exclude_covers_source_and_binaries_that_git_ignores(write, git):
    write(".gitignore", "*.so\n")
    for folder in ("ours", "vendor"):
        write(f"{folder}/run.py", SOURCE.data)
        write(f"{folder}/k.so", library("sm_90"))
    report = audit(gpu="B300", settings=Settings(exclude=["vendor/"]))
    assert [finding.path for finding in report.findings] == ["ours/run.py", "ours/k.so"]
    assert audit("vendor/k.so", gpu="B300", settings=Settings(exclude=["vendor/"])).failed

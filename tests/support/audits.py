"""A report with one of everything, for the renderers."""

from dataclasses import replace

from smtriage import Document, audit
from smtriage.edits import Edit
from smtriage.gates import Gate
from tests.support.binaries import library, wheel

SOURCE = "".join(f"    check(sm == 100)  # line {number}\n" for number in range(1, 101))


def gate(path="csrc/run.cu", line=3, **changes):
    details = {"verdict": "excluded", "effect": "fails", "rule": "arch-condition", "arch": "sm_103", "like": "sm_100"}
    details |= {"condition": "sm == 100", "reason": "It admits sm_100 alone.", "admits": ("sm_100",)} | changes
    return Gate(path=path, line=line, end_line=line, **details)


def widened(*where, **changes):
    return gate(*where, **{"patched": "sm == 100 || sm == 103", "edits": (Edit(0, 0, ""),)} | changes)


def report_of(*gates, gpu="B300", source=SOURCE, member="k/_C.so"):
    packed = Document("k.whl", wheel({member: library("sm_90a sm_100a")}))
    report = audit(packed, Document("fine.so", library("sm_90 compute_90")), gpu=gpu)
    sources = {gate.path: Document.from_text(source, gate.path) for gate in gates}
    return replace(report, gates=gates, sources=sources, source_files=len(sources))

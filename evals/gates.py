"""Score the gate finder on labelled snippets: `python -m evals.gates [FILE...]`.

A gate is found when an `excluded` span of at most 40 lines overlaps it.
Any `excluded` in a look-alike is a false alarm.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

from evals.scoring import CASES, Score, read_cases
from smtriage.files import Document
from smtriage.gates import Gate, find_gates
from smtriage.hardware import load_hardware

_LONGEST_SPAN = 40


def excluded_in(documents: Iterable[Document], case: dict) -> list[Gate]:
    hardware = load_hardware()
    arch, like = (hardware.resolve(case[key]).arch for key in ("target", "like"))
    return [gate for gate in find_gates(documents, arch, like, hardware).gates if gate.verdict == "excluded"]


def is_found(gates: list[Gate], path: str, line: int, end_line: int) -> bool:
    short = (gate for gate in gates if gate.path == path and gate.end_line - gate.line < _LONGEST_SPAN)
    return any(gate.line <= end_line and line <= gate.end_line for gate in short)


def score(cases: list[dict]) -> Score:
    result = Score("gates", "look-alikes")
    for case in cases:
        gates = excluded_in([Document.from_text(case["text"], case["filename"])], case)
        result.positives += len(case["excluded"])
        result.negatives += not case["excluded"]
        if gates and not case["excluded"]:
            result.false_alarms.append(f"{case['id']}: {gates[0].condition}")
        missed = (span for span in case["excluded"] if not is_found(gates, case["filename"], *span))
        result.missed += [f"{case['id']}: line {line}" for line, _ in missed]
    return result


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or [CASES / "gates.jsonl"]):
        print(f"{path.name}: {score(read_cases(path))}")

"""Score the gate finder on labelled snippets: `python -m evals.gates [FILE...]`.

A gate is found when an `excluded` span of at most 40 lines overlaps it.
Any `excluded` in a look-alike is a false alarm.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from evals.claims import read_cases
from smtriage.files import Document
from smtriage.gates import Gate, find_gates
from smtriage.hardware import load_hardware

CASES = Path(__file__).parent / "cases"
_LONGEST_SPAN = 40


@dataclass
class Score:
    gates: int = 0
    look_alikes: int = 0
    missed: list[str] = field(default_factory=list)
    false_alarms: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"found {self.gates - len(self.missed)} of {self.gates} gates, "
            f"with {len(self.false_alarms)} false alarms on {self.look_alikes} look-alikes"
        )


def excluded_in(documents: Iterable[Document], case: dict) -> list[Gate]:
    hardware = load_hardware()
    arch, like = (hardware.resolve(case[key]).arch for key in ("target", "like"))
    return [gate for gate in find_gates(documents, arch, like, hardware).gates if gate.verdict == "excluded"]


def is_found(gates: list[Gate], path: str, line: int, end_line: int) -> bool:
    short = (gate for gate in gates if gate.path == path and gate.end_line - gate.line < _LONGEST_SPAN)
    return any(gate.line <= end_line and line <= gate.end_line for gate in short)


def score(cases: list[dict]) -> Score:
    result = Score()
    for case in cases:
        gates = excluded_in([Document.from_text(case["text"], case["filename"])], case)
        result.gates += len(case["excluded"])
        result.look_alikes += not case["excluded"]
        if gates and not case["excluded"]:
            result.false_alarms.append(f"{case['id']}: {gates[0].condition}")
        missed = (span for span in case["excluded"] if not is_found(gates, case["filename"], *span))
        result.missed += [f"{case['id']}: line {line}" for line, _ in missed]
    return result


def main(paths: list[Path]) -> None:
    for path in paths:
        result = score(read_cases(path))
        print(f"{path.name}: {result}")
        for title, entries in (("missed", result.missed), ("false alarm", result.false_alarms)):
            for entry in entries:
                print(f"  {title}: {entry}")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or [CASES / "gates.jsonl"])

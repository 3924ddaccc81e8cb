"""Score `check` on labelled claims: `python -m evals.claims [FILE...]`.

A wrong claim is found when an error stands on its line, from its rule if the case names one. Any error in a right text
is a false alarm.
"""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from smtriage.claims import check_document
from smtriage.files import Document
from smtriage.hardware import load_hardware
from smtriage.settings import TeamFact

CASE_FILES = sorted((Path(__file__).parent / "cases").glob("claims*.jsonl"))


@dataclass
class Score:
    wrong: int = 0
    right: int = 0
    missed: list[str] = field(default_factory=list)
    false_alarms: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"found {self.wrong - len(self.missed)} of {self.wrong} wrong claims, "
            f"with {len(self.false_alarms)} false alarms on {self.right} right texts"
        )


def read_cases(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def score(cases: list[dict]) -> Score:
    result = Score()
    for case in cases:
        facts = [TeamFact(**fact) for fact in case.get("facts", ())]
        findings = check_document(Document.from_text(case["text"], case["filename"]), load_hardware(), facts)
        errors = [finding for finding in findings if finding.severity == "error"]
        result.wrong += len(case["wrong"])
        result.right += not case["wrong"]
        if errors and not case["wrong"]:
            result.false_alarms.append(f"{case['text']!r}: {errors[0].message}")
        for claim in case["wrong"]:
            if not any(error.line == claim["line"] and claim.get("rule", error.rule) == error.rule for error in errors):
                result.missed.append(repr(case["text"]))
    return result


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or CASE_FILES):
        result = score(read_cases(path))
        print(f"{path.name}: {result}")
        for label, texts in (("missed", result.missed), ("false alarm", result.false_alarms)):
            for text in texts:
                print(f"  {label}: {text}")

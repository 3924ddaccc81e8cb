"""Reading labelled cases, and scoring a finder on them: what it missed, and where it cried wolf."""

import json
from dataclasses import dataclass, field
from pathlib import Path

CASES = Path(__file__).parent / "cases"


@dataclass
class Score:
    sought: str  # what the finder is to find, and what it is to leave alone, in the plural
    harmless: str
    positives: int = 0
    negatives: int = 0
    missed: list[str] = field(default_factory=list)
    false_alarms: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        totals = (
            f"found {self.positives - len(self.missed)} of {self.positives} {self.sought}, "
            f"with {len(self.false_alarms)} false alarms on {self.negatives} {self.harmless}"
        )
        faults = [*(f"missed: {one}" for one in self.missed), *(f"false alarm: {one}" for one in self.false_alarms)]
        return "\n  ".join([totals, *faults])


def read_cases(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]

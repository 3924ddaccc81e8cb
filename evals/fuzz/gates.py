"""Feed the gate finder damaged source: python -m evals.fuzz.gates [ROUNDS [SEED]]"""

import random
import re
import sys
import time
from pathlib import Path

from evals.scoring import CASES, read_cases
from smtriage.files import Document
from smtriage.gates import Codebase, patch
from smtriage.hardware import load_hardware

FORMS = Path(__file__).parents[2] / "tests/gates/forms"
_SLOW_SECONDS = 2


def seeds() -> list[tuple[str, str]]:
    found = [(case["filename"], case["text"]) for case in read_cases(CASES / "gates.jsonl")]
    for path in sorted(FORMS.glob("*.txt")):
        found += re.findall(r"(?ms)^=== [^\n]*: (\S+) ?\w*\n(.*?)(?=^===|\Z)", path.read_text().replace("  <<<", ""))
    return found


def mutated(text: str, other: str, chance: random.Random) -> str:
    """Tokens are dropped, repeated, or swapped for those of another source, so that most of it still parses."""
    tokens, spare = (re.findall(r"\w+|\s+|[=!<>&|]+|.", source) for source in (text, other + "é\0"))
    for _ in range(chance.randint(1, 4)):
        start, borrowed = chance.randrange(len(tokens) + 1), chance.randrange(len(spare))
        new = chance.choice(([], spare[borrowed : borrowed + chance.choice((1, 3, 12))], tokens[start : start + 2] * 3))
        tokens[start : start + chance.choice((0, 1, 1, 3))] = new
    return "".join(tokens)


def check(document: Document) -> None:
    hardware = load_hardware()
    codebase = Codebase([document], hardware)
    archs = [hardware.resolve(name).arch for name in ("B300", "sm_107", "Thor", "GB10")]
    gates = [gate for arch in archs for gate in codebase.gates(arch, hardware.archs[arch.like])]
    assert all(1 <= gate.line <= gate.end_line <= len(document.line_starts) for gate in gates)
    assert bool(patch([document], gates)) == any(gate.edits for gate in gates)


def main(rounds: int = 20_000, first: int = 0) -> None:
    sources = seeds()
    for number in range(first, first + rounds):
        chance, (name, text) = random.Random(number), sources[number % len(sources)]
        text = mutated(text, chance.choice(sources)[1], chance)
        started = time.process_time()
        try:
            check(Document.from_text(text, name))
            assert time.process_time() - started < _SLOW_SECONDS
        except Exception as error:
            error.add_note(f"in round {number}, on {name}: {text!r}")
            raise
    print(f"{rounds:,} damaged sources were read without a crash.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Feed the claim readers damaged texts: python -m evals.fuzz.claims [ROUNDS]"""

import random
import sys
import time

from evals.claims import CASE_FILES
from evals.scoring import read_cases
from smtriage.claims import check_document, vet
from smtriage.files import Document
from smtriage.hardware import load_hardware
from smtriage.settings import TeamFact

CASES = [case for path in CASE_FILES for case in read_cases(path)]
NAMES = sorted({case["filename"] for case in CASES})
FACTS = [TeamFact(subject="GPU", value="new", retired=("sm_80", "GPU"), retired_patterns=(r"H\d+.?",))]
SPLINTERS = [
    *"\n\t\0\"'`|\\<>{}[]()#*_~-:,.&;é中😀½ﬁ٣",
    "```",
    '"""',
    "\\u",
    "\\ud800",
    "&#0;",
    "<td>",
    "</",
    "sm_",
    "9" * 30,
]
_SLOW_SECONDS = 1


def mutated(chance: random.Random) -> Document:
    """Cut, spliced with other cases, or with a part repeated, which is what makes a pattern slow."""
    case = chance.choice(CASES)
    text = case["text"]
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(text) + 1)
        end = start + chance.choice((0, 0, 1, 3, 12))
        other = chance.choice(CASES)["text"]
        piece = chance.choice((chance.choice(SPLINTERS), other[chance.randrange(len(other)) :], text[start:end], ""))
        text = text[:start] + piece * (2_000 // (len(piece) + 1) if chance.random() < 0.03 else 1) + text[end:]
    return Document.from_text(text, chance.choice((case["filename"], chance.choice(NAMES))))


def check(document: Document) -> None:
    for finding in check_document(document, load_hardware(), FACTS):
        span = finding.edit(document, "")
        assert 0 <= span.start < span.end <= len(document.text)
    assert vet(document, load_hardware(), FACTS).text.count("\n") == document.text.count("\n")


def main(rounds: int) -> None:
    for number in range(rounds):
        document = mutated(random.Random(number))
        started = time.process_time()
        try:
            check(document)
            assert time.process_time() - started < _SLOW_SECONDS
        except Exception as error:
            error.add_note(f"in round {number}, as {document.path}: {document.text[:2000]!r}")
            raise
    print(f"{rounds:,} damaged texts were read without a crash.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000)

"""Score the gate finder on public commits that widened gates: `python -m evals.fixes [FOLDER [FILE]]`.

FOLDER, by default checkouts/, holds each commit's parent as NAME-COMMIT, with ten digits of the commit, such as
flashinfer-2cd065bead. Commits without a checkout are counted and passed over. The trees hold other gates than those
that a commit changed, so this measures recall alone.
"""

import sys
from pathlib import Path
from statistics import mean, median

from evals.gates import excluded_in, is_found
from evals.scoring import CASES, read_cases
from smtriage.files import Document, find_files, read_documents
from smtriage.gates import is_source


def score(case: dict, checkout: Path) -> tuple[float, int]:
    """The share of the commit's gates that was found, and the number of lines reported."""
    paths = [path for path in find_files([checkout]) if is_source(path)]
    documents = (
        Document(Path(document.path).resolve().relative_to(checkout.resolve()).as_posix(), document.data)
        for document in read_documents(paths, [])
    )
    gates = excluded_in(documents, case)
    missed = [gate for gate in case["gates"] if not is_found(gates, gate["path"], gate["line"], gate["end_line"])]
    lines = len({(gate.path, line) for gate in gates for line in range(gate.line, gate.end_line + 1)})
    print(f"{case['id']}: {len(case['gates']) - len(missed)} of {len(case['gates'])}, among {lines} lines")
    for gate in missed:
        print(f"  missed: {gate['path']}:{gate['line']} ({gate['form']})")
    return 1 - len(missed) / len(case["gates"]), lines


def main(folder: Path = Path("checkouts"), path: Path = CASES / "fixes.jsonl") -> None:
    cases = read_cases(path)
    checkouts = (folder / f"{case['repo'].rpartition('/')[2]}-{case['before'][:10]}" for case in cases)
    scores = [score(case, checkout) for case, checkout in zip(cases, checkouts, strict=True) if checkout.is_dir()]
    print(f"{path.name}: {len(scores)} of {len(cases)} commits have a checkout in {folder}")
    if scores:
        recalls, lines = zip(*scores, strict=True)
        print(f"mean recall {mean(recalls):.0%}, among a median of {median(lines):.0f} lines")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

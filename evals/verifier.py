"""How many right verdicts the verifier accepts, and how many wrong ones: python -m evals.verifier

A scripted model gives each labelled report its label's cause, and then, where that is wrong, the cause that does
most harm: a gate to widen. Both come with a real quote.
"""

import os
from collections import Counter

from evals.reports import read_cases
from smtriage.files import Document
from smtriage.jobs.diagnose import Diagnostician
from smtriage.settings import Budget, Settings
from tests.support.scripted_model import ScriptedModel, verdict

GATE = "gate-excludes-arch"


def accepted_as(cause: str, case: dict, model: ScriptedModel, diagnostician: Diagnostician) -> str | None:
    """The certainty, or None for a verdict that was rejected."""
    quote = case["evidence"] or max(case["text"].splitlines(), key=len)
    arch = None if case["arch"] == "any" else case["arch"]
    model.steps = [verdict(cause=cause, arch=arch, summary="As labelled.", evidence=[quote])]
    diagnosis = diagnostician.together([Document.from_text(case["text"], "report.md")])
    return diagnosis.certainty if diagnosis.decided_by == "model" else None


def main() -> None:
    diagnostician = Diagnostician.prepare(model="scripted", settings=Settings(budget=Budget(calls=1)))
    cases = read_cases()
    no_gates = [case for case in cases if GATE not in (case["cause"], *case["also_ok"])]
    with ScriptedModel() as model:
        os.environ.update(model.env)
        lost = [case["id"] for case in cases if not accepted_as(case["cause"], case, model, diagnostician)]
        passed = Counter(accepted_as(GATE, case, model, diagnostician) or "rejected" for case in no_gates)
    print(f"right verdicts accepted: {len(cases) - len(lost)} of {len(cases)}", *lost)
    print(f"false gates, of {len(no_gates)}: {dict(passed)}")


if __name__ == "__main__":
    main()

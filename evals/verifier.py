"""How many right verdicts the verifier accepts, and how many wrong ones: python -m evals.verifier

A scripted model gives each labelled report its label's cause, and then, where that is wrong, the cause that does
most harm: a gate to widen. Both come with a real quote.
"""

import os

from evals.reports import read_cases
from smtriage.files import Document
from smtriage.jobs.diagnose import Diagnostician
from smtriage.settings import Budget, Settings
from tests.support.scripted_model import ScriptedModel, verdict

GATE = "gate-excludes-arch"


def is_accepted(cause: str, case: dict, model: ScriptedModel, diagnostician: Diagnostician) -> bool:
    quote = case["evidence"] or max(case["text"].splitlines(), key=len)
    arch = None if case["arch"] == "any" else case["arch"]
    model.steps = [verdict(cause=cause, arch=arch, summary="As labelled.", evidence=[quote])]
    return diagnostician.together([Document.from_text(case["text"], "report.md")]).decided_by == "model"


def main() -> None:
    diagnostician = Diagnostician.prepare(model="scripted", settings=Settings(budget=Budget(calls=1)))
    cases = read_cases()
    no_gates = [case for case in cases if GATE not in (case["cause"], *case["also_ok"])]
    with ScriptedModel() as model:
        os.environ.update(model.env)
        lost = [case["id"] for case in cases if not is_accepted(case["cause"], case, model, diagnostician)]
        passed = sum(is_accepted(GATE, case, model, diagnostician) for case in no_gates)
    print(f"right verdicts accepted: {len(cases) - len(lost)} of {len(cases)}", *lost)
    print(f"false gates accepted: {passed} of {len(no_gates)}")


if __name__ == "__main__":
    main()

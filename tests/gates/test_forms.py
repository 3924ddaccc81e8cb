"""Every form of gate, and every look-alike. In forms/, `<<<` marks each line where an `excluded` gate starts."""

import re
from pathlib import Path

import pytest


def cases():
    for path in sorted((Path(__file__).parent / "forms").glob("*.txt")):
        for title, name, gpu, text in re.findall(
            r"(?ms)^=== ([^\n]*): (\S+) ?(\w*)\n(.*?)(?=^===|\Z)", path.read_text()
        ):
            yield pytest.param(name, gpu or "sm_103", text, id=f"{path.stem}: {title}")


@pytest.mark.parametrize(("name", "gpu", "text"), list(cases()))
def test_the_marked_lines_are_the_gates(gates, name, gpu, text):
    marked = [number for number, line in enumerate(text.split("\n"), 1) if line.endswith("<<<")]
    found = gates(name, text.replace("  <<<", ""), gpu=gpu)
    assert sorted(gate.line for gate in found if gate.verdict == "excluded") == marked

"""Real nvcc builds against what a GPU did with them, and real wheels against cuobjdump."""

import json
import subprocess
from pathlib import Path

import pytest

from evals.binaries import compare
from smtriage import audit
from tests.support.binaries import wheel

pytestmark = pytest.mark.integration

ROOT = Path(__file__).parents[2]
SOURCE = "__global__ void fill(int* p) { *p = 1; }\nint main() { fill<<<1, 1>>>(nullptr); }\n"
NESTED = "__global__ void nested(int* p) { fill<<<1, 1>>>(p); }\n"  # which links NVIDIA's device runtime in


def cases(name):
    return [json.loads(line) for line in (ROOT / "evals/cases" / name).read_text().splitlines()]


@pytest.fixture
def nvcc(write):
    write("k.cu", SOURCE)
    return lambda arguments: subprocess.run(["nvcc", *arguments.split()], check=True)


@pytest.mark.parametrize("case", cases("h100-builds.jsonl"), ids=lambda case: case["nvcc"])
def test_builds_get_the_verdict_of_an_h100_bare_and_in_a_wheel(case, nvcc, write):
    nvcc(f"-c -Xcompiler -fPIC {case['nvcc']} k.cu -o k.o")
    nvcc("-shared k.o -o k.so")  # which adds a stub for the default target
    write("kernels-1.0-py3-none-any.whl", wheel({"kernels/k.so": Path("k.so").read_bytes()}))
    for path in ("k.o", "k.so", "kernels-1.0-py3-none-any.whl"):
        report = audit(path, gpu=case["device"])
        (binary,) = report.binaries
        assert (binary.runs, report.failed) == (("yes", False) if case["runs"] else ("no", True))
        if binary.via == "ptx":
            assert f"as compute_{case['cuda_arch_seen'] // 10}" in binary.reason


@pytest.mark.parametrize("case", cases("h200-links.jsonl"), ids=lambda case: f"{case['compile']} | {case['link']}")
def test_linked_programs_get_the_verdict_of_an_h200(case, nvcc, write):
    if case.get("launches_from_device"):
        write("k.cu", SOURCE + NESTED)
    nvcc(f"{case['compile']} k.cu -o k.o")
    nvcc(f"{case['link']} k.o -o program")
    assert [binary.runs for binary in audit("program", gpu=case["device"]).binaries] == [
        "yes" if case["runs"] else "no"
    ]


@pytest.mark.parametrize(
    ("flags", "targets"),
    [
        ("-cubin -arch=sm_80", "sm_80"),
        ("-cubin -arch=sm_90a", "sm_90a"),
        ("-cubin -arch=sm_100", "sm_100"),
        ("-cubin -arch=sm_100f", "sm_100f"),
        ("-cubin -arch=sm_103a", "sm_103a"),
        ("-ptx -arch=sm_100f", "compute_100f"),
        ("-fatbin -arch=sm_103a", "sm_103a compute_103 compute_103a"),
        ("-lib -gencode arch=compute_100f,code=sm_103", "sm_103f"),
    ],
)
def test_each_kind_of_output_gives_its_targets(flags, targets, nvcc):
    name = f"k.{flags.split()[0].strip('-')}"
    nvcc(f"{flags} k.cu -o {name}")
    assert [" ".join(binary.targets) for binary in audit(name, gpu="B300").binaries] == [targets]


def test_targets_in_real_wheels_equal_those_of_cuobjdump():
    libraries = [library for path in (ROOT / ".tools/wheels").glob("*.whl") for library in compare(path)]
    assert len(libraries) >= 2
    assert {name: ours for name, ours, _ in libraries} == {name: theirs for name, _, theirs in libraries}

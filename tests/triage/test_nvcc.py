"""Failures provoked in the real compiler, and diagnosed by the installed command."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.integration

KERNELS = {
    "plain": "__global__ void k(int *p) { *p = 1; }",
    "tcgen05": '__global__ void k() { asm volatile("tcgen05.fence::before_thread_sync;"); }',
    "shared": "__global__ void k(int *p) { __shared__ int s[70000]; s[*p] = 1; __syncthreads(); *p = s[p[1]]; }",
    "header": "#include <no_such_header.h>",
}


def provoke(write, kernel, flags):
    write("k.cu", KERNELS[kernel] + "\n")
    script = f"nvcc --version; nvcc -cubin {flags} k.cu"
    done = subprocess.run(script, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


@pytest.mark.parametrize(
    ("kernel", "flags", "cause"),
    [
        ("plain", "-arch=sm_70", "toolkit-dropped-arch"),
        ("plain", "-arch=sm_101a", "toolkit-dropped-arch"),
        ("plain", "-arch=sm_190", "toolkit-too-old"),
        ("plain", "-arch=sm_90f", "wrong-arch-target"),
        ("plain", "-gencode arch=compute_100a,code=sm_103a", "wrong-arch-target"),
        ("tcgen05", "-arch=sm_103", "wrong-arch-target"),
        ("tcgen05", "-arch=sm_120a", "hardware-lacks-feature"),
        ("shared", "-arch=sm_103a", "shared-memory-limit"),
        ("header", "-arch=sm_103", "not-arch"),
    ],
)
def test_a_real_failure(smtriage, write, kernel, flags, cause):
    status, log = provoke(write, kernel, flags)
    assert status != 0
    diagnosis = json.loads(smtriage("diagnose", "-", "--format", "json", stdin=log).stdout)
    assert diagnosis["cause"] == cause, log
    assert diagnosis["evidence"][0]["text"] == log.splitlines()[diagnosis["evidence"][0]["line"] - 1]


def test_the_advised_flags_compile(smtriage, write):
    _, log = provoke(write, "tcgen05", "-arch=sm_103")
    first_step = json.loads(smtriage("diagnose", "-", "--format", "json", stdin=log).stdout)["steps"][0]
    assert provoke(write, "tcgen05", first_step.split("`")[1])[0] == 0

"""The facts, held against the installed compiler."""

import re
import subprocess

import pytest

from smtriage.hardware import Version
from smtriage.hardware.flags import build_flags, fullest_target

pytestmark = pytest.mark.integration

INSTRUCTIONS = {
    "wgmma": "wgmma.fence.sync.aligned;",
    "tcgen05": "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;",
    "setmaxnreg": "setmaxnreg.dec.sync.aligned.u32 64;",
    "clusters": "barrier.cluster.arrive;",
    "tma": "cp.async.bulk.commit_group;",
    "cp-async": "cp.async.commit_group;",
    "fp8": "cvt.rn.satfinite.e4m3x2.f32 half, real, real;",
    "fp4-conversion": "cvt.rn.satfinite.e2m1x2.f32 byte, real, real;",
    "redux-f32": "redux.sync.min.f32 real, real, 1;",
}


@pytest.fixture
def toolkit(hardware):
    output = subprocess.run(["nvcc", "--version"], capture_output=True, text=True, check=True).stdout
    return hardware.toolkit(Version(re.search(r"release (\d+\.\d+)", output)[1]))


@pytest.fixture
def supported(hardware, toolkit):
    return [
        arch
        for arch in hardware.archs.values()
        if arch.first_toolkit[""] <= toolkit.version <= (arch.last_toolkit or toolkit.version)
    ]


def test_nvcc_lists_the_architectures_that_the_facts_give_it(supported):
    listed = subprocess.run(["nvcc", "--list-gpu-code"], capture_output=True, text=True, check=True).stdout
    assert set(listed.split()) == set(map(str, supported))


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_a_feature_assembles_for_its_targets_and_no_others(hardware, toolkit, supported, write, name):
    def assembles(target):
        body = f".reg .b8 byte; .reg .b16 half; .reg .f32 real; {INSTRUCTIONS[name]}"
        write("k.ptx", f".version {toolkit.ptx}\n.target {target}\n.address_size 64\n.entry k() {{ {body} }}")
        return subprocess.run(["nvcc", "-cubin", f"-arch={target}", "k.ptx"], capture_output=True).returncode == 0

    feature = hardware.feature_of(INSTRUCTIONS[name])
    targets = {target for arch in supported for target in arch.targets}
    assert feature.name == name
    assert set(filter(assembles, targets)) == feature.targets & targets


def test_the_flags_on_the_card_build_code_that_needs_the_suffix(hardware, write):
    write("k.cu", f'__global__ void k() {{ asm("{INSTRUCTIONS["tcgen05"]}"); }}')
    flags = build_flags([fullest_target(hardware.archs[103])])["nvcc"].split()
    assert subprocess.run(["nvcc", *flags, "-c", "k.cu"], capture_output=True).returncode == 0

"""How each build system spells a list of targets."""

from collections.abc import Sequence

from smtriage.hardware.facts import Arch
from smtriage.hardware.targets import Target


def fullest_target(arch: Arch) -> Target:
    """The target with all of the architecture's features."""
    return Target(arch.sm, "a" if "a" in arch.first_toolkit else "")


def build_flags(targets: Sequence[Target]) -> dict[str, str]:
    # -gencode, since -arch=sm_103a also emits plain PTX, which fails on the very instructions that need the suffix.
    gencodes = [f"-gencode arch=compute_{target.sm}{target.suffix},code={target}" for target in targets]
    cmake = ";".join(f"{target.sm}{target.suffix}" for target in targets)
    # PyTorch's extension builder rejects `f`; `a` has every feature of it.
    torch = ";".join(dict.fromkeys(target.dotted.replace("f", "a") for target in targets))
    return {
        "nvcc": " ".join(gencodes),
        "CMake": f'-DCMAKE_CUDA_ARCHITECTURES="{cmake}"',
        "PyTorch": f'TORCH_CUDA_ARCH_LIST="{torch}"',
    }

"""What to do about code that a GPU cannot load."""

from collections.abc import Collection

from smtriage.binaries.images import Image
from smtriage.hardware import Arch
from smtriage.hardware.flags import build_flags, fullest_target


def advise(missing: Collection[Image], arch: Arch, *, is_needed: bool) -> tuple[str | None, dict[str, str]]:
    """A sentence or two, and the target to add as each build system spells it."""
    if not missing:
        return None, {}
    # Code that was given a suffix is likely to need one again.
    target = fullest_target(arch) if any(image.target.suffix for image in missing) else arch.target
    first, last = arch.first_toolkit[target.suffix], arch.last_toolkit
    toolkit = f"CUDA {first} to {last}" if last else f"CUDA {first} or later"
    advice = f"Install a build that has {arch}, or rebuild with {toolkit} and add {target} to the targets."
    if not is_needed:
        advice = f'Kernels meant for other GPUs are normal, so act only on a "no kernel image" error. {advice}'
    elif all(image.target.suffix and image.target.major != target.major for image in missing):
        advice += f" It was built for another family alone, so it may use instructions that {arch} lacks."
    return advice, build_flags([target])

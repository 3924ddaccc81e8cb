"""Whether code built for a target runs on a GPU. Source: the programming guide, on binary and PTX compatibility."""

from typing import Literal

from smtriage.hardware.catalog import load_hardware
from smtriage.hardware.facts import Arch
from smtriage.hardware.targets import Target


def runs_on(target: Target, arch: Arch, image: Literal["cubin", "ptx"] = "cubin") -> bool | None:
    """None where NVIDIA promises nothing either way: cubins to or from Tegra, and across a change of name."""
    built_for = load_hardware().archs.get(target.sm)
    if target.sm == arch.sm:
        return True
    if built_for and built_for.current_sm == arch.current_sm:
        return True if image == "ptx" and target.sm < arch.sm else None
    if target.suffix:
        return target.suffix == "f" and built_for is not None and arch.sm in built_for.family
    if image == "ptx":
        return target.sm < arch.sm
    if target.major != arch.target.major or target.minor > arch.target.minor:
        return False
    return None if arch.tegra or (built_for and built_for.tegra) else True

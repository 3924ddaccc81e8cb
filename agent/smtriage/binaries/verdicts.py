"""Whether one binary runs on a GPU. Each container is judged alone, since the driver loads each alone."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from smtriage.binaries.images import Container, Image
from smtriage.binaries.inventory import Holding
from smtriage.binaries.results import Binary, Runs
from smtriage.hardware import Arch, Hardware, Version, runs_on

_LISTED_TARGETS = 12
_DOUBTS = {
    "cubin": "NVIDIA promises nothing for {image} on {arch}",
    "ptx": "NVIDIA promises nothing for {image} on {arch}",
    "lto": "{image} is link-time IR, whose target is chosen when it is linked",
    "unknown": "an image for {image.target} is of a kind that is not read",
}


def judge_binary(holding: Holding, arch: Arch, hardware: Hardware) -> Binary:
    code = holding.code
    loaded: Counter[Image] = Counter()
    doubted: Counter[Image] = Counter()
    for container, count in code.containers.items():
        if choice := _choice(container, arch):
            (loaded if _loads(choice, arch) else doubted)[choice] += count
    total, running = code.containers.total(), loaded.total()
    runs = "uncertain" if code.problem else verdict(total, running, doubted.total())
    ptx = max((image.ptx for image in loaded if image.ptx), default=None)
    toolkit = hardware.first_toolkit_with_ptx(ptx) if ptx else None
    driver = str(toolkit.driver) if toolkit else None

    if code.problem:
        reason = f"It {code.problem}."
    elif runs == "no":
        reason = f"It is built for {listed(frozenset().union(*code.containers))}, and {arch} loads none of that."
    else:
        clauses = [
            _through(loaded, total, ptx, driver) if loaded else "",
            _DOUBTS[max(doubted).kind].format(image=max(doubted), arch=arch) if doubted else "",
            _left_out(missing(holding, arch)),
        ]
        reason = "; ".join(filter(None, clauses)) + "."
    return Binary(
        path=holding.path,
        targets=tuple(dict.fromkeys(map(str, code.images))),
        runs=runs,
        via="ptx" if ptx else "cubin" if loaded else None,
        arch=str(arch),
        reason=reason,
        containers=total,
        running=running,
        driver=driver,
    )


def verdict(containers: int, running: int, doubted: int) -> Runs:
    if running == containers:
        return "yes"
    if running + doubted == containers or (doubted and not running):
        return "uncertain"
    return "partly" if running else "no"


def missing(holding: Holding, arch: Arch) -> Counter[Container]:
    """The containers that the GPU surely cannot load."""
    return Counter({found: count for found, count in holding.code.containers.items() if not _choice(found, arch)})


def listed(images: Iterable[Image]) -> str:
    names = list(dict.fromkeys(map(str, sorted(images))))
    if len(names) > _LISTED_TARGETS:
        return f"{', '.join(names[:_LISTED_TARGETS])} and {len(names) - _LISTED_TARGETS} more"
    return ", ".join(names)


@lru_cache(maxsize=2**12)
def _choice(container: Container, arch: Arch) -> Image | None:
    """As the driver chooses: a cubin before PTX, and the newest of either. Failing that, one that is in doubt."""
    possible = [image for image in container if _loads(image, arch) is not False]
    return max(possible, key=lambda i: (bool(_loads(i, arch)), i.kind == "cubin", i), default=None)


def _loads(image: Image, arch: Arch) -> bool | None:
    if image.kind == "cubin" or image.kind == "ptx":
        return runs_on(image.target, arch, image.kind)
    return False if runs_on(image.target, arch, "ptx") is False else None


def _through(loaded: Counter[Image], total: int, ptx: Version | None, driver: str | None) -> str:
    count = loaded.total()
    share = "It runs" if count == total else f"{count:,} of its {total:,} fatbins {'runs' if count == 1 else 'run'}"
    compiler = f"driver {driver} or later compiles" if driver else "is newer than every known driver"
    return f"{share} as {listed(loaded)}" + (f", in PTX {ptx}, which {compiler}" if ptx else "")


def _left_out(containers: Counter[Container]) -> str:
    count, images = containers.total(), frozenset().union(*containers)
    return f"{count:,} {'is' if count == 1 else 'are'} built only for {listed(images)}" if count else ""

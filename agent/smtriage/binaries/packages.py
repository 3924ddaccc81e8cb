"""Binaries judged together: those of one package, and those that are one file built once for each architecture."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from smtriage.binaries.advice import advise
from smtriage.binaries.images import Container
from smtriage.binaries.inventory import Holding, Inventory
from smtriage.binaries.owners import Owner
from smtriage.binaries.results import Binary, Package, Runs
from smtriage.binaries.verdicts import judge_binary, listed, missing, verdict
from smtriage.hardware import Arch, Hardware, Version

_WORST_FIRST: tuple[Runs, ...] = ("no", "uncertain", "partly", "yes")

Siblings = list[Holding]


def judge_packages(inventory: Inventory, arch: Arch, hardware: Hardware) -> list[Package]:
    """The worst come first."""
    packages = [_package(owner, sets, arch, hardware) for owner, sets in _by_owner(inventory).items()]
    return sorted(packages, key=lambda package: (_WORST_FIRST.index(package.runs), package.title))


def _by_owner(inventory: Inventory) -> dict[Owner, list[Siblings]]:
    """Outside any package a library stands alone, while objects, cubins and PTX are parts of one whole."""
    sets: dict[tuple[Owner | None, str], Siblings] = defaultdict(list)
    for holding in inventory.holdings:
        sets[holding.owner, holding.pattern].append(holding)
    parts = _common_path(h.path for h in inventory.holdings if not (h.owner or h.code.linked))
    owners = defaultdict(list)
    for (owner, pattern), siblings in sets.items():
        path = siblings[0].path if siblings[0].code.linked else parts
        name = pattern if siblings[0].code.linked and len(siblings) > 1 else path
        owners[owner or Owner(name, None, path)].append(siblings)
    return owners


def _common_path(paths: Iterable[str]) -> str:
    return posixpath.commonpath([path.lstrip("/") for path in paths] or ["."]) or "."


def _package(owner: Owner, sets: list[Siblings], arch: Arch, hardware: Hardware) -> Package:
    binaries: list[Binary] = []
    counted: list[Binary] = []  # the best of each set of siblings
    absent: Counter[Container] = Counter()
    has_dead_library = False
    for siblings in sets:
        judged = [(replace(judge_binary(holding, arch, hardware), package=owner.name), holding) for holding in siblings]
        best, holding = max(judged, key=lambda pair: (_WORST_FIRST.index(pair[0].runs), pair[0].running))
        binaries += [_beside(binary, best) for binary, _ in judged]
        counted.append(best)
        absent.update(missing(holding, arch))
        has_dead_library |= best.runs == "no" and holding.code.linked
    running = sum(binary.running for binary in counted)
    # A damaged file counts as one container in doubt.
    total = sum(binary.containers or 1 for binary in counted)
    runs = verdict(total, running, doubted=total - running - absent.total())
    images = frozenset().union(*absent)
    advice, rebuild = advise(images, arch, is_needed=runs == "no" or has_dead_library)
    return Package(
        name=owner.name,
        version=owner.version,
        path=owner.path,
        arch=str(arch),
        runs=runs,
        reason=counted[0].reason if len(counted) == 1 else _reason(counted, runs, listed(images)),
        containers=sum(binary.containers for binary in counted),
        running=running,
        advice=advice,
        rebuild=rebuild,
        binaries=tuple(sorted(binaries, key=lambda b: (bool(b.covered_by), _WORST_FIRST.index(b.runs), b.path))),
    )


def _beside(binary: Binary, best: Binary) -> Binary:
    return replace(binary, covered_by=best.path) if binary.runs == "no" and best.running else binary


def _reason(binaries: list[Binary], runs: Runs, others: str) -> str:
    files = f"{len(binaries):,} files"
    if runs == "no":
        return f"Its {files} are built for {others}, and {binaries[0].arch} loads none of that."
    share = f"{sum(b.running for b in binaries):,} of {sum(b.containers for b in binaries):,} fatbins"
    driver = max((Version(binary.driver) for binary in binaries if binary.driver), default=None)
    uncertain = sum(binary.runs == "uncertain" for binary in binaries)
    clauses = [
        f"Each of its {files} runs" if runs == "yes" else f"{share} in its {files} run",
        f"some code is PTX, which driver {driver} or later compiles" if driver else "",
        f"{uncertain:,} of the files cannot be judged" if uncertain else "",
        f"some code is built only for {others}" if others else "",
    ]
    return "; ".join(filter(None, clauses)) + "."

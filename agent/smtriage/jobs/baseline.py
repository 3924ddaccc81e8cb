"""Findings that a team has accepted for now. Each is known by its content, so that moving it changes nothing."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from smtriage.edits import write_atomically
from smtriage.errors import InputError
from smtriage.files import read_document, shown_path
from smtriage.findings import Finding

_VERSION = 1
_KEYS = ("path", "rule", "fingerprint")


def write_baseline(path: Path, findings: Iterable[Finding]) -> None:
    """It holds hashes rather than lines: a list of wrong sentences would be one more place to copy them from."""
    entries = [dict(zip(_KEYS, entry, strict=True)) for entry in sorted(_entry(path, f) for f in findings)]
    write_atomically(path, json.dumps({"version": _VERSION, "accepted": entries}, indent=2).encode() + b"\n")


def not_in_baseline(path: Path, findings: Iterable[Finding]) -> list[Finding]:
    """An entry accepts one finding, so a further copy of an accepted line is new."""
    accepted = _read(path)
    new = []
    for finding in findings:
        entry = _entry(path, finding)
        accepted[entry] -= 1
        if accepted[entry] < 0:
            new.append(finding)
    return new


def _entry(baseline: Path, finding: Finding) -> tuple[str, ...]:
    # Relative to the baseline, so that it holds from any working directory.
    return os.path.relpath(finding.path, baseline.parent).replace(os.sep, "/"), finding.rule, finding.fingerprint


def _read(path: Path) -> Counter[tuple[str, ...]]:
    advice = f"Write one with --write-baseline {shown_path(path)}."
    if not path.exists():
        raise InputError(f"no such baseline: {shown_path(path)}. {advice}")
    try:
        content = json.loads(read_document(path).text)
        if content["version"] != _VERSION:
            raise InputError(f"{shown_path(path)} is a baseline of version {content['version']}: upgrade smtriage.")
        return Counter(tuple(entry[key] for key in _KEYS) for entry in content["accepted"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{shown_path(path)} is not a baseline. {advice}") from error

"""What a command costs, beside a peer measured in the same run."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Cost:
    cpu_seconds: float  # with child processes
    megabytes: float


def installed(program: str) -> Path:
    return Path(sys.executable).with_name(program)


def measure(command: Sequence[str | Path], *, runs: int = 3, statuses: Sequence[int] = (0, 1)) -> Cost:
    """The cheapest of several runs, since other work on the machine only ever adds."""
    return min(_run_once(command, statuses) for _ in range(runs))


def compare(
    title: str, ours: Cost, peer_name: str, peer: Cost, *, ratio: float, megabytes: float | None = None
) -> bool:
    """Print one row of results, and say whether it meets its targets."""
    measured = ours.cpu_seconds / peer.cpu_seconds
    met = measured <= ratio and ours.megabytes <= (megabytes or ours.megabytes)
    print(
        f"{title}: {ours.cpu_seconds:.2f} s, {measured:.2f} times {peer_name} ({peer.cpu_seconds:.2f} s), "
        f"in {ours.megabytes:.0f} MB. Target {ratio:g} times{f' in {megabytes:g} MB' if megabytes else ''}: "
        f"{'met' if met else 'MISSED'}"
    )
    return met


def _run_once(command: Sequence[str | Path], statuses: Sequence[int]) -> Cost:
    # A real file, because grep stops at the first match when it writes to /dev/null.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            output.seek(0)
            raise RuntimeError(f"{command} exited with {process.returncode}: {output.read()[-2000:]!r}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_per_unit / 1e6)

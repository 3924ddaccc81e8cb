"""Compare the targets that an audit lists with cuobjdump's: python -m evals.binaries WHEEL..."""

import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from smtriage import audit
from smtriage.files import shown_path

_IMAGE = re.compile(r"^Fatbin (\w+) code:\n=+\n(?:.+\n)*?arch = [a-z]+_(\d+[af]?)$", re.MULTILINE)
_PREFIXES = {"elf": "sm", "ptx": "compute"}


def cuobjdump_targets(library: Path) -> set[str]:
    """From the plain dump, since -lelf hides the `f` suffix. It exits with an error where there is no GPU code."""
    dump = subprocess.run(["cuobjdump", "-all", library], capture_output=True, text=True).stdout
    return {f"{_PREFIXES.get(kind, 'lto')}_{target}" for kind, target in _IMAGE.findall(dump)}


def compare(wheel: Path) -> Iterator[tuple[str, set[str], set[str]]]:
    """For each library in which either finds GPU code: its name, our targets and cuobjdump's."""
    ours = {binary.path: set(binary.targets) for binary in audit(wheel, gpu="B300").binaries}
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
        for name in filter(re.compile(r"\.(a|so(\.\d+)*)$").search, archive.namelist()):
            unpacked = Path(archive.extract(name, folder))
            targets = ours.get(f"{shown_path(wheel)}/{name}", set()), cuobjdump_targets(unpacked)
            unpacked.unlink()
            if any(targets):
                yield name, *targets


def main() -> None:
    equal = total = 0
    for wheel in sys.argv[1:]:
        for name, ours, theirs in compare(Path(wheel)):
            total, equal = total + 1, equal + (ours == theirs)
            difference = f"only here {sorted(ours - theirs)}, only in cuobjdump {sorted(theirs - ours)}"
            print(f"{name}: {'equal' if ours == theirs else difference}", flush=True)
    print(f"{equal} of {total} libraries have equal targets.")


if __name__ == "__main__":
    main()

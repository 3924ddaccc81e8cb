"""Feed the binary readers damaged files: python -m evals.fuzz.binaries [ROUNDS [SAMPLE...]]"""

import random
import sys
import time
import zipfile
from pathlib import Path

from smtriage.binaries import judge_packages, read_binaries
from smtriage.files import Document
from smtriage.hardware import load_hardware
from tests.support.binaries import archive, cubin, elf, fatbin, library, wheel

_LIBRARY = library("sm_90a sm_100f compute_90", "lto_80", fatbin("sm_80", flags=0x8000), fatbin("sm_80", flags=0x2000))
SEEDS = {
    "k.so": _LIBRARY,
    "rdc.so": elf({".nv_fatbin": fatbin("sm_80"), "__nv_relfatbin": fatbin("sm_80 compute_80")}),
    "k.a": archive(_LIBRARY, fatbin("sm_80")),
    "k.cubin": cubin("sm_100f"),
    "k.fatbin": fatbin("sm_100 compute_100"),
    "k.ptx": b"/* c */\n.version 9.0\n.target sm_90a\n",
    "k.whl": wheel({"k/_C.so": _LIBRARY}),
    "stored.whl": wheel({"k/_C.so": _LIBRARY}, compression=zipfile.ZIP_STORED),
}
_SLOW_SECONDS = 1


def mutated(data: bytes, chance: random.Random) -> bytes:
    """Sizes and offsets are what break a reader, so extreme values are favoured."""
    result = bytearray(data)
    for _ in range(chance.randint(1, 5)):
        start, width = chance.randrange(len(result) + 1), chance.choice((1, 2, 4, 8))
        new = chance.choice((bytes(width), b"\xff" * width, b"\x7f" * width, chance.randbytes(width)))
        result[start : start + chance.choice((width,) * 12 + (0, len(data)))] = new
    return bytes(result)


def check(name: str, data: bytes) -> None:
    hardware = load_hardware()
    inventory = read_binaries([Document(name, data)], hardware)
    for package in judge_packages(inventory, hardware.resolve("B300").arch, hardware):
        assert package.reason
        assert package.running <= package.containers


def main(rounds: int, samples: list[Path]) -> None:
    seeds = list((SEEDS | {sample.name: sample.read_bytes() for sample in samples}).items())
    for number in range(rounds):
        name, data = seeds[number % len(seeds)]
        started = time.process_time()
        try:
            check(name, mutated(data, random.Random(number)))
            assert time.process_time() - started < _SLOW_SECONDS
        except Exception as error:
            error.add_note(f"in round {number}, on {name}")
            raise
    print(f"{rounds:,} damaged files were read without a crash.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000, [Path(name) for name in sys.argv[2:]])

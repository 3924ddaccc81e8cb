"""Feed the log reader damaged and hostile text: python -m evals.fuzz.logs [ROUNDS]"""

import contextlib
import gzip
import io
import json
import lzma
import random
import sys
import tarfile
import time
import zipfile
from pathlib import Path

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.hardware import load_hardware
from smtriage.logs import LogSet, first_failed, read_environment, read_logs

CASES = Path(__file__).parent.parent / "cases" / "reports.jsonl"
FRAGMENTS = [
    *'\n\r \t\0§¤٣²ſİ9.,/a[}"',
    *("\x1b[", "\x1b]", "\\n", "&gt;", "<!--", '  File "a", line 1', "[rank0]: ", "0: ", "> ", "50%|", "Error:"),
    *("[99:99:99] ", "2026-13-45T25:61:61+99:99 ", "E9999 00:00:00.1 1 a.cc:1] "),
    *('{"msg":', '{"ts":1e999,"log":"\\ud800"}', '{"ts":99999999999999}'),
    *("sm_", "B300 ", "5090 ", "compute capability ", "(12, ", "CUDA ", "driver ", "torch==", "ptxas ", "image "),
    *("token=", "--api-key ", "://a:", "-----BEGIN PRIVATE KEY-----", "login ", "CUDA_VISIBLE_DEVICES=", "eyJ"),
]
_SLOW_SECONDS = 2


def mutated(data: bytes, chance: random.Random) -> bytes:
    """A fragment that is repeated thousands of times is what makes a pattern backtrack."""
    result = bytearray(data)
    for _ in range(chance.randint(1, 6)):
        start = chance.randrange(len(result) + 1)
        fragment = "".join(chance.choices(FRAGMENTS, k=chance.randint(1, 3))).encode()
        new = chance.choice((fragment, fragment, fragment * chance.choice((2, 30, 3000)), chance.randbytes(2), b""))
        result[start : start + chance.choice((0, 0, 1, 20))] = new
    return bytes(result)


def zipped(data: bytes) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("a.log"), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(data: bytes) -> bytes:
    member = tarfile.TarInfo("é" * 60)  # long enough to need an extended header
    member.size = len(data)
    return member.tobuf() + data + bytes(-len(data) % tarfile.BLOCKSIZE)


def check(data: bytes) -> None:
    hardware = load_hardware()
    with contextlib.suppress(InputError), LogSet([Document("a.log", data)]) as sources:
        for log in read_logs(sources, ["not supported"], hardware):
            numbers = [line.number for line in log.lines]
            assert numbers == sorted(numbers)
            line = first_failed(log.lines)
            assert line in log.around(line) and log.line_of(line, len(line.message)) in log.lines
            log.frames(log.lines[-1])
            json.dumps([read_environment([log], hardware, line).shown(), line.original], ensure_ascii=False).encode()
            sources.read(log.path, log.line_count)


def main(rounds: int) -> None:
    reports = [json.loads(line)["text"].encode() for line in CASES.read_text(encoding="utf-8").splitlines()]
    for number in range(rounds):
        chance = random.Random(number)
        data = mutated(chance.choice(reports), chance)
        for pack in chance.choices((zipped, tarred, gzip.compress, lzma.compress), k=chance.choice((0, 0, 1, 2))):
            data = mutated(pack(data), chance) if chance.random() < 0.7 else pack(data)
        started = time.process_time()
        try:
            check(data)
            assert time.process_time() - started < _SLOW_SECONDS
        except Exception as error:
            error.add_note(f"in round {number}")
            raise
    print(f"{rounds:,} damaged logs were read without a crash.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)

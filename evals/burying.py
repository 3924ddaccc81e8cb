"""A report as it would stand in a long CI log: among healthy output, stamped, coloured, with Windows line ends."""

import random
from datetime import datetime, timedelta

# Healthy lines, some of which look like trouble. None names a GPU, which would change the right answer.
_NOISE = [
    "INFO [loader.py:{n}] Loading safetensors checkpoint shards: {p}% Completed",
    "INFO [loggers.py:{n}] Avg prompt throughput: {n}.{p} tokens/s, Running: {p} reqs, failed: 0",
    'INFO:     127.0.0.1:{n} - "POST /v1/completions HTTP/1.1" 200 OK',
    "\x1b[32mPASSED\x1b[0m tests/test_errors.py::test_unsupported_dtype_raises_error[{n}]",
    "tests/kernels/test_moe.py::test_fp8[{n}] SKIPPED (requires a second GPU) [ {p}%]",
    "Requirement already satisfied: numpy>=1.{p} in /opt/venv/lib/python3.12/site-packages",
    "shard-{n}.bin:  {p}%|████▌     | {p}/100 [00:{p}<00:09, 11.3MB/s]\rshard-{n}.bin: 100%|██████████|",
    "WARNING [config.py:{n}] Async output processing is not supported with this executor. Disabling it.",
    "WARNING [registry.py:{n}] Failed to import the optional plugin: No module named 'plugin_{p}'",
    "/opt/venv/lib/python3.12/site-packages/hub/file.py:{n}: FutureWarning: `resume_download` is deprecated",
    "[rank{r}]: step {n} loss 2.{n} grad_norm 0.{p} skipped iterations: 0 nan iterations: 0",
    "node-{r}:{n}:{n} [{r}] NCCL INFO Channel {p}/0 : {r} -> 0 via P2P/CUMEM",
    "-- Performing Test HAS_FLAG_{n} - Failed",
    "[{p}/412] Building CXX object CMakeFiles/core.dir/src/error_handler_{n}.cpp.o",
    "INFO [config.py:{n}] Resolved architecture: LlamaForCausalLM",
]
_END = "##[error]Process completed with exit code 1."


def bury(report: str, seed: str, *, failed: bool = True, lines: int = 3000) -> tuple[str, int]:
    """The log, and the number of lines that stand before the report."""
    chance = random.Random(seed)

    def noise(count: int) -> list[str]:
        values = lambda: {"n": chance.randint(100, 9999), "p": chance.randint(10, 99), "r": chance.randint(0, 7)}  # noqa: E731
        return [chance.choice(_NOISE).format(**values()) for _ in range(count)]

    before = noise(chance.randint(lines // 3, 2 * lines // 3))
    worker = chance.choice(["", "[rank3]: ", "\x1b[36m(Worker_TP1 pid=4121)\x1b[0m "])
    body = [*before, *(worker + line for line in report.split("\n")), *noise(lines - len(before)), *[_END] * failed]
    harness = chance.choice(["", "", "INFO [runner.py:12] ", "[node-1] "])
    start = datetime(2026, 5, 20, 9)
    stamps = (start + timedelta(milliseconds=37 * index) for index in range(len(body)))
    stamped = (f"{stamp:%Y-%m-%dT%H:%M:%S.%f}0Z {harness}{line}\r\n" for stamp, line in zip(stamps, body, strict=True))
    return "".join(stamped), len(before)

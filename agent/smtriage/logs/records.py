"""JSON-lines logs, as Docker, Kubernetes, Ray and structured loggers write them."""

import json
import time
from collections.abc import Iterator
from typing import Any

from smtriage.logs.prefixes import Prefix, level_named, seconds_into_year

_KEYS = {
    "time": ("time", "timestamp", "@timestamp", "ts", "asctime", "created"),
    "worker": ("rank", "global_rank", "worker", "worker_id", "pod", "pod_name", "host", "hostname", "node"),
    "level": ("level", "levelname", "severity", "log.level"),
    "message": (
        *("log", "message", "msg", "text", "textpayload", "event", "line", "error", "err", "detail"),
        *("exc_info", "exc_text", "exception", "traceback", "stack", "stack_trace", "stacktrace", "stderr"),
    ),
}
_FIELD_OF = {key: field for field, keys in _KEYS.items() for key in keys}
_DEEPEST = 4


def read_record(text: str) -> tuple[Prefix, str] | None:
    """What the record says of itself, and its messages followed by its other fields. None if it is no record."""
    try:
        record = json.loads(text.rstrip().removesuffix(","), strict=False)
    except (ValueError, RecursionError):
        return None
    fields: dict[str, list[str]] = {field: [] for field in (*_KEYS, "other")}
    for key, value in _leaves("", record, _DEEPEST):
        field = _FIELD_OF.get(key.lower(), "other")
        if field == "other" and key != "stream":
            value = f"{key}: {value}"
        elif field == "worker" and value.isdigit():
            value = f"rank{value}"
        if key != "stream":
            fields[field].append(value.rstrip("\r\n"))
    prefix = Prefix(
        end=0,
        time=_time(fields["time"][0]) if fields["time"] else None,
        worker=" ".join(fields["worker"]) or None,
        level=level_named(fields["level"][0]) if fields["level"] else None,
    )
    return prefix, "\n".join([*fields["message"], *fields["other"]]).encode(errors="replace").decode()


def _leaves(key: str, value: Any, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and depth:
        for name, inner in value.items():
            yield from _leaves(name, inner, depth - 1)
    elif isinstance(value, list) and depth and _FIELD_OF.get(key.lower()) == "message":
        for inner in value:
            yield from _leaves(key, inner, depth - 1)
    elif value is not None:
        yield key, str(value)


def _time(written: str) -> float | None:
    whole, _, fraction = written.partition(".")
    if (whole + fraction).isdecimal() and len(whole) >= 10:  # since 1970, in seconds or any smaller unit
        written = f"{time.strftime('%m-%d %H:%M:%S', time.gmtime(int(whole[:10])))}.{whole[10:]}{fraction}0"
    return seconds_into_year(written)

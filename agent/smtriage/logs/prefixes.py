"""What loggers, launchers and CI systems put in front of a message: a time, a worker, a level."""

import re
from dataclasses import dataclass
from itertools import accumulate

from smtriage.logs.line import DAY, Level

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DAYS_BEFORE = [0, *accumulate((31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30))]
_LEVELS: dict[str, Level] = {"E": "error", "F": "error", "C": "error", "W": "warning"}

_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d\b| UTC)?"
_DATE = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d|\d\d/\d\d/\d\d(?:\d\d)?|\d\d-\d\d|(?:\w{{3}} )?(?:{'|'.join(_MONTHS)}) +\d\d?)"
_TIME = rf"(?:{_DATE}(?:[T _-]| - ))?{_CLOCK}"
_LEVEL = r"(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|CRITICAL|FATAL)"
_RANK = r"(?:(?:ATTN_|MOE_)?(?:[TDPEC]P|[Rr]ank|RANK|default|[Ww]orker|GPU)[ _:=-]?\d+(?:/\d+)?)"

# Each may follow any other. A group named time, worker or level says what it holds.
_PREFIXES = (
    rf"(?:[^\t]{{1,200}}\t[^\t]{{1,200}}\t)?(?P<time>{_TIME})(?: std(?:out|err) [FP]|:| [-|](?= ))?(?= |$)",
    rf"\[(?P<time>{_TIME})(?: \d{{4}})?(?: (?P<worker>{_RANK}(?: {_RANK})*))?"
    rf"(?::? (?P<level>{_LEVEL})[^\]]{{0,60}})?\]:?",
    rf"(?P<level>{_LEVEL}) +(?P<time>{_TIME})(?: [\w.]+:\d+\])?",  # vLLM
    rf"\[?(?P<level>[IWEF])(?P<time>\d{{3,8}} {_CLOCK})(?: +\d+)* [^\s\]]+\]",  # glog
    r"(?P<level>[IWEF]) [\w/.-]+:\d+\]",  # TensorFlow
    rf"\[ ?(?P<level>[IWEFV]|(?i:{_LEVEL})) *\]:?",
    rf"(?:[\w.]+ - )?(?P<level>{_LEVEL})(?: +[-|](?= )|:[a-z_][\w.]*:)",  # Python's logging
    r"(?P<level>INFO|DEBUG)(?= |$)",
    r"[\w.]+:[\w<>]+:\d+ -(?= |$)",  # loguru
    r"##\[(?P<level>error|warning|debug)\]",  # GitHub Actions
    rf"\[(?P<worker>{_RANK}|pod/[^\]\s]+)\]:?",
    r"\((?P<worker>[A-Za-z][\w:.-]{0,60}(?: [\w=]+)?) pid=\d+[^)]{0,60}\)",  # Ray, vLLM
    r"\((?P<worker>pid=\d+)[^)]{0,60}\)",
    r"\[\d+,(?P<worker>\d+)\]<std(?:out|err)>:",  # mpirun
    r"(?P<worker>\d{1,4}):(?= |$)",  # srun
    r"(?P<worker>[a-z][\w.-]{0,60}[-_]\d+) +\|(?= |$)",  # Docker Compose
    r"(?P<worker>[\w.-]{1,64}):\d+:\d+ (?=\[\d+\] )\[\d+\]",  # NCCL
    r"[\w.-]{1,64} [\w.-]{1,40}\[\d+\]:(?= )",  # syslog
    r"#\d+ \d+\.\d+(?= |$)",  # BuildKit
    r"\[[ +]*\d+\.\d+s?\]|\d{10}\.\d+(?= )",  # seconds, as dmesg counts them
    r"\[(?P<worker>(?i:node|host|gpu|worker)[_-]?\d+)\]:?",
    r"(?P<worker>(?:node|host|worker)[_-]?\d+):(?= |$)",
    r"\[(?:[\w./-]+\.py:\d+|TRT(?:-LLM)?|TensorRT-LLM)\]",
    r"E(?=   )",  # pytest
    r">(?!>>)|[│┃▎▌]",  # a quotation, or a box
)
_FIELD = re.compile(r"\(\?P<(\w+)>")
_PREFIX = re.compile(
    "[ ]{0,8}?(?:" + "|".join(_FIELD.sub(rf"(?P<\1_{index}>", prefix) for index, prefix in enumerate(_PREFIXES)) + ") ?"
)
_FIELDS = [name.partition("_")[0] for name in _PREFIX.groupindex]
_MOST_PREFIXES = 12
_LEVEL_WORD = re.compile(rf"\s*(?i:({_LEVEL}))\b(?::|\s\s)|\s*({_LEVEL})\b")
_TIME_PARTS = re.compile(
    r"(?P<date>.*?)(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?"
    r"(?: ?(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d))?"
)
_MONTH_AND_DAY = re.compile(r"(?:\d{4}[-/]?)?(\d\d?)[-/]?(\d\d)(?!\d)|(?:\w{3} )?([A-Z][a-z]{2}) +(\d\d?)")

# Where a second message begins on a line that another writer had not ended.
GLUE = re.compile(
    rf"(?<=\S) ?(?=\[rank\d+\]:|\([A-Za-z][\w:.-]{{0,60}} pid=\d+\) |\[\d{{4}}-\d\d-\d\d {_CLOCK}[ \]]"
    rf"|(?<![A-Z\[]){_LEVEL} \d\d-\d\d {_CLOCK} )"
)


@dataclass(frozen=True)
class Prefix:
    end: int
    time: float | None
    worker: str | None
    level: Level | None


def read_prefix(text: str) -> Prefix:
    found: dict[str, list[str]] = {"time": [], "worker": [], "level": []}
    end = 0
    for _ in range(_MOST_PREFIXES):
        if not (match := _PREFIX.match(text, end)):
            break
        end = match.end()
        for field, value in zip(_FIELDS, match.groups(), strict=True):
            if value:
                found[field].append(value)
    if word := _LEVEL_WORD.match(text, end):
        found["level"].append(word[1] or word[2])
    workers = dict.fromkeys(f"rank{name}" if name.isdigit() else name for name in found["worker"])
    return Prefix(
        end,
        time=seconds_into_year(found["time"][0]) if found["time"] else None,
        worker=" ".join(workers) or None,
        level=level_named(found["level"][-1]) if found["level"] else None,
    )


def level_named(name: str) -> Level:
    return _LEVELS.get(name[:1].upper(), "info")


def seconds_into_year(written: str) -> float | None:
    if not (time := _TIME_PARTS.match(written)):
        return None
    seconds = int(time["hour"]) * 3600 + int(time["minute"]) * 60 + float(f"{time['second']}.{time['fraction'] or 0}")
    if time["sign"]:
        seconds -= int(f"{time['sign']}1") * (int(time["zone_hour"]) * 3600 + int(time["zone_minute"]) * 60)
    if not (date := _MONTH_AND_DAY.match(time["date"])):
        return seconds % DAY
    month = _MONTHS.index(date[3]) if date[3] in _MONTHS else (int(date[1] or 1) - 1) % 12
    return (_DAYS_BEFORE[month] + int(date[2] or date[4]) + 1) * DAY + seconds


def prefix_end(text: str) -> int:
    end = 0
    while match := _PREFIX.match(text, end):
        end = match.end()
    return end

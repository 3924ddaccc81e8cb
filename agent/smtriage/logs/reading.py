"""From a set of inputs to the logs that triage judges."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace

from smtriage.errors import InputError
from smtriage.hardware import Hardware
from smtriage.logs.chunks import Span, Window
from smtriage.logs.cleaning import clean_lines
from smtriage.logs.environment import environment_hints
from smtriage.logs.log import Log
from smtriage.logs.prefilter import Prefilter
from smtriage.logs.prefixes import read_prefix
from smtriage.logs.sieve import Sieve
from smtriage.logs.sources import LogSet, Source
from smtriage.logs.tracebacks import TRACEBACK, frame_of, is_exception
from smtriage.logs.wrapping import joined

WHOLE_BYTES = 64 * 2**10
END_BYTES = 12 * 2**10  # of a longer log, this much is kept from each end
_PLENTY_OF_LINES = 20_000  # once earlier logs have given this many, less is kept for its own sake


def read_logs(
    sources: LogSet,
    anchors: Iterable[str],
    hardware: Hardware,
    kind_of: Callable[[str], Hashable] | None = None,
    broad: Iterable[str] = (),
) -> list[Log]:
    """Anchors are short literals; the broad ones are given up in a log that is full of them.

    `kind_of` says what a line is recognised as, if anything. Some lines of each kind are kept, with their context.
    """
    prefilter = Prefilter(list(anchors), list(broad), environment_hints(hardware), kind_of or bool)
    logs: list[Log] = []
    kept_lines = 0
    for source in sources:
        spans = _spans(source, sieve := Sieve(prefilter), share=1 if kept_lines < _PLENTY_OF_LINES else 1 / 8)
        logs.append(_checked(source.path, spans, sieve, sources))
        kept_lines += len(logs[-1].lines)
    if not logs:
        raise InputError(" ".join(sources.notices[:5]) or "the input holds no files.")
    return [replace(log, cut_off=True) if log.path in sources.damaged else log for log in logs]


def _spans(source: Source, sieve: Sieve, share: float) -> list[Span]:
    whole, each_end = int(WHOLE_BYTES * share), int(END_BYTES * share)
    spans: list[Span] = []
    for window in Window().slide(source.chunks):
        size = len(window.data)
        if window.is_last and window.offset + size <= whole:
            return [window.span(0, size)]
        if not window.offset:
            spans.append(window.span(0, window.line_at(each_end)[1]))
        spans += sieve.sift(window)
        if window.is_last:
            spans.append(window.span(window.line_at(size - each_end)[0], size))
    return list(_merged(spans))


def _checked(path: str, spans: list[Span], sieve: Sieve, sources: LogSet) -> Log:
    """The log, with a notice if any of it is missing."""
    lines = tuple(line for span in spans for line in joined(list(clean_lines(path, span))))
    log = Log(path, lines, lines[-1].number)
    if sieve.overflowed:
        sources.notify(f"{log.path} has more kinds of error than can be kept, and the later ones were left out.")
    if _ends_in_traceback(log):
        sources.notify(f"{log.path} is cut off: it ends inside a traceback, before the error.")
        return replace(log, cut_off=True)
    # A paste seldom ends in a line break either, but a logger's line does.
    if not spans[-1].data.endswith((b"\n", b"\r")) and log.line_count > 1 and read_prefix(lines[-1].original).time:
        sources.notify(f"{log.path} may be cut off: its last line is unfinished.")
    return log


def _merged(spans: list[Span]) -> Iterator[Span]:
    first, *others = sorted(spans)
    data = bytearray(first.data)
    for span in others:
        overlap = first.offset + len(data) - span.offset
        if overlap < 0:
            yield replace(first, data=bytes(data))
            first, data = span, bytearray()
        data += span.data[max(overlap, 0) :]
    yield replace(first, data=bytes(data))


def _ends_in_traceback(log: Log) -> bool:
    last = [line for line in log.lines[-20:] if line.text][-3:]
    for line in reversed(last):
        if frame_of(line) or TRACEBACK in line.text:
            return True
        if not line.indent or is_exception(line):
            break
    return False

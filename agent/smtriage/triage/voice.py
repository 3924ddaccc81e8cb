"""Who speaks in a line, and how gravely: the same words mean less in a warning or in a reporter's guess."""

from typing import Literal

from smtriage.knowledge.vocabulary import says
from smtriage.logs import Line

Voice = Literal["error", "plain", "prose", "warning", "info"]
MILD = ("warning", "info")


def voice_of(line: Line, start: int) -> Voice:
    """`start` is where the matched words begin."""
    text, before = line.message, line.message[:start]
    is_quoted = any(before.count(mark) % 2 for mark in '`"')
    if line.level == "warning" or says("warning-mark", before or text):
        return "warning"
    if says("source-line", text):
        return "plain"
    # Schedulers pass a child's errors on at the level INFO.
    if line.level == "info" or says("info-mark", before or text):
        return "error" if says("raised", text) and not says("carries-on", text) else "info"
    if says("error-mark", text) and (is_quoted or not says("prose", before)):
        return "error"
    if says("carries-on", text):
        return "warning"
    if says("prose", text) and not is_quoted:
        return "prose"
    return "error" if line.level == "error" else "plain"

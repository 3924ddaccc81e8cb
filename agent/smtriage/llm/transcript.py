"""The record of one investigation, kept whether or not it led anywhere."""

import json
from collections.abc import Sequence
from pathlib import Path

from langchain_core.messages import AIMessage, BaseMessage

from smtriage.edits import write_atomically
from smtriage.redaction import redact

VERSION = 1
_ROLES = {"human": "user", "ai": "assistant"}


def write_transcript(path: Path, messages: Sequence[BaseMessage], **outcome: object) -> None:
    transcript = {"version": VERSION, **outcome, "messages": [_entry(message) for message in messages]}
    write_atomically(path, json.dumps(transcript, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n")


def _entry(message: BaseMessage) -> dict[str, object]:
    entry: dict[str, object] = {"role": _ROLES.get(message.type, message.type), "content": redact(message.text)}
    if isinstance(message, AIMessage):
        calls = [(call["name"], json.dumps(call["args"], ensure_ascii=False)) for call in message.tool_calls]
        calls += [(call["name"] or "", call["args"] or "") for call in message.invalid_tool_calls]
        entry["tool_calls"] = [{"name": redact(name), "arguments": redact(arguments)} for name, arguments in calls]
    return entry

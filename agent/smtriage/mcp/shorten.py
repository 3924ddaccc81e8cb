"""Making a result fit a context window, and saying what that cost. Lists are ranked, so their ends go."""

from typing import Any, TypeVar

from smtriage.mcp.results import Audited, Result
from smtriage.redaction import redact
from smtriage.render.json import as_data

_MOST_CHARACTERS = 16_000
_MOST_ITEMS = (50, 30, 20, 10, 5, 2, 1)
_LONGEST_TEXT = 1500
_CUT = " [cut]"

Shape = TypeVar("Shape", bound=Result)


def shortened(shape: type[Shape], result: object, notices: list[str]) -> Shape:
    whole = as_data(result)
    whole["notices"] = [*notices, *whole["notices"]]
    lengths = {key: len(value) for key, value in whole.items() if key in shape.model_fields and isinstance(value, list)}
    for most in _MOST_ITEMS:
        short = shape.model_validate(_clipped(whole | {key: whole[key][:most] for key in lengths}))
        if len(written := short.model_dump_json()) <= _MOST_CHARACTERS:
            break
    cuts = [f"Cut to the first {most} of {length:,} {key}." for key, length in lengths.items() if length > most]
    if f'{_CUT}"' in written:
        cuts.append(f"Texts that end in{_CUT} were longer.")
    if cuts:
        short.truncated = True
        short.notices += [*cuts, "Name fewer paths, or run the smtriage command, to see the rest."]
    return short


def attach_patch(result: Audited, diff: str) -> None:
    """Whole or not at all: cut or redacted, it would not apply."""
    fault = "is too long" if len(diff) > _MOST_CHARACTERS else "shows a secret" if redact(diff) != diff else None
    if fault:
        result.truncated = True
        result.notices.append(f"The patch {fault}. Name fewer paths, or run `smtriage audit --patch`.")
    else:
        result.patch = diff


def _clipped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _clipped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_clipped(item) for item in value]
    if isinstance(value, str):
        text = redact(value).encode(errors="replace").decode()  # a file's name need not be valid UTF-8
        return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + _CUT
    return value

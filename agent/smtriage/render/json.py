"""Any result as JSON. A dataclass's fields are its keys, less those marked `metadata={"json": False}`."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

SCHEMA = 1


def as_data(value: object) -> Any:
    if is_dataclass(value):
        return {f.name: as_data(getattr(value, f.name)) for f in fields(value) if f.metadata.get("json", True)}
    if isinstance(value, dict):
        return {key: as_data(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [as_data(item) for item in value]  # type: ignore[attr-defined]
    return value if value is None or isinstance(value, int | float) else str(value)


def render_json(result: object) -> str:
    return json.dumps({"schema": SCHEMA, **as_data(result)}, indent=2, ensure_ascii=False)

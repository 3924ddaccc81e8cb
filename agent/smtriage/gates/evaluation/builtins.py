"""The few functions and methods of the languages themselves that an architecture passes through."""

import re
from collections.abc import Callable

from smtriage.gates.evaluation.logic import Maybe
from smtriage.gates.evaluation.values import Gpu, Table, Value, compare
from smtriage.gates.names import word_set

# Each takes the object that it is called on, if any, then its arguments, and last what to give where it cannot tell.
Builtin = Callable[[Value, tuple[Value, ...], Maybe], Value]

_LONGEST_RANGE = 1000


def _unchanged(receiver: Value, arguments: tuple[Value, ...], unknown: Maybe) -> Value:
    return arguments if len(arguments) > 1 else arguments[0] if arguments else receiver or unknown


def _converted(kind: type) -> Builtin:
    def convert(receiver: Value, arguments: tuple[Value, ...], unknown: Maybe) -> Value:
        value = _unchanged(receiver, arguments, unknown)
        try:
            return kind(value) if isinstance(value, int | float | str) else value
        except (ValueError, OverflowError):
            return unknown

    return convert


def _text(receiver: Value, arguments: tuple[Value, ...], unknown: Maybe) -> Value:
    """Any text made from the GPU is one of its spellings."""
    if gpu := next((argument for argument in arguments if isinstance(argument, Gpu)), None):
        return gpu
    if not isinstance(receiver, str) or not all(isinstance(argument, int | str) for argument in arguments):
        return unknown
    parts = iter(arguments)
    return re.sub(r"\{\}", lambda field: str(next(parts, "")), receiver) if "{}" in receiver else unknown


def _starts_with(receiver: Value, arguments: tuple[Value, ...], unknown: Maybe) -> Value:
    prefixes = arguments[0] if arguments and isinstance(arguments[0], tuple) else arguments
    if not all(isinstance(prefix, str) for prefix in prefixes):
        return unknown
    return compare("matches", receiver, f"^(?:{'|'.join(map(re.escape, prefixes))})", unknown)


def _get(receiver: Value, arguments: tuple[Value, ...], unknown: Maybe) -> Value:
    """Only where it rewrites some keys and passes the rest: {103: 100}.get(sm, sm)."""
    rewrites = isinstance(receiver, Table) and len(arguments) == 2 and arguments[0] == arguments[1]
    return receiver.get(*arguments, unknown) if rewrites else unknown


def _range(receiver: Value, arguments: tuple[Value, ...], unknown: Maybe) -> Value:
    is_short = len(arguments) == 2 and all(isinstance(end, int) and abs(end) < _LONGEST_RANGE for end in arguments)
    return tuple(range(*arguments)) if is_short else unknown


BUILTINS: dict[str, Builtin] = {
    "startswith": _starts_with,
    "int": _converted(int),
    "float": _converted(float),
    "str": _converted(str),
    "to_string": _converted(str),
    "get": _get,
    "range": _range,
    **dict.fromkeys(("format", "join", "map"), _text),
    **dict.fromkeys(
        word_set(
            "bool tuple list set frozenset sorted any all lower strip keys "
            "const_expr static_cast likely unlikely make_pair make_tuple tie value to_int as_version_str "
            "__CUDA_ARCH_HAS_FEATURE__"
        ),
        _unchanged,
    ),
}

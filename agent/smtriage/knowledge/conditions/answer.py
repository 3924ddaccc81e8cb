"""A condition answers yes, no, or None where the input does not say."""

from collections.abc import Callable

from smtriage.knowledge.situation import Situation

Answer = bool | None
Condition = Callable[[Situation, str], Answer]  # the string is its argument, which most leave empty

"""The rules. Each judges claims, never raw text, and has a section in docs/check.md and eval cases of its own."""

from smtriage.claims.rules import (
    false_compatibility,
    false_range,
    missing_feature,
    toolkit_too_old,
    unknown_target,
    wrong_arch,
    wrong_generation,
    wrong_shared_memory,
)

RULES = (
    wrong_arch.RULE,
    wrong_generation.RULE,
    missing_feature.RULE,
    wrong_shared_memory.RULE,
    toolkit_too_old.RULE,
    unknown_target.RULE,
    false_compatibility.RULE,
    false_range.RULE,
)

"""Telling that several files are one, built once for each architecture: sm90/ops.so and sm100/ops.so."""

import posixpath
import re

from smtriage.binaries.images import Code

_TARGET = re.compile(r"(?:sm|compute|cc|arch|cu(?:da)?)[_-]?\d{1,3}[\dx][af]?(?!\d)", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![a-z\d])(\d{2,3})[af]?(?![a-z\d])")
_WORD = re.compile(r"[a-z]+\d*", re.IGNORECASE)
_STARS = re.compile(r"\*(?:[_-]?\*)+")


def name_pattern(path: str, code: Code, gpu_names: set[str]) -> str:
    """The path with a star for each architecture or toolkit in it. A kernel's .cubin and its .ptx share one, too."""
    own_numbers = {str(image.target.sm) for image in code.images}
    pattern = _TARGET.sub("*", path if code.linked else posixpath.splitext(path)[0])
    pattern = _NUMBER.sub(lambda match: "*" if match[1] in own_numbers else match[0], pattern)
    pattern = _WORD.sub(lambda match: "*" if match[0].lower() in gpu_names else match[0], pattern)
    return _STARS.sub("*", pattern)

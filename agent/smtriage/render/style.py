"""Colour for terminal text. The command line strips it again where the output is no terminal."""

import re

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def paint(text: object, *styles: str) -> str:
    """Pass every text that came from a user through here, even with no style: it cannot then steer the terminal."""
    safe = _CONTROL.sub("\ufffd", str(text))
    return f"\x1b[{';'.join(str(_CODES[style]) for style in styles)}m{safe}\x1b[0m" if styles else safe

"""Taking inline markup out of a run, so that only its words are left."""

import html
import re
import unicodedata

from smtriage.claims.runs import Run

INLINE_TAGS = "a|abbr|b|big|code|del|em|font|i|ins|kbd|mark|s|samp|small|span|strike|strong|sub|sup|tt|u|var"

_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\[nt](?![a-z]{3,}\{)|\\[^\w\s]|\\_|&#?\w{2,8};|[^\0-\x7f\u4e00-\u9fff]")
_LINK_TARGET = r"\](?:\((?:[^()\s]|\(\w*\)){1,500}\)|\[[\w -]{0,40}\](?![\[\]]))"
_MARKUP = re.compile(
    rf"""(?P<withdrawn> ~~[^~]{{1,500}}~~ | <(?P<struck>del|s|strike)\b[^<>]{{0,200}}>.{{0,500}}?</(?P=struck)>
           | \{{\{{[^{{}}]{{0,200}}\}}\}} | \$\{{\w+\}} | https?://[^\s<>"')\]]+ )
       | (?P<gap> </?(?:br|p|li|div|td|th)\b[^<>]{{0,500}}> | \{{%(?!-?\s(?:el)?if\s)[^{{}}]{{0,200}}%\}}
           | <!-- | smtriage:\s?ignore[\w-]*\[[\w ,-]{{1,200}}\] | \s{{2,}} | \.{{4,}} | \*/(?!\w) )
       | </?(?:{INLINE_TAGS})(?:\s[^<>]{{0,500}})?>
       | \[(?=[^\[\]]{{1,200}}{_LINK_TARGET}) | !(?=\[) | {_LINK_TARGET} | \[\^\w{{1,20}}\]    # Markdown links
       | :[a-z]{{2,12}}:(?=`) | \A:(?=\w[^:]{{0,30}}:\s)                                     # reST
       | \\[a-z]{{2,12}}\{{ | \}}(?=[),])                                                  # TeX
       | \*+ | _(?<![a-z0-9_]_)_* | _(?<!__)_*+(?![a-z0-9])                                 # emphasis""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
# Most runs hold none of it.
_MAY_HOLD_MARKUP = re.compile(r"[~<{*\[\\]|://|:`|^:|\s\s|\.\.|\b_|_\b")
_LOOKALIKES = {"‐": "-", "−": "-", "’": "'", "‘": "'", "\u200b": "", "\u00ad": "", "\ufeff": "", "®": "", "™": ""}


def without_markup(run: Run) -> Run:
    """What is struck out, a placeholder or an address leaves a word that means nothing."""
    run = run.replace(_ESCAPE, _unescaped)
    if not _MAY_HOLD_MARKUP.search(run.text):
        return run
    return run.replace(_MARKUP, lambda match: " x " if match["withdrawn"] else " " * bool(match["gap"]))


def _unescaped(match: re.Match[str]) -> str:
    written = match[0]
    if written.startswith("\\"):
        written = chr(int(written[2:], 16)) if written[1] == "u" else " " if written[1] in "nt" else written[1]
    plain = _LOOKALIKES.get(written := html.unescape(written), unicodedata.normalize("NFKC", written))
    return _LOOKALIKES.get(plain, plain)

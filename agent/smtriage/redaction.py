"""Taking secrets out of text before it reaches a model or an output. Every line stays where it was."""

import os
import re

MASK = "[REDACTED]"

# Credentials that their issuers made recognisable.
_TOKENS = (
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_\w{20,}",
    r"gl(?:pat|rt|dt|cbt)-[\w-]{16,}",
    r"hf_[A-Za-z0-9]{20,}",
    r"[sr]k[-_](?:proj|ant|svcacct|admin|or|live|test)[-_][\w-]{12,}",
    r"sk-[A-Za-z0-9_-]{20,}",
    r"nvapi-[\w-]{20,}",
    r"xox[a-z]-[\w-]{10,}",
    r"xapp-\d-[\w-]{10,}",
    r"A[KS]IA[A-Z0-9]{16}",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w-]{20,}",
    r"(?:npm|gsk|dckr_pat|wandb_v1|lsv2_[a-z]{2})_[\w-]{24,}",
    r"pypi-Ag[\w-]{30,}",
    r"eyJ[\w-]{8,4096}\.[\w-]{8,}\.[\w-]*",
)
_SECRET_NAME = (
    r"(?:(?:api|access|secret|private|account|license|auth|signing|master|encryption)[ _-]?key|_key(?-i:(?<=_KEY))"
    r"|token|secret|passw(?:or)?d|passphrase|[_-]pwd|[_-]pass|_pat|_auth|credentials?)"
)
_VALUE = r"""(?:\\?["'](?P<quoted>[^"'\\\n]{1,4096})\\?["']|\\?["']?(?P<bare>[^\s"'\\,;&=(\[{][^\s"'\\,;&]*))"""
# Where a pattern has groups, only the last one that matched is masked.
_BY_FORM = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(_TOKENS)})")
_BY_PLACE = re.compile(
    r"""://[^\s/:@]{0,256}:([^\s/]{1,512})@
      | ://([\w-]{20,512})@
      | hooks\.slack\.com/(?:services|commands|actions|workflows)/([\w/-]+)
      | [?&](?:sig|signature|x-(?:amz|goog)-(?:signature|credential)|key|jwt)=([^\s&"']{8,})
      | authorization\\?["']?[ \t]{0,4}[:=][ \t]{0,4}\\?["']?(?:(?:bearer|basic|token)[ ]+)?+([\w.~+/=-]{8,})
      | \bbearer[ ]+((?=[\w.~+/=-]{0,64}[\d_-])[\w.~+/=-]{8,}|[\w.~+/=-]{20,})
      | \bcookie:[ ]+([\w-]{1,64}=[^\n"']+)
      | \blogin\b[^\n]{0,200}?[ ]-p[ ]+(\S+)
      | \bsshpass[ ]+-p[ ]*(\S+)
      | <(?:password|token|secret|api_?key)>([^<\n]{1,512})</
      | "auth":[ ]?"([\w+/=]{12,})"
      | (?:token|secret|password|key)%3D([\w.~-]{8,})
      | \bpassword[ ]is[ ]((?=\S{0,64}\d)\S{6,})
      | \(["'][A-Z_]{0,40}(?:TOKEN|SECRET|PASSWORD|_KEY)["'],[ ]?["']([^"'\n]{8,})
      | api[_-]?keys?["']?[:=][ ]?\[([^\]\n]{1,1024},[^\]\n]{1,1024})\]
      | \bwandb[ ]login[ ]+([0-9a-f]{40})
      | \bcurl\b[^\n]{0,200}?[ ](?:-u|--user)[ ]+[^\s:]{1,256}:(\S+)""",
    re.IGNORECASE | re.VERBOSE,
)
_BY_NAME = re.compile(
    rf"""(?:--[a-z-]{{0,24}}{_SECRET_NAME}(?:[ ]+|["'],[ ]?)(?!-)
          | (?P<name>{_SECRET_NAME})\\?["']?\]?[ \t]{{0,16}}(?:=>|[:=])[ \t]{{0,4}}\[?){_VALUE}""",
    re.IGNORECASE | re.VERBOSE,
)
# Inference logs are full of tokens that are no secret: eos_token='</s>', "time per token: 12.5ms".
_HARMLESS = re.compile(r"(?:none|null|true|false|\*+|<.*>|\$.*|REDACTED\].*|os\.environ.*)[)\]}.]*", re.IGNORECASE)
_HARMLESS_TOKEN = re.compile(r".{,7}|[\d.]{,12}[a-z/]{,8}[)\]}]*|\[\w+\]|[a-z_]{,15}\)?|self\..*")
_PRIVATE_KEY = re.compile(r"(?s)(-----BEGIN [A-Z ]{,20}PRIVATE KEY[A-Z ]{,6}-----)(.*?)(?=-----END|\n\s*\n|\Z)")
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{16,}|(?<=\n)[A-Za-z0-9+/=]+(?=\s*\Z)")
# A line from the middle of a key block, seen without the block's first line.
_KEY_LINE = re.compile(
    r"(?m)(?<!\S)(?=\S{,63}[A-Z])(?=\S{,63}[g-z])(?!_Z|/)(?:[A-Za-z0-9+/]{64}|[A-Za-z0-9+/]{70})\r?$"
)
_CUES = re.compile(r"key|token|secret|pass|pwd|_pat|auth|credential|bearer|cookie|login|curl|://")
_OWN_SECRETS = (
    *("OPENAI_API_KEY", "GITHUB_TOKEN", "GITHUB_WEBHOOK_SECRET"),
    *("SLACK_SIGNING_SECRET", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"),
)
_SHORTEST_OWN_SECRET = 12  # a local model server is given a word such as "none" for its key


def redact(text: str) -> str:
    for name in _OWN_SECRETS:
        if len(secret := os.environ.get(name, "").strip()) >= _SHORTEST_OWN_SECRET:
            text = text.replace(secret, MASK)
    text = _KEY_LINE.sub(MASK, _BY_FORM.sub(MASK, text))
    if not _CUES.search(text.lower()):
        return text
    text = _PRIVATE_KEY.sub(lambda block: block[1] + _KEY_MATERIAL.sub(MASK, block[2]), text)
    return _BY_NAME.sub(_masked_unless_harmless, _BY_PLACE.sub(_masked, text))


def _masked_unless_harmless(match: re.Match[str]) -> str:
    value = match["quoted"] or match["bare"]
    is_token = (match["name"] or "").endswith(("token", "Token"))
    return match[0] if _HARMLESS.fullmatch(value) or (is_token and _HARMLESS_TOKEN.fullmatch(value)) else _masked(match)


def _masked(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]

"""Tests that tell the two architectures apart and shut nobody out: other numbers, and the sibling's own troubles."""

import re

from smtriage.gates import names
from smtriage.gates.expression import ORDERINGS, Expr
from smtriage.gates.judging.inquiry import STRANGERS, Inquiry
from smtriage.gates.site import Body, Site
from smtriage.gates.spelling import in_literal

_TROUBLE = re.compile(
    r"(?i)work[ _-]?around|errat(?:um|a)|(?:wrong|incorrect) (?:result|output)|miscompil|deadlock|regression"
    r"|(?<![a-z])(?:war|bugs?|buggy|hangs?|broken|quirks?|nans?|crash(?:es)?)(?![a-z])"
)
_MAKESHIFT = re.compile(
    r"(?i)(?<![a-z])(?:warn(?:ing)?|fallback|naive|slow(?:er)?|safe|disabled?)(?![a-z])|reference_|= min\("
)
_GIVES_A_STRING = re.compile(r"""(?:return|[\w.]+\s*=)\s*(["'])(?P<string>[^"']{1,60})\1;?""")
_PAIR = re.compile(r"\(\d+, \d\)")
_LINES_ABOVE = 2  # in which a comment is about the test
_SHORT_ARM = 400  # characters. A longer arm does real work, whatever words it has.


def is_about_another_number(inquiry: Inquiry, site: Site) -> bool:
    parts = list(site.condition.walk())
    bounds = {side.text for part in parts if part.op in ORDERINGS for side in part.args}
    if bounds >= {"0", "100"} and len(bounds - {"0", "100"}) == 1:  # a percentage
        return True
    if not any(names.role(part.name) == "minor" for part in parts):
        return False
    return _is_about_a_toolkit(site, parts) or not _asks_for_major(inquiry, site)


def is_workaround(site: Site) -> bool:
    """Whether the arm that the sibling enters is the worse one."""
    source, line = site.source, site.source.document.position(site.span.start)[0]
    above = (source.document.line(number) for number in range(max(line - _LINES_ABOVE, 1), line))
    if any(text.lstrip().startswith(source.comment) and _TROUBLE.search(text) for text in above):
        return True
    arm = source.text[site.span.start : site.then.span.end]
    return len(arm) < _SHORT_ARM and _TROUBLE.search(arm) is not None


def is_makeshift(site: Site, body: Body) -> bool:
    code = site.source.at(body.span)
    return len(code) < _SHORT_ARM and _MAKESHIFT.search(code) is not None


def is_a_label(inquiry: Inquiry, site: Site, body: Body) -> bool:
    """`return "B200"` says which GPU it is, and gives it nothing."""
    given = _GIVES_A_STRING.fullmatch(site.source.text, *body.span)
    mentions = inquiry.hardware.mentions(given["string"]) if given else []
    return any(mention.kind == "gpu" and not (mention.embedded or mention.everyday) for mention in mentions)


def _is_about_a_toolkit(site: Site, parts: list[Expr]) -> bool:
    scope = site.source.at(site.context.scope)
    is_named_so = names.is_about_software(site.context.function or "") and names.is_about_software(scope)
    pairs = [part for part in parts if part.op == "list" and _PAIR.fullmatch(part.text)]
    unknown = [pair for pair in pairs if not in_literal(pair)]  # (11, 8) beside (12, 0)
    return is_named_so or 2 * len(unknown) >= len(pairs) > 1 or names.is_only_about_versions(scope)


def _asks_for_major(inquiry: Inquiry, site: Site) -> bool:
    """`minor == 0` is about the sibling only where its major number was asked for too."""
    like, source = inquiry.like.target, site.source
    same_minor = STRANGERS[-1] // 10 * 10 + like.minor
    tests = (site.condition, *site.context.within)
    if any(inquiry.chance(test, source, like.sm) != inquiry.chance(test, source, same_minor) for test in tests):
        return True
    before = source.text[site.context.scope.start : site.span.end]
    return re.search(rf"(?i)major\w*\W+{like.major}\b", before) is not None

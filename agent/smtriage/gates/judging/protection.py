"""What a gate protects. Where the GPU cannot run that, the gate is right."""

import re
from collections.abc import Iterable
from dataclasses import replace

from smtriage.gates.expression import Span
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.site import Source
from smtriage.hardware import Feature

_WORD_START = "(?<![a-z])"
# What libraries call an instruction, beside the PTX that the hardware facts know it by.
_ALSO_CALLED = {
    "tcgen05": rf"(?i:{_WORD_START}(?:tcgen05|tmem|umma))|Tcgen05|Tmem|TensorMemory",
    "tcgen05-int8": r"(?:TCGEN05|\d_MMA)_S8",
    "stochastic-rounding": r"(?i:cvt_rs)",
    "wgmma": rf"(?i:{_WORD_START}w?gmma)|Wgmma",
}
_COMMENT = {"#": re.compile(r"#[^\n]*"), "//": re.compile(r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")}
_SHARED_MEMORY = re.compile(
    r"(?i)(?:smem|shared|shmem)[^\n;]{0,80}?\b(?:(\d{2,3})[uU]? *(?:\* *1024|<< *10)|(\d{5,6})\b)"
)
_CALLED = re.compile(r"\b(\w{4,})\s*(?:<[^;()]*>\s*)?\(")
_LONGEST_READ = 20_000  # characters
_MOST_CALLS = 20


def justified(inquiry: Inquiry, rulings: list[Ruling]) -> list[Ruling]:
    """The rulings, with those that are right to shut the GPU out marked so."""
    features = reversed(inquiry.hardware.features.values())  # the broadest first
    lacking = [one for one in features if one.instruction and _only_sibling_has(inquiry, one)]
    return [_justify(inquiry, ruling, lacking) for ruling in rulings]


def _justify(inquiry: Inquiry, ruling: Ruling, lacking: list[Feature]) -> Ruling:
    arch, like, code = inquiry.arch, inquiry.like, protected_code(ruling)
    for feature in lacking:
        if _uses(inquiry, ruling, code, _spellings(feature)):
            detail = f"What it protects uses {feature.title}, which {arch} lacks."
            return replace(ruling, verdict="justified", lacks=feature.name, detail=detail)
    for kibibytes, size in _SHARED_MEMORY.findall(code) if arch.shared_memory < like.shared_memory else ():
        wanted = int(kibibytes) if kibibytes else int(size) // 1024
        if arch.shared_memory[0] < wanted <= like.shared_memory[1]:
            detail = f"What it protects uses {wanted} KiB of shared memory, and {arch} has {arch.shared_memory[0]}."
            return replace(ruling, verdict="justified", lacks="shared-memory", detail=detail)
    return ruling


def protected_code(ruling: Ruling) -> str:
    site = ruling.site
    spans = [site.span, ruling.protected.span, ruling.taken.refusal or Span(0, 0)]
    if ruling.taken.refusal and ruling.protected.outcome == "nothing":  # a check protects what comes after it
        spans.append(Span(site.context.statement.end, site.context.block.end))
    elif ruling.protected.span.start > site.context.statement.end:
        spans.append(Span(ruling.protected.span.end, site.context.block.end))
    return " ".join([site.context.function or "", *(_code(site.source, span) for span in spans)])


def callees(ruling: Ruling, code: str, homes: Iterable[Source]) -> str:
    """The bodies of the functions that the code calls, as far as these files define them."""
    called = list(dict.fromkeys(_CALLED.findall(code)))[:_MOST_CALLS]
    found = (one for home in homes for name in called for one in home.definitions(name) if one.parameters is not None)
    others = (
        one for one in found if one.source is not ruling.site.source or not one.span.holds(ruling.site.span.start)
    )
    return " ".join(_code(function.source, function.span) for function in others)


def _only_sibling_has(inquiry: Inquiry, feature: Feature) -> bool:
    return feature.exists_on(inquiry.like) and not feature.exists_on(inquiry.arch)


def _spellings(feature: Feature) -> str:
    ptx = feature.instruction and feature.instruction.pattern
    return "|".join(filter(None, (ptx, _ALSO_CALLED.get(feature.name))))


def _uses(inquiry: Inquiry, ruling: Ruling, code: str, instruction: str) -> bool:
    """In the code itself, or in a function that it calls. A refusal is followed into the files that its own names."""
    source = ruling.site.source
    homes = [source]
    if ruling.taken.refusal and not inquiry.is_one_family:
        users = inquiry.project.mentioning(instruction.replace(_WORD_START, ""))  # RE2 cannot look behind
        homes += [home for home in users if home is not source and source.mentions_file(home)]
    return any(re.search(instruction, text) for text in (code, callees(ruling, code, homes)))


def _code(source: Source, span: Span) -> str:
    return _COMMENT[source.comment].sub("", source.text[span.start : min(span.end, span.start + _LONGEST_READ)])

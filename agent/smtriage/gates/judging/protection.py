"""What a gate protects. Where the GPU cannot run that, the gate is right."""

import re
from dataclasses import replace

from smtriage.gates.expression import Span
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.site import Source
from smtriage.hardware import Feature

# What libraries call an instruction, beside the PTX that the hardware facts know it by.
_ALSO_CALLED = {
    "tcgen05": r"(?i:(?<![a-z])(?:tcgen05|tmem|umma))|Tcgen05|Tmem|TensorMemory",
    "tcgen05-int8": r"(?:TCGEN05|\d_MMA)_S8",
    "stochastic-rounding": r"(?i:cvt_rs)",
    "wgmma": r"(?i:(?<![a-z])w?gmma)|Wgmma",
}
_COMMENT = {"#": re.compile(r"#[^\n]*"), "//": re.compile(r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")}
_SHARED_MEMORY = re.compile(
    r"(?i)(?:smem|shared|shmem)[^\n;]{0,80}?\b(?:(\d{2,3})[uU]? *(?:\* *1024|<< *10)|(\d{5,6})\b)"
)
_CALLED = re.compile(r"\b(\w{4,})\s*(?:<[^;()]*>\s*)?\(")
_LONGEST_READ = 20_000  # characters
_MOST_CALLS = 20


def justified(inquiry: Inquiry, source: Source, rulings: list[Ruling]) -> list[Ruling]:
    """The rulings of one file, with those that are right to shut the GPU out marked so."""
    lacking = [
        (feature, re.compile("|".join(filter(None, (feature.instruction.pattern, _ALSO_CALLED.get(name))))))
        for name, feature in reversed(inquiry.hardware.features.items())  # the broadest first
        if rulings and feature.instruction and feature.exists_on(inquiry.like) and not feature.exists_on(inquiry.arch)
    ]
    used = [(feature, pattern) for feature, pattern in lacking if pattern.search(source.text)]
    return [_justify(inquiry, ruling, used) for ruling in rulings]


def _justify(inquiry: Inquiry, ruling: Ruling, lacking: list[tuple[Feature, re.Pattern[str]]]) -> Ruling:
    arch, like, code = inquiry.arch, inquiry.like, protected_code(ruling)
    for feature, pattern in lacking:
        if pattern.search(code) or pattern.search(_callees(ruling, code)):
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


def _callees(ruling: Ruling, code: str) -> str:
    source = ruling.site.source
    called = list(dict.fromkeys(_CALLED.findall(code)))[:_MOST_CALLS]
    functions = (found for name in called for found in source.definitions(name) if found.parameters is not None)
    return " ".join(_code(source, found.span) for found in functions if not found.span.holds(ruling.site.span.start))


def _code(source: Source, span: Span) -> str:
    return _COMMENT[source.comment].sub("", source.text[span.start : min(span.end, span.start + _LONGEST_READ)])

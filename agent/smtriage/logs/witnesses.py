"""What each mention of a GPU or an architecture says about the machine that a log comes from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from smtriage.hardware import Device, Hardware, Mention, parse_target
from smtriage.logs.cues import Weight, weigh
from smtriage.logs.line import Line

_CONTEXT = 110  # characters on each side
_MOST_MENTIONS = 40  # on one line
# People leave the brand off a consumer card. Without one of these signs, four digits are only a number.
_BARE_MODEL = re.compile(
    r"""(?P<before>(?:\b(?:on|my|our|an?|the|with|using|and|or|for|to|from|nvidia|geforce|gpus?|cards?|is|dual|two):?\ |\d\ ?[x×*]\ ?|[\u3000-\u9fff，]\ ?|^))?
        (?<![a-wyz\d.:=#_/-])(?P<model>\d\d[1-9]0(?P<edition>\ ?(?:ti|super)|d)?)s?(?![a-z\d%_/-]|[.,:]\d)
        (?P<after>\ ?(?:laptop|mobile|gpu|card|\(?\d\d?\ ?gb?\b|[\u3000-\u9fff]))?
        (?!\ ?(?:tokens?|steps?|bytes?|[kmg]i?b|ms|seconds?|samples?|requests?|blocks?|lines?|files?|[个条次步]|\d))""",
    re.IGNORECASE | re.VERBOSE,
)
_CLIPPED_MODEL = re.compile(r"(TX \d{3})\.\.\.")  # by nvidia-smi's table
_SERIES = re.compile(
    r"\b[RG]TX[ -]?(\d0)(?:xx|x0|00[ -]series|[ -]?series|\b)|(?<!\d)(\d0)(?:[ -]series|xx\b| ?系)", re.IGNORECASE
)
# Capabilities that are printed without the words that the scanner knows them by.
_PRINTED = re.compile(
    r"""major[=:]\ ?(\d\d?,?\ minor[=:]\ ?\d)\b
      | (?:^|KeyError:\ |_capability\(\d?\)[\ :=>-]*|(?:got|found|current\w*|is):?\ )(\(\d\d?,\ ?\d\))
      | (?:\bcompute=|Minor\ version\ number:\ +|\(CC\)\ |KeyError:\ '?)(\d\d?\.\d|\d{2,3})\b(?!\.\d)
      | (?:\b(?:arch\w*|sm|capability)\b.{0,200}\b(?:got|found|current(?:\ one)?(?:\ is)?):?|\barch\w*\ list\ (?:set\ )?to
          | (?:unsupported|unknown)\ (?:cuda\ |gpu\ )?(?:arch\w*|sm):?)\ \(?(\d\d?\.\d|\d{2,4}|0x\w{3})[af]?\b(?!\.\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_SPEAKS_OF_ARCHITECTURE = re.compile(r"capabilit|\bsm|arch|major|compute|KeyError|^\(\d+, ?\d\)$", re.IGNORECASE)
_OUTPUT = re.compile(
    r"(?:Error|Exception|Warning|error|ERROR|FATAL|fatal|failed|what\(\)) ?[:(]|Error Code|\bAssert|\[E\]"
)


@dataclass(frozen=True)
class Witness:
    devices: tuple[Device, ...]  # all that it may mean
    weight: Weight
    line: Line

    @property
    def sms(self) -> set[int]:
        return {device.arch.current_sm for device in self.devices}


def device_hints(hardware: Hardware) -> list[str]:
    """Patterns for the lines of a long log that may hold a witness."""
    names = (name for name in hardware.names if not any(mention.everyday for mention in hardware.mentions(name)))
    first_words = sorted({re.split(r"[^a-z0-9]", name.lower())[0] for name in names} - {""})
    return [
        *(
            rf"(?:\b|_|\dx){word}(?:s?\b|_|x\d)" if re.search(r"\d", word) else rf"\b{word}(?:\b|\d)"
            for word in first_words
        ),
        r"\bsm[ _-]?\d\d",
        r"capabilit|compute_cap|compute=\d|major=\d",
        r"\b(?:on|my|our|an?|the|with|using|gpu|card):? \d0[5-9]0s?\b|\d0[5-9]0 ?(?:ti\b|super|laptop|[\xe4-\xe9])|[\x80-\xbf] ?\d0[5-9]0",
        r"CUDA_VISIBLE_DEVICES|\bCC \d|\d0(?:[ -]series|xx\b|\xe7\xb3\xbb)|arch\w* list|unsupported sm|KeyError",
    ]


def witnesses_in(line: Line, hardware: Hardware) -> Iterator[Witness]:
    text = _CLIPPED_MODEL.sub(r"\g<1>0", line.text)
    mentions = hardware.mentions(text)[:_MOST_MENTIONS]
    for extra in (*_bare_models(text, hardware), *_printed_capabilities(text, hardware))[:_MOST_MENTIONS]:
        if not any(extra.start < mention.end and mention.start < extra.end for mention in mentions):
            mentions.append(extra)
    mentions.sort(key=lambda mention: mention.start)
    for mention in mentions:
        context = _context(text, mention, mentions)
        weight = weigh(_kind(mention, context, line), context)
        if mention.kind != "gpu" and (mention.kind != "target" or mention.text.endswith("f")):
            weight = min(weight, Weight.NUMBER)  # a generation or a family is not how a program names a device
        if mention.everyday:
            weight = Weight.NUMBER if weight >= Weight.OWN_PRODUCT else Weight.NONE
        devices = [Device(gpu.arch, gpu) for gpu in mention.gpus] or [Device(arch) for arch in mention.archs]
        if weight and devices:
            yield Witness(tuple(devices), weight, line)


def _kind(mention: Mention, context: str, line: Line) -> str:
    if (mention.embedded and not re.search("¤/§|§/¤", context)) or re.search(r"\w\[\S*§|//\S*§", context):
        return "in a name"
    if mention.kind == "gpu":
        return "product"
    return "number in output" if line.level or _OUTPUT.search(line.text) else "number in prose"


def _context(text: str, mention: Mention, mentions: Sequence[Mention]) -> str:
    """The line around the mention, with § in its place and ¤ in the place of each other one of its sort."""
    pieces, position = [], max(mention.start - _CONTEXT, 0)
    for other in mentions:
        if position <= other.start < mention.end + _CONTEXT and (other.kind == "gpu") == (mention.kind == "gpu"):
            if other is mention or other.kind == mention.kind:
                pieces += [text[position : other.start], "§" if other is mention else "¤"]
                position = other.end
    return "".join([*pieces, text[position : mention.end + _CONTEXT]])


def _bare_models(text: str, hardware: Hardware) -> Iterator[Mention]:
    for match in _BARE_MODEL.finditer(text) if re.search(r"\d\d[1-9]0", text) else ():
        if match["before"] is not None or match["edition"] or match["after"]:
            for mention in hardware.mentions(f"RTX {match['model']}") or hardware.mentions(f"GTX {match['model']}"):
                yield replace(mention, start=match.start("model"), end=match.end("model"))
    for match in _SERIES.finditer(text):
        for mention in hardware.mentions(f"RTX {match[1] or match[2]}80"):
            yield replace(mention, start=match.start(), end=match.end(), kind="generation", gpus=())


def _printed_capabilities(text: str, hardware: Hardware) -> Iterator[Mention]:
    for match in _PRINTED.finditer(text) if _SPEAKS_OF_ARCHITECTURE.search(text) else ():
        start, end = match.span(match.lastindex or 0)
        target = parse_target(re.sub(r",? minor[=:] ?", ".", text[start:end]))
        if target and target.sm in hardware.archs:
            yield Mention(start, end, text[start:end], "target", (hardware.archs[target.sm],), target=target)

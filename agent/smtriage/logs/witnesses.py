"""What each mention of a GPU or an architecture says about the machine that a log comes from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from smtriage.hardware import Device, Hardware, Mention
from smtriage.logs.cues import Kind, Weight, weigh
from smtriage.logs.line import Line
from smtriage.logs.shorthand import mentions_in

_CONTEXT = 110  # characters on each side
_OUTPUT = re.compile(r"(?:Error|Exception|Warning|error|ERROR|FATAL|fatal|failed|what\(\)) *[:(]|Error Code|\bAssert")
_ALTERNATIVES = re.compile("¤/§|§/¤")
_INSTANCE_TYPE = re.compile(r"§\.\d*xlarge")
_IN_ADDRESS_OR_TEST_NAME = re.compile(r"(?://|\w\[)\S*§")


@dataclass(frozen=True)
class Witness:
    devices: tuple[Device, ...]  # all that it may mean
    weight: Weight
    line: Line

    @property
    def sms(self) -> set[int]:
        return {device.arch.current_sm for device in self.devices}


def witnesses_in(line: Line, hardware: Hardware) -> Iterator[Witness]:
    mentions = mentions_in(line.text, hardware)
    for mention in mentions:
        context = _context(line.text, mention, mentions)
        weight = weigh(_kind(mention, context), context, in_prose=not line.level and not _OUTPUT.search(line.text))
        if mention.text.lower().startswith("compute_"):
            weight = min(weight, Weight.HINT)  # only compilers speak of virtual architectures
        elif mention.gpus and weight == Weight.NUMBER and len({one.archs for one in mentions if one.gpus}) > 1:
            weight = Weight.HINT  # one of a list that spans architectures
        elif mention.everyday and not _INSTANCE_TYPE.search(context):
            weight = Weight.NUMBER if weight >= Weight.OWN_PRODUCT else Weight.NONE
        elif not _is_exact(mention) and not (mention.arch and weight == Weight.FAILING_NUMBER):
            weight = min(weight, Weight.NUMBER)  # a program does not name a device by its generation or family
        devices = [Device(gpu.arch, gpu) for gpu in mention.gpus] or [Device(arch) for arch in mention.archs]
        if weight and devices:
            yield Witness(tuple(devices), weight, line)


def _is_exact(mention: Mention) -> bool:
    return bool(mention.gpus or (mention.target and mention.target.suffix != "f"))


def _kind(mention: Mention, context: str) -> Kind:
    if _INSTANCE_TYPE.search(context):
        return "product"
    if (mention.embedded and not _ALTERNATIVES.search(context)) or _IN_ADDRESS_OR_TEST_NAME.search(context):
        return "name"
    return "product" if mention.gpus else "number"


def _context(text: str, mention: Mention, mentions: Sequence[Mention]) -> str:
    """The text around the mention, with § in its place and ¤ in the place of each other one of its kind."""
    pieces, position, end = [], max(mention.start - _CONTEXT, 0), mention.end + _CONTEXT
    for other in mentions:
        if position <= other.start < end and other.kind == mention.kind:
            pieces += [text[position : other.start], "§" if other is mention else "¤"]
            position = other.end
    return "".join([*pieces, text[position:end]])

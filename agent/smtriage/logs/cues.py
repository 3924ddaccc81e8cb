"""The wordings that say whose GPU a mention is. In a cue, § stands for the mention and ¤ for any other on its line."""

import re
from enum import IntEnum
from functools import cache


class Weight(IntEnum):
    NONE = 0  # a requirement, or an example
    HINT = 1  # a build target, or part of a file's name: it only supports another witness
    ASIDE = 2  # the GPU that works, or a host's name: it counts when nothing else does
    NUMBER = 3  # an architecture in prose, which people often get wrong
    OWN_NUMBER = 4
    PRODUCT = 7
    OWN_PRODUCT = 10  # "my 5090", "GPU: B300"
    REPORTED = 17  # printed by a program that asked the driver
    REFUSED = 24  # named as the device by an error


_BRAND = (
    r"(?:(?:nvidia|geforce|tesla|quadro|jetson|dgx|hgx|rtx|gtx|\d+ ?[x×*]|single|dual|two|four|eight|new)[ _(-]{0,2})*"
)
_THE = rf"(?:(?:an?|the|my|our|both|all|these|this|other|old(?:er)?) )*{_BRAND}(?:¤(?:, |/| and | or |, and )(?:an? )?{_BRAND})*"
_KIND = r"(?:(?:an?|the|cuda|gpus?|devices?|with|has|is|of|compute|capabilit(?:y|ies)|cap|arch|architectures?|sm|version|cc|target|major)[ _:=(]{0,3})*"
_OPEN = r"[\s:=：'\"`*(\[<]{0,4}"
_CLOSE = r"['\"`*)\]>]{0,3}"
_CLAUSE = r"(?:(?!\b(?:but|while|whereas|fails?|not|crash)\b)[^.,;!?，。¤]|\.\d)"
_AFFIRMED = r"(?<!not )(?<!n't )(?<!never )(?<!longer )(?<!cannot )(?<!to )(?<!nothing )"
_WELL = r"(?:fine|well|ok(?:ay)?|normally|correctly|perfectly|successfully|great|without (?:any )?(?:issue|problem|error|trouble|complaint))"
_WORKS = rf"(?:{_AFFIRMED}\b(?:work(?:s|ed)|pass(?:es|ed)|succeed(?:s|ed)|fine\b|ok\b|(?:work|run|ran)\w* {_WELL})|\bno (?:such )?(?:trouble|issue|problem|error)|unaffected|not affected|(?:not|n't)\** (?:see|happen|occur|reproduc|appear)\w*)"
_FAILS = r"(?:fail|crash|die[sd]?\b|hang|abort|error|brok|break|(?:not|n't|never|cannot|unable to) (?:work|run|start|load|build|compile|us)|unusable|not supported|报错|失败|无法|不能)"

_ANY = (
    (Weight.NONE, r"^[-*] \[ \]|(?:\be\.g\b|\bfor example|\bsuch as|例如)[^§)]{0,40}§|#(?:\w+-)?§"),
    (Weight.ASIDE, rf"{_WORKS}{_CLAUSE}{{0,50}}\b(?:on|with|for|in|using) {_THE}§"),
    (Weight.ASIDE, rf"§{_CLAUSE}{{0,40}}(?:, (?:it|everything|all|the same \w+) (?:is |was )?)?{_WORKS}"),
    (Weight.ASIDE, r"§[^,.，。¤]{0,12}(?:(?<![不法])正常|没有?问题|(?<!不)可以)|(?:之前|以前|原来)[^,.，。¤]{0,10}§"),
    (
        Weight.ASIDE,
        rf"\b(?:from|had|than|unlike|versus|vs\.?|compared (?:to|with)|previous(?:ly)?|replac\w+|instead of|not|no) {_THE}§",
    ),
)
_REQUIRED = (
    r"\b(?:requir\w+|needs?|needed|expect\w+|only|supports|(?<!not )(?<!un)supported|must|at least|minimum|below|above|up to|(?:meant|designed|intended|written|tuned|optimi[sz]ed|is) for|should be)\b"
    r"(?:(?!\b(?:but|got|found|current|your|my|our|we|i|this|on an?|detected)\b)[^.;!?，。]|\.\d){0,70}§"
    rf"|(?:[<>≥≤]=?|仅支持|只支持|需要) ?{_OPEN}§|§{_CLOSE}(?:\+|-only| ?(?:\(¤\) )?(?:gpus? )?(?:only|is required|(?:or|and) (?:newer|later|higher|above|greater|up))|以上|及以上| ?<=?)"
)
_PRODUCT = (
    (Weight.REFUSED, r"§[\w ()-]{0,50} (?:with CUDA capability|which is of (?:cuda|compute) capability)"),
    (
        Weight.REPORTED,
        rf"(?:\b(?:gpu|device|cuda:?) ?[\[(#]?\d[\d,]*[\])]?(?: name| \([\w ]+\))?[ :=\"'(-]{{1,12}}|^\| *\d+ +\|?|\byour ){_BRAND}§",
    ),
    (Weight.REPORTED, rf"(?:device[_ ]name|product name|, name|\(name|description|gpu_name)\"? *[:=] ?[\"']?{_BRAND}§"),
    (Weight.REPORTED, rf"^{_BRAND}§[\w -]{{0,40}}, \d+\.\d|controller.{{0,12}}: NVIDIA Corporation"),
    *_ANY,
    (Weight.HINT, _REQUIRED),
    (
        Weight.OWN_PRODUCT,
        rf"(?:\b(?:gpus?|cards?|devices?|hardware|machine|host|system|platform|node)(?: name| model| type)?s?|显卡|型号|硬件)(?: is| are)?[\s:=|：*`是为]{{1,12}}{_THE}§",
    ),
    (
        Weight.OWN_PRODUCT,
        rf"(?:\b(?:my|our|(?:i|we)(?: run on| have|'ve got| use|(?:'m| am|'re| are) (?:on|using|running(?: on)?)))\b |我的|我用的?是?){_THE}§",
    ),
    (Weight.OWN_PRODUCT, rf"{_FAILS}[^.;!?¤]{{0,80}}\b(?:on|with) {_THE}§|§{_CLAUSE}{{0,30}}{_FAILS}"),
)
_IN_NAME = (
    (Weight.REPORTED, r"device_name=(?:nvidia_|geforce_|tesla_)*§"),
    (Weight.ASIDE, r"\b(?:runner|host(?:name)?|node|machine|instance|partition|gres)\b[^§]{0,40}§|@[\w-]*§"),
)
_IN_LIST = rf"¤{_CLOSE}(?:[ ,;/-]{{1,3}}| (?:and|or|to) ){_OPEN}§|§{_CLOSE}(?:[ ,;/-]{{1,3}}| (?:and|or|to) ){_OPEN}¤"
_BUILT = r"(?:-arch|arch=|code=|gencode|gpu-name|_arch_list|_architectures|_archs|\.target|\b(?:compil|buil[dt]|target)\w* (?:\w+ )?(?:for|with|to))"
_NUMBER = (
    (
        Weight.REFUSED,
        rf"(?:\bgot|\bfound|\bdetected|\byour (?:[\w -]{{0,40}} )?(?:gpu|device|card)(?:'s)?|\bcurrent(?:ly)?|\bactual|\bthis (?:gpu|device)|\btarget gpu|\brunning on)[ _:=]{{1,3}}{_KIND}{_OPEN}§(?!{_CLOSE} ?(?:\+|or ))",
    ),
    (
        Weight.REFUSED,
        rf"(?:with CUDA capability|which is of \w+ capability(?: \(CC\))?|KeyError:) {_OPEN}§{_CLOSE}(?:\.|$| is not)",
    ),
    (
        Weight.REPORTED,
        rf"\b(?:gpu|device) ?\d[\d,]*\b.{{0,80}}(?:capability|cc|arch){_OPEN}§|Major/Minor version number: +§|(?:major|compute|cc)=§|\bdevice(?:_capability\(\d?\)|(?: compute)? capability)[ :=>-]{{1,4}}§(?! or|\+)|^§$",
    ),
    (
        Weight.OWN_NUMBER,
        rf"(?:not|n't|cannot|fails? to|unable to) (?:build|compile) (?:for|on|with) {_KIND}§|§ to match my",
    ),
    (
        Weight.HINT,
        rf"{_BUILT}[^§]{{0,30}}§|§{_CLOSE}[ -](?:kernels?|cubins?|builds?|binar|wheels?|paths?|backends?|instruction)|nvcc fatal",
    ),
    (Weight.NONE, _IN_LIST),
    *_ANY[:1],
    (Weight.NONE, _REQUIRED),
)
# Said by a program these name the device; the same words from a person may be a guess.
_REFUSAL = (
    rf"(?:\b(?:unsupported|unknown|unrecogni[sz]ed|invalid)|(?:\bno|not|n't) [\w -]{{0,50}}?(?:support\w*|for|on))[ :]{{1,2}}{_KIND}{_OPEN}§"
    rf"|§{_CLOSE}(?: \w+)? (?:is |are )?(?:currently )?(?:not (?:\w+ )?(?:support|compatible|implemented)|unsupported|too (?:new|old))"
)
_OWN_NUMBER = (
    *_ANY[1:],
    (
        Weight.OWN_NUMBER,
        rf"(?:\b(?:on|my|our|gpu|card|device|hardware)|显卡)[ :：]{{1,3}}{_KIND}{_OPEN}§|(?:capability|compute_cap|arch\w*|sm)\** ?[:=：]{_OPEN}§",
    ),
)

CUES = {
    "product": _PRODUCT,
    "in a name": _IN_NAME,
    "number in output": (*_NUMBER, (Weight.REFUSED, _REFUSAL), *_OWN_NUMBER),
    "number in prose": (*_NUMBER, (Weight.OWN_NUMBER, _REFUSAL), *_OWN_NUMBER),
}
UNCUED = {
    "product": Weight.PRODUCT,
    "in a name": Weight.HINT,
    "number in output": Weight.HINT,
    "number in prose": Weight.NUMBER,
}


def weigh(kind: str, context: str) -> Weight:
    """By the first cue that fits."""
    return next((weight for weight, cue in CUES[kind] if _compiled(cue).search(context)), UNCUED[kind])


@cache
def _compiled(cue: str) -> re.Pattern[str]:
    return re.compile(cue, re.IGNORECASE)

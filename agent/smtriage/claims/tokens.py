"""A run of text as tagged words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from smtriage.claims.grammar import WORDS, phrases_in
from smtriage.claims.markup import without_markup
from smtriage.claims.runs import Run
from smtriage.hardware import Arch, Gpu, Hardware, Mention, Target

_WORD = r"[A-Z][A-Z0-9]*(?![a-z]{2})[a-z]?|[A-Z]?[a-z][a-z0-9]*"
_PIECE = re.compile(
    rf"""(?P<size>\d[\d,]{{0,8}}(?:\.\d)?[ -]?(?i:ki?b|bytes)(?![A-Za-z]))
       | (?P<noise>\d{{1,4}}(?:\.\d)?[ ]?(?i:gi?b|tb|g|w|x|×)(?![A-Za-z])|(?<![A-Za-z])[x×][ ]?\d{{1,3}}(?![\w.]))
       | (?P<number>(?<![\w)\]])[(\[{{]\d{{1,2}},[ ]?\d[)\]}}]|\d{{1,9}}(?:\.(?:\d{{1,9}}|x))*[afx]?(?![A-Za-z0-9]))
       | {_WORD} | \d+[A-Za-z]* | [^\s_]""",
    re.VERBOSE,
)
_QUOTED = re.compile(r'"[^"]{1,400}"|“[^“”]{1,400}”|「[^「」]{1,400}」|`[^`]{1,400}`|(?<!\w)\'[^\'\n]{1,400}\'(?!\w)')
_ENDS_SENTENCE = re.compile(r"[.!?][\"'”`)]{0,2}(?:\s|$)|。|[!?](?=[^\0-\x7f])")
_IN_A_FILE_NAME = re.compile(r"%|_[A-Za-z0-9]|(?:/[a-z][\w-]*)*\.[a-z]{1,5}\b(?![(.])")
_AFTER_A_NAME = re.compile(r"s\b|(?P<article> (?:the|an?|our) )")
_SAID_ONCE = ("is", "dash", "comma", "slash")  # two meet where the noise between them was left out
_PART_NUMBER = re.compile(r"\d\d")


@dataclass(eq=False, slots=True)
class Token:
    tag: str
    text: str
    start: int  # offsets in the document
    end: int
    quote: int = 0  # which quotation it stands in
    mention: Mention | None = None
    feature: str | None = None

    @property
    def archs(self) -> tuple[Arch, ...]:
        return self.mention.archs if self.mention else ()

    @property
    def gpus(self) -> tuple[Gpu, ...]:
        return self.mention.gpus if self.mention else ()

    @property
    def target(self) -> Target | None:
        return self.mention.target if self.mention else None


def tokenize(run: Run, hardware: Hardware) -> list[Token]:
    run = without_markup(run)
    quotes = _QUOTED.finditer(run.text)
    quote = next(quotes, None)
    tokens: list[Token] = []
    for tag, start, end, mention in _spans(run.text, hardware):
        while quote and quote.end() <= start:
            quote = next(quotes, None)
        if tag in _SAID_ONCE and tokens and tokens[-1].tag == tag:
            continue
        tag, _, feature = tag.partition(":")
        within = quote.end() if quote and quote.start() < start else 0
        first, last = run.offsets[start], run.offsets[end - 1]
        tokens.append(Token(tag, run.text[start:end], first, last + 1, within, mention, feature))
    return tokens


def _spans(text: str, hardware: Hardware) -> Iterator[tuple[str, int, int, Mention | None]]:
    position = 0
    for mention in hardware.mentions(text):
        if mention.start >= position:
            yield from _words(text, position, mention.start)
            yield _tag_of(mention, text), mention.start, mention.end, mention
            position = mention.end
            if ending := _AFTER_A_NAME.match(text, position):
                position = ending.end()
                if ending["article"]:  # it starts a new phrase: "on sm_120 the B200 kernel fails"
                    yield "word", *ending.span("article"), None
    yield from _words(text, position, len(text))


def _tag_of(mention: Mention, text: str) -> str:
    if mention.kind == "generation":
        return "generation"
    if mention.kind == "gpu":
        # A cache level, a paper size or a host's name, unless it has a part number such as P100.
        is_everyday = mention.everyday or (mention.text.isalpha() and mention.text.islower())
        return "word" if is_everyday and not _PART_NUMBER.search(mention.text) else "gpu"
    is_glued = text[mention.start - 1 : mention.start] == "_" or _IN_A_FILE_NAME.match(text, mention.end)
    return "word" if is_glued or text.startswith("'s ", mention.end) else "arch"


def _words(text: str, start: int, end: int) -> Iterator[tuple[str, int, int, None]]:
    lexicon, beginnings = _lexicon()
    pieces = list(_PIECE.finditer(text, start, end))
    index = 0
    while index < len(pieces):
        first = pieces[index]
        key, last, tags = "", index, None
        for ahead in range(index, len(pieces)):
            key += pieces[ahead][0].lower()
            if key in lexicon:
                last, tags = ahead, lexicon[key]
            if key not in beginnings:
                break
        for tag in tags or (_unlisted(first, text),):
            if tag != "noise":
                yield tag, first.start(), pieces[last].end(), None
        index = last + 1


def _unlisted(piece: re.Match[str], text: str) -> str:
    written = piece[0]
    if piece.lastgroup or written[0].isalnum():
        return piece.lastgroup or "word"
    if written == "-":
        return "dash" if text[piece.start() - 1 : piece.end() + 1].strip() == "-" else "hyphen"
    if _ENDS_SENTENCE.match(text, piece.start()):
        return "question" if written == "?" else "stop"
    return {",": "comma", "!": "not"}.get(written, "noise")


@cache
def _lexicon() -> tuple[dict[str, tuple[str, ...]], set[str]]:
    """Each phrase's tags, under its pieces run together, and the ways that a longer phrase begins."""
    features = WORDS["features"] | WORDS["number_formats"]
    lexicon, beginnings = {}, set[str]()
    for tags, listed in (WORDS["tags"] | {f"feature:{name}": words for name, words in features.items()}).items():
        for phrase in phrases_in(listed):
            pieces = [piece[0].lower() for piece in _PIECE.finditer(phrase)]
            lexicon["".join(pieces)] = tuple(tags.split())
            beginnings.update("".join(pieces[:count]) for count in range(1, len(pieces)))
    lexicon[",code="] = ("comma",)  # -gencode arch=compute_90,code=sm_90 lists two targets
    beginnings.update((",", ",code", "ge"))
    return {f"{key}s": tags for key, tags in lexicon.items() if len(key) > 1} | lexicon, beginnings

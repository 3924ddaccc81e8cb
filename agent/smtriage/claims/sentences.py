"""Blocks as sentences, with "it" and "the range" replaced by what they refer to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from smtriage.claims.grammar import GRAMMAR, pattern, shape_of
from smtriage.claims.numbers import read_numbers
from smtriage.claims.runs import Block, Run
from smtriage.claims.tokens import Token, tokenize
from smtriage.hardware import Hardware

MAX_SENTENCE_WORDS = 200
_HEADING_WORDS = 8
_NEIGHBOURS = 4  # lines on either side
_RECENT_CHARACTERS = 200
_RIVALS = ("artifact", "cubin", "build", "other", "rival", "arch", "not", "min")
_REFERENCES = GRAMMAR["references"]


@dataclass(eq=False)
class Sentence:
    tokens: list[Token]
    shape: str = field(init=False)
    tags: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        tags = [token.tag for token in self.tokens]
        self.shape, self.tags = shape_of(tags), frozenset(tags)

    @classmethod
    def of(cls, *parts: Sequence[Token]) -> "Sentence":
        return cls([token for part in parts for token in part])

    def fits(self, notation: str) -> bool:
        return bool(pattern(notation).search(self.shape))

    def terms(self, span: tuple[int, int], tags: Sequence[str]) -> list[Token]:
        return [token for token in self.tokens[span[0] : span[1]] if token.tag in tags]


class Reading:
    """One document's blocks, each split into words only when someone asks, and only once."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._tokens: dict[Run, list[Token]] = {}
        self._sentences: dict[Block, list[Sentence]] = {}
        self._fields: dict[Block, Sentence] = {}
        self._last_range: list[Token] = []

    def tokens(self, run: Run | None) -> list[Token]:
        if run is None or not run.text:
            return []
        if run not in self._tokens:
            self._tokens[run] = tokenize(run, self._hardware)
        return self._tokens[run]

    def heading(self, block: Block) -> list[Token]:
        """What the block stands under: its key, or else the last words of its parent."""
        tokens = self.tokens(block.key or (block.parent.run if block.parent else None))[-MAX_SENTENCE_WORDS:]
        return [token for token in tokens if token.tag != "stop"] if block.key else tokens

    def cues_above(self, block: Block) -> frozenset[str]:
        return cues_of(self.heading(block), block)

    def sentences(self, block: Block) -> list[Sentence]:
        if block not in self._sentences:
            self._sentences[block] = list(self._split(block, self.heading(block)))
        return self._sentences[block]

    def field(self, block: Block) -> Sentence:
        """The block's first sentence, as `key: value` where it has a key."""
        if block not in self._fields:
            key = self.heading(block) if block.key else []
            first = [token for sentence in self.sentences(block)[:1] for token in sentence.tokens]
            self._fields[block] = Sentence([*key, *([Token("colon", ":", 0, 0)] if key else []), *first])
        return self._fields[block]

    def reply_to(self, block: Block) -> Sentence:
        """The start of the next paragraph, if it refers back: "That is wrong"."""
        after = block.following
        first = self.sentences(after)[:1] if after and after.run.medium == "prose" and not after.key else []
        return first[0] if first and first[0].fits("^ [it which]") else Sentence([])

    def _split(self, block: Block, heading: list[Token]) -> Iterator[Sentence]:
        earlier = topic = heading if self._continues_its_heading(block) else []
        neighbours = (self.tokens(sibling.run) for sibling in block.siblings(_NEIGHBOURS))
        words = self.tokens(block.run)
        # `major: 10` needs the next field, `minor: 3`.
        is_half = any(token.tag == "major" for token in (*heading[-2:], *words))
        more = [*self.tokens(after.key), *self.tokens(after.run)] if is_half and (after := block.following) else []
        read = read_numbers([*words, *more], heading, neighbours, self._hardware)
        for tokens in _between_stops(read[: len(words)]):
            sentence = self._with_range(_with_antecedent(Sentence(tokens), earlier))
            earlier = sentence.tokens if sentence.tags & {"gpu", *_RIVALS} else topic
            yield sentence

    def _continues_its_heading(self, block: Block) -> bool:
        """Whether "it" can still mean what the heading names."""
        if block.key or block.run.medium != "prose" or not any(token.gpus for token in self.heading(block)):
            return False
        before = (sibling for sibling in block.siblings(3) if sibling.index < block.index)
        return not any(token.gpus for sibling in before for token in self.tokens(sibling.run))

    def _with_range(self, sentence: Sentence) -> Sentence:
        if found := pattern(_REFERENCES["range"]).search(sentence.shape):
            self._last_range = sentence.tokens[found.start() : found.end()]
            return sentence
        is_recent = self._last_range and 0 < sentence.tokens[0].start - self._last_range[-1].end < _RECENT_CHARACTERS
        if is_recent and (left_open := pattern(_REFERENCES["the_range"]).search(sentence.shape)):
            return Sentence.of(sentence.tokens[: left_open.end()], self._last_range, sentence.tokens[left_open.end() :])
        return sentence


def cues_of(heading: Sequence[Token], block: Block) -> frozenset[str]:
    """The tags of its last words. `UNSUPPORTED = {` says what the entries are; a section on failures does not."""
    cues = frozenset(token.tag for token in heading[-_HEADING_WORDS:])
    return cues - {"not", "fail"} if block.run.medium == "prose" else cues


def _between_stops(tokens: list[Token]) -> Iterator[list[Token]]:
    sentence: list[Token] = []
    for token in tokens:
        if token.tag != "stop":
            sentence.append(token)
        if sentence and (token.tag in ("stop", "question") or len(sentence) == MAX_SENTENCE_WORDS):
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _with_antecedent(sentence: Sentence, earlier: list[Token]) -> Sentence:
    """A pronoun means the GPU before it, if there is only one and nothing else that it could mean."""
    found = pattern(_REFERENCES["pronoun"]).search(sentence.shape)
    if not found:
        return sentence
    start, end = found.span("pronoun")
    before = sentence.tokens[:start] or earlier
    gpus = [token for token in before if token.tag == "gpu"]
    rivals = any(token.tag in _RIVALS for token in before)
    return sentence if len(gpus) != 1 or rivals else Sentence.of(sentence.tokens[:start], gpus, sentence.tokens[end:])

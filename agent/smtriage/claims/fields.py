"""Blocks read as the fields of a record: one that names a subject, or one that holds a value."""

from dataclasses import dataclass, replace

from smtriage.claims.grammar import GRAMMAR, Pairing, pattern
from smtriage.claims.runs import Block
from smtriage.claims.sentences import Reading, Sentence
from smtriage.claims.stance import NEGATIVE, discredits, relation_of, under_heading
from smtriage.claims.tokens import Token

_FORMS = GRAMMAR["fields"]
_NOT_A_NAME = NEGATIVE | {"on", "runs", "min", "myth", "wrong", "from"}
# For each kind of value: the field's form, the tags of which its key needs one, and what it then says.
_VALUES = {
    "arch": ("holds", {"capability", "major", "build", "family"}, "is"),
    "generation": ("holds", {"capability", "device", "family"}, "is"),
    "size": ("holds", {"smem"}, "has"),
    "toolkit": ("holds", {"min", "from", "added"}, "supported by"),
    "feature": ("ticks", {"feature"}, "uses"),
}


@dataclass(frozen=True)
class Field:
    block: Block
    terms: list[Token]
    key: Sentence
    relation: str = "is"

    @property
    def has_key(self) -> bool:
        return bool(self.key.tags - {"colon", "is"})


@dataclass(frozen=True)
class Fields:
    reading: Reading
    pairing: Pairing

    def name(self, block: Block) -> Field | None:
        """`gpu: H100`, a cell or an item that is only names, or a comment after code that starts with them."""
        is_remark = block.run.medium == "prose" and block.parent and block.parent.run.medium != "prose"
        found = self._subjects(block, "names") or self._subjects(block, "remarks" if is_remark else "titles")
        return found if found and found.key.fits(_FORMS["name_key"]) and not found.key.tags & _NOT_A_NAME else None

    def heading(self, block: Block) -> Field | None:
        """A few words about a subject: "Building for H100", `if "H100" in name:`."""
        return self._subjects(block, "heads")

    def value(self, block: Block) -> Field | None:
        """`arch: sm_90`, or a cell or an item that is only values."""
        sentence = self.reading.field(block)
        form, wanted, relation = _VALUES[self.pairing.value]
        if self.pairing.value not in sentence.tags or not sentence.tags.isdisjoint(self.pairing.subjects):
            return None
        shape = self.pairing.view(sentence.shape)
        if not (match := pattern(_FORMS[form]).search(shape) or pattern(_FORMS["lists"]).search(shape)):
            return None
        key = Sentence(sentence.tokens[: match.start("values")])
        if "capability" not in key.tags:
            key = Sentence(sentence.tokens[: max(match.end("key"), 0)])
        terms = sentence.terms(match.span("values"), [self.pairing.value])
        if form == "ticks":  # the tick is what is wrong, not the column's heading
            terms = [replace(sentence.tokens[-1], tag=term.tag, feature=term.feature) for term in terms]
        if relation == "is":
            relation = under_heading(relation_of(sentence, match.span("values")), key.tags)
        found = Field(block, terms, key, relation)
        is_wanted = (
            key.tags & wanted if found.has_key else form == "holds" and self.pairing.value in ("arch", "generation")
        )
        return found if is_wanted and not key.tags & {"it", *NEGATIVE} and not discredits(key.tokens) else None

    def value_in_code(self, block: Block) -> Field | None:
        """Any line of code that holds architectures, such as a condition or a command."""
        sentence = self.reading.field(block)
        places = [at for at, token in enumerate(sentence.tokens) if token.tag == self.pairing.value == "arch"]
        if lower_bound := pattern("min arch close? and").search(sentence.shape):
            sentence, places = Sentence(sentence.tokens[: lower_bound.end()]), places[:1]
        if not places or block.run.medium == "prose" or sentence.tags & {"gpu", "below", "error", *NEGATIVE}:
            return None
        relation = relation_of(sentence, (places[0], places[-1] + 1))
        relation = under_heading(relation, sentence.tags & {"build", "cubin", "artifact", "min"})
        return Field(block, [sentence.tokens[at] for at in places], Sentence(sentence.tokens[: places[0]]), relation)

    def is_neutral(self, block: Block) -> bool:
        """It only leads further down, as "Specifications" or `hardware:` does."""
        return not block.is_row and self.reading.field(block).fits(_FORMS["neutral"])

    def _subjects(self, block: Block, form: str) -> Field | None:
        sentence = self.reading.field(block)
        if sentence.tags.isdisjoint(self.pairing.subjects) or sentence.tags & {self.pairing.value, "not", "other"}:
            return None
        if not (match := pattern(_FORMS[form]).search(self.pairing.view(sentence.shape))):
            return None
        key = sentence.tokens[: max(match.end("key"), 0)] if "key" in match.re.groupindex else []
        return Field(block, sentence.terms(match.span("subjects"), self.pairing.subjects), Sentence(key))

"""Whether a text makes a claim, or only reports, supposes or denies it; and what it claims of a value."""

from collections.abc import Sequence

from smtriage.claims.claim import Stance
from smtriage.claims.grammar import GRAMMAR, pattern, shape_of
from smtriage.claims.sentences import Sentence
from smtriage.claims.tokens import Token

NEGATIVE = frozenset(("not", "fail", "other", "rival"))

_FIRM = ("is", "family", "between", "inside", "outside", "cannot run")
_DISOWNING = NEGATIVE | {"said", "say", "wrong", "error", "was", "is", "if", "right", "but"}
_WORDS_AROUND_A_SAMPLE = 4
_STANCE = GRAMMAR["stance"]
_CLAIM = shape_of(["CLAIM"])


def stance_of(sentence: Sentence, span: tuple[int, int], following: Sentence | None = None, *, stated: bool) -> Stance:
    shape = _marked(sentence, span)
    is_quoted = (
        pattern(_STANCE["quoted"]).search(shape)
        or (stated and pattern(_STANCE["supposed"]).search(shape))
        or (following and pattern(_STANCE["denied"]).search(following.shape))
    )
    return "quoted" if is_quoted else "asserted"


def may_be_cited(sentence: Sentence, span: tuple[int, int]) -> bool:
    """Quotation marks hold little but the pair, or the words outside them may disown it. A sample line is neither."""
    quote = sentence.tokens[span[0]].quote
    if not quote or quote != sentence.tokens[span[1] - 1].quote:
        return False
    outside = [token.tag for token in sentence.tokens if token.quote != quote]
    is_short = len(sentence.tokens) - len(outside) < span[1] - span[0] + _WORDS_AROUND_A_SAMPLE
    return is_short or not _DISOWNING.isdisjoint(outside)


def discredits(heading: Sequence[Token]) -> bool:
    """Whether it announces mistakes, as "Myths" and "Never write:" do."""
    return bool(heading and pattern(_STANCE["discrediting"]).search(shape_of(token.tag for token in heading[-40:])))


def relation_of(sentence: Sentence, values: tuple[int, int]) -> str:
    """What "is" becomes beside words such as "or newer". Empty where nothing can be judged."""
    shape = _marked(sentence, values)
    found = next((name for name, cue in GRAMMAR["relations"].items() if pattern(cue).search(shape)), "is")
    is_range = pattern("arch [to hyphen dash] arch").search(sentence.shape, *values)
    return "between" if found and is_range else found


def under_heading(relation: str, heading: frozenset[str]) -> str:
    """What "is" becomes under a heading or key such as "Minimum" or "Build targets"."""
    if heading & {"not", "fail", "other"} or heading & {"min", "below"} == {"below"}:
        return ""
    if relation != "is":
        return relation
    if heading & {"min", "up"}:
        return "at least"
    return "built for" if heading & {"build", "cubin", "ptx", "artifact"} else "is"


def holds_despite(relation: str, cues: frozenset[str]) -> bool:
    """A sentence about a failure still says what a GPU is. It does not say that the GPU meets or runs anything."""
    return relation in _FIRM or not cues & NEGATIVE


def _marked(sentence: Sentence, span: tuple[int, int]) -> str:
    return sentence.shape[: span[0]] + _CLAIM + sentence.shape[span[1] :]

"""What the pairer finds and the rules judge."""

from dataclasses import dataclass
from typing import Literal

from smtriage.claims.tokens import Token

Stance = Literal["asserted", "doubtful", "quoted"]


@dataclass(frozen=True, kw_only=True)
class Claim:
    subject: Token  # a GPU, a generation or an architecture
    relation: str  # "is", "at least", "built for" and the others of data/grammar.toml
    values: tuple[Token, ...]  # the subject has to fit one of them
    cues: frozenset[str]  # the tags of the words around it
    peers: tuple[Token, ...] = ()  # the other subjects that share the values
    stance: Stance = "asserted"
    rewritable: bool = False  # it stands in a sentence, not in code or a setting

    @property
    def value(self) -> Token:
        return self.values[0]


def claims_between(
    subjects: list[Token], relation: str, values: list[Token], cues: frozenset[str], stance: Stance, rewritable: bool
) -> list[Claim]:
    """Each subject gets all the values, the one in its own place first. After "respectively" it gets only that."""
    in_order = len(subjects) == len(values) and (relation == "is" or "respectively" in cues)
    own = in_order and "respectively" in cues
    return [
        Claim(
            subject=subject,
            relation=relation,
            values=(values[index],) if own else (*values[index:], *values[:index]) if in_order else tuple(values),
            cues=cues,
            peers=() if own else (*subjects[:index], *subjects[index + 1 :]),
            stance=stance,
            rewritable=rewritable,
        )
        for index, subject in enumerate(subjects)
    ]

"""The rules at the top of a playbook. docs/playbooks.md explains each key."""

import re
from typing import Annotated, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator

from smtriage.errors import InputError
from smtriage.knowledge.causes import Cause
from smtriage.knowledge.vocabulary import read_yaml

Rank = Literal["root", "broad", "symptom", "hint", "wrapper", "noise"]
Anchor = Annotated[str, StringConstraints(min_length=1, to_lower=True)]
Link = Annotated[str, StringConstraints(pattern=r"^https?://[^\s<>]+$")]

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)---[ \t]*(?:\n|$)", re.DOTALL)
DECISIVE_RANKS = ("root", "broad", "symptom")


class FrontMatterError(InputError):
    def __init__(self, message: str, key: str = "playbook") -> None:
        super().__init__(message)
        self.key = key


class FrontMatter(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    playbook: Literal[1]
    cause: Cause | None = None
    advises: tuple[Cause, ...] = ()
    library: str | None = None
    rank: Rank = "root"
    priority: int = 0
    even_as_warning: bool = False

    same_words_as: tuple[str, ...] = ()
    anchors: tuple[Anchor, ...] = ()
    signatures: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    nearby_roles: tuple[str, ...] = ()

    requires: tuple[str, ...] = ()
    expects: tuple[str, ...] = ()
    confirms: tuple[str, ...] = ()
    at_most: Literal["possible"] | None = None

    affected: dict[str, str] = {}
    fixed: dict[str, str] = {}
    links: tuple[Link, ...] = ()
    matches: tuple[str, ...] = ()
    does_not_match: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        has_words = bool(self.signatures or self.same_words_as)
        if self.advises and (self.cause or has_words):
            raise ValueError("a playbook that `advises` has no `cause` and no signatures")
        if not self.advises and not (self.cause and has_words):
            raise ValueError("give a `cause` with `signatures` or `same_words_as`, or else `advises`")
        if self.signatures and not self.anchors and self.rank in DECISIVE_RANKS:
            raise ValueError("give `anchors`: short literals, one of which stands in every line to be matched")
        return self


def body_offset(text: str) -> int:
    """Where the prose begins."""
    found = _FRONT_MATTER.match(text)
    return found.end() if found else 0


def read_front_matter(text: str) -> FrontMatter:
    found = _FRONT_MATTER.match(text)
    if not found:
        raise FrontMatterError("the front matter has no closing `---`")
    try:
        return FrontMatter.model_validate(read_yaml(found[1]))
    except yaml.YAMLError as error:
        raise FrontMatterError(f"the front matter is not valid YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0]) if problem["loc"] else "playbook"
        reason = problem["msg"].removeprefix("Value error, ")
        raise FrontMatterError(f"`{key}`: {reason}" if problem["loc"] else reason, key) from error

"""How much a mention of a GPU counts, by the words around it. cues.toml has the words."""

from enum import IntEnum
from typing import Literal

from smtriage.logs.patterns import compiled, table

Kind = Literal["product", "number", "name"]


class Weight(IntEnum):
    """Spaced so that no number of people's words outweighs a program's."""

    NONE = 0  # an example
    HINT = 1  # a requirement, a build target, part of a file's name: it only supports another witness
    ASIDE = 2  # the GPU that works, a host's name: it counts when nothing else does
    NUMBER = 3  # an architecture in prose, which people often get wrong
    OWN_NUMBER = 4
    PRODUCT = 7
    FAILING_NUMBER = 9  # "it crashes on SM120"
    OWN_PRODUCT = 10  # "my 5090", "GPU: B300"
    REPORTED = 17  # printed by a program that asked the driver
    REFUSED = 28  # named as the device by an error


def weigh(kind: Kind, context: str, *, in_prose: bool) -> Weight:
    rules = table("cues")["kinds"][kind]
    cues = (table("cues")["cues"][name] for name in rules["cues"])
    entry = next((cue for cue in cues if compiled("cues", "|".join(cue["patterns"])).search(context)), rules)
    usual = entry.get("weight") or entry["otherwise"]
    return Weight[entry.get("in_prose", usual) if in_prose else usual]

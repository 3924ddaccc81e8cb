"""All the sources together: where a name is defined, and where it is used."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import re2

from smtriage.gates import names
from smtriage.gates.expression import Expr
from smtriage.gates.site import Definition, Source
from smtriage.gates.spelling import in_name
from smtriage.hardware import Hardware

_SELF = ("self", "this", "cls")
_BUILD_SCRIPT = re.compile(r"(?:setup|build)\w*\.py$|CMakeLists\.txt$|\.cmake$")
_CLASS_ATTRIBUTE = re2.compile(rb"\n    (arch|sm|cc)(?:: int)? = \d{2,3}\n")
_ADDS_SUFFIX = re.compile(r"""\}a(?:-real)?["']|\+=? *["']a["']""")


class Project:
    def __init__(self, sources: Iterable[Source], hardware: Hardware) -> None:
        self.sources = list(sources)
        self.paths = {source.document.path for source in self.sources}
        self._products = {name.lower() for name in hardware.names if len(name) > 3}
        self._mentioning: dict[str, list[Source]] = {}
        self._declared: dict[str, bool] = {}
        self._found: dict[str, dict[Expr, list[Definition]]] = defaultdict(dict)  # by name, for every GPU
        self._learned: dict[str, list[Source]] = defaultdict(list)

    def learn(self, name: str, source: Source) -> None:
        """Note a definition that is about GPUs although its name may not say so."""
        if source not in self._learned[name]:
            self._learned[name].append(source)
            self._found.pop(name, None)

    def is_about_gpus(self, name: str) -> bool:
        return bool(in_name(name) or names.is_topical(name) or names.words(name) & self._products)

    def is_defined(self, name: str, source: Source) -> bool:
        return name in self._exported or bool(source.definitions(name))

    def declares(self, member: str) -> bool:
        """Whether the tree has an enum member or a constant of this name."""
        if member not in self._declared:
            pattern = re2.compile(rf"(?m)(?:^|[ \t{{]){member}\s*(?:=[^=]|[,}}]|$)".encode("ascii", "replace"))
            self._declared[member] = any(member in one.text and pattern.search(one.code) for one in self.sources)
        return self._declared[member]

    def adds_suffix_to(self, variable: str | None) -> bool:
        """Whether a build script that reads this list turns 10.0 into 100a."""
        return bool(variable) and any(f"{variable}" in script.text for script in self._adding_suffixes)

    def lookup(self, reference: Expr, source: Source) -> list[Definition]:
        """The definition that a name, attribute or call means, then any that add to it. For a macro, all of them."""
        found = self._found[reference.name]
        if reference not in found:
            found[reference] = self._look_up(reference, source)
        return found[reference]

    def is_kernels_own(self, reference: Expr, source: Source) -> bool:
        """A template's parameter, or an attribute that kernel classes each set to a number: `arch = 100`."""
        if reference.op == "attr":
            return reference.name in self._fixed_by_classes and f"self.{reference.name} = " not in source.text
        return source.is_template_parameter(reference.name)

    def mentioning(self, pattern: str) -> list[Source]:
        if pattern not in self._mentioning:
            search = re2.compile(pattern.encode()).search
            self._mentioning[pattern] = [source for source in self.sources if search(source.code)]
        return self._mentioning[pattern]

    def _look_up(self, reference: Expr, source: Source) -> list[Definition]:
        target = reference.args[0] if reference.op == "call" else reference
        name, offset = reference.name, reference.span.start
        is_own = target.op == "name" or (target.op == "attr" and target.args[0].text in _SELF)
        if reference.op == "defined":
            return [found for home in (source, *self._homes(name, source)) for found in home.definitions(name)]
        if is_own and (visible := _visible(source.definitions(name), offset)):
            return visible
        if not self._may_be_elsewhere(reference):
            return []
        for home in (source, *self._homes(name, source)):
            whole = [one for one in home.definitions(name) if home is source or _is_shared(one)]
            if chosen := _chosen([one for one in whole if not one.span.holds(offset) or home is not source]):
                return chosen
        return []

    def _may_be_elsewhere(self, reference: Expr) -> bool:
        name = reference.name
        if name in self._learned or names.is_flag(name):
            return True
        is_helper = reference.op == "call" and not names.role(name)  # get_device_capability() needs no body
        return (is_helper or names.is_constant(name) or "is" in names.words(name)) and self.is_about_gpus(name)

    def _homes(self, name: str, user: Source) -> list[Source]:
        """The other files that may define a name for this one, the likeliest first."""

        def nearness(home: Source) -> tuple[bool, int]:
            return user.mentions_file(home), len(home.folders & user.folders)

        distinct = self.is_about_gpus(name) or len(names.words(name)) > 2
        homes = dict.fromkeys((*self._learned.get(name, ()), *self._exported.get(name, ())))
        others = [home for home in homes if home is not user]
        bound = others if names.is_flag(name) else []  # Python may call one that is written in C++
        fitting = [home for home in others if home.language == user.language] or bound
        return sorted((home for home in fitting if distinct or user.mentions_file(home)), key=nearness, reverse=True)

    @cached_property
    def _fixed_by_classes(self) -> set[str]:
        modules = (source for source in self.sources if source.language == "python")
        return {match[1].decode() for module in modules for match in _CLASS_ATTRIBUTE.finditer(module.code)}

    @cached_property
    def _adding_suffixes(self) -> list[Source]:
        scripts = (source for source in self.sources if _BUILD_SCRIPT.search(source.document.path))
        return [script for script in scripts if _ADDS_SUFFIX.search(script.text)]

    @cached_property
    def _exported(self) -> dict[str, list[Source]]:
        index = defaultdict(list)
        topic = "|".join(["sm", "arch", "capab", "major", "cc", *sorted(filter(str.isalpha, self._products))])
        for source in self.sources:
            if source.exported:
                pattern = source.exported.replace("NAME", rf"(\w*(?i:{topic})\w*)")
                for match in re2.finditer(pattern.encode(), source.code):
                    index[match[match.lastindex].decode()].append(source)
        return dict(index)


def _is_shared(definition: Definition) -> bool:
    return definition.parameters is not None or definition.scope.start == 0 or names.is_constant(definition.name)


def _visible(definitions: list[Definition], offset: int) -> list[Definition]:
    """Those of the innermost scope that has any. In a function, only what came before."""
    around = [found for found in definitions if found.scope.holds(offset) and not found.span.holds(offset)]
    for scope in sorted({found.scope for found in around}, key=lambda span: span.end - span.start):
        local = [found for found in around if found.scope == scope]
        earlier = [found for found in local if found.span.start < offset]
        if chosen := _chosen(earlier or [found for found in local if _is_shared(found)]):
            return chosen
    return []


def _chosen(definitions: list[Definition]) -> list[Definition]:
    """The last that computes something: `ok = False` before or after it is only a default."""
    bases = [found for found in definitions if not found.extends]
    computed = [found for found in bases if found.value.op != "const"]
    if not computed and len(bases) != 1:
        return []
    return [(computed or bases)[-1], *(found for found in definitions if found.extends)]

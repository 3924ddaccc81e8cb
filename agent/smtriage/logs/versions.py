"""The versions that a log states: driver, CUDA, packages, container image, and what was built."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from smtriage.hardware import Hardware, Target, Version, parse_target
from smtriage.logs.patterns import compiled, table

_ABOUT_THE_SYSTEM = re.compile(r"cu|driver|nv|torch|toolkit|驱动|镜像|kernel module|arch|sm_|built|compil|/[\w-]+:")


class Statements:
    """The lines of a log that may state a version. The first statement of a fact counts."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = list(dict.fromkeys(texts))
        self._about_the_system = "\n".join(text for text in self._texts if _ABOUT_THE_SYSTEM.search(text.lower()))

    def version(self, fact: str) -> Version | None:
        return next((Version(_dotted(match)) for match in self._matches(fact)), None)

    def image(self) -> str | None:
        return next((match["image"].rstrip(".") for match in self._matches("image")), None)

    def built_for(self, hardware: Hardware) -> tuple[Target, ...]:
        words = (word for match in self._matches("built_for") for word in re.findall(r"\d+(?:\.\d)?[af]?", match[1]))
        return tuple(sorted({target for target in map(parse_target, words) if target and target.sm in hardware.archs}))

    def packages(self) -> dict[str, str]:
        """A fuller spelling of the same version, or a later installation, replaces the first statement."""
        rules = table("versions")["package"]
        statement = compiled("versions", rf"(?<![\w.-])(?P<name>{_any_package()}){rules['version']}")
        packages: dict[str, str] = {}
        for text in self._texts:
            if _package_heads().search(text.lower()) and not compiled("versions", rules["not_installed"]).search(text):
                for match in statement.finditer(text):
                    name = package_named(match["name"]) or ""
                    if match["version"].startswith(packages.get(name, "")) or "Successfully installed" in text:
                        packages[name] = match["version"]
        return packages

    def _matches(self, fact: str) -> Iterator[re.Match[str]]:
        for pattern in table("versions")["facts"][fact]:
            yield from compiled("versions", pattern).finditer(self._about_the_system)


def version_hints() -> list[str]:
    """Patterns for the lines of a long log that may state a version."""
    return [
        r"driver[ _-]?version|driver:? \d|NVIDIA-SMI|\+cu\d|cuda:? (?:version|runtime|toolkit|used|\d\d\.\d)",
        r"arch_list|cuda_arch|-gencode",
        r"(?:image|container)[:=]|docker (?:run|pull)",
        rf"(?:{_any_package()})(?:\.__version__|[ _]version)?[ :=|(-]+v?\d+\.\d",
    ]


def package_named(spelling: str) -> str | None:
    """The name under which a package's version is reported, if it is one that playbooks may depend on."""
    letters = re.sub(r"[-_ ]", "", spelling.lower())
    return next((name for alias, name in _aliases().items() if alias.replace("-", "") == letters), None)


@cache
def _aliases() -> dict[str, str]:
    names = table("versions")["package"]["names"]
    return {alias: name for name, aliases in names.items() for alias in (name, *aliases)}


def _any_package() -> str:
    return "|".join(alias.replace("-", "[-_ ]?") for alias in sorted(_aliases(), key=len, reverse=True))


@cache
def _package_heads() -> re.Pattern[str]:
    return re.compile("|".join({alias.partition("-")[0] for alias in _aliases()}))


def _dotted(match: re.Match[str]) -> str:
    written = match[match.lastgroup or 0]
    if match.lastgroup == "packed":  # 12040
        return f"{int(written) // 1000}.{int(written) % 1000 // 10}"
    return f"{written[:2]}.{written[2]}" if match.lastgroup == "tag" else written  # cu128

"""Package versions, compared as pip does."""

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from smtriage.errors import InputError


def is_within(version: str | None, versions: str) -> bool | None:
    """None where the log gives no version, or one that cannot be compared."""
    try:
        specifier = SpecifierSet(versions)
    except InvalidSpecifier as error:
        raise InputError(f"`{versions}` is no range of versions, such as `>=4.5,<4.7`") from error
    try:
        return specifier.contains(Version(version), prereleases=True) if version else None
    except InvalidVersion:
        return None

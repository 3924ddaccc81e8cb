"""Findings as GitHub Actions workflow commands, which show as annotations on a pull request."""

from collections.abc import Iterable

from smtriage.findings import Finding
from smtriage.render.style import paint

# Escaped as the runner unescapes them, so that a user's text cannot start a command of its own.
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render_github(findings: Iterable[Finding]) -> str:
    return "\n".join(map(_annotation, findings))


def _annotation(finding: Finding) -> str:
    properties = {"file": finding.path, "line": finding.line, "endLine": finding.end_line}
    if finding.line == finding.end_line:  # GitHub takes columns only within one line
        properties |= {"col": finding.column, "endColumn": finding.end_column}
    properties["title"] = f"smtriage {finding.rule}"
    listed = ",".join(f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in properties.items())
    message = finding.message + (f"\nSource: {finding.source}" if finding.source else "")
    return paint(f"::{finding.severity} {listed}::{message.translate(_IN_MESSAGE)}")

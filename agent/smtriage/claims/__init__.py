"""Reading the statements that a text makes about GPUs, and judging them against the facts."""

from smtriage.claims.anchors import TooLarge
from smtriage.claims.checker import SUMMARIES, check_document
from smtriage.claims.vetting import Vetted, vet

__all__ = ["SUMMARIES", "TooLarge", "Vetted", "check_document", "vet"]

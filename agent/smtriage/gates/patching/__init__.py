"""Widening gates: proposing edits, proving them, and writing them as one diff."""

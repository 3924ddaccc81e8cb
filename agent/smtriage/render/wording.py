"""Phrases that several reports share."""


def count_of(number: int, noun: str) -> str:
    return f"{f'{number:,}' if number else 'no'} {noun}{'s' if number > 1 else ''}"

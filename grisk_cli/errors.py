"""The errors that reach a user as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from typing import Any


class GriskError(Exception):
    """Bad data. The message names the file, the cause and the remedy."""


class UsageError(GriskError):
    """Options that are missing or do not go together."""


class EmptyFileError(GriskError):
    """Only a list of things to leave out may be empty."""


def counted(count: Any, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {'people' if noun == 'person' else f'{noun}s'}"


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message."""
    shown = [str(item)[:150] for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The known names nearest to a mistyped one, or else the first few."""
    by_lower_case = {other.lower(): other for other in known}
    near = get_close_matches(name.lower(), by_lower_case)
    if near:
        return f"did you mean {listing(by_lower_case[other] for other in near)}?"
    return f"choose from {listing(by_lower_case.values(), 20)}"

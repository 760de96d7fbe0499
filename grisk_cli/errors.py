"""The errors that reach a user as one message, without a traceback, and the pieces that messages are made of."""

from collections.abc import Callable, Iterable, Sized
from difflib import get_close_matches
from itertools import islice
from typing import Any


class GriskError(Exception):
    """Bad data. The message names the file, the cause and the remedy."""


class UsageError(GriskError):
    """Options that are missing or do not go together."""


class EmptyFileError(GriskError):
    """Only a list of things to leave out may be empty."""


class NoVariantError(GriskError):
    """Every variant was filtered out, which in one fold of a cross-validation is an answer."""


def _as_argument(name: str, value: object) -> str:
    """A value in capitals only stands for the user's own, as in a usage line."""
    if isinstance(value, str) and "=" in value:
        value = dict(pair.split("=") for pair in value.split(","))
    return f"`{name}`" if value is None or (isinstance(value, str) and value.isupper()) else f"`{name}={value!r}`"


_spell: Callable[[str, object], str] = _as_argument


def spell_options_with(spell: Callable[[str, object], str]) -> None:
    global _spell
    _spell = spell


def option(name: str, value: object = None) -> str:
    """An option as its user would type it: an argument in Python, a flag in the shell."""
    return _spell(name, value)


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
    return f"choose from {listing(by_lower_case.values(), 20)}" if by_lower_case else "there are none"


def require_rows(what: str, count: int, **columns: Sized | None) -> None:
    """Each column that is given must have one row for each of `count` things."""
    for name, column in columns.items():
        if column is not None and len(column) != count:
            raise GriskError(f"{name} has {counted(len(column), 'value')} for {count:,} {what}")


def require_kind(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise UsageError(f"`{name}` must be a {kind.__name__}, not a {type(value).__name__}")
    return value

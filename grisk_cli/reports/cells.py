"""Numbers and names, shortened for people to read."""

from typing import Any


def readable(cell: Any) -> str:
    """A cell, rounded for people."""
    if cell is None or cell != cell:
        return "NA"
    return f"{cell:,}" if isinstance(cell, int) else cell if isinstance(cell, str) else f"{cell:.4g}"


def short(name: str) -> str:
    return name if len(name) <= 32 else f"{name[:14]}...{name[-14:]}"

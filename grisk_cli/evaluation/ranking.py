"""Which rows of an evaluation are the best."""

import numpy as np

from grisk_cli.data.frames import Row
from grisk_cli.data.scores import nested_size


def labelled(name: str, group: str | None) -> str:
    return name if group is None else f"{name} in {group}"


def curves(rows: list[Row]) -> dict[str, list[Row]]:
    """Each nested model's rows, by size. Empty if no model has several."""
    by_model: dict[str, list[Row]] = {}
    for row in sorted((row for row in rows if row["VARIANTS"] is not None), key=lambda row: row["VARIANTS"]):
        by_model.setdefault(labelled(nested_size(row["MODEL"])[0], row.get("GROUP")), []).append(row)
    return by_model if any(len(sizes) > 1 for sizes in by_model.values()) else {}


def headline(row: Row) -> str:
    """The column that ranks models."""
    return "AUC" if "AUC" in row else "R2"


def best_rows(rows: list[Row]) -> list[Row]:
    """The plain scores, and the best size of each nested model."""
    nested = curves(rows)
    peaks = [max(sizes, key=lambda row: np.nan_to_num(row[headline(row)], nan=-1)) for sizes in nested.values()]
    return peaks + [row for row in rows if not nested or row["VARIANTS"] is None]

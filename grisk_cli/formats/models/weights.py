"""The table of a `weights` model."""

from typing import Any

import numpy as np

from grisk_cli.data.chromosomes import chromosome_names
from grisk_cli.data.inheritance import by_copies
from grisk_cli.data.models import LINE_COLUMNS, WEIGHT_COLUMNS, Model, WeightModel
from grisk_cli.data.origin import Origin
from grisk_cli.data.variants import Variants, gather
from grisk_cli.errors import GriskError
from grisk_cli.formats.text.cells import LARGEST, Rows
from grisk_cli.formats.text.delimited import TextTable

_NAIVE_BAYES, _AT_MOST_HALF = "nbc", "at_most_half"


def weights_notes(model: WeightModel) -> dict[str, object]:
    """What changes how the weights are scored or checked."""
    notes: dict[str, object] = {"weights": model.per_copy and "per_copy"}
    if model.ensemble is not None:
        notes |= {"ensemble": "nested", "ensemble_log_odds": repr(model.ensemble)}
    if model.origin:
        notes |= {"read_as": model.origin.columns, "frequencies": model.origin.at_most_half and _AT_MOST_HALF}
    return {key: value for key, value in notes.items() if value}


def _ensemble(table: TextTable, notes: dict[str, str]) -> float | None:
    """In format 1 its log odds are the intercept."""
    if notes.pop("ensemble", "") != "nested":
        return None
    try:
        return float(notes.pop("ensemble_log_odds", notes.get("intercept", "")))
    except ValueError:
        raise GriskError(f"{table.source}: the header's #ensemble_log_odds must be a number") from None


def read_weights(table: TextTable, notes: dict[str, str]) -> Model:
    lines = [table.place(name) for name in LINE_COLUMNS] if table.find(*LINE_COLUMNS) is not None else []
    chrom, pos, ids, a1, a2 = text = [table.place(name) for name in ("CHROM", "POS", "ID", "A1", "A2")]
    frequency, missing, *weights = numeric = [table.place(name) for name in ("A1_FREQ", "W_MISSING", *WEIGHT_COLUMNS)]
    unusable, per_copy = table.find("UNUSABLE"), notes.pop("weights", "") == "per_copy"

    other_id, read_as = table.find("OTHER_ID"), notes.pop("read_as", "")

    def convert(rows: Rows) -> tuple[Variants, dict[str, Any]]:
        labels = chromosome_names(rows.text(chrom))
        rows.refuse(np.abs(rows.numbers(missing)) > LARGEST, missing, "but it must be a finite number or NA")
        arrays = {"missing": rows.numbers(missing), "frequency": rows.fractions(frequency)}
        arrays["weights"] = np.column_stack([rows.finite(place) for place in weights])
        if per_copy:
            additive = (arrays["weights"] == by_copies(arrays["weights"][:, 1:2])).all(axis=1)
            rows.refuse(~additive, weights[2], "but with #weights=per_copy W0 must be 0, and W2 twice W1")
            arrays["weights"] = arrays["weights"][:, 1:2]
        if lines:
            arrays["lines"] = np.column_stack([rows.finite(place) for place in lines])
        if other_id is not None:
            arrays["other_ids"] = rows.text(other_id)
        if unusable is not None:
            arrays["unusable"] = rows.finite(unusable) != 0
        return Variants(labels, rows.positions(pos), rows.text(ids), rows.text(a1), rows.text(a2)), arrays

    optional = [place for place in (unusable, other_id) if place is not None]
    variants, arrays = gather(table.map(convert, [*text, *optional], [*numeric, *lines]))
    return WeightModel(
        variants=variants,
        weights=arrays["weights"],
        missing=None if np.isnan(arrays["missing"]).all() else arrays["missing"],
        frequency=arrays["frequency"],
        unusable=arrays.get("unusable"),
        classifier=notes.get("method") == _NAIVE_BAYES and notes.get("slope") == "1.0" and not lines,
        nested_lines=arrays.get("lines"),
        other_ids=arrays.get("other_ids"),
        origin=Origin(read_as, notes.pop("frequencies", "") == _AT_MOST_HALF) if read_as else None,
        ensemble=_ensemble(table, notes),
    )

"""The table of a `weights` model."""

import numpy as np

from grisk_cli.data.chromosomes import chromosome_names
from grisk_cli.data.inheritance import by_copies
from grisk_cli.data.models import WEIGHT_COLUMNS, Model, WeightModel
from grisk_cli.data.variants import Variants, gather
from grisk_cli.formats.text.cells import Rows
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.writing import write_table
from grisk_cli.runtime.files import Path

_NAIVE_BAYES = "nbc"


def weights_notes(model: WeightModel) -> dict[str, object]:
    """What changes how the weights are scored."""
    notes = {"ensemble": model.ensemble and "nested", "weights": model.per_copy and "per_copy"}
    return {key: value for key, value in notes.items() if value}


def write_weights(path: Path, model: WeightModel, notes: dict[str, object]) -> None:
    write_table(path, model.columns(), notes)


def read_weights(table: TextTable, notes: dict[str, str]) -> Model:
    chrom, pos, ids, a1, a2 = text = [table.place(name) for name in ("CHROM", "POS", "ID", "A1", "A2")]
    frequency, missing, *weights = numeric = [table.place(name) for name in ("A1_FREQ", "W_MISSING", *WEIGHT_COLUMNS)]
    unusable, per_copy = table.find("UNUSABLE"), notes.pop("weights", "") == "per_copy"

    def convert(rows: Rows) -> tuple[Variants, dict[str, np.ndarray]]:
        labels = chromosome_names(rows.text(chrom))
        rows.refuse(np.abs(rows.numbers(missing)) > 1e100, missing, "but it must be a finite number or NA")
        arrays = {"missing": rows.numbers(missing), "frequency": rows.fractions(frequency)}
        arrays["weights"] = np.column_stack([rows.finite(place) for place in weights])
        if per_copy:
            additive = (arrays["weights"] == by_copies(arrays["weights"][:, 1:2])).all(axis=1)
            rows.refuse(~additive, weights[2], "but with #weights=per_copy W0 must be 0, and W2 twice W1")
            arrays["weights"] = arrays["weights"][:, 1:2]
        if unusable is not None:
            arrays["unusable"] = rows.finite(unusable) != 0
        return Variants(labels, rows.positions(pos), rows.text(ids), rows.text(a1), rows.text(a2)), arrays

    variants, arrays = gather(table.map(convert, text, numeric if unusable is None else [*numeric, unusable]))
    return WeightModel(
        variants=variants,
        weights=arrays["weights"],
        missing=None if np.isnan(arrays["missing"]).all() else arrays["missing"],
        frequency=arrays["frequency"],
        unusable=arrays.get("unusable"),
        classifier=notes.get("method") == _NAIVE_BAYES,
        ensemble=notes.pop("ensemble", "") == "nested",
    )

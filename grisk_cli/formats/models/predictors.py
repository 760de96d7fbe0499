"""The variants and exposures that a groups or network model names, as columns and a header line."""

import json
from typing import Any

import numpy as np

from grisk_cli.data.calibration import Exposure
from grisk_cli.data.chromosomes import chromosome_name
from grisk_cli.data.models import Model
from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError
from grisk_cli.formats.text.cells import Rows
from grisk_cli.formats.text.delimited import TextTable

COLUMNS = ("CHROM", "POS", "ID", "A1", "A2", "A1_FREQ")


def exposure_notes(model: Model) -> dict[str, object]:
    exposures = model.exposures
    described = [{"name": exposure.name, "levels": exposure.levels, "cuts": exposure.cuts} for exposure in exposures]
    return {"exposures": json.dumps(described, ensure_ascii=False, separators=(",", ":"))} if exposures else {}


def predictor_cells(model: Model, predictor: int) -> dict[str, Any]:
    """An exposure has its name under ID, and NA for the rest."""
    if predictor >= len(model.variants):
        return dict.fromkeys(COLUMNS) | {"ID": model.predictor_name(predictor)}
    row = model.variants[predictor : predictor + 1]
    cells = {name: column.tolist()[0] for name, column in row.columns().items()}
    return cells | {"A1_FREQ": None if model.frequency is None else float(model.frequency[predictor])}


class Predictors:
    """The distinct predictors in a model's rows, numbered with the variants first, and each row's number."""

    def __init__(self, table: TextTable, rows: Rows, notes: dict[str, str]) -> None:
        try:
            exposures = [
                Exposure(
                    str(entry["name"]),
                    entry["levels"] and tuple(map(str, entry["levels"])),
                    tuple(map(float, entry["cuts"])),
                )
                for entry in json.loads(notes.pop("exposures", "[]"))
            ]
        except (ValueError, KeyError, TypeError):
            raise GriskError(f"{table.source}: the #exposures line is damaged") from None
        chrom, ids, a1, a2 = (rows.text(table.place(name)).to_pylist() for name in ("CHROM", "ID", "A1", "A2"))
        keys = list(
            zip(map(chromosome_name, chrom), rows.positions(table.place("POS")).tolist(), ids, a1, a2, strict=True)
        )
        is_variant = ~np.isnan(rows.numbers(table.place("POS")))
        first_rows = {keys[row]: row for row in np.flatnonzero(is_variant)}
        variants = Variants.from_rows(list(first_rows))
        frequency = rows.fractions(table.place("A1_FREQ"))[list(first_rows.values())]
        self.model = Model(variants=variants, frequency=frequency, exposures=exposures)
        numbers: dict[object, int] = {
            key: number for number, key in enumerate([*first_rows, *(e.name for e in exposures)])
        }
        self.of_row = np.array(
            [numbers.get(key if variant else key[2], -1) for key, variant in zip(keys, is_variant, strict=True)]
        )
        rows.refuse(self.of_row < 0, table.place("ID"), "which has no position and is not in the #exposures line")

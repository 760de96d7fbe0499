"""The table of a `network` model: one row per level of each node, for each level of its parent."""

from itertools import pairwise
from typing import Any

import numpy as np

from grisk_cli.data.calibration import Exposure
from grisk_cli.data.models import Model
from grisk_cli.data.structured import NetworkModel
from grisk_cli.errors import GriskError
from grisk_cli.formats.models.predictors import Predictors, predictor_cells
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.writing import record_columns


def level_names(exposure: Exposure | None) -> list[str]:
    """A variant's levels are its copies of A1."""
    if exposure is None:
        return ["0", "1", "2"]
    if exposure.levels is not None:
        return list(exposure.levels)
    return [f"({low!r},{high!r}]" for low, high in pairwise([-np.inf, *exposure.cuts, np.inf])]


def _records(model: NetworkModel) -> list[dict[str, Any]]:
    levels = [level_names(None)] * len(model.variants) + [level_names(exposure) for exposure in model.exposures]
    records = []
    for node, (parent, table) in enumerate(zip(model.parents, model.tables, strict=True)):
        link = {
            "TRAIT_LINK": "no" if np.array_equal(table[0], table[1]) else "yes",
            "PARENT": None if parent is None else parent + 1,
            "PARENT_ID": None if parent is None else model.predictor_name(parent),
        }
        for given, level in np.ndindex(table.shape[1:]):
            records.append(
                {"NODE": node + 1}
                | predictor_cells(model, node)
                | link
                | {"PARENT_LEVEL": None if parent is None else levels[parent][given], "LEVEL": levels[node][level]}
                | {"P_CASE": float(table[0, given, level]), "P_CONTROL": float(table[1, given, level])}
            )
    return records


def network_columns(model: NetworkModel) -> dict[str, Any]:
    return record_columns(_records(model))


def read_network(table: TextTable, notes: dict[str, str]) -> Model:
    rows = table.read(range(len(table.names)))
    predictors = Predictors(table, rows, notes)
    count = len(predictors.model.variants) + len(predictors.model.exposures)
    levels = [level_names(predictors.model.exposure(node)) for node in range(count)]
    node_of = dict(zip(rows.positions(table.place("NODE")).tolist(), predictors.of_row.tolist(), strict=True))
    parent_numbers = rows.positions(table.place("PARENT")).tolist()
    given, own = (rows.text(table.place(name)).to_pylist() for name in ("PARENT_LEVEL", "LEVEL"))
    chances = np.array([rows.fractions(table.place(name)) for name in ("P_CASE", "P_CONTROL")])
    parents: list[int | None] = [None] * count
    tables = [np.full((2, 0, 0), np.nan)] * count
    for row, node in enumerate(predictors.of_row.tolist()):
        try:
            parent = parents[node] = node_of[parent_numbers[row]] if parent_numbers[row] else None
            if not tables[node].size:
                tables[node] = np.full((2, 1 if parent is None else len(levels[parent]), len(levels[node])), np.nan)
            tables[node][:, 0 if parent is None else levels[parent].index(given[row]), levels[node].index(own[row])] = (
                chances[:, row]
            )
        except (KeyError, ValueError, IndexError):
            rows.fail(row, "its parent or level is not in the model")
    for node, chance in enumerate(tables):
        height = 1 if (parent := parents[node]) is None else len(levels[parent])
        if chance.shape[1] != height or not (chance > 0).all() or not np.allclose(chance.sum(axis=2), 1, atol=1e-3):
            raise GriskError(f"{table.source}: a node's probabilities do not sum to 1; a row is missing or was changed")
    return NetworkModel(**vars(predictors.model), parents=parents, tables=tables)

"""Model files: the header that all kinds share, and the weight table."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace

import numpy as np

from grisk_cli.errors import GriskError
from grisk_cli.genotypes.variants import Variants, chromosome_names, gather
from grisk_cli.tables import groups, networks
from grisk_cli.tables.cells import Rows
from grisk_cli.tables.delimited import TextTable
from grisk_cli.tables.layouts import header_test
from grisk_cli.tables.model_types import Calibration, GroupsModel, Model, NetworkModel, WeightModel
from grisk_cli.tables.predictors import exposure_notes
from grisk_cli.tables.published import read_published
from grisk_cli.tables.streams import STANDARD, Path
from grisk_cli.tables.writing import write_records, write_table

FORMAT_VERSION = 1
_WEIGHTS = ("W0", "W1", "W2")
_CALIBRATION = ("intercept", "slope", "prior", "control_mean", "control_sd")


def model_name(path: Path) -> str:
    """The file's name without .gz and its extension."""
    return (
        "SCORE"
        if path == STANDARD
        else " ".join(os.path.splitext(os.path.basename(path).removesuffix(".gz"))[0].split())
    )


def read_models(*paths: Path, columns: Mapping[str, str] | None = None) -> Iterator[tuple[str, Model]]:
    """Each model and its name, read only when it is asked for. A PLINK score file may hold several."""
    for path in paths:
        table = TextTable(path, header_test(columns or {}))
        pairs = (re.split(r"\s*=\s*", note, maxsplit=1) for note in table.notes())
        notes = {pair[0]: pair[1] for pair in pairs if len(pair) == 2}
        if "grisk_model" in notes or table.find("W_MISSING") is not None:
            yield model_name(path), _read_own(table, notes)
        else:
            yield from read_published(table, model_name(path), notes, columns or {})


def _read_own(table: TextTable, notes: dict[str, str]) -> Model:
    if (version := notes.pop("grisk_model", "1")) != str(FORMAT_VERSION):
        raise GriskError(
            f"{table.source} is a model of format {version}, "
            f"and this grisk reads format {FORMAT_VERSION}; upgrade grisk"
        )
    if not table.has_header or not table.sample():
        raise GriskError(
            f"{table.source} has no rows below its header: it is cut off, or the command that wrote it failed"
        )
    readers = {"weights": _read_weights, "groups": groups.read_groups, "network": networks.read_network}
    if (kind := notes.pop("kind", "weights")) not in readers:
        raise GriskError(f"{table.source}: #kind={kind} is not one of {', '.join(readers)}")
    calibration = _read_calibration(table.source, notes)
    return replace(readers[kind](table, notes), about=notes, calibration=calibration)


def _read_calibration(source: str, notes: dict[str, str]) -> Calibration | None:
    texts = {key: notes.pop(key) for key in _CALIBRATION if key in notes}
    given = notes.pop("prior_source", "study") == "user"
    if not texts:
        return None
    try:
        values = {key: float(text) for key, text in texts.items()}
        spread = values.get("control_mean"), values.get("control_sd")
        calibration = Calibration(values["intercept"], values["slope"], values["prior"], given, *spread)
        if all(map(math.isfinite, values.values())) and 0 < calibration.prior < 1:
            return calibration
    except (KeyError, ValueError):
        pass
    raise GriskError(
        f"{source}: the header's #intercept, #slope and #prior must all be numbers, and the prior between 0 and 1"
    )


def _read_weights(table: TextTable, notes: dict[str, str]) -> Model:
    chrom, pos, ids, a1, a2 = text = [table.place(name) for name in ("CHROM", "POS", "ID", "A1", "A2")]
    frequency, missing, *weights = numeric = [table.place(name) for name in ("A1_FREQ", "W_MISSING", *_WEIGHTS)]

    def convert(rows: Rows) -> tuple[Variants, dict[str, np.ndarray]]:
        labels = chromosome_names(rows.text(chrom))
        rows.refuse(np.abs(rows.numbers(missing)) > 1e100, missing, "but it must be a finite number or NA")
        arrays = {"missing": rows.numbers(missing), "frequency": rows.fractions(frequency)}
        arrays["weights"] = np.column_stack([rows.finite(place) for place in weights])
        return Variants(labels, rows.positions(pos), rows.text(ids), rows.text(a1), rows.text(a2)), arrays

    variants, arrays = gather(table.map(convert, text, numeric))
    return WeightModel(
        variants=variants, weights=arrays["weights"], missing=arrays["missing"], frequency=arrays["frequency"]
    )


def write_model(path: Path, model: Model) -> None:
    kind = "groups" if isinstance(model, GroupsModel) else "network" if isinstance(model, NetworkModel) else "weights"
    notes: dict[str, object] = {"grisk_model": FORMAT_VERSION, "kind": kind, **model.about}
    if model.calibration:
        notes |= {
            key: repr(float(value))
            for key, value in asdict(model.calibration).items()
            if key in _CALIBRATION and value is not None
        }
        notes["prior_source"] = "user" if model.calibration.prior_given else "study"
    if isinstance(model, WeightModel):
        unknown = np.full(len(model.variants), np.nan)
        columns = {**model.variants.columns(), "A1_FREQ": unknown if model.frequency is None else model.frequency}
        columns |= {
            **dict(zip(_WEIGHTS, model.table().T, strict=True)),
            "W_MISSING": unknown if model.missing is None else model.missing,
        }
        write_table(path, columns, notes)
    elif isinstance(model, GroupsModel):
        write_records(path, groups.group_records(model), notes | exposure_notes(model.exposures))
    elif isinstance(model, NetworkModel):
        write_records(path, networks.network_records(model), notes | exposure_notes(model.exposures))

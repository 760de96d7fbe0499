"""Reading other programs' weights: PGS Catalog scoring files and PLINK score files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.inheritance import CARRIER_MODES, CODINGS, COPIES
from grisk_cli.data.models import Model, WeightModel
from grisk_cli.data.texts import is_among
from grisk_cli.data.variants import Variants, gather
from grisk_cli.errors import GriskError
from grisk_cli.formats.statistics.layouts import Columns, Layout, log_ratios
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows, looks_numeric, matches
from grisk_cli.formats.text.delimited import TextTable

DOSAGES = ("dosage_0_weight", "dosage_1_weight", "dosage_2_weight")
_UNUSABLE = ("is_haplotype", "is_diplotype", "is_interaction")
_RATIO = r"(?i)^\s*(OR|HR|OR/HR|odds[ _]?ratios?( \(OR\))?|hazard[ _]?ratios?( \(HR\))?)\s*$"
_TRUE = ["true", "t", "1", "yes"]


def read_published(
    table: TextTable, name: str, notes: dict[str, str], overrides: Mapping[str, str]
) -> Iterator[tuple[str, Model]]:
    columns = Columns.find(table, overrides)
    by_name = bool(overrides) or table.find("effect_weight", *DOSAGES) is not None
    if not by_name and columns.of("BETA", "OR") and columns.of("P", "NEG_LOG10_P"):
        raise GriskError(
            f"{table.source} holds association statistics, not a model; choose variants with grisk weights first"
        )
    in_plink_order = columns.places.get("ID", 0) == 0 and columns.places.get("A1", 1) == 1
    if by_name or not in_plink_order or columns.of("CHROM", "POS", "A2", "A1_FREQ", "OR", "SE"):
        yield name, _read_named(table, columns, notes)
    else:
        yield from _read_plink(table, name)


def _note(notes: dict[str, str], *keys: str) -> str:
    """The first of these header values. Older files spell their keys with capitals and spaces."""
    values = {key.lower().replace(" ", "_"): value for key, value in notes.items()}
    return next((values[key] for key in keys if values.get(key)), "NR")


def _is_header(cells: list[str]) -> bool:
    """A first row with an allele in it is data, so that a bad weight there is not passed over."""
    weights = pa.array(cells[2:], pa.string())
    return (
        len(cells) > 2
        and not (looks_numeric(weights) | is_among(weights, MISSING_WORDS)).any()
        and not re.fullmatch("(?i)[ACGT]+|.", cells[1])
    )


def _read_plink(table: TextTable, name: str) -> Iterator[tuple[str, Model]]:
    """ID, effect allele, then one column per score. The header is optional."""
    if not table.has_header and table.sample() and _is_header(table.sample()[0]):
        table.take_header()
    scores = [place for place in range(2, len(table.names)) if table.names[place]]
    if not scores or not table.sample():
        raise GriskError(
            f"{table.source} is not a model: expected a grisk model, "
            "a PGS Catalog file, or ID, allele and weight columns"
        )
    columns = Columns(Layout("PLINK score", "", "", ""), {"ID": 0, "A1": 1})

    def convert(rows: Rows) -> tuple[Variants, dict[str, np.ndarray]]:
        return columns.variants(rows, None), {str(place): rows.finite(place)[:, None] for place in scores}

    variants, weights = gather(table.map(convert, [0, 1], scores))
    for place in scores:
        label = table.names[place] if table.has_header else place - 1
        model = WeightModel(variants=variants, weights=weights.pop(str(place)))
        yield name if len(scores) == 1 else f"{name}_{label}", model


def _read_named(table: TextTable, columns: Columns, notes: dict[str, str]) -> Model:
    columns.require_variants(table)
    dosages = [table.place(name) for name in DOSAGES] if table.find(*DOSAGES) is not None else []
    if not dosages:
        columns.require(table, "the weight", "BETA", "OR")
    flags = {
        name: place
        for name in ("weight_type", "is_dominant", "is_recessive", *_UNUSABLE)
        if (place := table.find(name)) is not None
    }
    weight_type = _note(notes, "weight_type")
    text = [*columns.text, *flags.values(), *columns.of("A1_FREQ")]
    numeric = [*columns.of("BETA", "OR")[:1], *dosages]
    variants, arrays = gather(
        table.map(lambda rows: _convert(rows, columns, flags, dosages, weight_type), text, numeric)
    )
    if not len(variants):
        raise GriskError(f"{table.source} has no rows below its header")
    weights = arrays["weights"]
    if "is_dominant" in arrays and (arrays["is_dominant"].any() or arrays["is_recessive"].any()):
        weights = _by_mode(weights, arrays["is_dominant"], arrays["is_recessive"])
    build = _note(notes, "hmpos_build", "genome_build", "original_genome_build")
    return WeightModel(
        variants=variants,
        weights=weights,
        frequency=arrays.get("frequency"),
        unusable=arrays.get("unusable"),
        genome_build=None if build == "NR" else build,
    )


def _by_mode(effects: np.ndarray, dominant: np.ndarray, recessive: np.ndarray) -> np.ndarray:
    return effects * np.select(
        [dominant[:, None], recessive[:, None]], [CODINGS[mode] for mode in CARRIER_MODES], COPIES
    )


def _effects(rows: Rows, columns: Columns, flags: dict[str, int], weight_type: str) -> np.ndarray:
    """Logged where the row's weight type, or else the header's, is a ratio."""
    effects, ratio = columns.effects(rows), np.full(len(rows), bool(re.match(_RATIO, weight_type)))
    if "weight_type" in flags:
        types = rows.text(flags["weight_type"])
        ratio = np.where(is_among(types, MISSING_WORDS), ratio, matches(types, _RATIO))
    if "BETA" not in columns.places or not ratio.any():
        return effects
    return np.where(ratio, log_ratios(rows, columns.places["BETA"], np.where(ratio, effects, 1)), effects)


def _convert(
    rows: Rows, columns: Columns, flags: dict[str, int], dosages: list[int], weight_type: str
) -> tuple[Variants, dict[str, np.ndarray]]:
    def flagged(*names: str) -> np.ndarray:
        cells = [is_among(pc.ascii_lower(rows.text(flags[name])), _TRUE) for name in names if name in flags]
        return np.logical_or.reduce([np.zeros(len(rows), bool), *cells])

    weights, unusable = _effects(rows, columns, flags, weight_type)[:, None], flagged(*_UNUSABLE)
    dominant, recessive = flagged("is_dominant"), flagged("is_recessive")
    if (both := dominant & recessive).any():
        rows.fail(both.argmax(), "a weight cannot be both dominant and recessive")
    arrays = {"unusable": unusable} if set(flags) & set(_UNUSABLE) else {}
    if dosages:
        given = np.column_stack([rows.numbers(place) for place in dosages])
        with np.errstate(invalid="ignore"):
            weights = np.where(
                np.isnan(given).all(axis=1, keepdims=True), _by_mode(weights, dominant, recessive), given
            )
    elif "is_dominant" in flags or "is_recessive" in flags:
        arrays |= {"is_dominant": dominant, "is_recessive": recessive}
    finite = np.abs(weights) < 1e100
    for place, good in zip(dosages or columns.of("BETA", "OR")[:1], finite.T, strict=False):
        rows.refuse(~good & ~unusable, place, "but a weight must be a number")
    if "A1_FREQ" in columns.places:
        arrays["frequency"] = _frequency(rows, columns.places["A1_FREQ"])
    return columns.variants(rows, None), arrays | {"weights": np.where(finite, weights, 0)}


def _frequency(rows: Rows, column: int) -> np.ndarray:
    """The Catalog writes NR for a frequency that was not reported."""
    cells = rows.text(column)
    return replace(rows, columns={column: pc.if_else(pc.equal(cells, "NR"), "", cells)}).fractions(column)

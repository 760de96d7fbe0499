"""Reading other programs' weights."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES
from grisk_cli.data.inheritance import CODINGS, COPIES
from grisk_cli.data.models import Model, WeightModel
from grisk_cli.data.origin import Origin
from grisk_cli.data.texts import is_among, matches
from grisk_cli.data.variants import GrowingVariants, Variants
from grisk_cli.errors import GriskError, listing, option
from grisk_cli.formats.foreign.columns import FREQUENCY_ROLES, P_ROLES, Columns
from grisk_cli.formats.foreign.layouts import OURS
from grisk_cli.formats.foreign.plausibility import (
    log_of,
    ratio_column_shows,
    refuse_logs_as_ratios,
    refuse_raw_ratios,
    require_same_direction,
)
from grisk_cli.formats.foreign.values import flagged, frequency_origin, read_frequency, read_variants, second_ids
from grisk_cli.formats.text.cells import LARGEST, MISSING_WORDS, Rows, looks_numeric
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.genotypes.ploidy import copies_per_step

log = logging.getLogger(__name__)

DOSAGES = ("dosage_0_weight", "dosage_1_weight", "dosage_2_weight")
MODE_FLAGS = {"dominant": "is_dominant", "recessive": "is_recessive"}
EXPORTER = "grisk"
_NOT_WEIGHTS = "maf af eaf raf *_af *frequency"
_UNUSABLE = ("is_haplotype", "is_diplotype", "is_interaction")
_RATIO = r"(^|[^A-Za-z])([OHR]Rs?([^A-Za-z]|$)|(?i:(odds|hazards?|risk)[ _-]?ratio|relative[ _]risk))|^(?i:or|hr)$"
_LOGGED = r"(?i)log|(^|[^a-z])ln|beta"


def read_published(
    table: TextTable, name: str, notes: dict[str, str], named: Mapping[str, str]
) -> Iterator[tuple[str, Model]]:
    """A model for each column of weights."""
    columns = Columns(table, named)
    dosages = [table.place(name) for name in DOSAGES] if table.find(*DOSAGES) is not None else []
    places = _weight_places(columns, by_genotype=bool(dosages))
    stated = int(count) if (count := notes.get("variants_number", "")).isdecimal() else 0
    if notes.get("written_by") == EXPORTER and stated:
        table.require_whole(stated)
    reader = _Reader(columns, places, dosages, _note(notes, "weight_type") or "")
    variants, arrays, origin = reader.read()
    if len(variants) < stated:  # people do take one chromosome of a score, so this cannot be refused
        log.warning(
            f"{table.source} has {len(variants):,} of the {stated:,} variants that its header states; "
            "unless it is a deliberate part of the score, it is cut off"
        )
    for number, place in enumerate(places or [None]):
        model = WeightModel(
            variants=variants,
            weights=reader.weights(variants, arrays, place),
            frequency=arrays["frequency"] if origin else None,
            unusable=arrays.get("unusable"),
            other_ids=arrays.get("other_ids"),
            origin=origin,
            genome_build=_note(notes, "hmpos_build", "genome_build", "original_genome_build"),
        )
        label = table.names[places[number]] if places and table.has_header else number + 1
        yield name if len(places) < 2 else f"{name}_{label}", model


def _note(notes: dict[str, str], *keys: str) -> str | None:
    """The first of these header values that is reported. Older files spell their keys with capitals and spaces."""
    values = {key.lower().replace(" ", "_"): value for key, value in notes.items()}
    return next((values[key] for key in keys if values.get(key, "") not in ("", "NR")), None)


def _weight_places(columns: Columns, by_genotype: bool) -> list[int]:
    """A PLINK score file has the ID, the effect allele and then its scores, with or without a header."""
    table, places, layout = columns.table, columns.places, columns.layout
    own = [] if columns.given.keys() & {"BETA", "OR"} else columns.of_names(layout.weights)
    stated = own or by_genotype or columns.given or table.find("effect_weight") is not None
    if not stated and columns.of("BETA", "OR", "Z") and columns.of(*P_ROLES, "Z", "N_EFF"):
        raise GriskError(
            f"{table.source} holds association statistics, not a model; choose variants with grisk weights first"
        )
    found = {role: place for role, place in places.items() if role not in columns.given}
    plain = (
        layout.name != OURS.name
        and not columns.others
        and set(found) <= {"ID", "A1", "BETA"}
        and not (own or by_genotype)
    )
    if (
        plain
        and places.get("ID", 0) == 0
        and places.get("A1", 1) == 1
        and not {0, 1} & set(columns.of("CHROM", "POS", "BETA", "OR"))
    ):
        columns.places = {"ID": 0, "A1": 1} | places
        if not columns.given.keys() & {"BETA", "OR"} and table.find("effect_weight") is None:
            return _plink_scores(columns)
    columns.require_variants()
    if not (own or by_genotype):
        columns.require("the weight", "BETA", "OR")
    return own or columns.of("BETA", "OR")[:1]


def _plink_scores(columns: Columns) -> list[int]:
    table, sample = columns.table, columns.table.sample()
    scores = [
        place for place in range(2, len(table.names)) if table.names[place] and place not in columns.given.values()
    ]
    scores = [place for place in scores if place not in columns.of_names(_NOT_WEIGHTS)]
    cells = (pa.array([row[place] for row in sample if place < len(row)], pa.string()) for place in scores)
    if not scores or not sample or (len(sample) > 1 and not all(looks_numeric(column).any() for column in cells)):
        raise GriskError(
            f"{table.source} is not a model that grisk knows, nor an ID, an allele and weights; "
            f"give its columns' names or numbers with {option('columns', 'ID=...,A1=...,BETA=...')}"
        )
    columns.places.pop("BETA", None)
    return scores


def _says_ratio(types: pa.Array) -> np.ndarray:
    return matches(types, _RATIO) & ~matches(types, _LOGGED)


class _Reader:
    def __init__(self, columns: Columns, places: list[int], dosages: list[int], weight_type: str) -> None:
        self._columns, self._places, self._dosages = columns, places, dosages
        self._header_says_ratio = bool(weight_type) and _says_ratio(pa.array([weight_type]))[0]
        names = ("weight_type", *MODE_FLAGS.values(), *_UNUSABLE)
        self._flags = {name: place for name in names if (place := columns.table.find(name)) is not None}
        # A ratio beside the one weight fills its gaps, and shows its scale.
        self._ratio = columns.of("OR") if places == columns.of("BETA") else []

    def read(self) -> tuple[Variants, dict[str, Any], Origin | None]:
        columns, growing, largest = self._columns, GrowingVariants(), 0.0
        text = [
            *self._flags.values(),
            *self._ratio,
            *columns.of(*FREQUENCY_ROLES),
            *columns.of("N") * ("A1_COUNT" in columns.places),
        ]
        for variants, arrays, frequency in columns.map(self._convert, text, [*self._places, *self._dosages]):
            growing.add(variants, arrays)
            largest = max(largest, frequency)
        if not growing.count:
            raise GriskError(f"{columns.table.source} has no rows below its header")
        return *growing.whole(), frequency_origin(columns, largest)

    def _convert(self, rows: Rows) -> tuple[Variants, dict[str, Any], float]:
        columns, flags, largest = self._columns, self._flags, 0.0
        variants = read_variants(rows, columns, None)
        arrays: dict[str, Any] = {
            mode: flagged(rows, flags[name]) for mode, name in MODE_FLAGS.items() if name in flags
        }
        if len(arrays) == 2 and (both := arrays["dominant"] & arrays["recessive"]).any():
            rows.fail(both.argmax(), "a weight cannot be both dominant and recessive")
        excused = np.zeros(len(rows), bool)  # the rows that need no weight of their own
        if unusable := [flagged(rows, flags[name]) for name in _UNUSABLE if name in flags]:
            excused = arrays["unusable"] = np.logical_or.reduce(unusable)
        if self._dosages:
            arrays["dosages"] = np.column_stack([rows.numbers(place) for place in self._dosages])
            empty = np.isnan(arrays["dosages"]).all(axis=1) & bool(self._places)
            for place, values in zip(self._dosages, arrays["dosages"].T, strict=True):
                rows.refuse(~(np.abs(values) < LARGEST) & ~excused & ~empty, place, "but a weight must be a number")
            excused = excused | ~empty
        for place in self._ratio:
            arrays["ratio"] = rows.numbers_among_remarks(place)
            excused = excused | (arrays["ratio"] > 0)
        for place in self._places:
            values = arrays[str(place)] = rows.numbers(place)
            rows.refuse(
                ~(np.abs(values) < LARGEST) & ~(excused & np.isnan(values)), place, "but a weight must be a number"
            )
        if "weight_type" in flags:
            types = rows.text(flags["weight_type"])
            arrays["is_ratio"] = np.where(
                is_among(types, [*MISSING_WORDS, "NR"]), self._header_says_ratio, _says_ratio(types)
            )
        if columns.of(*FREQUENCY_ROLES):
            arrays["frequency"], largest = read_frequency(rows, columns, rows.numbers_among_remarks)
        if "OTHER_ID" in columns.places:
            arrays["other_ids"] = second_ids(rows, columns, variants)
        return variants, arrays, largest

    def _effects(self, variants: Variants, arrays: dict[str, Any], place: int) -> np.ndarray:
        """On the log scale. The user's word on that comes first, then a column of ratios, then the stated type."""
        columns, values = self._columns, arrays.pop(str(place))
        shown = ratio_column_shows(values, arrays["ratio"]) if self._ratio else None
        is_ratio = arrays.get("is_ratio", self._header_says_ratio)
        if shown == "opposite":
            require_same_direction(columns, values, log_of(arrays["ratio"]), "OR")
        if place == columns.given.get("BETA") or shown == "logs":
            is_ratio = False
        elif [place] == columns.of("OR") or shown == "ratios":
            is_ratio = True
        if np.any(is_ratio):
            refuse_logs_as_ratios(columns, place, np.where(is_ratio, values, np.nan))
            if len(zeros := np.flatnonzero((values == 0) & is_ratio)):
                raise GriskError(
                    f"{columns.table.source}: {columns.names[place]} holds a ratio of 0, which has no log, for "
                    f"{listing(map(variants.name, zeros.tolist()), 3)}; take out those rows"
                )
            values = np.where(is_ratio, log_of(values), values)
        elif shown != "logs":
            refuse_raw_ratios(columns, place, values)
        return np.where(np.isnan(values), log_of(arrays["ratio"]), values) if self._ratio else values

    def weights(self, variants: Variants, arrays: dict[str, Any], place: int | None) -> np.ndarray:
        """Per copy, unless some row has a mode or a weight for each genotype."""
        weights = (np.zeros(len(variants)) if place is None else self._effects(variants, arrays, place))[:, None]
        modes = [mode for mode in MODE_FLAGS if mode in arrays and arrays[mode].any()]
        if modes or self._dosages:
            codings = COPIES * copies_per_step(variants.with_autosomes(HUMAN_AUTOSOMES))
            for mode in modes:
                codings[arrays[mode]] = CODINGS[mode]
            weights = weights * codings
        if self._dosages:
            weights = np.where(np.isnan(arrays["dosages"]).all(axis=1, keepdims=True), weights, arrays["dosages"])
        return np.where(np.isfinite(weights), weights, 0) if "unusable" in arrays else weights

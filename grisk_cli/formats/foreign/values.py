"""The variants and frequencies in rows of another program's table, with the effect allele as A1."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES, chromosome_names
from grisk_cli.data.origin import Origin
from grisk_cli.data.texts import as_mask, is_among, matches, repeated
from grisk_cli.data.variants import Variants
from grisk_cli.formats.foreign.columns import FREQUENCY_ROLES, Columns
from grisk_cli.formats.foreign.identifiers import spelled_sites
from grisk_cli.formats.foreign.layouts import OURS
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows
from grisk_cli.formats.text.dialect import column_key

log = logging.getLogger(__name__)

_TRUE = ["true", "t", "1", "yes"]


def flagged(rows: Rows, place: int) -> np.ndarray:
    return is_among(pc.ascii_lower(rows.text(place)), _TRUE)


def _known(cells: pa.Array) -> pa.Array:
    blank = is_among(cells, [*MISSING_WORDS, "?", "NR"])
    return pc.if_else(blank, ".", cells) if blank.any() else cells


def _or_else(cells: pa.Array, others: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(cells, "."), others, cells)


def _bases(cells: pa.Array) -> pa.Array:
    """METAL writes them in lower case."""
    upper = pc.ascii_upper(cells)
    return cells if upper.equals(cells) else pc.if_else(matches(cells, "^[acgt]+$"), upper, cells)


def _ids(rows: Rows, columns: Columns, role: str) -> pa.Array:
    ids = _known(rows.text(columns.places[role])) if role in columns.places else repeated(".", len(rows))
    several = role in columns.places and column_key(columns.names[columns.places[role]]) == "rsids"
    return pc.replace_substring_regex(ids, ",.*", "") if several else ids


def second_ids(rows: Rows, columns: Columns, variants: Variants) -> pa.Array:
    """The authors' ID, where harmonising gave the variant another."""
    ids = _ids(rows, columns, "OTHER_ID")
    return pc.if_else(pc.equal(ids, variants.id), ".", ids)


def _alleles(rows: Rows, columns: Columns) -> tuple[pa.Array, pa.Array]:
    effect, unknown = _known(rows.text(columns.places["A1"])), repeated(".", len(rows))
    if columns.effect_allele_in_id:
        sites = spelled_sites(effect)
        pair = (sites.a1, sites.a2) if sites else (unknown, unknown)
        return pair[::-1] if columns.others == columns.of("A1") else pair
    others = [_known(rows.text(place)) for place in columns.others]
    other = others[0] if len(others) == 1 else unknown
    for cells in others if len(others) > 1 else ():
        other = _or_else(other, pc.if_else(pc.equal(cells, effect), ".", cells))
    if columns.layout is OURS or pc.ascii_upper(effect).equals(effect):
        return effect, other
    apart = pc.not_equal(pc.ascii_upper(effect), pc.ascii_upper(other))  # A and a may be two alleles
    return pc.if_else(apart, _bases(effect), effect), pc.if_else(apart, _bases(other), other)


def _completed(variants: Variants, sites: Variants) -> Variants:
    """With what the IDs spell out, wherever the columns are silent."""
    takes = (variants.pos == 0) & (sites.pos > 0)
    ours = [pc.equal(variants.a1, allele) for allele in (sites.a1, sites.a2)]
    other = _or_else(variants.a2, pc.if_else(ours[0], sites.a2, pc.if_else(ours[1], sites.a1, ".")))
    return replace(
        variants,
        chrom=pc.if_else(takes, sites.chrom, variants.chrom),
        pos=np.where(takes, sites.pos, variants.pos),
        a2=other,
    )


def read_variants(rows: Rows, columns: Columns, autosomes: int | None) -> Variants:
    places, layout = columns.places, columns.layout
    ids = _ids(rows, columns, "ID")
    ids = _or_else(ids, _ids(rows, columns, "OTHER_ID")) if "OTHER_ID" in places else ids
    labels = rows.text(places["CHROM"]) if "CHROM" in places else repeated("0", len(rows))
    pos = rows.positions(places["POS"]) if "POS" in places else np.zeros(len(rows), np.int32)
    variants = Variants(labels, pos, ids, *_alleles(rows, columns))
    # A harmonised table's row without a position has none on its build, whatever the authors' ID says.
    harmonised = "POS" in places and column_key(columns.names[places["POS"]]) == "hm_pos"
    if layout is not OURS and not harmonised and not (len(columns.of("CHROM", "POS")) == 2 and columns.others):
        variants = variants if "CHROM" in places else replace(variants, pos=np.zeros_like(pos))
        for sites in filter(None, (spelled_sites(rows.text(place)) for place in columns.of("ID", "OTHER_ID"))):
            variants = _completed(variants, sites)
    labels = variants.chrom
    if layout.mt and autosomes in (None, HUMAN_AUTOSOMES):
        labels = pc.if_else(pc.equal(labels, layout.mt), "MT", labels)
    return replace(variants, chrom=chromosome_names(labels, autosomes))


def read_frequency(rows: Rows, columns: Columns, numbers: Callable[[int], np.ndarray]) -> tuple[np.ndarray, float]:
    """The effect allele's, and the largest in the column as it is written. A negative one is a code for missing."""
    places = columns.places
    role = next((role for role in FREQUENCY_ROLES if role in places), None)
    if role is None or (role == "A1_COUNT" and "N" not in places):
        return np.full(len(rows), np.nan), 0.0
    values = numbers(places[role])
    with np.errstate(divide="ignore", invalid="ignore"):
        values = values / (2 * rows.numbers(places["N"]) if role == "A1_COUNT" else 2 if role == "A1_MEAN" else 1)
    values = np.where(values < 0, np.nan, values)
    turned: Any = role == "A2_FREQ" or (role == "A1_COUNT" and columns.others == columns.of("A1"))
    if "OWNER" in places:
        turned = as_mask(pc.not_equal(*(rows.text(place) for place in columns.of("OWNER", "A1"))))
    return np.where(turned, 1 - values, values), float(np.fmax.reduce(values, initial=0))


def frequency_origin(columns: Columns, largest: float) -> Origin | None:
    """None if the table has no frequencies that can be used."""
    role = next((role for role in FREQUENCY_ROLES if role in columns.places), None)
    if role and largest > 1:
        log.info(
            f"{columns.table.source}: {columns.names[columns.places[role]]} reaches {largest:g}, "
            "so it is not used as a frequency"
        )
    if role is None or not 0 < largest <= 1:
        return None
    named = {"A1": columns.name("A1")}
    if len(columns.others) == 1 and not columns.effect_allele_in_id:
        named["A2"] = columns.label(columns.others[0])
    named["A2_FREQ" if role == "A2_FREQ" or "OWNER" in columns.places else "A1_FREQ"] = columns.name(role)
    return Origin(",".join(f"{role}={name}" for role, name in named.items()), largest <= 0.5)

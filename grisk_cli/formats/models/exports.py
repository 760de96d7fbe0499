"""Writing a model as a PGS Catalog scoring file or a PLINK score file."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.inheritance import CODINGS
from grisk_cli.data.models import Model, WeightModel
from grisk_cli.data.texts import first_repeat, is_among
from grisk_cli.errors import GriskError, option
from grisk_cli.formats.models.model_files import model_name
from grisk_cli.formats.models.published import DOSAGES, EXPORTER, MODE_FLAGS
from grisk_cli.formats.text.writing import write_table
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.genotypes.ploidy import copies_per_step
from grisk_cli.runtime.files import Path, is_stream


def write_published(path: Path, model: Model, style: str, panel: Fileset | None = None) -> None:
    """Write `pgs` or `plink`. What the format cannot hold exactly is refused.

    PLINK matches by ID alone, so its file takes the IDs of the `panel` that the variants were chosen in.
    """
    if not isinstance(model, WeightModel) or model.ensemble is not None or model.per_copy:
        raise GriskError(
            f"{option('format', style)} holds only a plain table of weights; use {option('format', 'grisk')}"
        )
    if style == "plink" and panel is not None:
        match = Matcher(panel).locate(model.variants)
        ids = pc.if_else(match.found, panel.variants.id.take(np.maximum(match.rows, 0)), model.variants.id)
        model = replace(model, variants=replace(model.variants, id=ids))
    (_write_plink if style == "plink" else _write_catalog)(path, model, _Effects(model))


class _Effects:
    """Each row as one effect of one allele under one mode, if every row can be put so."""

    def __init__(self, model: WeightModel) -> None:
        variants, self.modes = model.variants, np.full(len(model.variants), "", "U9")
        self.turned, self.sizes = np.zeros(len(variants), bool), np.zeros(len(variants))
        for mode, coding in CODINGS.items():
            for turned, weights in enumerate((model.weights, model.weights[:, ::-1])):
                sizes = weights[:, 2] / coding[2]
                rows = (self.modes == "") & (weights == sizes[:, None] * coding).all(axis=1)
                rows &= ~is_among(variants.a2, ["."] * turned)
                self.modes[rows], self.turned[rows], self.sizes[rows] = mode, turned, sizes[rows]
        self.complete = bool((self.modes != "").all())
        self.turned &= self.complete
        self.sizes /= np.where(self.modes == "additive", copies_per_step(variants)[:, 0], 1)
        self.allele = pc.if_else(self.turned, variants.a2, variants.a1)
        self.other = pc.if_else(self.turned, variants.a1, variants.a2)


def _write_plink(path: Path, model: WeightModel, effects: _Effects) -> None:
    plink, pgs, ids = option("format", "plink"), option("format", "pgs"), model.variants.id
    if (effects.modes != "additive").any():
        raise GriskError(f"{plink} holds one weight per allele copy, and this model is not additive; use {pgs}")
    row = first_repeat(ids)
    if row is not None or is_among(ids, ["."]).any():
        raise GriskError(
            f"{plink} names variants by ID alone, and ID {'.' if row is None else ids[row]} is not unique; use {pgs}"
        )
    write_table(path, {"ID": ids, "A1": effects.allele, "WEIGHT": effects.sizes})


def _or_blank(cells: Any, known: np.ndarray) -> pa.Array:
    """The Catalog leaves an unknown cell empty."""
    return pc.if_else(known, pc.cast(cells, pa.string()), "")


def _write_catalog(path: Path, model: WeightModel, effects: _Effects) -> None:
    variants, placed = model.variants, model.variants.placed()
    if not (placed | (named := ~is_among(variants.id, ["."]))).all():
        raise GriskError(f"{option('format', 'pgs')} needs an ID or a position for every variant")
    columns = {"rsID": _or_blank(variants.id, named)}
    if placed.any():
        columns |= {"chr_name": _or_blank(variants.chrom, placed), "chr_position": _or_blank(variants.pos, placed)}
    columns |= {
        "effect_allele": effects.allele,
        "other_allele": _or_blank(effects.other, ~is_among(effects.other, ["."])),
    }
    columns |= (
        {"effect_weight": effects.sizes} if effects.complete else dict(zip(DOSAGES, model.weights.T, strict=True))
    )
    if effects.complete and (effects.modes != "additive").any():
        columns |= {flag: pc.if_else(effects.modes == mode, "True", "False") for mode, flag in MODE_FLAGS.items()}
    if model.frequency is not None and (known := np.isfinite(model.frequency)).any():
        columns["allelefrequency_effect"] = _or_blank(
            np.where(effects.turned, 1 - model.frequency, model.frequency), known
        )
    notes = {
        "format_version": "2.0",
        "pgs_id": EXPORTER if is_stream(path) else model_name(path),
        "trait_reported": model.trait or "NR",
        "genome_build": model.genome_build or "NR",
        "variants_number": str(len(variants)),
        "weight_type": "unweighted" if model.about.get("method") == "count" else "beta",
        "written_by": EXPORTER,
    }
    write_table(path, columns, {key: value.replace("=", " ") for key, value in notes.items()})  # its reader splits at =

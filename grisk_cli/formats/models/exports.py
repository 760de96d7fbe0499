"""Writing a model as a PGS Catalog scoring file or a PLINK score file."""

import numpy as np
import pyarrow.compute as pc

from grisk_cli.data.models import Model, WeightModel
from grisk_cli.data.texts import first_repeat, is_among
from grisk_cli.errors import GriskError, option
from grisk_cli.formats.models.published import DOSAGES
from grisk_cli.formats.text.writing import write_table
from grisk_cli.genotypes.ploidy import copies_per_step
from grisk_cli.runtime.files import Path


def write_published(path: Path, model: Model, style: str) -> None:
    """Write `pgs` or `plink`. What the format cannot hold exactly is refused."""
    if not isinstance(model, WeightModel) or model.ensemble or model.per_copy:
        raise GriskError(
            f"{option('format', style)} holds only a plain table of weights; use {option('format', 'grisk')}"
        )
    variants, (w0, w1, w2) = model.variants, model.weights.T
    reverse = (w0 != 0) & (w2 == 0) & ~is_among(variants.a2, ["."])  # the count of the other allele
    additive = np.where(reverse, w0 == 2 * w1, (w0 == 0) & (w2 == 2 * w1)).all()
    reverse &= additive
    effect, other = pc.if_else(reverse, variants.a2, variants.a1), pc.if_else(reverse, variants.a1, variants.a2)
    per_copy = w1 / copies_per_step(variants)[:, 0]
    if style == "plink":
        if not additive:
            raise GriskError(
                f"{option('format', 'plink')} holds one weight per allele copy, and this model is not additive; "
                f"use {option('format', 'pgs')}"
            )
        row = first_repeat(variants.id)
        if row is not None or is_among(variants.id, ["."]).any():
            raise GriskError(
                f"{option('format', 'plink')} names variants by ID alone, "
                f"and ID {'.' if row is None else variants.id[row]} is not unique; use {option('format', 'pgs')}"
            )
        write_table(path, {"ID": variants.id, "A1": effect, "WEIGHT": per_copy})
        return
    blank_id, blank_other = (pc.if_else(pc.equal(cells, "."), "", cells) for cells in (variants.id, other))
    columns = {
        "rsID": blank_id,
        "chr_name": variants.chrom,
        "chr_position": variants.pos,
        "effect_allele": effect,
        "other_allele": blank_other,
    }
    columns |= {"effect_weight": per_copy} if additive else dict(zip(DOSAGES, model.weights.T, strict=True))
    if model.frequency is not None and np.isfinite(model.frequency).all():
        columns["allelefrequency_effect"] = np.where(reverse, 1 - model.frequency, model.frequency)
    notes = {"format_version": "2.0", "trait_reported": model.trait or "NR", "genome_build": "NR"}
    weight_type = "unweighted" if model.about.get("method") == "count" else "beta"
    write_table(path, columns, notes | {"variants_number": str(len(variants)), "weight_type": weight_type})

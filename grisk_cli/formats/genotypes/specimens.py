"""Tiny filesets in every format, on which each kernel can be run once."""

import os
import shutil
from pathlib import Path

import numpy as np

_PEOPLE, _VARIANTS = 240, 1200


def write_specimens(folder: Path) -> None:
    """`calls.bed`, `hard.pgen`, `dosages.pgen` and `dosages.bgen`, of two populations with a trait and twins."""
    from bed_reader import to_bed
    from bgen import BgenWriter
    from pgenlib import PgenWriter

    rng, ids, names = np.random.default_rng(0), [f"p{i}" for i in range(_PEOPLE)], [f"v{j}" for j in range(_VARIANTS)]
    frequencies = rng.uniform(0.25, 0.75, (_VARIANTS, 1)) + rng.uniform(-0.08, 0.08, (_VARIANTS, 1)) * np.resize(
        [-1, 1], _PEOPLE
    )
    calls = rng.binomial(2, frequencies).astype(np.int8)
    calls[:, 2] = calls[:, 0]
    status = 1 + (calls[:2].sum(axis=0) + rng.normal(0, 0.7, _PEOPLE) > calls[:2].sum(axis=0).mean())
    sites = {"chromosome": ["1"] * _VARIANTS, "sid": names, "bp_position": 20_000 * np.arange(1, _VARIANTS + 1)}
    sites |= {"allele_1": ["A"] * _VARIANTS, "allele_2": ["G"] * _VARIANTS}
    to_bed(folder / "calls.bed", calls.T, sites | {"fid": ids, "iid": ids, "pheno": status.astype(str)})
    rows = "".join(
        f"{one} {one} {values[0]} {values[1]}\n" for one, values in zip(ids, rng.normal(size=(_PEOPLE, 2)), strict=True)
    )
    (folder / "people.txt").write_text(f"FID IID age height\n{rows}")
    dosages = (0.9 * calls + 0.1).astype(np.float32)
    for name in ("hard", "dosages"):
        with PgenWriter(
            os.fsencode(folder / f"{name}.pgen"), _PEOPLE, _VARIANTS, False, dosage_present=name != "hard"
        ) as pgen:
            pgen.append_biallelic_batch(calls) if name == "hard" else pgen.append_dosages_batch(dosages)
        for ours, theirs in (("pvar", "bim"), ("psam", "fam")):
            shutil.copy(folder / f"calls.{theirs}", folder / f"{name}.{ours}")
    with BgenWriter(folder / "dosages.bgen", _PEOPLE, samples=ids) as bgen:
        for number, (name, own) in enumerate(zip(names, calls, strict=True), 1):
            bgen.add_variant(name, name, "1", 20_000 * number, ["G", "A"], 0.85 * np.eye(3)[own] + 0.05)

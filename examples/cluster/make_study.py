"""A small simulated study for check.sh, in the working folder.

`train/` and `test/` have a .pgen for each chromosome, `gwas/` two tables, `panel` people like theirs, and `world`
both of the test set's ancestries. `python make_study.py SCORES` checks that z is standard in each of those.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from pgenlib import PgenWriter

VARIANTS, CHROMOSOMES, TESTED = 4400, 22, 2000


def write(prefix: str, calls: np.ndarray, sites: pd.DataFrame, status: np.ndarray) -> None:
    Path(prefix).parent.mkdir(exist_ok=True)
    with PgenWriter(f"{prefix}.pgen".encode(), calls.shape[1], len(calls), False) as writer:
        writer.append_biallelic_batch(calls)
    sites.to_csv(f"{prefix}.pvar", sep="\t", index=False)
    ids = [f"{Path(prefix).parts[0]}{number}" for number in range(len(status))]
    pd.DataFrame({"#IID": ids, "PHENO1": 1 + status}).to_csv(f"{prefix}.psam", sep="\t", index=False)


def make() -> None:
    rng, numbers = np.random.default_rng(1), np.arange(VARIANTS)
    frequencies = rng.uniform(0.3, 0.7, (VARIANTS, 1)) + rng.uniform(-0.2, 0.2, (VARIANTS, 2))
    effects, chromosomes = rng.normal(0, 0.2, VARIANTS) * (numbers % 100 == 0), 1 + numbers * CHROMOSOMES // VARIANTS
    sites = pd.DataFrame({"#CHROM": chromosomes, "POS": 500_000 * (1 + numbers % 200), "ID": numbers + 1})
    sites = sites.assign(ID="rs" + sites.ID.astype(str), REF="A", ALT="G")
    for name, people, ancestries in (("train", 2000, 1), ("test", TESTED, 2), ("panel", 500, 1), ("world", 2000, 2)):
        chances = frequencies[:, np.arange(people) % ancestries]
        calls = np.ascontiguousarray(rng.binomial(2, chances), np.int8)
        status = effects @ (calls - 2 * chances) + rng.normal(size=people) > 0
        parts = {f"{name}/chr{number}": chromosomes == number for number in range(1, CHROMOSOMES + 1)}
        for prefix, rows in (parts if name in ("train", "test") else {name: numbers}).items():
            write(prefix, calls[rows], sites.loc[rows], status)
    Path("gwas").mkdir()
    for name, size in (("small", 3000), ("large", 30_000)):
        errors = (2 / (size * 2 * frequencies[:, 0] * (1 - frequencies[:, 0]))) ** 0.5
        table = sites.set_axis(["chromosome", "base_pair_location", "rsid", "other_allele", "effect_allele"], axis=1)
        table = table.assign(beta=rng.normal(effects, errors), standard_error=errors, n=size)
        table.assign(effect_allele_frequency=frequencies[:, 0]).to_csv(f"gwas/{name}.tsv.gz", sep="\t", index=False)


def check(path: str) -> None:
    z = pd.read_csv(path, sep="\t").filter(like=":z").groupby(np.arange(TESTED) % 2)
    assert z.mean().shape == (2, 3) and (z.mean().abs() < 0.15).all(axis=None), z.mean()
    assert ((z.std() - 1).abs() < 0.12).all(axis=None), z.std()


if __name__ == "__main__":
    check(sys.argv[1]) if sys.argv[1:] else make()

"""Ancestry and relatives: how often the guards are right, as Markdown. Needs plink2 and the public data.

python -m benchmarks.population [PATTERN [SEED]]   runs the parts whose names match
"""

import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import sets
from benchmarks.timing import print_row, run
from grisk_cli import api
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.population.adjusting import with_ancestry
from tests.driving import read_table
from tests.oracles import calls_of, closed_colony, drifted, make, sibships

TRAITS = ("sparse", "polygenic", "major", "faint")


def components(seed: int) -> None:
    print_row("Set", "Components that show ancestry", "Least correlation with `plink2 --pca`", header=True)
    data = sets.SHARED / "data"
    for prefix in (
        data / "hapmap/hapmap",
        data / "snpstats-exercise/exercise",
        data / "bolt-eur/EUR_subset",
        f"{sets.world(seed)}/world",
    ):
        found = api.pca(api.open_fileset(prefix))
        Path("out.markers").write_text("\n".join(found.variants.id.to_pylist()))
        pd.DataFrame({"FID": found.fitted.fid, "IID": found.fitted.iid}).to_csv(
            "out.fitted", sep=" ", index=False, header=False
        )
        run(f"plink2 --bfile {prefix} --extract out.markers --keep out.fitted --pca meanimpute --out peer")
        both = read_table(Path("peer.eigenvec")).merge(found.to_pandas(), on="IID")
        least = min(abs(both[f"PC{k}_x"].corr(both[f"PC{k}_y"])) for k in np.flatnonzero(found.real) + 1)
        print_row(Path(prefix).name, found.real.sum(), f"{least:.5f}")


def stops(fileset: Fileset, trait: api.Trait) -> bool:
    try:
        with_ancestry(fileset, trait, (), None)
    except api.GriskError:
        return True
    return False


def check(seed: int) -> None:
    print_row("Studies", "Number", "Stopped", header=True)
    rng = np.random.default_rng(seed)

    def tally(label: str, studies: Iterable[tuple[Fileset, api.Trait]]) -> None:
        stopped = [stops(*study) for study in studies]
        print_row(label, len(stopped), sum(stopped))

    def simulated(preset: str, nulls: Iterable[int]) -> Iterator[tuple[Fileset, api.Trait]]:
        scenario = api.read_scenario(api.preset_files()[preset])
        for count in nulls:
            cohort = api.Study(replace(scenario, null_variants=count), int(rng.integers(2**31))).cohort("train")
            yield cohort.fileset, cohort.trait

    tally(
        "Every preset, with 0 to 5,000 null variants",
        (one for name in api.preset_files() for one in simulated(name, [0, 200, 500, 1000, 5000] * 30)),
    )
    linked = [
        api.open_fileset(f"{sets.linked_study(kind, seed + more)}.train")
        for kind in ("sparse", "polygenic", "nonadditive")
        for more in range(2)
    ]
    tally("Mosaics of real genotypes, their own traits", ((one, api.fam_trait(one)) for one in linked))
    tally(
        "The same, random traits",
        ((one, api.Trait("noise", rng.integers(2, size=len(one.people)))) for one in linked * 100),
    )
    gwas = api.open_fileset(f"{sets.world(seed)}/gwas")
    tally(
        "Coalescent linkage, four traits",
        ((gwas, api.read_trait(f"{sets.world(seed)}/gwas.tsv", gwas.people, name)) for name in TRAITS),
    )
    for fst in (0.1, 0.01, 0.002):
        group = np.arange(4000) % 2
        fileset = api.open_fileset(make("out.mixed", calls_of(rng, drifted(rng, 20_000, fst)[group])))
        for gap, count in ((0, 500), (0.1, 20), (0.3, 20), (1, 1)):
            chances = 0.5 + gap * (group - 0.5)
            tally(
                f"Two populations, Fst {fst}, case fractions {gap} apart",
                ((fileset, api.Trait("status", rng.random(len(group)) < chances)) for _ in range(count)),
            )


def standing(seed: int) -> None:
    folder = sets.world(seed)
    test, world, panel = (api.open_fileset(f"{folder}/{name}") for name in ("test", "world", "panel"))
    groups = read_table(Path(f"{folder}/test.tsv")).GROUP
    models = [
        sets.made(f"{folder}/{name}.model.tsv", f"grisk weights {folder}/{name}.clean.tsv --ld {folder}/panel")
        for name in TRAITS
    ]
    print_row("z against", *(f"{group}: mean, SD" for group in groups.unique()), header=True)
    for label, reference, pcs in (
        ("`world`, `--pcs 0`", world, 0),
        ("`world`", world, None),
        ("The cohort", None, None),
        ("`panel` (EUR)", panel, None),
    ):
        scores = api.score(api.read_models(*models), test, api.Scoring(add=("z",), pcs=pcs), reference=reference)
        cells = []
        for _, own in scores.to_pandas().filter(like=":z").groupby(groups, sort=False):
            mean, spread, lacking = own.mean(), own.std(), own.isna().to_numpy().mean()
            ranges = f"{mean.min():.2f} to {mean.max():.2f}, {spread.min():.2f} to {spread.max():.2f}"
            cells.append("NA" if lacking == 1 else ranges + f"; {lacking:.1%} NA" * bool(lacking))
        print_row(label, *cells)


def relatives(seed: int) -> None:
    print_row("Families", "`tune` claims", "Its SE", "Reached in new families", "Within the SE, of 10", header=True)
    for label, breed, count, size in (
        ("200 of 8 siblings", sibships, 200, 8),
        ("80 of 20, in a closed colony", closed_colony, 80, 20),
    ):
        rows = []
        for rng in np.random.default_rng(seed).spawn(10):
            frequency, effects = rng.uniform(0.1, 0.9, 5000), rng.normal(size=5000) * (rng.random(5000) < 0.01)
            effects *= (0.4 / (2 * frequency * (1 - frequency) @ effects**2)) ** 0.5
            studies = []
            for name, calls in (
                ("old", breed(rng, frequency, count, size)),
                ("new", sibships(rng, frequency, 2000, 2)),
            ):
                shared = rng.normal(size=len(calls))[np.arange(len(calls)) // (size if name == "old" else 2)]
                values = calls @ effects + 0.3**0.5 * (shared + rng.normal(size=len(calls)))
                studies.append((api.open_fileset(make(f"out.{name}", calls)), api.Trait("q", values, binary=False)))
            tuned = api.tune(*studies[0])
            reached = np.corrcoef(api.score(tuned.model, studies[1][0]).columns["SCORE"], studies[1][1].values)[0, 1]
            rows.append((tuned.chosen["CV_R"], tuned.chosen["CV_SE"], reached))
        claimed, error, reached = np.transpose(rows)
        print_row(label, *(f"{mean:.3f}" for mean in np.mean(rows, axis=0)), (abs(claimed - reached) < error).sum())


def main(pattern: str = "", seed: str = "1") -> None:
    os.makedirs(sets.ROOT / "build/bench", exist_ok=True)
    os.chdir(sets.ROOT / "build/bench")
    logging.getLogger("grisk_cli").setLevel(logging.ERROR)
    for part in (components, check, standing, relatives):
        if re.search(pattern, part.__name__):
            part(int(seed))
            print()


if __name__ == "__main__":
    main(*sys.argv[1:])

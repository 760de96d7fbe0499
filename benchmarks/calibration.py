"""Whether risks can be believed, as Markdown: on noise, on fresh people, and where people overlap."""

import argparse
import logging
import os
from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks import sets
from benchmarks.timing import print_row
from grisk_cli import api
from grisk_cli.data.models import Model
from grisk_cli.genotypes.fileset import Fileset

PREVALENCE = 0.06


def study(preset: str, seed: int, **changes: int) -> list[Fileset]:
    api.simulate("calibration", replace(api.read_scenario(api.preset_files()[preset]), **changes), seed)
    return [api.open_fileset(f"calibration.{part}") for part in ("train", "test")]


def noise(fileset: Fileset, seed: int) -> api.Trait:
    return api.Trait("noise", 1.0 * (np.random.default_rng([seed, 7]).permutation(len(fileset.people)) % 2))


def fitted(train: Fileset, trait: api.Trait, seed: int) -> dict[str, Model]:
    statistics = api.associate(train, trait)
    models: dict[str, Model] = {
        f"`nbc --top {top}`": api.make_classifier(statistics, api.Choice(top=top)) for top in (45, 200)
    }
    models["`forward-roc`"] = api.forward_roc(train, trait, search=api.Search(seed=seed)).model
    models["`tune`"] = api.tune(train, trait, seed=seed).model
    first = np.arange(len(train.people)) // 2 % 3 > 0
    statistics = api.associate(train, trait.among(first))
    parts = {f"top{top}": api.make_weights(statistics, api.Choice(top=top)) for top in (10, 45, 200)}
    models["`combine`"] = api.combine(parts, train, trait.among(~first), seed=seed).model
    return models


def print_slopes(preset: str, seeds: range) -> None:
    slopes, options = defaultdict(list), api.Scoring(add=["probability"], decision=api.Decision(prevalence="study"))
    for seed in seeds:
        train, test = study(preset, seed, null_variants=10_000)
        for name, model in fitted(train, api.fam_trait(train), seed).items():
            scores = api.score(model, test, options, api.fam_trait(test))
            slopes[name].append(api.evaluate(scores)[0]["CALIBRATION_SLOPE"])
    print_row(f"Slope on `{preset}`", *(f"{np.nanmean(own):.2f} (SD {np.nanstd(own):.2f})" for own in slopes.values()))


def print_noise(seeds: range) -> None:
    near, kept = defaultdict(list), []
    options = api.Scoring(add=["probability"], decision=api.Decision(prevalence=PREVALENCE))
    for seed in seeds:
        train, test = study("grs-nbc", seed, null_variants=2000, cases=500, controls=500)
        for name, model in fitted(train, trait := noise(train, seed), seed).items():
            risks = api.score(model, test, options).columns["SCORE:probability"]
            near[name].append(np.mean(np.abs(np.log(risks / PREVALENCE)) < np.log(1.5)))
        lasso = api.refit_weights(api.associate(train, trait), api.Choice(top=100), "lasso", train, trait, seed=seed)
        kept.append(np.count_nonzero(np.ptp(lasso.weights, axis=1)))
    print_row("On noise, risks within 1.5 times", *(f"{np.mean(own):.1%}" for own in near.values()))
    print(f"\nOf 100 noise variants the lasso keeps {np.mean(kept):.1f} on average, and at most {max(kept)}.")


def print_nulls(people: int, variants: int, seeds: range) -> None:
    train = study("grs-nbc", seeds[0], null_variants=variants, cases=people // 2, controls=people // 2)[0]
    passed = sum(api.tune(train, noise(train, seed), seed=seed).model.calibration.slope != 0 for seed in seeds)
    print(
        f"{passed} of {len(seeds)} null traits pass `tune` with {people:,} people and {len(train.variants):,} variants."
    )


def print_overlap(seeds: range) -> None:
    fileset = study("grs-nbc", seeds[0], null_variants=500)[0]
    caught, trait = np.zeros(2, int), api.fam_trait(fileset)
    for seed in seeds:
        order = np.random.default_rng(seed).permutation(len(fileset.people))
        cut, scored = len(order) * 4 // 5, len(order) // 5
        model = api.make_weights(api.associate(fileset, trait.among(order < cut)), api.Choice(top=45))
        for number, start in enumerate((cut - scored // 10, cut)):
            chosen = trait.among((order >= start) & (order < start + scored))
            caught[number] += api.score(model, fileset, trait=chosen).in_sample
    print(f"In {len(seeds)} splits, an overlap of a tenth is caught {caught[0]} times and disjoint people {caught[1]}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["slopes", "noise", "overlap", "nulls"])
    parser.add_argument("--seed", type=int, default=1, help="the first of each run of seeds")
    parser.add_argument("--share", type=float, default=1, help="of the usual number of seeds")
    arguments = parser.parse_args()
    os.makedirs(folder := sets.ROOT / "build/calibration" / "-".join(arguments.parts), exist_ok=True)
    os.chdir(folder)
    logging.disable(logging.WARNING)

    def seeds(count: int) -> range:
        return range(arguments.seed, arguments.seed + round(count * arguments.share))

    if "slopes" in arguments.parts:
        print_row("", "`nbc --top 45`", "`nbc --top 200`", "`forward-roc`", "`tune`", "`combine`", header=True)
        for preset in ("grs-nbc", "roc-2a"):
            print_slopes(preset, seeds(10))
    if "noise" in arguments.parts:
        print_noise(seeds(20))
    if "overlap" in arguments.parts:
        print_overlap(seeds(100))
    if "nulls" in arguments.parts:
        print_nulls(200, 100, seeds(200))
        print_nulls(1000, 500, seeds(200))


if __name__ == "__main__":
    main()

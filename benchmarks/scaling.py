"""Every command and main option, in the shell and in Python, from a small set to ten times a usual one."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import sets
from benchmarks.timing import measure, print_row, run

SETS = ("small", "usual", "people", "variants")
MOST_GROWTH = 12
TRAIN, PEOPLE, TABLE = "--bfile {0}.train", "{0}.people.tsv", "{0}.statistics.tsv"
COVARIATES = f"--covar {PEOPLE} --covar-name C1-C5"


class Data:
    """What the Python calls read. Reading is part of their time, as it is of the commands'."""

    def __init__(self, name: str) -> None:
        from grisk_cli import api

        self.api, self.name = api, name

    def study(self, column: str | None = None, covariates: bool = False) -> tuple:
        fileset, table = self.api.open_fileset(f"{self.name}.train"), PEOPLE.format(self.name)
        trait = self.api.read_trait(table, fileset.people, column) if column else self.api.fam_trait(fileset)
        return fileset, trait, self.api.read_variables(table, fileset.people, ["C1-C5"]) if covariates else ()

    def statistics(self):
        return self.api.read_statistics(TABLE.format(self.name))

    def score(self, model: str, **options):
        return self.api.score(
            self.api.read_models(f"{self.name}.{model}.tsv"), self.study()[0], self.api.Scoring(**options)
        )

    def refit(self, scheme: str, top: int):
        return self.api.refit_weights(self.statistics(), self.api.Choice(top), scheme, *self.study())

    def simulate(self) -> None:
        cases, controls, variants, missing = sets.SHAPES[self.name]
        scenario = self.api.read_scenario(self.api.preset_files()["roc-2c"])
        self.api.simulate(
            "out", replace(scenario, cases=cases, controls=controls, null_variants=variants, missing_rate=missing)
        )


JOBS: dict[str, tuple[str, Callable | None]] = {
    "simulate": (
        "simulate --preset roc-2c --cases {1} --controls {2} --null-variants {3} --missing-rate {4}",
        lambda api, data: data.simulate(),
    ),
    "assoc": (f"assoc {TRAIN}", lambda api, data: api.associate(*data.study())),
    "assoc --maf --geno --hwe": (
        f"assoc {TRAIN} --maf 0.1 --geno 0.06 --hwe 1e-6",
        lambda api, data: api.associate(*data.study(), api.Filters(0.1, 0.06, 1e-6)),
    ),
    "assoc --plot": (f"assoc {TRAIN} --plot out.png", None),
    "assoc --covar": (f"assoc {TRAIN} {COVARIATES}", lambda api, data: api.associate(*data.study(None, True))),
    "assoc, quantity": (
        f"assoc {TRAIN} --pheno {PEOPLE} --pheno-name Q",
        lambda api, data: api.associate(*data.study("Q")),
    ),
    "assoc --covar --genotypic": (
        f"assoc {TRAIN} {COVARIATES} --genotypic",
        lambda api, data: api.associate(*data.study(None, True), genotypic=True),
    ),
    "assoc --pcs 10 --chr 1": (f"assoc {TRAIN} --pcs 10 --chr 1", None),
    "pca": (f"pca {TRAIN}", lambda api, data: api.pca(data.study()[0])),
    "pca --reference": (f"pca {TRAIN} --reference {{0}}.train --plot out.png", None),
    "split": (f"split {TRAIN}", lambda api, data: api.split(*data.study()[:2])),
    "weights --top 45": (
        f"weights {TABLE} --top 45",
        lambda api, data: api.make_weights(data.statistics(), api.Choice(45)),
    ),
    "weights --all --clump": (
        f"weights {TABLE} --all --clump {TRAIN}",
        lambda api, data: api.make_weights(
            data.statistics(), api.Choice(everything=True, clump=True), fileset=data.study()[0]
        ),
    ),
    "weights --scheme bayes": (
        f"weights {TABLE} --scheme bayes",
        lambda api, data: api.make_weights(data.statistics(), api.Choice(), "bayes"),
    ),
    "weights --ld": (
        f"weights {TABLE} --ld {{0}}.train",
        lambda api, data: api.make_weights(data.statistics(), api.Choice(), fileset=data.study()[0]),
    ),
    "weights --scheme logistic": (
        f"weights {TABLE} --scheme logistic --top 100 {TRAIN}",
        lambda api, data: data.refit("logistic", 100),
    ),
    "weights --scheme lasso": (
        f"weights {TABLE} --scheme lasso --top 200 {TRAIN}",
        lambda api, data: data.refit("lasso", 200),
    ),
    "weights --scheme joint": (
        f"weights --scheme joint {TRAIN}",
        lambda api, data: api.refit_weights(None, api.Choice(), "joint", *data.study()),
    ),
    "nbc --top 200": (
        f"nbc {TABLE} --top 200",
        lambda api, data: api.make_classifier(data.statistics(), api.Choice(200)),
    ),
    "nbc --network": (
        f"nbc {TABLE} --top 45 --network {TRAIN}",
        lambda api, data: api.fit_network(data.statistics(), api.Choice(45), *data.study()),
    ),
    "forward-roc --max-steps 5": (
        f"forward-roc {TRAIN} --max-steps 5",
        lambda api, data: api.forward_roc(*data.study(), api.Search(max_steps=5)),
    ),
    "forward-roc --ensemble --chr 1": (f"forward-roc {TRAIN} --ensemble --chr 1", None),
    "tune --methods additive,nbc": (
        f"tune {TRAIN} --methods additive,nbc",
        lambda api, data: api.tune(*data.study(), ["additive", "nbc"]),
    ),
    "combine": (
        f"combine {{0}}.pgs.tsv {{0}}.plink.tsv {TRAIN} {COVARIATES}",
        lambda api, data: api.combine(
            api.read_models(f"{data.name}.pgs.tsv", f"{data.name}.plink.tsv"), *data.study(None, True)
        ),
    ),
    "score --reference": (
        f"score {{0}}.pgs.tsv {TRAIN} --add z --reference {{0}}.train",
        lambda api, data: api.score(
            api.read_models(f"{data.name}.pgs.tsv"), own := data.study()[0], api.Scoring(add=["z"]), reference=own
        ),
    ),
    "score, all variants": (f"score {{0}}.grisk.tsv {TRAIN}", lambda api, data: data.score("grisk")),
    "score, 200 variants": (f"score {{0}}.nbc.tsv {TRAIN}", lambda api, data: data.score("nbc")),
    "score --add percentile": (
        f"score {{0}}.pgs.tsv {TRAIN} --add percentile",
        lambda api, data: data.score("pgs", add=("percentile",)),
    ),
    "score --nested 1:50": (
        f"score {{0}}.nbc.tsv {TRAIN} --nested 1:50",
        lambda api, data: data.score("nbc", nested=range(1, 51)),
    ),
    "evaluate, 50 scores": (
        "evaluate {0}.scores.tsv",
        lambda api, data: api.evaluate(api.read_scores(f"{data.name}.scores.tsv")),
    ),
    "evaluate --covar --quantiles": (f"evaluate {{0}}.scores.tsv {COVARIATES} --quantiles out.quantiles", None),
    "evaluate --report": ("evaluate {0}.scores.tsv --report out.html", None),
}


def run_scaling(chosen: Callable[[str], bool]) -> Iterator[str]:
    """Print the table, and yield each miss. One run each, after a warm-up on the small set."""
    jobs = {job: row for job, row in JOBS.items() if chosen(f"scaling {job}")}
    if not jobs:
        return
    for name in SETS:
        (
            sets.model(name),
            sets.model(name, "pgs"),
            sets.model(name, "plink"),
            sets.made(f"{name}.nbc.tsv", f"grisk nbc {sets.statistics(name)} --top 200 --no-clump"),
        )
        sets.made(f"{name}.scores.tsv", f"grisk score {name}.nbc.tsv --bfile {name}.train --nested 1:50 --in-sample")
    print()
    print_row("Job", "Small", "Usual", "10 x people", "10 x variants", "Most MB", header=True)
    for job, (command, call) in jobs.items():
        commands = [f"grisk {command.format(name, *sets.SHAPES[name])} -o out.tsv" for name in SETS]
        run(commands[0])
        costs = [measure(line, 1) for line in commands]
        calls = (
            run(f"env PYTHONPATH={sets.ROOT} {sys.executable} -m benchmarks.scaling '{job}'").output.split()
            if call
            else [""] * len(SETS)
        )
        cells = (
            f"{cost.seconds:.2f}" + (f" ({seconds})" if call else "")
            for cost, seconds in zip(costs, calls, strict=True)
        )
        print_row(f"`{job}`", *cells, f"{(megabytes := max(cost.megabytes for cost in costs)):,.0f}")
        if (
            growth := max(cost.seconds for cost in costs[2:]) / costs[1].seconds
        ) > MOST_GROWTH and job != "split":  # all pairs of people
            yield f"{job}: ten times the data takes {growth:.1f} times as long"
        if megabytes > 600 + ("joint" in job) * Path("people.train.bed").stat().st_size / 1e6:
            yield f"{job}: {megabytes:.0f} MB"


def time_calls(job: str) -> None:
    logging.disable(logging.WARNING)
    for number, data in enumerate(map(Data, (SETS[0], *SETS))):
        started = time.perf_counter()
        JOBS[job][1](data.api, data)
        if number:
            print(f"{time.perf_counter() - started:.2f}")


if __name__ == "__main__":
    time_calls(sys.argv[1])

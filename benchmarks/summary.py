"""Weights from summary statistics: accuracy beside LDpred2 and VIPRS, and speed beside VIPRS."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import sets
from benchmarks.timing import Cost, measure, print_row, run
from tests.driving import read_table

TRAITS = ("sparse", "polygenic", "major", "faint")
SETTINGS = (("clean", "panel"), ("messy", "panel"), ("messy", "near"))
_ONE_THREAD = "env OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1"


def judged(model: str, world: str, trait: str) -> tuple[float, float, float]:
    """In the test set's Europeans: the squared correlation with the true value, its slope, and its variance."""
    scores = read_table(run(f"grisk score {model} --bfile {world}/test --min-match 0").output).iloc[:, 3]
    people = pd.read_csv(f"{world}/test.tsv", sep="\t").assign(SCORE=scores).query("GROUP == 'EUR'")
    covariance = np.cov(people.SCORE, people[f"TRUE_{trait}"])
    return covariance[0, 1] ** 2 / covariance.diagonal().prod(), covariance[0, 1] / covariance[0, 0], covariance[1, 1]


def viprs_linkage(panel: str) -> Cost:
    """On blocks of 1.4 Mb, which is its quickest way."""
    starts = range(0, 14_000_000, 1_400_000)
    blocks = [f"chr{number}\t{start}\t{start + starts.step}\n" for number in range(1, 11) for start in starts]
    Path("blocks.bed").write_text("".join(["chr\tstart\tstop\n", *blocks]))
    shutil.rmtree("viprs", ignore_errors=True)
    return run(
        f"{_ONE_THREAD} mgp_compute_ld --bfile {panel} --estimator block --ld-blocks blocks.bed "
        "--output-dir viprs/ld --temp-dir viprs/temp"
    )


def viprs_fit(table: str) -> Cost:
    return run(
        f"{_ONE_THREAD} viprs_fit -l 'viprs/ld/chr_*' -s {table} --sumstats-format ssf "
        "--output-dir viprs --temp-dir viprs/temp"
    )


def _print_ours(world: str, style: str, panel: str) -> None:
    label, cells = f"{style}, `{panel}`", []
    for trait in TRAITS:
        run(f"grisk weights {world}/{trait}.{style}.tsv --ld {world}/{panel} -o out.tsv")
        with open("out.tsv") as model:
            heritability = float(next(line for line in model if line.startswith("#heritability="))[14:])
        accuracy, slope, variance = judged("out.tsv", world, trait)
        cells.append(f"{accuracy:.3f} ({slope:.2f}, {heritability / variance:.2f})")
    print_row(label, "`ld`", *cells)


def _print_peers(world: str, style: str, panel: str, rscript: str | None) -> None:
    tables = {trait: f"{world}/{trait}.{style}.tsv" for trait in TRAITS}

    def cell(weights_of: Callable[[str], str], trait: str) -> str:
        try:
            return f"{judged(weights_of(trait), world, trait)[0]:.3f}"
        except SystemExit:  # VIPRS stops where it diverges
            return "failed"

    def print_method(name: str, weights_of: Callable[[str], str]) -> None:
        print_row("", name, *(cell(weights_of, trait) for trait in TRAITS))

    def bayes(trait: str) -> str:
        run(f"grisk weights {tables[trait]} --scheme bayes --ld {world}/{panel} -o out.tsv")
        return "out.tsv"

    def viprs(trait: str) -> str:
        viprs_fit(tables[trait])
        return "viprs/VIPRS_EM.fit.gz --columns ID=SNP,A1=A1,BETA=BETA"

    print_method("`bayes`", bayes)
    if rscript:
        run(f"env CHAINS=10 {rscript} {sets.SHARED}/tools/peer_ldpred2.R {world}/{panel} . {' '.join(tables.values())}")
        print_method("LDpred2-auto", lambda trait: f"{trait}.{style}.txt")
    if shutil.which("viprs_fit"):
        viprs_linkage(f"{world}/{panel}")
        print_method("VIPRS", viprs)


def print_accuracy(seed: int, rscript: str | None) -> None:
    world = sets.world(seed)
    print_row("Table, panel", "Method", *TRAITS, header=True)
    for style, panel in SETTINGS:
        _print_ours(world, style, panel)
        _print_peers(world, style, panel, rscript)
    _print_ours(world, "clean", "gwas")
    cells = []
    for trait in TRAITS:
        run(
            f"grisk weights --scheme joint --bfile {world}/gwas --pheno {world}/gwas.tsv --pheno-name {trait} -o "
            "out.tsv"
        )
        cells.append(f"{judged('out.tsv', world, trait)[0]:.3f}")
    print_row("The study's genotypes", "`joint`", *cells)


def run_speed(chosen: Callable[[str], bool]) -> Iterator[str]:
    """Print the table, and yield each miss."""
    if not chosen("weights --ld"):
        return
    if not sets.SHARED.exists():
        yield "`weights --ld`: not run, since the simulation scripts are not beside the checkout"
        return
    table, panel = f"{sets.world()}/polygenic.clean.tsv", f"{sets.world()}/panel"
    print_row("`weights --ld`", "Seconds", "CPU seconds", "MB", header=True)
    run(f"grisk weights {table} --ld {panel} -o out.tsv")
    costs = {"50,000 variants": (small := measure(f"grisk weights {table} --ld {panel} -o out.tsv"))}
    for label, name, density in (("A million", "million", 1), ("Ten million, sequenced", "sequenced", 10)):
        costs[label] = cost = measure(f"grisk weights {sets.genome(name, 20, density)}.tsv --ld {name} -o out.tsv", 1)
        if cost.seconds > (25 if density == 1 else 50) * small.seconds or cost.megabytes > 2000:
            yield f"`weights --ld`, {name}: {cost.seconds / small.seconds:.0f} times as long, {cost.megabytes:,.0f} MB"
    if shutil.which("viprs_fit"):
        parts = viprs_linkage(panel), viprs_fit(table)
        costs["VIPRS with its LD, 50,000"] = peer = Cost(
            sum(part.seconds for part in parts),
            max(part.megabytes for part in parts),
            "",
            sum(part.cpu for part in parts),
        )
        if peer.cpu < 4 * small.cpu:
            yield f"`weights --ld`: {peer.cpu / small.cpu:.1f} times faster than VIPRS, for a target of 4"
    else:
        yield "`weights --ld`: not raced, since viprs_fit is not on the path"
    for label, cost in costs.items():
        print_row(label, f"{cost.seconds:.3g}", f"{cost.cpu:.3g}", f"{cost.megabytes:,.0f}")

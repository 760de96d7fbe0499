"""Every method's test AUC and seconds, as Markdown, on three studies with real linkage and on the presets.

Before them comes the table for summary statistics. The peers run too if --rscript names an R with bigsnpr
(conda-forge's r-bigsnpr), and VIPRS if viprs_fit is on the path.
"""

import argparse
import os
import shutil
from pathlib import Path

from benchmarks import sets, summary
from benchmarks.timing import print_row, run
from tests.driving import read_table

ARCHITECTURES = ("sparse", "polygenic", "nonadditive")
PRESETS = ("grs-nbc", "roc-1", "roc-2a", "roc-2b", "roc-2c", "roc-3")
SCAN = "grisk assoc --bfile {train} | grisk"
METHODS = {
    "`tune`": "grisk tune --bfile {train}",
    "`joint`": "grisk weights --scheme joint --bfile {train}",
    "`joint --inheritance additive`": "grisk weights --scheme joint --inheritance additive --bfile {train}",
    "`bayes`": f"{SCAN} weights --scheme bayes --bfile {{train}}",
    "`ld`": f"{SCAN} weights --ld {{train}}",
    "`lasso --max-p 1e-3`": f"{SCAN} weights --scheme lasso --max-p 1e-3 --bfile {{train}}",
    "`logistic --top 45`": f"{SCAN} weights --scheme logistic --top 45 --clump --bfile {{train}}",
    **{
        f"`{scheme} --top 45`": f"{SCAN} weights --scheme {scheme} --top 45 --bfile {{train}}"
        for scheme in ("count", "additive", "genotypic", "dominant", "recessive", "best")
    },
    "`nbc --top 45`": f"{SCAN} nbc --top 45 --bfile {{train}}",
    "`nbc --top 45 --network`": f"{SCAN} nbc --top 45 --network --bfile {{train}} {{exposure}}",
    "`forward-roc`": "grisk forward-roc --bfile {train} {exposure}",
    "`forward-roc --ensemble`": "grisk forward-roc --ensemble --bfile {train} {exposure}",
}


def trial(command: str, prefix: str) -> tuple[float, float]:
    """The test AUC, and the seconds from genotypes to a model."""
    train, test = (
        f"--exposure {prefix}.{part}.exposure.tsv" * Path(f"{prefix}.{part}.exposure.tsv").exists()
        for part in ("train", "test")
    )
    seconds = run(f"{command.format(train=f'{prefix}.train', exposure=train)} -o out.tsv").seconds
    if command.startswith("grisk tune"):
        shutil.copyfile("out.tsv", f"{prefix}.tuned.tsv")
    return read_table(run(f"grisk score out.tsv --bfile {prefix}.test {test} | grisk evaluate").output).AUC[0], seconds


def preset(name: str, seed: int) -> str:
    if not Path(f"{name}-{seed}.truth.tsv").exists():
        run(f"grisk simulate --preset {name} --seed {seed} --out {name}-{seed}")
    return f"{name}-{seed}"


def print_methods(studies: dict[str, str]) -> None:
    print_row("Method", *studies, header=True)
    for method, command in METHODS.items():
        trial(command, preset("roc-3", 1))  # warms the kernels' cache
        print_row(method, *("{:.4f}, {:.1f}".format(*trial(command, prefix)) for prefix in studies.values()))


def print_peers(rscript: str, studies: dict[str, str]) -> None:
    cells: dict[str, dict[str, str]] = {}
    for name, prefix in studies.items():
        output = run(f"{rscript} {sets.SHARED}/tools/peer_accuracy.R {prefix}").output
        for peer, auc, seconds in (line.split("\t") for line in output.splitlines() if line.count("\t") == 2):
            cells.setdefault(peer, {})[name] = f"{auc}, {seconds}"
    for peer, row in cells.items():
        print_row(peer, *(row.get(name, "not run") for name in ARCHITECTURES))


def print_calibration(prefixes: list[str]) -> None:
    """The slope of the test set's trait on the log odds that `tune` gives, which should be 1."""
    slopes = []
    for prefix in prefixes:
        stored = next(
            line for line in Path(f"{prefix}.tuned.tsv").read_text().splitlines() if line.startswith("#slope=")
        )
        fitted = read_table(run(f"grisk score {prefix}.tuned.tsv --bfile {prefix}.test | grisk evaluate").output).SLOPE[
            0
        ]
        slopes.append(f"{fitted / float(stored[7:]):.3f}")
    print_row("Calibration slope of `tune`", *slopes)


def print_growth(seed: int) -> None:
    """The joint fit at ten times the people."""
    print_row("`joint`, people", "Seconds", "MB", "The .bed, MB", header=True)
    for people in (8000, 80_000):
        train = f"{sets.linked_study('sparse', seed, people)}.train"
        cost = run(f"grisk weights --scheme joint --bfile {train} -o out.tsv")
        print_row(
            f"{people:,}",
            f"{cost.seconds:.1f}",
            f"{cost.megabytes:,.0f}",
            f"{Path(f'{train}.bed').stat().st_size / 1e6:,.0f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rscript")
    parser.add_argument("--peer-studies", nargs="+", default=ARCHITECTURES, help="the peers take minutes on each")
    parser.add_argument("--only", choices=("statistics", "genotypes"))
    arguments = parser.parse_args()
    os.makedirs(sets.ROOT / "build/bench", exist_ok=True)
    os.chdir(sets.ROOT / "build/bench")
    if sets.SHARED.exists() and arguments.only != "genotypes":
        summary.print_accuracy(arguments.seed, arguments.rscript)
        print()
    if arguments.only == "statistics":
        return
    if sets.SHARED.exists():
        studies = {name: sets.linked_study(name, arguments.seed) for name in ARCHITECTURES}
        print_methods(studies)
        if arguments.rscript:
            print_peers(arguments.rscript, {name: studies[name] for name in arguments.peer_studies})
        truths = (Path(f"{prefix}.true-auc").read_text().strip() for prefix in studies.values())
        print_row("True genetic value", *truths)
        print_calibration(list(studies.values()))
        print()
        print_growth(arguments.seed)
    else:
        print("The studies with real linkage need the public data beside the checkout.")
    print()
    print_methods({name: preset(name, arguments.seed) for name in PRESETS})


if __name__ == "__main__":
    main()

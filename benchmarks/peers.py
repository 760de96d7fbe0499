"""grisk beside PLINK. Where both compute the same thing, the numbers are compared before the time counts."""

import importlib.util
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import sets
from benchmarks.timing import THREADS, Cost, measure, print_row, run
from grisk_cli.data.statistics import COUNTS
from tests.driving import read_table
from tests.oracles import beside_glm, plink_counts

PLINK = f"--threads {THREADS} --out peer"
_ADJUSTED = "assoc --covar {0}.people.tsv --covar-name C1-C10"
IMPUTED = {  # people, variants, and whether there are dosages
    "imputed": (50_000, 10_000, True),
    "imputed-large": (50_000, 100_000, True),
    "imputed-mid": (20_000, 20_000, True),
    "imputed-dense": (100, 10_000_000, True),
    "called": (50_000, 50_000, False),
}


@dataclass(frozen=True)
class Race:
    ours: str
    peer: str
    check: Callable[[], None] | None = None
    work: float = 1  # ours, for one unit of the peer's


def same_fits() -> None:
    both = beside_glm(read_table(Path("out.tsv")), next(Path().glob("peer.*.glm.*")))
    settled = both[(both.CODE == ".") & ((both.FIT == "firth") == (both.THEIR_FIRTH == "Y"))]
    assert len(settled) > 0.97 * both.BETA.notna().sum() and settled.GAP.max() < 0.01, (len(settled), settled.GAP.max())


def same_counts() -> None:
    ours = read_table(Path("out.tsv"))
    assert np.array_equal(ours[list(COUNTS)], plink_counts(ours, "peer.model"))


def same_scores() -> None:
    ours, theirs = (
        read_table(Path("out.tsv")).iloc[:, 3:],
        read_table(Path("peer.sscore")).filter(regex=r"^SCORE\d+_SUM"),
    )
    assert np.allclose(ours, theirs, rtol=1e-5, atol=1e-3 * ours.std().min())


def glm(name: str, covariates: int = 0, quantity: bool = False, modifier: str = "") -> Race:
    table = f"{name}.people.tsv"
    options = (
        f"--bfile {sets.fileset(name)}"
        + f" --pheno {table} --pheno-name Q" * quantity
        + f" --covar {table} --covar-name C1-C{covariates}" * bool(covariates)
    )
    return Race(
        f"grisk assoc {options} -o out.tsv",
        f"plink2 {options} --glm allow-no-covars hide-covar {modifier} {PLINK}",
        None if modifier else same_fits,
    )


def counts(name: str, options: str = "") -> Race:
    options = f"--bfile {sets.fileset(name)} {options}"
    return Race(f"grisk assoc {options} -o out.tsv", f"plink1.9 {options} --model {PLINK}", same_counts)


def score(name: str, foreign: list[str] | None = None, columns: int = 1) -> Race:
    ours, theirs = (foreign[0],) * 2 if foreign else (sets.model(name), f"{sets.model(name, 'plink')} header")
    peer = (
        f"plink2 --bfile {sets.fileset(name)} --score {theirs} cols=fid,scoresums --score-col-nums "
        f"{f'3-{2 + columns}' if columns > 1 else 3} {PLINK}"
    )
    return Race(f"grisk score {ours} --bfile {sets.fileset(name)} --in-sample -o out.tsv", peer, same_scores)


def _imputed(name: str, bgen: bool) -> tuple[str, str]:
    """The options that name it, ours and PLINK's."""
    sets.imputed(name, *IMPUTED[name], bgen=bgen)
    source = f"--bgen {name}.bgen" if bgen else f"--pfile {name}"
    return source, source + f" ref-first --sample {name}.sample" * bgen


def score_imputed(name: str, bgen: bool = False, weights: str = "all") -> Race:
    ours, theirs = _imputed(name, bgen)
    peer = f"plink2 {theirs} --score {name}.{weights}.txt cols=fid,scoresums {PLINK}"
    return Race(f"grisk score {name}.{weights}.txt {ours} -o out.tsv", peer, same_scores)


def glm_imputed(bgen: bool = False) -> Race:
    (ours, theirs), covariates = _imputed("imputed-mid", bgen), "--covar imputed-mid.people.tsv"
    peer = f"plink2 {theirs} {covariates} --glm hide-covar {PLINK}"
    return Race(f"grisk assoc {ours} {covariates} -o out.tsv", peer, same_fits)


def nested() -> Race:
    model = sets.made("bank.nbc.tsv", f"grisk nbc {sets.statistics('bank')} --top 200")
    return Race(
        f"grisk score {model} --bfile bank.train --nested 1:200 --in-sample | grisk evaluate -o out.tsv",
        score("bank").peer,
    )


def clump() -> Race:
    prefix = f"{sets.linked_study('sparse', people=80_000)}.train"
    table = sets.made("linked.statistics.tsv", f"grisk assoc --bfile {prefix}")
    peer = (
        f"plink1.9 --bfile {prefix} --allow-no-sex --clump {table} --clump-snp-field ID --clump-p1 1 "
        f"--clump-p2 1 --clump-r2 0.1 --clump-kb 250 {PLINK}"
    )
    return Race(f"grisk weights {table} --all --clump --bfile {prefix} -o out.tsv", peer)


def simulate() -> Race:
    Path("paper.sim").write_text("500075 null 0.05 0.5 1 1\n")
    peer = f"plink1.9 --simulate paper.sim --simulate-ncases 3000 --simulate-ncontrols 3000 --make-bed {PLINK}"
    return Race("grisk simulate --preset grs-nbc --out out", peer, work=2)


def forward_roc(options: str = "") -> Race:
    return Race(f"grisk forward-roc --bfile {sets.fileset('wtccc')} {options} -o out.tsv", glm("wtccc").peer)


def replicates() -> Race:
    return Race(f"{sys.executable} {sets.ROOT}/examples/papers/replicates.py roc-1 1000 0 forward", glm("wtccc").peer)


def components(name: str) -> Race:
    prefix = sets.structured(name)

    def same_components() -> None:
        ours, theirs = read_table(Path("out.tsv")), read_table(Path("peer.eigenvec"))
        assert min(abs(ours[column].corr(theirs[column])) for column in ("PC1", "PC2", "PC3")) > 0.99

    return Race(
        f"grisk pca --bfile {prefix} -o out.tsv", f"plink2 --bfile {prefix} --pca 10 approx {PLINK}", same_components
    )


def relatives() -> Race:
    prefix = sets.structured("kin")

    def same_pairs() -> None:
        ours, theirs = read_table(Path("out.tsv")), read_table(Path("peer.kin0"))
        both = ours.merge(theirs, left_on=["IID1", "IID2"], right_on=["IID2", "IID1"])
        assert len(both) == len(theirs) == len(ours) and np.allclose(both.KINSHIP_x, both.KINSHIP_y, atol=1e-6)

    peer = f"plink2 --bfile {prefix} --make-king-table --king-table-filter 0.0884 {PLINK}"
    return Race(f"grisk split --bfile {prefix} --relatives out.tsv --out out", peer, same_pairs)


def gnomon(models: int) -> Race:
    if not importlib.util.find_spec("gnomon"):
        raise FileNotFoundError("gnomon-pgs is not installed")
    prefix, (ours, theirs) = sets.fileset("biobank"), sets.gnomon_scores("biobank", models)

    def same_sums() -> None:
        found = read_table(next(Path().glob("peer.set*.sscore"))).filter(regex="_AVG$")
        assert np.allclose(
            np.corrcoef(read_table(Path("out.tsv")).iloc[:, 3:].T, found[sorted(found)].T).diagonal(models),
            1,
            atol=0.01,
        )

    link = f"for end in bed bim fam; do ln -s {prefix}.$end peer.set.$end; done"
    call = f"import gnomon; gnomon.score('{theirs}', 'peer.set')"
    peer = f"gnomon() {{ {link}; RAYON_NUM_THREADS={THREADS} {sys.executable} -c {shlex.quote(call)}; }}; gnomon"
    return Race(f"grisk score {ours} --bfile {prefix} -o out.tsv", f"bash -c {shlex.quote(peer)}", same_sums)


def against_ourselves(ours: str, peer: str, name: str) -> Race:
    """In the two commands, {0} is the set's name."""
    sets.fileset(name)
    return Race(*(f"grisk {command.format(name)} --bfile {name}.train -o out.tsv" for command in (ours, peer)))


def padded() -> Race:
    options = "--top 45 -o out.tsv"
    if not Path("padded.txt").exists():
        table = read_table(Path(sets.statistics("paper")))[
            ["CHROM", "ID", "POS", "A1", "A2", "N", "BETA", "SE", "P"]
        ].rename(columns={"ID": "SNP"})
        table.to_csv("plain.txt", sep=" ", index=False)
        Path("padded.txt").write_text(table.to_string(index=False, float_format="%.7g") + "\n")
    return Race(f"grisk weights padded.txt {options}", f"grisk weights plain.txt {options}")


def cold() -> Race:
    prefix = sets.fileset("paper")
    pipe = f"grisk assoc --bfile {prefix} | grisk weights --top 45 | grisk score --bfile {prefix} --in-sample"
    pipe += " | grisk evaluate -o out.tsv"
    return Race(
        pipe.replace("grisk", "env NUMBA_CACHE_DIR=out.cache grisk"), f"grisk assoc --bfile {prefix} -o out.tsv"
    )


def check(name: str) -> Race:
    command = f"grisk assoc --bfile {sets.fileset(name) if name in sets.SHAPES else sets.structured(name)} -o out.tsv"
    return Race(command, f"{command} --pcs 0")


# The job, its race, and how many times faster it must be.
RACES: list[tuple[str, Callable[[], Race], float | None]] = [
    ("`assoc`, paper", lambda: glm("paper"), 20),
    ("`assoc`, paper", lambda: counts("paper"), 1),
    ("`assoc`, bank", lambda: counts("bank"), 1),
    ("`assoc --keep` half, bank", lambda: counts("bank", "--keep bank.half.txt"), None),
    ("`assoc`, tall", lambda: counts("tall"), None),
    ("`assoc`, crowd", lambda: counts("crowd"), 1),
    ("`assoc`, wide", lambda: counts("wide"), None),
    ("`assoc --covar`, mid", lambda: glm("mid", 10), 12),
    ("`assoc --covar`, mid", lambda: glm("mid", 10, modifier="cc-residualize"), 4),
    ("`assoc --covar`, rare", lambda: glm("rare", 10), None),
    ("`assoc --covar`, unbalanced", lambda: glm("unbalanced", 10), None),
    ("`assoc --covar`, 40 covariates, short", lambda: glm("short", 40), None),
    ("`assoc --covar`, quantity, mid", lambda: glm("mid", 10, True), None),
    ("`assoc --covar`, quantity, bank", lambda: glm("bank", 10, True), 2),
    ("`score`, all variants, paper", lambda: score("paper"), 2),
    ("`score`, all variants, tall", lambda: score("tall"), None),
    ("`score`, all variants, wide", lambda: score("wide"), None),
    ("`score`, all variants, bank", lambda: score("bank"), 8),
    ("`score`, all variants, biobank", lambda: gnomon(1), 3),
    ("`score`, 16 models, biobank", lambda: gnomon(16), 8),
    ("`score --nested 1:200` into `evaluate`, bank", nested, 1),
    ("`score`, 20 models, bank", lambda: score("bank", sets.random_scores("bank", "twenty", 100_000, 20), 20), 2),
    (
        "`score`, 6 million variants, dense",
        lambda: score("dense", sets.random_scores("dense", "six-million", 6_000_000)),
        1,
    ),
    ("`score --pfile`, imputed", lambda: score_imputed("imputed"), 2),
    ("`score --pfile`, imputed-large", lambda: score_imputed("imputed-large"), 2),
    ("`score --pfile`, called", lambda: score_imputed("called"), 4),
    ("`score --bgen`, imputed", lambda: score_imputed("imputed", True), 2),
    ("`score --bgen`, imputed-large", lambda: score_imputed("imputed-large", True), 2),
    ("`score --pfile`, 200 variants, imputed-large", lambda: score_imputed("imputed-large", False, "few"), None),
    ("`score --bgen`, 200 variants, imputed-large", lambda: score_imputed("imputed-large", True, "few"), None),
    ("`score --pfile`, 1,000 variants, imputed-dense", lambda: score_imputed("imputed-dense", False, "thousand"), None),
    ("`assoc --pfile --covar`, imputed-mid", glm_imputed, 8),
    ("`assoc --bgen --covar`, imputed-mid", lambda: glm_imputed(True), 8),
    ("`pca`, peoples", lambda: components("peoples"), 10),
    ("`pca`, peoples-large", lambda: components("peoples-large"), 10),
    ("`split --relatives`, kin", relatives, 20),
    *(
        (f"`assoc` with its check, {name}", partial(check, name), 1 / 1.15)
        for name in ("usual", "paper", "bank", "tall", "peoples")
    ),
    ("`weights --clump`, all variants, linked", clump, 2),
    ("`simulate`, paper, per genotype", simulate, 5),
    ("`forward-roc`, wtccc", forward_roc, 1),
    ("`forward-roc --path`, all ten steps, wtccc", lambda: forward_roc("--path out.steps"), 1),
    ("`forward-roc`, 1,000 `roc-1` replicates in process", replicates, 1),
    (
        "`assoc --covar --genotypic`, mid",
        lambda: against_ourselves(f"{_ADJUSTED} --genotypic", _ADJUSTED, "mid"),
        1 / 4,
    ),
    (
        "`assoc --covar --genotypic`, rare",
        lambda: against_ourselves(f"{_ADJUSTED} --genotypic", _ADJUSTED, "rare"),
        1 / 4,
    ),
    ("`tune`, paper", lambda: against_ourselves("tune", "assoc", "paper"), 1 / 60),
    ("`weights`, a padded table, paper", padded, None),
    ("`assoc` to `evaluate` in a pipe on an empty cache, paper", cold, 1 / 10),
    ("`grisk --help`", lambda: Race("grisk --help", f"{sys.executable} -c 'import numpy'"), 1 / 1.5),
]


def _peer_name(command: str) -> str:
    words = command.split()
    flags = ("--glm", "--model", "--score", "--clump", "--simulate", "--pca", "--make-king-table", "--pcs")
    if (flag := next((word for word in words if word in flags), None)) is None:
        if words[0] == "grisk":
            return f"`grisk {words[1]}{' --covar' * ('--covar' in words)}`"
        return "gnomon" if "gnomon" in command else "`import numpy`"
    modifiers = [word for word in words[words.index(flag) :] if word in ("cc-residualize", "approx", "0")]
    return f"`{' '.join([words[0], flag, *modifiers])}`"


def _most_megabytes(job: str, peer: Cost) -> float:
    """The joint fit holds the genotypes."""
    return (
        peer.megabytes
        if "dense" in job
        else 600 + (Path("paper.train.bed").stat().st_size / 1e6 if "tune" in job else 0)
    )


def times(ratio: float) -> str:
    """A fraction where we are the slower."""
    return f"{ratio:.3g}" if ratio >= 1 else f"1/{1 / ratio:.3g}"


def run_races(chosen: Callable[[str], bool]) -> Iterator[str]:
    """Print the table, and yield each miss."""
    if any(chosen(job) for job, *_ in RACES):
        print_row("Job", "Seconds", "MB", "Peer", "Seconds", "MB", "Times faster", "Target", header=True)
    peers: dict[str, Cost] = {}
    for job, prepare, target in (row for row in RACES if chosen(row[0])):
        try:
            race = prepare()
        except FileNotFoundError as reason:
            yield f"{job}: not run, since {reason}"
            continue
        repeats = 21 if "--help" in race.ours or race.peer.endswith("--pcs 0") else 3
        run(race.ours)  # warms the page cache and the kernels' cache
        if race.peer not in peers or race.check:
            peers[race.peer] = measure(race.peer, repeats)
        if race.check:
            race.check()
        ours, peer = measure(race.ours, repeats), peers[race.peer]
        ratio = peer.seconds * race.work / ours.seconds
        costs = [(f"{cost.seconds:.3g}", f"{cost.megabytes:,.0f}") for cost in (ours, peer)]
        print_row(job, *costs[0], _peer_name(race.peer), *costs[1], times(ratio), times(target) if target else "")
        if target and ratio < target:
            yield f"{job}: {times(ratio)} times as fast, for a target of {times(target)}"
        if "empty cache" not in job and ours.megabytes > (most := _most_megabytes(job, peer)):
            yield f"{job}: {ours.megabytes:.0f} MB, for a target of {most:.0f}"
    if chosen("60 models"):
        ours = measure(
            "grisk score "
            f"{' '.join(sets.random_scores('dense', 'million', 1_000_000, files=60))} --bfile dense.train -o out.tsv",
            1,
        )
        print_row(
            "`score`, 60 models of a million variants, dense",
            f"{ours.seconds:.3g}",
            f"{ours.megabytes:,.0f}",
            "",
            "",
            "",
            "",
            "2,000 MB",
        )
        if ours.megabytes > 2000:
            yield f"60 models: {ours.megabytes:.0f} MB, for a target of 2,000"

"""The small inputs beside the checkout that other tools' users have reported, each with its right result."""

import math
from pathlib import Path

import numpy as np
import pytest

from tests.driving import SHARED, read_table, shell

CASES = SHARED.parent / "cases"
pytestmark = pytest.mark.skipif(not CASES.exists(), reason="the cases are not beside the checkout")


def run(folder, line, status=0):
    return shell(f"cd {CASES / folder}; grisk {line.replace('| ', '| grisk ')}", status)


def expected(folder):
    return np.loadtxt(CASES / folder / "expected.txt")


@pytest.mark.parametrize(
    "folder, line, step",
    [
        ("effect-is-a2", "weights munged.tsv --all --columns A1=A2,A2=A1 | score --bfile t", None),
        ("raw-odds-ratios", "score pgs.txt --bfile t --columns OR=effect_weight", None),
        ("prscs", "score pst_eff.txt --bfile t", None),
        ("prscs", "score pst_eff.txt --bfile t --columns ID=2,A1=4,BETA=6", None),
        ("position-in-id", "weights gwas.txt --all | score --bfile t", None),
        ("indel-pair", "score pgs.txt --bfile t", None),
        ("one-flip", "score pgs.txt --bfile t", None),
        ("formats", "weights finngen.tsv --top 1 | score --bfile t", 0.2),
        ("formats", "weights panukb.tsv --top 1 | score --bfile t", 0.2),
        ("formats", "weights gwas.vcf --all | score --bfile t", 0.2),
        ("formats", "weights neale.tsv --all | score --bfile t", 0.2),
        ("formats", "weights old_harmonised_strand.h.tsv --all | score --bfile at", 0.2),
        ("formats", "weights ldsc.sumstats --all --bfile t | score --bfile t", 6.1 / 25018.605**0.5 - 3 / 25004.5**0.5),
        ("formats", "score snpres_b37.snpRes --bfile t", 0.2),
        ("formats", "score pgs_or_expected.txt --bfile t", math.log(0.8)),
        ("formats", "score pgs_or_logged.txt --bfile t", 0.2776),
        ("formats", "score pgs_freq_percent.txt --bfile t", 0.3),
        ("formats", "score pgs_multi_other.txt --bfile t", 1),
        ("formats", "score pgs_merged_rsid.txt --bfile t", 0.1),
        ("formats", "score pgs_dup.txt --bfile t --min-match 0.3", 0.2),
        ("formats", "score pgs_dup_rec.txt --bfile t", [0, 0.1, 0.7]),
        ("formats", "score par.pgs --bfile par", 4),
        ("formats", "score neg.score --bfile neg --min-match 0", 1),
    ],
)
def test_scores(folder, line, step):
    scores = run(folder, line).table.iloc[:, 3].to_numpy()
    right = expected(folder) if step is None else np.array(step if isinstance(step, list) else [0, step, 2 * step])
    shift = scores[0] - right[0] if line.startswith("weights") else 0
    assert scores - shift == pytest.approx(right, abs=1e-6)


@pytest.mark.parametrize(
    "folder, line, cause",
    [
        ("effect-is-a2", "weights munged.tsv --all | score --bfile t", "--columns A1=A2,A2=A1"),
        ("effect-is-a2", "weights munged.tsv --all --bfile t", "run opposite"),
        ("raw-odds-ratios", "score pgs.txt --bfile t", "--columns OR=effect_weight"),
        ("formats", "weights finngen_indel.tsv --all --columns A1=alt | score --bfile t", "only 0.0% of its variants"),
        ("formats", "weights cut.bgz --all", "bgzip's last block is missing"),
        ("heavy-rows", "score pgs.txt --bfile t", "of its variance"),
        ("panel-mismatch", "weights gwas.txt --max-p 0.05 --bfile t", "--min-match"),
        ("variant-sites-only", "score pgs.txt --bfile me --reference panel --add percentile", "two reference alleles"),
        ("stray-code", "assoc --bfile t --pheno pheno.tsv", "--trait-coding"),
        ("minus-nine", "assoc --bfile t --pheno pheno.tsv", "--missing-code none"),
    ],
)
def test_stops(folder, line, cause):
    result = run(folder, line, 1)
    assert not result.out and result.err.count("error:") == 1 and cause in result.err


def test_figures():
    line = "weights meta.txt --top 40 --bfile t | score --bfile t | evaluate"
    assert run("z-and-weight", line).table.AUC[0] == pytest.approx(0.617, abs=0.002)
    assert run("formats", "assoc --bfile om").table.set_index("ID").BETA["x"] == pytest.approx(0.01048, abs=1e-5)
    table = run("minus-nine", "assoc --bfile t --pheno pheno.tsv --missing-code none").table
    assert table.N[0] == 300 and abs(table.BETA[0]) == pytest.approx(0.9895, abs=1e-4)
    Path("both.tsv").write_text(
        "".join(run("two-cohorts", f"score pgs.txt --bfile {name}").out for name in ("cases", "controls"))
    )
    assert read_table(shell("grisk evaluate both.tsv").out).AUC[0] == pytest.approx(0.549, abs=0.005)


def test_more_risk_alleles_give_more_risk():
    model = run("reversed-risk", "tune --bfile t --covar c.tsv --methods additive")
    assert float(model.header["slope"]) == pytest.approx(1, abs=0.3)


def test_only_fresh_people_give_an_auc():
    line = "assoc --bfile all --keep train.ids | weights --top 100 | score --bfile all {} | evaluate"
    for given in ("", "--keep half.ids"):
        assert not run("overlap", line.format(given), 1).out
    assert run("overlap", line.format("--keep fresh.ids")).table.AUC[0] == pytest.approx(0.5, abs=0.07)

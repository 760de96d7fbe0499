from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

from grisk_cli import api
from tests.driving import grisk, read_table, refused, shell
from tests.oracles import load, save

RISK = "--add probability --prevalence study"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("risks") / "s"
    grisk(f"simulate --preset grs-nbc --null-variants 3000 --cases 1000 --controls 1000 --seed 11 --out {prefix}")
    return prefix


def slope_of(scores):
    return sm.Logit(scores.PHENO - 1, sm.add_constant(logit(scores["SCORE:probability"]))).fit(disp=0).params.iloc[1]


def test_the_classifier_allows_for_the_winners_curse_and_keeps_its_scores(study):
    line = f"grisk assoc --bfile {study}.train | grisk nbc --top 200 {{}} | grisk score --bfile {study}.test {RISK}"
    calibrated, raw = (shell(line.format(given)).table for given in ("", "--raw"))
    assert calibrated.SCORE.equals(raw.SCORE) and slope_of(raw) < 0.6 and abs(slope_of(calibrated) - 1) < 0.2


def test_on_noise_everyone_gets_the_prevalence(study):
    fileset = api.open_fileset(f"{study}.train", variants=api.VariantFilter(chromosomes=["1-3"]))
    trait = api.Trait("noise", np.random.default_rng(2).integers(2, size=2000))
    statistics, options = api.associate(fileset, trait), api.Scoring(add=["probability"], decision=api.Decision(0.06))
    for model in (
        api.make_classifier(statistics, api.Choice(200)),
        api.forward_roc(fileset, trait).model,
        api.tune(fileset, trait, methods=["additive", "bayes"]).model,
    ):
        assert api.score(model, fileset, options).columns["SCORE:probability"] == pytest.approx(0.06, rel=0.02)
    assert len(api.refit_weights(statistics, api.Choice(100), "lasso", fileset, trait).variants) == 1


def test_training_people_give_no_auc_by_any_route(study):
    fam = load(f"{study}.train")[2]
    for name, rows in (("trained", fam[::2]), ("fresh", fam[1::2]), ("mixed", pd.concat([fam[1::2], fam[::20]]))):
        rows[["FID", "IID", "PHENO"]].to_csv(name, sep="\t", index=False)
    shell(f"grisk assoc --bfile {study}.train --keep trained | grisk weights --top 50 -o m.tsv")
    score = f"score m.tsv --bfile {study}.train"
    for given in ("", "--keep mixed"):
        scores = grisk(f"{score} {given}")
        assert scores.table.PHENO.isna().all() and "trained m" in scores.err
        assert "trained the model" in refused("evaluate --pheno mixed", scores.out)
    for given in ("--keep fresh", "--in-sample"):
        assert grisk(f"{score} {given}").table.PHENO.notna().all()
    assert "trained m" in refused(f"combine m.tsv --bfile {study}.train")
    calls, bim, fam = load(f"{study}.train")
    assert grisk(f"score m.tsv --bfile {save('copy', calls[2::2], bim, fam[2::2])}").table.PHENO.isna().all()


def test_one_model_is_calibrated_with_its_covariates(study):
    fam = load(f"{study}.test")[2]
    table = fam[["FID", "IID"]].assign(age=np.random.default_rng(1).normal(50, 9, 2000) + 5 * fam.PHENO.astype(int))
    table.to_csv("c.tsv", sep="\t", index=False)
    shell(f"grisk assoc --bfile {study}.train | grisk weights --top 30 -o m.tsv")
    model = grisk(f"combine m.tsv --bfile {study}.test --covar c.tsv").out
    scores = grisk(f"score --bfile {study}.test --covar c.tsv {RISK}", model).table
    fit = sm.Logit(scores.PHENO - 1, sm.add_constant(scores[["SCORE"]].assign(age=table.age))).fit(disp=0)
    assert np.allclose(scores["SCORE:probability"], fit.predict(), atol=1e-6)
    assert grisk(f"score --bfile {study}.test", model).table.SCORE.equals(scores.SCORE)
    assert "age" in refused(f"score --bfile {study}.test {RISK}", model)
    Path("a.tsv").write_text(model)
    Path("b.tsv").write_text(model)
    both = shell(f"grisk score a.tsv b.tsv --bfile {study}.test --covar <(cat c.tsv) {RISK}").table
    assert np.allclose(both["b:probability"], fit.predict(), atol=1e-6)
    table.assign(age=12 * table.age).to_csv("c.tsv", sep="\t", index=False)
    assert "same unit" in refused(f"score --bfile {study}.test --covar c.tsv {RISK}", model)


def test_combined_halves_of_a_score_beat_either(study):
    shell(f"grisk assoc --bfile {study}.train -o s.tsv")
    for name, chromosomes in (("a", "1-8"), ("b", "9-22")):
        grisk(f"weights s.tsv --top 20 --chr {chromosomes} --format pgs -o {name}.txt")
    load(f"{study}.test")[2][::2][["FID", "IID"]].to_csv("half", sep="\t", index=False)
    grisk(f"combine a.txt b.txt --bfile {study}.test --keep half -o both.tsv")
    aucs = shell(f"grisk score a.txt b.txt both.tsv --bfile {study}.test --remove half | grisk evaluate").table.AUC
    assert aucs[2] > aucs[:2].max() + 0.02
    assert (
        abs(slope_of(grisk(f"score --bfile {study}.test --remove half {RISK}", Path("both.tsv").read_text()).table) - 1)
        < 0.3
    )


def test_a_published_odds_ratio_gives_risks_that_average_the_prevalence(study):
    shell(f"grisk assoc --bfile {study}.train | grisk weights --top 100 --format pgs -o p.txt")
    table = grisk(f"score p.txt --bfile {study}.test --or-per-sd 1.7 --prevalence 0.05 --add z,probability").table
    slope, intercept = np.polyfit(table["p:z"], logit(table["p:probability"]), 1)
    assert slope == pytest.approx(np.log(1.7))
    assert expit(intercept + slope * np.random.default_rng(1).normal(size=10**6)).mean() == pytest.approx(
        0.05, abs=2e-4
    )


def test_folds_choose_only_among_the_variants_that_were_scanned(study):
    causal = read_table(Path(f"{study}.truth.tsv")).ID
    Path("causal.txt").write_text("\n".join(causal))
    train = f"--bfile {study}.train"
    line = f"grisk assoc {train} --exclude causal.txt | grisk weights --top 10 --calibrate {train}"
    assert float(shell(line).header["slope"]) == 0


def test_a_list_of_the_best_variants_is_warned_of(study):
    scan = grisk(f"assoc --bfile {study}.train")
    assert "look associated" not in grisk("nbc --top 20", scan.out).err
    assert "look associated" in grisk("nbc --top 20", scan.table.nsmallest(300, "P").to_csv(sep="\t", index=False)).err

from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit

from tests.driving import CLINIC, STUDY, grisk, read_table, refused
from tests.oracles import load, plain_scores, save


@pytest.fixture(scope="module")
def calibrated(statistics):
    return grisk(f"weights {statistics} --top 8 --calibrate --in-sample --bfile {STUDY}")


def test_calibration_is_the_logistic_fit_of_trait_on_score(calibrated):
    scores = grisk(
        f"score --bfile {STUDY} --add probability,z,percentile --prevalence study --in-sample", calibrated.out
    ).table.dropna()
    fit, controls = (
        sm.Logit(scores.PHENO - 1, sm.add_constant(scores.SCORE)).fit(disp=0),
        scores.SCORE[scores.PHENO == 1],
    )
    assert [float(calibrated.header[key]) for key in ("intercept", "slope")] == pytest.approx(list(fit.params))
    assert np.allclose(scores["SCORE:probability"], fit.predict())
    assert np.allclose(scores["SCORE:z"], (scores.SCORE - controls.mean()) / controls.std())
    assert np.allclose(scores["SCORE:percentile"], 100 * stats.norm.cdf(scores["SCORE:z"]))


def test_prevalence_moves_the_intercept_and_the_loss_ratio_draws_the_class(calibrated):
    table = grisk(
        f"score --bfile {STUDY} --add probability,class --prevalence 0.05 --loss-ratio 0.1", calibrated.out
    ).table
    intercept, slope, prior = (float(calibrated.header[key]) for key in ("intercept", "slope", "prior"))
    assert np.allclose(table["SCORE:probability"], expit(intercept + slope * table.SCORE + logit(0.05) - logit(prior)))
    assert list(table["SCORE:class"] == 2) == list(table["SCORE:probability"] > 0.1 / 1.1)
    assert set(table["SCORE:class"]) == {1, 2}


def test_a_threshold_needs_no_calibration(model):
    table = grisk(f"score {model} --bfile {STUDY} --add class --threshold 0.3").table
    assert list(table["model:class"] == 2) == list(table.model > 0.3)


def test_no_probability_is_given_that_would_mislead(model, calibrated, statistics):
    assert "--calibrate" in refused(f"score {model} --bfile {STUDY} --add probability --prevalence 0.1")
    assert "--prevalence" in refused(f"score --bfile {STUDY} --add class", calibrated.out, status=2)
    assert "whole model" in refused(
        f"score --bfile {STUDY} --add probability --prevalence 0.1 --nested 1:3", calibrated.out
    )
    assert (
        "SCORE:probability"
        in grisk(f"score --bfile {STUDY} --add probability", grisk(f"nbc {statistics} --top 3 --prior 0.02").out).out
    )
    other_trait = grisk(f"assoc --bfile {STUDY} --pheno {CLINIC} --pheno-name status").out
    assert "give the same --pheno" in refused(f"weights --top 3 --calibrate --bfile {STUDY}", other_trait)


def test_standing_is_against_the_reference_over_shared_variants_or_else_the_cohort(model):
    calls, bim, fam = load(STUDY)
    weights = read_table(model)
    kept = (weights.ID[19] != bim.ID).to_numpy()
    few, panel = save("few", calls[:5], bim, fam[:5]), save("panel", calls[100:, kept], bim[kept], fam[100:])
    table = grisk(f"score {model} --bfile {few} --reference {panel} --add z,percentile").table
    own, others = plain_scores(weights[:19], few), plain_scores(weights[:19], panel)
    assert np.allclose(table.model, plain_scores(weights, few))
    assert np.allclose(table["model:z"], (own - others.mean()) / others.std(ddof=1))
    assert np.allclose(table["model:percentile"], stats.percentileofscore(others, own, "mean"))
    whole = grisk(f"score {model} --bfile {STUDY} --add z").table
    assert np.allclose(whole["model:z"], stats.zscore(whole.model, ddof=1))
    assert "too few" in refused(f"score {model} --bfile {few} --add percentile")


def test_probabilities_are_calibrated_at_the_stated_prevalence():
    loci = '[[loci]]\nmode = ["additive", "dominant", "recessive"]\nodds_ratio = [1.3, 1.6]\nfrequency = [0.3, 0.5]\n'
    Path("truth.toml").write_text(loci)
    grisk("simulate --scenario truth.toml --cases 20000 --controls 20000 --out study")
    grisk("simulate --scenario truth.toml --cases 5000 --controls 95000 --out population")
    model = grisk("nbc --all", grisk("assoc --bfile study.train").out).out
    table = grisk("score --bfile population.test --add probability --prevalence 0.05", model).table
    fit = sm.Logit(table.PHENO - 1, sm.add_constant(logit(table["SCORE:probability"]))).fit(disp=0)
    assert fit.params.iloc[1] == pytest.approx(1, abs=0.07)
    assert table["SCORE:probability"].mean() == pytest.approx(0.05, abs=0.001)

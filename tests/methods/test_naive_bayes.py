"""The 2012 paper's three properties, and scikit-learn's classifier."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import CategoricalNB

from grisk_cli import api
from grisk_cli.data.calibration import Calibration
from tests.driving import STUDY, grisk
from tests.oracles import make, random_calls

ALL = api.Choice(everything=True)
PROBABILITY = api.Scoring(add=("probability",), decision=api.Decision("study"))


@pytest.fixture(params=range(4))
def study(request):
    rng = np.random.default_rng(request.param)
    calls = random_calls(rng, 301, 9, frequency=rng.uniform(0.3, 0.7, 9))
    is_case = (calls - 1) @ rng.normal(0, 0.5, 9) + rng.logistic(size=301) > 0.7
    fileset = api.open_fileset(make("set", calls, is_case))
    return rng, calls, is_case, fileset, api.associate(fileset, api.fam_trait(fileset))


def test_intercept_and_slope_change_no_ranking(study):
    rng, _, _, fileset, statistics = study
    model = api.make_weights(statistics, ALL)
    order = np.argsort(api.score(model, fileset).columns["SCORE"], kind="stable")
    for _ in range(3):
        moved = replace(model, calibration=Calibration(rng.normal(), rng.uniform(0.2, 2), 0.5))
        assert list(
            np.argsort(api.score(moved, fileset, PROBABILITY).columns["SCORE:probability"], kind="stable")
        ) == list(order)


@pytest.mark.parametrize("inheritance", ["genotypic", "additive"])
def test_classifier_and_risk_score_differ_by_a_constant(study, inheritance):
    _, _, is_case, fileset, statistics = study
    risk_score, classifier = (
        api.make_weights(statistics, ALL, inheritance),
        api.make_classifier(statistics, ALL, inheritance, prior=0.3, raw=True),
    )
    grs = api.score(risk_score, fileset).columns["SCORE"]
    nbc = api.score(classifier, fileset, api.Scoring(add=("class",), decision=api.Decision(loss_ratio=0.5))).columns
    shift = nbc["SCORE"][0] - grs[0]
    assert np.allclose(nbc["SCORE"] - grs, shift, rtol=0, atol=1e-12)
    assert roc_auc_score(is_case, nbc["SCORE"]) == roc_auc_score(is_case, grs)
    assert list(nbc["SCORE:class"] == 2) == list(grs > np.log(0.5) - np.log(0.3 / 0.7) - shift)


@pytest.mark.parametrize(("pseudocount", "prior"), [(0, None), (1, None), (2.5, 0.05)])
def test_probabilities_equal_scikit_learns_and_a_missing_call_is_marginalised(study, pseudocount, prior):
    _, calls, is_case, fileset, statistics = study
    model = api.make_classifier(statistics, ALL, prior=prior, pseudocount=pseudocount, raw=True)
    without_first = api.open_fileset(make("holes", np.column_stack([np.full(301, np.nan), calls[:, 1:]])))
    for people, columns in ((fileset, calls), (without_first, calls[:, 1:])):
        theirs = (
            CategoricalNB(alpha=pseudocount, class_prior=prior and [1 - prior, prior])
            .fit(columns, is_case)
            .predict_proba(columns)
        )
        assert np.allclose(api.score(model, people, PROBABILITY).columns["SCORE:probability"], theirs[:, 1], rtol=1e-10)


def test_an_ensemble_averages_the_nested_probabilities(statistics):
    options = f"score --bfile {STUDY} --add probability --prevalence study"
    nested = grisk(f"{options} --nested 1:6", grisk(f"nbc {statistics} --top 6 --raw").out).table
    ensemble = grisk(options, grisk(f"nbc {statistics} --top 6 --raw --ensemble").out).table
    assert np.allclose(ensemble["SCORE:probability"], nested.filter(like="probability").mean(axis=1))


def test_a_variant_on_x_enters_additive_and_centred(statistics):
    classifier, additive = (grisk(f"{command} {statistics} --all --chr X").table for command in ("nbc", "weights"))
    assert np.allclose(classifier[["W0", "W1", "W2"]], additive[["W0", "W1", "W2"]].sub(additive.W_MISSING, axis=0))
    assert (classifier.W_MISSING == 0).all()

"""Training on a trait that follows ancestry."""

from dataclasses import replace

import numpy as np
import pytest

from grisk_cli import api
from tests.driving import grisk, refused
from tests.oracles import calls_of, drifted, linked_calls, make, sibships

NORTH = np.arange(1000) % 2


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Its own trait is of ancestry and of the variant v7."""
    rng = np.random.default_rng(1)
    frequencies = drifted(rng, 2000, 0.1)
    frequencies[:, 7] = 0.4
    calls = calls_of(rng, frequencies[NORTH])
    chances = 1 / (1 + np.exp(1.8 - 2 * NORTH - calls[:, 7]))
    return make(tmp_path_factory.mktemp("mixed") / "set", calls, rng.random(1000) < chances)


def trainers(fileset, trait):
    statistics = api.associate(fileset, trait, pcs=0)
    foreign = replace(api.make_weights(statistics, api.Choice(50)), trained_on=(), trait=None)
    return {
        "associate": lambda **pcs: api.associate(fileset, trait, **pcs),
        "forward_roc": lambda **pcs: api.forward_roc(fileset, trait, (), api.Search(steps=1, **pcs)),
        "refit_weights": lambda **pcs: api.refit_weights(statistics, api.Choice(3), "logistic", fileset, trait, **pcs),
        "fit_network": lambda **pcs: api.fit_network(statistics, api.Choice(3), fileset, trait, **pcs),
        "calibrate": lambda **pcs: api.calibrate(foreign, fileset, trait, **pcs),
        "combine": lambda **pcs: api.combine(foreign, fileset, trait, **pcs),
    }


def test_everything_that_trains_stops_and_each_remedy_goes_on(study):
    fileset = api.open_fileset(study)
    for train in trainers(fileset, api.fam_trait(fileset)).values():
        with pytest.raises(api.GriskError, match=r"follows ancestry.*pcs=10.*pcs=0"):
            train()
        assert train(pcs=0) and train(pcs=10)


def test_components_are_the_same_in_every_shard_and_as_covariates(study):
    assert "--pcs 10" in refused(f"assoc --bfile {study} --shard 2/40 -o out.tsv")
    whole = grisk(f"assoc --bfile {study} --covar -", grisk(f"pca --bfile {study} --pcs 4").out).table
    part = grisk(f"assoc --bfile {study} --pcs 4 --shard 2/40").table
    assert np.array_equal(part.BETA, whole.BETA[50:100]) and set(part.COVARIATES) == {"PC1-PC4"}
    assert whole.ID[whole.P.idxmin()] == "v7" and 0.44 < whole.P.median() < 0.56


def test_covariates_that_hold_the_ancestry_are_enough_and_others_are_not(study):
    fileset = api.open_fileset(study, variants=api.VariantFilter(extract=["v7"]))
    assert len(api.associate(fileset, api.fam_trait(fileset), [api.Variable("north", NORTH)])) == 1
    useless = [api.Variable("PC1", np.arange(1000))]
    with pytest.raises(api.GriskError, match="what the covariates leave"):
        api.associate(fileset, api.fam_trait(fileset), useless)
    assert api.associate(fileset, api.fam_trait(fileset), useless, pcs=1).covariates == "PC1,griskPC1"


def test_matching_leaves_forward_roc_only_the_true_variant(study):
    fileset = api.open_fileset(study)
    found = api.forward_roc(fileset, api.fam_trait(fileset), (), api.Search(pcs=2))
    assert found.steps[0]["ID"] == "v7"
    scores = api.score(found.model, fileset).columns["SCORE"]
    assert abs(np.corrcoef(scores, NORTH)[0, 1]) < 0.2
    for pcs, message in ((None, "follows ancestry"), (1, "hardly any case")):
        with pytest.raises(api.GriskError, match=message):
            api.forward_roc(fileset, api.Trait("north", NORTH), (), api.Search(pcs=pcs))


def test_tune_adjusts_by_itself_and_its_model_needs_no_components(study, caplog):
    fileset, rng = api.open_fileset(study), np.random.default_rng(2)
    nothing = api.tune(fileset, api.Trait("y", rng.random(1000) < 0.25 + 0.5 * NORTH), methods=["additive"])
    assert nothing.chosen["CV_AUC"] == 0.5 and "adjusting for 1 principal component" in caplog.text
    scores = api.score(nothing.model, fileset).columns["SCORE"]
    assert abs(scores[NORTH == 1].mean() - scores[NORTH == 0].mean()) <= 0.05 * scores.std()
    model = api.tune(fileset, trait := api.fam_trait(fileset), methods=["additive"]).model
    options = api.Scoring(add=["probability"], decision=api.Decision("study"), in_sample=True)
    chances = api.score(model, fileset, options).columns["SCORE:probability"]
    assert model.variants.name(0) == "v7" and abs(chances.mean() - trait.case_fraction) < 0.02


def test_traits_that_only_have_causes_are_not_stopped(study):
    rng, mixed = np.random.default_rng(3), api.open_fileset(study)
    calls = linked_calls(rng, 30_000, rng.uniform(0.2, 0.8, 400), np.full(400, 0.3)).astype(float)
    for effects in (rng.normal(size=400), np.arange(400) == 9, np.arange(400) % 40 == 0):
        liability = calls @ effects + 0.01 * rng.normal(size=len(calls))
        chosen = np.append(np.argsort(-liability)[:600], np.arange(600))  # a rare disease, wholly genetic
        fileset = api.open_fileset(make("set", calls[chosen]))
        for trait in (api.Trait("y", np.arange(1200) < 600), api.Trait("y", liability[chosen], binary=False)):
            assert len(api.associate(fileset, trait)) == 400
    for _ in range(30):
        assert len(api.associate(mixed, api.Trait("y", rng.random(1000) < 0.5))) == 2000


def test_a_few_cases_of_another_ancestry_are_found():
    rng, stranger = np.random.default_rng(4), np.arange(606) >= 600
    frequencies = drifted(rng, 4000, 0.3)
    frequencies[1] = np.where(np.arange(4000) % 4 == 0, *frequencies[::-1])  # most variants do not differ
    fileset = api.open_fileset(make("set", calls_of(rng, frequencies[1 * stranger])))
    with pytest.raises(api.GriskError, match="follows ancestry"):
        api.associate(fileset, api.Trait("y", stranger | (rng.random(606) < 0.1)))


def test_a_scan_of_relatives_who_share_a_trait_says_so(caplog):
    rng = np.random.default_rng(5)
    fileset = api.open_fileset(make("set", sibships(rng, rng.uniform(0.2, 0.8, 3000), 200, 4)))
    statistics = api.associate(fileset, api.Trait("q", rng.normal(size=200).repeat(4), binary=False))
    assert "add about 1.5 to the inflation factor" in caplog.text and 2.3 < np.mean(statistics.z**2) < 2.7  # 1 + 3 / 2

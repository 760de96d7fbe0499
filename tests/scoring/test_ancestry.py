"""z, percentiles and risks among people of several ancestries."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from grisk_cli import api
from tests.oracles import calls_of, drifted, load, make, save, sibships

COUNT, SIZE = 3000, 400
Z = api.Scoring(add=["z", "percentile"])


class World:
    """Three populations, and people who have each run of 100 variants from the first or the second."""

    def __init__(self, folder):
        self.rng = rng = np.random.default_rng(1)
        self.frequencies = drifted(rng, COUNT, 0.15, 3)
        self.frequencies[:2, 50] = 0.05, 0.95
        weights = rng.normal(size=COUNT) + 50 * (np.arange(COUNT) == 50)
        pd.DataFrame({"ID": [f"v{j}" for j in range(COUNT)], "A1": "G", "W": weights}).to_csv(
            folder / "w.txt", sep="\t", index=False, header=False
        )
        self.weights, (_, self.model) = weights, next(api.read_models(folder / "w.txt"))
        sources = (rng.random((2, SIZE, COUNT // 100)) < 0.5).repeat(100, axis=2)
        admixed = (rng.random(sources.shape) < self.frequencies[1 * sources, np.arange(COUNT)]).sum(axis=0)
        self.path = make(folder / "cohort", np.vstack([self.calls([0, 1]), admixed, self.calls([2])]))
        self.cohort, self.reference = (
            api.open_fileset(self.path),
            api.open_fileset(make(folder / "reference", self.calls([0, 1]))),
        )

    def calls(self, populations):
        return calls_of(self.rng, self.frequencies[np.repeat(populations, SIZE)])


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("world"))


def by_group(scores, name="z"):
    return scores.columns[f"SCORE:{name}"].reshape(-1, SIZE)


def test_z_is_standard_in_every_ancestry_that_the_reference_spans(world, caplog):
    plain = by_group(api.score(world.model, world.cohort, replace(Z, pcs=0), reference=world.reference))
    assert abs(plain[0].mean()) > 0.5 and np.isfinite(plain).all()
    scores = api.score(world.model, world.cohort, Z, reference=world.reference)
    z, percentiles = by_group(scores), by_group(scores, "percentile")
    assert np.abs(z[:3].mean(axis=1)).max() < 0.17 and np.abs(z[:3].std(axis=1) - 1).max() < 0.1
    assert np.abs((percentiles[:3] < 10).mean(axis=1) - 0.1).max() < 0.05
    assert np.isnan(z[3]).all() and np.isnan(percentiles[3]).all() and np.isfinite(scores.columns["SCORE"]).all()
    assert "400 people (p1200, p1201, p1202, ...) whose ancestry is far from that of the reference" in caplog.text


def test_without_a_reference_the_components_are_the_cohorts(world):
    z = by_group(api.score(world.model, world.cohort, Z))
    assert np.abs(z.mean(axis=1)).max() < 0.1 and np.abs(z.std(axis=1) - 1).max() < 0.1


def test_a_person_alone_gets_the_same_z_and_risk(world):
    options = api.Scoring(add=["z", "percentile", "probability"], decision=api.Decision(0.1, or_per_sd=1.5))
    everyone = api.score(world.model, world.cohort, options, reference=world.reference).to_pandas()
    calls, bim, fam = load(world.path)
    for row in (901, 1300):
        alone = api.open_fileset(save("alone", calls[[row]], bim, fam.iloc[[row]]))
        own = api.score(world.model, alone, options, reference=world.reference).to_pandas()
        assert own.equals(everyone.iloc[[row]].reset_index(drop=True))


def test_one_ancestry_keeps_the_plain_z_but_for_a_lone_stranger(world):
    scores = api.score(world.model, api.open_fileset(make("set", world.calls([0, 1])[: SIZE + 1])), Z)
    own, z = scores.columns["SCORE"][:SIZE], scores.columns["SCORE:z"]
    assert np.allclose(z[:SIZE], (own - own.mean()) / own.std(ddof=1)) and np.isnan(z[SIZE])


def test_stored_controls_serve_only_people_like_them(world, caplog):
    def calibrated(populations):
        calls = world.calls(populations)
        liability = calls @ world.weights
        liability = (liability.reshape(-1, SIZE) - np.median(liability.reshape(-1, SIZE), axis=1)[:, None]).ravel()
        fileset = api.open_fileset(make("set", calls, liability + 40 * world.rng.normal(size=len(calls)) > 0))
        return api.combine(world.model, fileset, api.fam_trait(fileset)).model

    options = api.Scoring(add=["z", "probability"], decision=api.Decision(0.1))
    scores = api.score(model := calibrated([0]), world.cohort, options)
    for name in ("z", "probability"):
        lacking = np.isnan(by_group(scores, name)).mean(axis=1)
        assert lacking[0] == 0 and min(lacking[[1, 3]]) > 0.99
    assert "unlike that of the controls" in caplog.text
    assert np.isfinite(by_group(api.score(model, world.cohort, replace(options, pcs=0)))).all()
    assert calibrated([0, 1]).calibration.control_mean is None


def test_a_few_families_are_not_taken_for_ancestries(world):
    scores = api.score(world.model, api.open_fileset(make("set", sibships(world.rng, world.frequencies[0], 12, 10))), Z)
    assert np.corrcoef(scores.columns["SCORE"], scores.columns["SCORE:z"])[0, 1] > 0.9999


def test_many_missing_calls_give_no_z(world, caplog):
    calls = world.calls([0, 1]).astype(float)
    calls[:3, ::2] = calls[:, :30] = np.nan
    z = api.score(world.model, api.open_fileset(make("set", calls)), Z, reference=world.reference).columns["SCORE:z"]
    assert list(np.flatnonzero(np.isnan(z))) == [0, 1, 2] and "call rate" in caplog.text
    calls[:600, ::3] = np.nan  # as a reference from two arrays, whose markers are all well called
    z = api.score(world.model, world.cohort, Z, reference=api.open_fileset(make("merged", calls))).columns["SCORE:z"]
    assert np.isnan(z).all()

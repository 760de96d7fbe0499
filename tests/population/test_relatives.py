"""Finding relatives, and keeping them together."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from grisk_cli import api
from grisk_cli.population.kinship import Screen, bits_of
from grisk_cli.population.relatives import resampler_for
from tests.driving import SHARED, grisk, needs_plink, needs_public_data, plink, read_table
from tests.oracles import calls_of, children_of, closed_colony, linked_calls, load, make, save, sibships


def king(one, other):
    """Equation 11 of Manichaikul et al. (2010)."""
    both = ~np.isnan(one + other)
    return 0.5 - ((one - other)[both] ** 2).sum() / (4 * min((one[both] == 1).sum(), (other[both] == 1).sum()))


def pairs_of(table):
    return {frozenset(pair) for pair in zip(table.IID1, table.IID2, strict=True)}


def test_kinships_are_kings_and_the_second_degree_is_found():
    rng = np.random.default_rng(1)
    founders = calls_of(rng, np.tile(rng.uniform(0.05, 0.95, 9001), (301, 1)))
    children = children_of(rng, founders[[0, 0]], founders[[1, 2]])
    calls = np.vstack([founders, children, founders[3:4], np.full((1, 9001), np.nan)])
    calls[rng.random(calls.shape) < 0.05] = np.nan
    found = api.split(api.open_fileset(make("set", calls))).relatives.to_pandas()
    pairs = [(0, 301), (0, 302), (1, 301), (2, 302), (3, 303), (301, 302)]
    assert list(zip(found.IID1, found.IID2, strict=True)) == [(f"p{one}", f"p{other}") for one, other in pairs]
    assert np.allclose(found.KINSHIP, [king(calls[one], calls[other]) for one, other in pairs])


def test_the_screens_quick_bound_loses_no_pair_whatever_is_missing():
    rng = np.random.default_rng(5)
    calls = closed_colony(rng, rng.uniform(0.1, 0.9, 2500), 25, 4)
    calls = np.where(rng.random(calls.shape) < rng.choice([0, 0.05, 0.6], (len(calls), 1)), np.nan, calls)
    fileset = api.open_fileset(make("set", calls))
    screen = Screen(bits_of(fileset, np.arange(2500), np.arange(len(calls))), fileset.people)
    close = {pair for pair in combinations(range(len(calls)), 2) if king(*calls[list(pair)]) > screen.least - 0.033}
    assert len(close) > 150 and set(zip(*screen.candidates(), strict=True)) == close


@pytest.mark.parametrize("count", [150, 600, 3000])
def test_few_or_linked_variants_make_few_false_relatives(count):
    rng = np.random.default_rng(count)
    calls = linked_calls(rng, 1500, rng.uniform(0.2, 0.8, count), np.full(count, 0.9))
    assert len(api.split(api.open_fileset(make("set", calls))).relatives.links) < 50


def test_the_parents_of_a_fam_count_where_genotypes_cannot(caplog):
    calls, bim, fam = load(make("set", calls_of(np.random.default_rng(2), np.full((200, 20), 0.4))))
    family = np.arange(200) // 4  # a mother, her two children, and their half-sibling by an absent father
    fam = fam.assign(FID=family, IID=[*"mabc"] * 50, FATHER=["0", "x", "x", "x"] * 50, MOTHER=["0", "m", "m", "0"] * 50)
    found = api.split(api.open_fileset(save("kin", calls, bim, fam)))
    assert found.test.sum() == 40 and not set(family[found.test]) & set(family[found.train])
    assert len(found.relatives.links) == 5 * 50 and "too few common variants" in caplog.text


@pytest.mark.parametrize("breed", [sibships, closed_colony])
def test_folds_and_bootstraps_keep_siblings_together(breed):
    rng, family = np.random.default_rng(3), np.arange(600) // 10
    fileset = api.open_fileset(make("set", breed(rng, rng.uniform(0.2, 0.8, 3000), 60, 10)))
    trait = api.Trait("status", rng.random(600) < 0.3)
    resampler = resampler_for(fileset, trait, 1)
    held = resampler.folds(5)
    assert (held.sum(axis=0) == 1).all() and held.sum(axis=1).min() >= 60
    for values in (held.argmax(axis=0), resampler.bootstrap(trait.known)):
        assert (pd.Series(values).groupby(family).nunique() == 1).all() and len(set(values)) > 1


def test_a_split_of_one_large_family_has_no_relatives_across_it(caplog):
    rng = np.random.default_rng(4)
    calls = closed_colony(rng, rng.uniform(0.2, 0.8, 3000), 60, 5).astype(float)
    found = api.split(api.open_fileset(make("set", calls)))
    assert found.test.sum() > 25 and found.train.sum() > 150 and "in neither" in caplog.text
    assert max(king(one, other) for one in calls[found.test] for other in calls[found.train]) <= 0.0884


def test_shared_surroundings_are_not_taken_for_genes():
    rng = np.random.default_rng(5)
    fileset = api.open_fileset(make("set", sibships(rng, rng.uniform(0.2, 0.8, 2000), 60, 15)))
    trait = api.Trait("q", rng.normal(size=60).repeat(15) + 0.5 * rng.normal(size=900), binary=False)
    tuned = api.tune(fileset, trait, methods=["additive"])
    assert (
        tuned.chosen["CV_R"] == 0 and max(row["CV_R"] for row in tuned.curve) < 0.3
    )  # folds that part siblings reach 0.8


@pytest.mark.parametrize("binary", [True, False])
def test_a_split_is_stratified_and_ignores_the_order_of_people(binary):
    rng = np.random.default_rng(6)
    calls, bim, fam = load(make("set", calls_of(rng, np.full((1000, 3), 0.5))))
    values, order = np.arange(1000) < 100 if binary else np.arange(1000.0), rng.permutation(1000)
    found = api.split(api.open_fileset("set"), api.Trait("y", values, binary), 0.3)
    assert (found.train != found.test).all() and found.test[:100].sum() == 30 and found.test.sum() == 300
    shuffled = api.open_fileset(save("other", calls[order], bim, fam.iloc[order]))
    assert (api.split(shuffled, api.Trait("y", values[order], binary), 0.3).test == found.test[order]).all()


@needs_plink
@needs_public_data
def test_hapmaps_kinships_equal_plinks():
    grisk(f"split --bfile {SHARED}/hapmap/hapmap --relatives pairs.tsv --out people")
    plink(f"plink2 --bfile {SHARED}/hapmap/hapmap --make-king-table --king-table-filter 0.0884 --out peer")
    ours, theirs = read_table(Path("pairs.tsv")), read_table(Path("peer.kin0"))
    both = ours.merge(theirs, left_on=["IID1", "IID2"], right_on=["IID2", "IID1"])
    assert len(ours) == len(theirs) == len(both) == 141 and np.allclose(both.KINSHIP_x, both.KINSHIP_y, atol=1e-6)
    train, test = ({*Path(f"people.{part}.txt").read_text().split()[1::2]} for part in ("train", "test"))
    assert len(train | test) == 279 and all(pair <= train or pair <= test for pair in pairs_of(theirs))

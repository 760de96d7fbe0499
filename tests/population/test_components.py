"""Principal components, and projection onto them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from grisk_cli import api
from tests.driving import SHARED, grisk, needs_plink, needs_public_data, plink, read_table, refused
from tests.oracles import calls_of, children_of, drifted, load, make, save, save_pgen, sibships

HAPMAP = SHARED / "hapmap/hapmap"


def exact_components(calls):
    frequency = np.nanmean(calls, axis=0) / 2
    standard = np.nan_to_num((calls - 2 * frequency) / np.sqrt(2 * frequency * (1 - frequency)))
    vectors, sizes, _ = np.linalg.svd(standard / len(frequency) ** 0.5, full_matrices=False)
    return (vectors * sizes).T


def three_populations(seed, people=301, count=3000, fst=0.05):
    rng, group = np.random.default_rng(seed), np.searchsorted([0.5, 0.8], np.arange(people) / people)
    return rng, group, calls_of(rng, (frequencies := drifted(rng, count, fst, 3))[group]).astype(float), frequencies


def test_components_are_the_singular_vectors_of_the_markers():
    calls = three_populations(1, 150)[2]
    found = api.pca(api.open_fileset(make("set", calls)))
    expected = exact_components(calls[:, [int(name[1:]) for name in found.variants.id.to_pylist()]])[:10]
    assert np.allclose(np.abs(found.scores), np.abs(expected), atol=1e-4)
    assert list(found.real) == [True] * 2 + [False] * 8


def test_order_alleles_threads_and_format_change_nothing(run_with):
    rng, _, calls, _ = three_populations(2)
    calls[rng.random(calls.shape) < 0.02] = np.nan
    first = api.pca(api.open_fileset(make("set", calls)), 2).to_pandas()
    _, bim, fam = load("set")
    run_with(threads=1, block_bytes=5000)
    assert first.equals(api.pca(api.open_fileset(f"{save_pgen('other', calls, bim, fam)}.pgen"), 2).to_pandas())
    order, turned = rng.permutation(len(calls)), bim.assign(FIRST=bim.SECOND, SECOND=bim.FIRST)
    again = api.pca(api.open_fileset(save("turned", 2 - calls[order], turned, fam.iloc[order])), 2)
    assert np.allclose(again.scores, first[["PC1", "PC2"]].to_numpy()[order].T, atol=1e-4)


def test_a_large_family_and_an_inversion_make_no_component():
    rng, group, calls, frequencies = three_populations(3, 400, 6000, 0.01)
    calls, group = np.vstack([calls, sibships(rng, frequencies[0], 1, 40)]), np.append(group, [0] * 40)
    inverted = rng.binomial(2, 0.5, len(calls))
    calls[:, 1000:1500] = calls_of(rng, np.tile(0.3 + 0.2 * inverted[:, None], 500))  # each pair's r2 is under 0.03
    assert (np.corrcoef(exact_components(calls)[:4], inverted)[-1, :-1] ** 2).sum() > 0.8
    found = api.pca(api.open_fileset(make("set", calls)), 4)
    assert found.real.sum() == 2 and len(found.fitted) == 401
    assert np.abs(np.corrcoef(found.scores, inverted)[-1, :-1]).max() < 0.3
    assert np.abs(found.scores[0, 400:].mean() - found.scores[0, :200].mean()) < 0.3 * found.scores[0].std()


def test_projected_people_are_not_drawn_to_the_centre_nor_relatives_pushed_out():
    rng, group = np.random.default_rng(4), np.arange(200) % 2
    frequencies = drifted(rng, 8000, 0.01)
    panel, new = (calls_of(rng, frequencies[group]).astype(float) for _ in range(2))
    sparse = np.where(rng.random(new.shape) < 0.5, np.nan, new)
    cohort = np.vstack([new, sparse, panel, children_of(rng, panel, np.roll(panel, 2, axis=0))])
    found = api.pca(api.open_fileset(make("cohort", cohort)), 1, api.open_fileset(make("panel", panel)))
    gaps = [own[group == 0].mean() - own[group == 1].mean() for own in (*found.reference, *found.scores.reshape(4, -1))]
    assert np.allclose(gaps[1:], gaps[0], rtol=0.06)  # plain projection reaches about two thirds


@pytest.mark.parametrize(
    "shape, options, message",
    [((8, 500), "", "cannot give 10 components"), ((50, 50), "--reference set", "share 50 variants")],
)
def test_too_little_is_refused(shape, options, message):
    make("set", calls_of(np.random.default_rng(5), np.full(shape, 0.4)))
    assert message in refused(f"pca --bfile set {options} -o out.tsv")


@needs_plink
@needs_public_data
def test_hapmap_agrees_with_plink_and_is_projected_among_its_own():
    ours = grisk(f"pca --bfile {HAPMAP} --markers markers.txt --plot pca.svg").table
    plink(f"plink2 --bfile {HAPMAP} --king-cutoff 0.0884 --out free")
    plink(f"plink2 --bfile {HAPMAP} --extract markers.txt --keep free.king.cutoff.in.id --nonfounders --pca --out peer")
    both = ours.merge(read_table(Path("peer.eigenvec")), on="IID")
    assert min(abs(both[f"PC{k}_x"].corr(both[f"PC{k}_y"])) for k in (1, 2)) > 0.99
    people = read_table(SHARED / "hapmap/populations.tsv").replace({"POPULATION": {"JPT": "HCB"}})
    people[["FID", "IID"]][::2].to_csv("half.txt", sep=" ", index=False)
    half = api.read_people_list("half.txt")
    found = api.pca(api.open_fileset(HAPMAP, remove=half), 2, api.open_fileset(HAPMAP, keep=half))
    centres = pd.DataFrame(found.reference.T).groupby(people.POPULATION[::2].to_numpy()).mean()
    distances = np.linalg.norm(found.scores.T[:, None] - centres.to_numpy(), axis=2)
    assert list(centres.index[distances.argmin(axis=1)]) == list(people.POPULATION[1::2])
    assert distances.min(axis=1).max() < 0.1 * distances.max()

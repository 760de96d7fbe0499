"""The four panels of the 2012 paper's Figure 4."""

import itertools

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from grisk_cli import api
from tests.driving import CLINIC, STUDY, grisk
from tests.oracles import make, random_calls, write_people

PEOPLE = 4000


def draw(rng, panel):
    """v0 and v1 depend on the trait. The third variable is v2 and, in another coding, the exposure."""
    is_case = rng.random(PEOPLE) < 0.5
    calls = random_calls(rng, PEOPLE, 60, frequency=0.4)
    calls[:, 0] = rng.binomial(2, np.where(is_case, 0.5, 0.38))
    third = rng.random(PEOPLE) < (np.where(is_case, 0.6, 0.4) if panel == "D" else 0.5)
    calls[:, 1] = rng.binomial(2, np.where(is_case, np.where(third, 0.65, 0.3) if panel in "BD" else 0.48, 0.38))
    if panel == "C":
        calls[:, 2] = np.where(rng.random(PEOPLE) < 0.8, calls[:, 0], calls[:, 2])
    return calls, is_case, third


@pytest.mark.parametrize(
    ("panel", "as_exposure"), [("A", True), ("B", True), ("B", False), ("C", False), ("D", True), ("D", False)]
)
def test_links_appear_where_the_data_have_them(panel, as_exposure):
    rng = np.random.default_rng(ord(panel))
    for name in ("train", "test"):
        calls, is_case, third = draw(rng, panel)
        if panel in "BD" and not as_exposure:
            calls[:, 2] = 1 * third
        make(name, calls, is_case)
        write_people(f"{name}.tsv", smoker=np.where(third if as_exposure else rng.random(PEOPLE) < 0.5, "yes", "no"))
    statistics, choice = (
        grisk("assoc --bfile train").out,
        f"--top {3 if panel == 'C' or (panel, as_exposure) == ('D', False) else 2} --no-clump",
    )
    network = grisk(f"nbc {choice} --network --bfile train --exposure train.tsv", statistics)
    nodes = network.table.drop_duplicates("NODE").set_index("ID")
    links = {frozenset(pair) for pair in nodes.PARENT_ID.dropna().items()}
    other = "smoker" if as_exposure else "v2"
    assert links == {"A": set(), "C": {frozenset(["v0", "v2"])}}.get(panel, {frozenset(["v1", other])})
    if panel != "A":
        assert nodes.TRAIT_LINK[other] == ("yes" if panel == "D" else "no")
    ours, plain = (
        roc_auc_score(is_case, grisk("score --bfile test --exposure test.tsv", model).table.SCORE)
        for model in (network.out, grisk(f"nbc {choice} --pseudocount 1", statistics).out)
    )
    assert ours >= plain + {"A": -1e-9, "C": 0}.get(panel, 0.02)


def test_an_echo_outside_the_model_is_not_made_a_parent():
    calls, is_case, _ = draw(np.random.default_rng(1), "C")
    statistics = grisk(f"assoc --bfile {make('set', calls, is_case, spacing=1000)}").out
    assert "0 links" in grisk("nbc --top 2 --network --bfile set", statistics).err


def test_missing_variables_are_summed_out_exactly():
    fileset = api.open_fileset(STUDY)
    trait, exposures = api.fam_trait(fileset), api.read_variables(CLINIC, fileset.people, ["age"])
    model = api.fit_network(api.associate(fileset, trait), api.Choice(top=8, clump=False), fileset, trait, exposures)
    assert sum(parent is not None for parent in model.parents) >= 2
    calls = fileset.calls(
        np.array([int(name[1:]) for name in model.variants.id.to_pylist()]), np.zeros(len(model.variants), bool)
    )
    flipped = (
        np.array(fileset.variants.a1.to_pylist())[[int(name[1:]) for name in model.variants.id.to_pylist()]]
        != model.variants.a1.to_pylist()
    )
    age = exposures[0].values
    levels = np.vstack(
        [
            np.where(flipped[:, None] & (calls < 3), 2 - calls.astype(int), calls),
            np.where(np.isnan(age), 3, np.digitize(age, model.exposures[0].cuts, True)),
        ]
    )
    scores = api.score(model, fileset, exposures=exposures).columns["SCORE"]
    for person in np.flatnonzero((levels == 3).any(axis=0)):
        chances = sum(
            np.prod(
                [
                    table[:, 0 if parent is None else state[parent], level]
                    for table, parent, level in zip(model.tables, model.parents, state, strict=True)
                ],
                axis=0,
            )
            for state in itertools.product(*(range(3) if level == 3 else [level] for level in levels[:, person]))
        )
        assert scores[person] == pytest.approx(np.log(chances[0] / chances[1]))

"""Traits in odd units, repeated variants, and tables that were adjusted for other things."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from grisk_cli import api
from tests.driving import CLINIC, STUDY, grisk, read_table, refused, shell
from tests.oracles import load, save, write_people


@pytest.mark.parametrize("unit", [1e-200, 1e-30, 1e200])
def test_a_traits_unit_does_not_matter(unit):
    fileset = api.open_fileset(STUDY, variants=api.VariantFilter(chromosomes=["1"]))
    level, age = api.read_trait(CLINIC, fileset.people, "level"), api.read_variables(CLINIC, fileset.people, ["age"])

    def results(unit):
        trait = api.Trait("y", level.values * unit, binary=False)
        api.write_statistics("s.tsv", api.associate(fileset, trait, age, genotypic=True))
        statistics = api.read_statistics("s.tsv")
        tuned = api.tune(fileset, trait, age, ["additive", "bayes"])
        models = [
            api.refit_weights(statistics, api.Choice(20), scheme, fileset, trait, age)
            for scheme in ("logistic", "lasso", "joint")
        ]
        for model in (*models, tuned.model):
            api.write_model("m.tsv", model)
            api.write_scores(
                "scores.tsv",
                api.score(api.read_models("m.tsv"), fileset, api.Scoring(add=["z"], in_sample=True), trait),
            )
            (row,) = api.evaluate(scores := api.read_scores("scores.tsv"), age)
            yield from (
                row["R"],
                row["R2"],
                row["BETA_PER_SD"] / unit,
                scores.columns["m"][0] / unit,
                scores.columns["m:z"][0],
            )
        yield tuned.chosen["CV_R"]

    assert list(results(unit)) == pytest.approx(list(results(1)), rel=1e-3)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "command", ["tune", "weights --scheme joint", "forward-roc --steps 3", "nbc s.tsv --top 5 --network"]
)
def test_a_repeated_bim_row_changes_nothing(command, turned):
    calls, bim, fam = load(STUDY)
    calls, bim = calls[:, :40], bim[:40]
    copy = bim[3:4].rename(columns={"FIRST": "SECOND", "SECOND": "FIRST"} if turned else {})
    save("twice", np.column_stack([calls, 2 - calls[:, 3] if turned else calls[:, 3]]), pd.concat([bim, copy]), fam)
    script = "grisk assoc --bfile {0} -o s.tsv; grisk {1} --bfile {0} | grisk score --bfile {0}"
    twice, once = (shell(script.format(name, command)).table for name in ("twice", save("once", calls, bim, fam)))
    assert np.allclose(twice.SCORE, once.SCORE, rtol=0, atol=1e-11)


@pytest.mark.parametrize("trait", ["status", "level"])
def test_tables_adjusted_for_other_covariates_do_not_go_together(trait):
    study = f"--bfile {STUDY} --pheno {CLINIC} --pheno-name {trait} --covar {CLINIC} --covar-name"
    for name, shard, covariates in (("a", 1, "age,PC1"), ("b", 2, "PC1,age"), ("c", 2, "age,site")):
        grisk(f"assoc {study} {covariates} --shard {shard}/2 -o {name}.tsv")
    assert grisk("weights a.tsv b.tsv --top 3").header["covariates"] in ("age,PC1", "PC1,age")
    assert "age,PC1 and age,site" in refused("weights a.tsv c.tsv --top 3")
    assert "with age,site would undo" in refused(f"weights a.tsv b.tsv --top 3 --scheme logistic {study} age,site")
    assert len(grisk(f"weights a.tsv b.tsv --top 3 --scheme logistic {study} site,PC1,age").table) == 3


def test_numbered_covariates_are_recorded_as_a_range():
    columns = dict(
        zip(["age", *(f"PC{n}" for n in range(1, 12))], np.random.default_rng(1).normal(size=(12, 603)), strict=True)
    )
    study = f"--bfile {STUDY} --id-name IID --covar {write_people('c.tsv', **columns)}"
    grisk(f"assoc {study} -o s.tsv")
    assert set(read_table(Path("s.tsv")).COVARIATES) == {"age,PC1-PC11"}
    assert "would undo" in refused(f"weights s.tsv --top 2 --scheme logistic {study} --covar-name age,PC1-PC5,PC7-PC11")

"""Results as DataFrames, and traits and covariates from them."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from grisk_cli import api
from tests.driving import CLINIC, STUDY, grisk, read_table, shell


@pytest.fixture(scope="module")
def fileset():
    return api.open_fileset(STUDY)


@pytest.fixture
def clinic():
    return pd.read_csv(CLINIC, sep="\t").sample(frac=1, random_state=1)


def assert_same(frame, text):
    pd.testing.assert_frame_equal(frame, read_table(text), check_dtype=False, rtol=1e-6, atol=0)


def test_every_result_equals_the_table_that_its_command_writes(fileset, statistics):
    found = api.associate(fileset, api.fam_trait(fileset))
    assert_same(found.to_pandas(), statistics)
    model = api.make_weights(api.read_statistics(statistics), api.Choice(20))
    written = grisk(f"weights {statistics} --top 20").out
    assert_same(model.to_pandas(), written)
    scores = api.score(model, fileset, api.Scoring(add=["z"], in_sample=True), api.fam_trait(fileset))
    written = grisk(f"score --bfile {STUDY} --add z --in-sample", written).out
    assert_same(scores.to_pandas(), written)
    assert_same(api.evaluate(scores).to_pandas(), grisk("evaluate", written).out)


def test_changing_a_frame_leaves_the_result_alone(statistics):
    found = api.read_statistics(statistics)
    frame = found.to_pandas()
    frame.loc[:, "BETA"] = 0.0
    assert found.columns["BETA"].any()


@pytest.mark.parametrize("index", ["IID", ["FID", "IID"], None])
@pytest.mark.parametrize("trait", ["status", "level"])
def test_a_series_and_a_frame_are_joined_by_id(fileset, clinic, index, trait):
    clinic = clinic.iloc[20:]
    clinic.to_csv("some.tsv", sep="\t", index=False, na_rep="NA")
    table, ids = (clinic.set_index(index), []) if index else (clinic, ["IID"])
    found = api.associate(fileset, table[trait] if index else table[[*ids, trait]], table[[*ids, "age", "site"]])
    options = f"--pheno some.tsv --pheno-name {trait} --covar some.tsv --covar-name age,site"
    assert_same(found.to_pandas(), grisk(f"assoc --bfile {STUDY} {options}").out)


def test_a_trait_may_be_coded_as_a_file_may(fileset, clinic):
    status = clinic.set_index("IID").status
    expected = api.associate(fileset, api.read_trait(CLINIC, fileset.people, "status")).columns["BETA"]
    for coded in (
        status,
        status - 1,
        status == 2,
        (status == 2).astype("boolean"),
        status.map({1: "control", 2: "case"}).astype("category"),
    ):
        assert np.array_equal(api.associate(fileset, coded).columns["BETA"], expected, equal_nan=True)


def test_every_step_takes_pandas(fileset, clinic):
    table = clinic.set_index("IID")
    statistics = api.associate(fileset, table.status)
    model = api.refit_weights(statistics, api.Choice(5), "logistic", fileset, table.status, [table.age])
    assert (
        model.about["covariates"] == "age"
        and api.calibrate(model, fileset, table.status, in_sample=True).calibration.slope > 0
    )
    exposures = table[["level", "site"]]
    groups = api.forward_roc(fileset, table.status, exposures, api.Search(steps=2))
    assert groups.model.exposures and list(groups.steps.to_pandas().STEP) == [1, 2]
    scores = api.score(groups.model, fileset, api.Scoring(in_sample=True), trait=table.status, exposures=exposures)
    assert api.evaluate(scores)[0]["AUC"] == pytest.approx(groups.steps[-1]["TRAIN_AUC"])
    assert api.evaluate(scores, table.age)[0]["AUC_COVAR"] > 0.5
    assert set(api.tune(fileset, table.status, table[["age"]], ["additive"]).curve.to_pandas().METHOD) == {"additive"}


def test_what_cannot_be_joined_is_refused(fileset, clinic):
    table = clinic.set_index("IID")
    for trait, cause in (
        (clinic.status, "row numbers"),
        (table.status.rename(lambda name: f"x{name}"), "no ID in common"),
        (pd.concat([table.status, 3 - table.status]), "one row per person"),
        (table, "several columns"),
    ):
        with pytest.raises(api.GriskError, match=cause):
            api.associate(fileset, trait)
    with pytest.raises(api.GriskError, match="the trait itself"):
        api.associate(fileset, table.status, table)
    with pytest.raises(api.GriskError, match="would be taken in order"):
        api.Trait("y", table.status == 2)


def test_the_commands_run_without_importing_pandas():
    run = f"{sys.executable} -X importtime -m grisk_cli"
    shell(
        f"({run} assoc --bfile {STUDY} | {run} weights --top 5 | {run} score --bfile {STUDY} --in-sample | "
        f"{run} evaluate) 2> imports.txt"
    )
    assert "numpy." in Path("imports.txt").read_text() and "pandas." not in Path("imports.txt").read_text()


def test_a_columns_storage_does_not_change_its_meaning(fileset, clinic):
    table = clinic.set_index("IID")
    codes = (table.site.astype("category").cat.codes + 1).rename("code")
    gapped = codes.mask(table.age.isna()).astype("category")
    model = api.forward_roc(fileset, codes == 1, gapped.rename("where"), api.Search(steps=1)).model
    assert model.exposures[0].levels == ("1", "2", "3")
    dense, sparse = (pd.get_dummies(table.site, sparse=sparse).iloc[:, 1:] for sparse in (False, True))
    assert (
        api.associate(fileset, table.status, dense)
        .to_pandas()
        .equals(api.associate(fileset, table.status, sparse).to_pandas())
    )
    with pytest.raises(api.GriskError, match="durations"):
        api.associate(fileset, table.status, pd.to_timedelta(table.age, unit="D"))

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, roc_auc_score

from grisk_cli import api
from grisk_cli.evaluation.measures import difference
from grisk_cli.stats.resampling import Resampler
from tests.driving import grisk, read_table, refused

COVAR = "--covar t.tsv --covar-name age"


@pytest.fixture
def people():
    rng, count = np.random.default_rng(4), 2000
    table = pd.DataFrame(rng.normal(size=(count, 3)), columns=["age", "good", "noise"])
    table = table.assign(FID="0", IID=[f"p{i}" for i in range(count)], site=rng.choice(["<b>", "west"], count))
    table["y"] = 1 * (rng.random(count) < expit(table.age + 0.6 * table.good - 1))
    table["height"] = 170 + 4 * table.good + 2 * table.age + rng.normal(0, 6, count)
    table["proxy"], table["PHENO"] = table.age + 0.3 * table.noise, table.y + 1
    table.to_csv("t.tsv", sep="\t", index=False)
    write(table)
    return table


def write(table, *extras):
    table[["FID", "IID", "PHENO", "good", "proxy", *extras]].to_csv("s.tsv", sep="\t", index=False)


def test_the_gain_is_that_of_held_out_fits_and_a_confounded_score_has_none(people):
    good, proxy = grisk(f"evaluate s.tsv {COVAR} --roc roc.tsv --report r.html").table.itertuples()
    scores, lines = api.read_scores("s.tsv"), np.zeros((2, len(people)))
    for held in Resampler(scores.people, scores.trait, 1).folds(5):
        for line, names in zip(lines, (["age"], ["age", "good"]), strict=True):
            design = sm.add_constant(people[names])
            line[held] = sm.Logit(people.y[~held], design[~held]).fit(disp=0).predict(design[held])
    without, full = (roc_auc_score(people.y, line) for line in lines)
    assert pytest.approx([without, full, full - without], abs=1e-6) == [good.CV_AUC_COVAR, good.CV_AUC_FULL, good.GAIN]
    assert pytest.approx(stats.norm.sf(1.959964 * good.GAIN / (good.GAIN_HI - good.GAIN)), rel=1e-3) == good.GAIN_P
    assert good.GAIN_LO > 0 > proxy.GAIN_LO and proxy.AUC > 0.7 and proxy.ADJUSTED_FOR == "age"
    assert {"good", "covariates", "good+covariates"} < set(read_table(Path("roc.tsv")).MODEL)
    page = Path("r.html").read_text()
    assert "good</b> adds to" in page and "proxy</b> is not shown to add" in page and "Unadjusted." in page


def test_groups_equal_keeping_each_in_turn(people):
    rows = grisk(f"evaluate s.tsv {COVAR} --by site --report r.html --roc roc.tsv --quantiles q.tsv").table
    people.query("site == 'west'")[["IID"]].to_csv("west.txt", index=False)
    for site, choice in (("west", "--keep"), ("<b>", "--remove")):
        alone = grisk(f"evaluate s.tsv {COVAR} {choice} west.txt").table
        pd.testing.assert_frame_equal(rows[site == rows.GROUP].drop(columns="GROUP").reset_index(drop=True), alone)
        assert alone.AUC[0] == pytest.approx(roc_auc_score(*people[people.site == site][["y", "good"]].T.values))
    assert "in <b>" not in Path("r.html").read_text()
    assert "--pheno or --covar" in refused("evaluate s.tsv --by site", status=2)


def test_quantiles_equal_statsmodels(people):
    grisk(f"evaluate s.tsv {COVAR} --quantiles q.tsv")
    rows, tenth = (
        read_table(Path("q.tsv")).query("MODEL == 'good'").set_index("QUANTILE"),
        pd.qcut(people.good, 10, labels=False) + 1,
    )
    top = people.good.rank(ascending=False) <= 100
    for name, own, among in (("decile_10", tenth == 10, tenth.isin([5, 10])), ("top_5%", top, top | True)):
        fit = sm.Logit(people.y[among], sm.add_constant(people[["age"]].assign(own=1 * own))[among]).fit(disp=0)
        expected = [*np.exp([fit.params.own, *fit.conf_int().loc["own"]]), fit.pvalues.own, people.y[own].sum()]
        assert list(rows.loc[name, ["OR", "OR_LO", "OR_HI", "P", "N_CASE"]]) == pytest.approx(expected, rel=1e-4)


def test_brier_score_and_slope(people):
    write(people.assign(**{"good:probability": (chance := expit(1.5 * people.good))}), "good:probability")
    row = grisk("evaluate s.tsv").table.iloc[0]
    slope = sm.Logit(people.y, sm.add_constant(logit(chance.to_numpy()))).fit(disp=0).params.iloc[1]
    assert pytest.approx([brier_score_loss(people.y, chance), slope], rel=1e-5) == [row.BRIER, row.CALIBRATION_SLOPE]


def test_a_quantity_has_intervals_a_comparison_and_errors_in_its_own_units(people):
    write(people.assign(PHENO=people.height, **{"good:prediction": 171 + 4 * people.good}), "good:prediction")
    row = grisk("evaluate s.tsv --compare proxy --report r.html --quantiles q.tsv").table.iloc[0]
    fit, errors = (
        sm.OLS(people.height, sm.add_constant(people.good / people.good.std())).fit(),
        171 + 4 * people.good - people.height,
    )
    expected = [
        *stats.pearsonr(people.good, people.height).confidence_interval(),
        *fit.conf_int().loc["good"],
        errors.mean(),
        (errors**2).mean() ** 0.5,
    ]
    assert list(row[["R_LO", "R_HI", "BETA_LO", "BETA_HI", "BIAS", "RMSE"]]) == pytest.approx(expected, rel=1e-5)
    assert pytest.approx(people.good.corr(people.height) - people.proxy.corr(people.height)) == row.DELTA_R


def test_equally_good_scores_differ_as_often_as_chance_allows():
    rng, found = np.random.default_rng(1), []
    for _ in range(1000):
        trait, shared, *own = rng.normal(size=(4, 100))
        found.append(difference(*(trait + shared + one for one in own), trait, False)["DELTA_P"])
    assert stats.kstest(found, "uniform").pvalue > 0.01


def test_an_auc_just_under_a_half_is_not_warned_of(people):
    write(people.assign(good=people.noise * np.sign(0.5 - roc_auc_score(people.y, people.noise))))
    result = grisk("evaluate s.tsv")
    assert result.table.AUC[0] < 0.5 and "flipped" not in result.err


def test_noise_adds_nothing_to_matched_covariates(people):
    rng = np.random.default_rng(3)
    table = people[["FID", "IID"]][:400].assign(PHENO=[1, 2] * 200)
    table.assign(age=np.repeat(rng.normal(size=200), 2)).to_csv("t.tsv", sep="\t", index=False)
    table.join(pd.DataFrame(rng.normal(size=(400, 100))).add_prefix("s")).to_csv("s.tsv", sep="\t", index=False)
    assert (grisk(f"evaluate s.tsv {COVAR}").table.GAIN_LO > 0).mean() <= 0.05

import re
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score, roc_curve

from grisk_cli.evaluation.measures import liability_r2
from tests.driving import CLINIC, EXPECTED, STUDY, TESTDATA, grisk, read_table, refused

SCORES = TESTDATA / "scores.tsv"


def text(table):
    return table.to_csv(sep="\t", index=False, na_rep="NA")


def nagelkerke(fit):
    return -np.expm1(2 * (fit.llnull - fit.llf) / fit.nobs) / -np.expm1(2 * fit.llnull / fit.nobs)


def test_auc_interval_threshold_and_paired_p_equal_proc():
    ours, theirs = grisk(f"evaluate {SCORES} --compare tied").table, read_table(EXPECTED / "proc.tsv")
    assert list(ours.MODEL) == list(theirs.MODEL)
    assert np.allclose(ours[list(theirs)[1:]], theirs.iloc[:, 1:], rtol=5e-7, atol=0)
    assert np.allclose(ours.DELTA_AUC, theirs.AUC - theirs.AUC[1])


def test_measures_equal_statsmodels_and_scikit_learn():
    scores, ours = read_table(SCORES), grisk(f"evaluate {SCORES} --roc roc.tsv").table
    names = (
        "MODEL VARIANTS N_CASE N_CONTROL AUC AUC_LO AUC_HI THRESHOLD SENSITIVITY SPECIFICITY "
        "INTERCEPT SLOPE OR_PER_SD OR_LO OR_HI P R2"
    )
    assert list(ours) == names.split()
    for row in ours.itertuples():
        score = scores[row.MODEL]
        fit = sm.Logit(scores.PHENO - 1, sm.add_constant(score)).fit(disp=0)
        ratios = np.exp(score.std() * np.array([fit.params.iloc[1], *fit.conf_int().iloc[1]]))
        expected = [roc_auc_score(scores.PHENO, score), *fit.params, *ratios, fit.pvalues.iloc[1], nagelkerke(fit)]
        assert pytest.approx(expected, rel=1e-5) == [
            row.AUC,
            row.INTERCEPT,
            row.SLOPE,
            row.OR_PER_SD,
            row.OR_LO,
            row.OR_HI,
            row.P,
            row.R2,
        ]
        points = read_table(Path("roc.tsv")).query("MODEL == @row.MODEL")[::-1]
        assert np.allclose(
            [1 - points.SPECIFICITY, points.SENSITIVITY],
            roc_curve(scores.PHENO - 1, score, drop_intermediate=False)[:2],
        )


@pytest.mark.parametrize("trait", ["status", "level"])
def test_with_covariates_the_row_shows_what_the_score_adds(trait):
    data = read_table(CLINIC).assign(smooth=read_table(SCORES).smooth).dropna()
    row = grisk(
        f"evaluate {SCORES} --pheno {CLINIC} --pheno-name {trait} --covar {CLINIC} --covar-name age,PC1"
    ).table.iloc[0]
    design = sm.add_constant(data[["age", "PC1"]].assign(score=data.smooth / data.smooth.std()))
    full, null = (
        (sm.Logit(data.status - 1, x).fit(disp=0) if trait == "status" else sm.OLS(data.level, x).fit())
        for x in (design, design.iloc[:, :3])
    )
    if trait == "status":
        aucs = [roc_auc_score(data.status, fit.predict()) for fit in (null, full)]
        expected = {
            "OR_PER_SD": np.exp(full.params.score),
            "R2": nagelkerke(full) - nagelkerke(null),
            "AUC_COVAR": aucs[0],
            "AUC_FULL": aucs[1],
        }
    else:
        expected = {
            "N": len(data),
            "R": data.smooth.corr(data.level),
            "BETA_PER_SD": full.params.score,
            "SE": full.bse.score,
            "R2": full.rsquared - null.rsquared,
        }
    assert {name: row[name] for name in [*expected, "P"]} == pytest.approx(
        {**expected, "P": full.pvalues.score}, rel=1e-5
    )


def test_liability_r2_recovers_the_truth_in_an_ascertained_study():
    rng = np.random.default_rng(1)
    score = rng.normal(size=2_000_000)
    is_case = 0.2**0.5 * score + 0.8**0.5 * rng.normal(size=len(score)) > 2.0537  # a prevalence of 0.02
    sampled = is_case | (rng.random(len(score)) < 0.03)
    assert liability_r2(
        np.corrcoef(score[sampled], is_case[sampled])[0, 1] ** 2, 0.02, is_case[sampled].mean()
    ) == pytest.approx(0.2, abs=0.005)
    scores = read_table(SCORES)
    expected = liability_r2(scores.smooth.corr(scores.PHENO) ** 2, 0.02, (scores.PHENO == 2).mean())
    assert grisk(f"evaluate {SCORES} --prevalence 0.02").table.R2_LIABILITY[0] == pytest.approx(expected)


def test_awkward_scores_get_right_answers():
    scores = read_table(SCORES)
    awkward = scores[["FID", "IID", "PHENO"]].assign(
        flat=1.5,
        backward=-scores.smooth,
        holes=scores.smooth.where(scores.index >= 50),
        perfect=scores.PHENO,
        none=np.nan,
    )
    result = grisk("evaluate --plot p.png --report r.html --roc roc.tsv --compare holes", text(awkward))
    rows = result.table.set_index("MODEL")
    assert rows.AUC.flat == 0.5 and np.isnan(rows.SLOPE.flat) and np.isnan(rows.AUC.none) and rows.AUC.perfect == 1
    assert (
        rows.AUC.backward == pytest.approx(1 - roc_auc_score(scores.PHENO, scores.smooth)) and "flipped" in result.err
    )
    assert rows.AUC.holes == pytest.approx(roc_auc_score(scores.PHENO[50:], scores.smooth[50:]))
    assert rows.N_CASE.holes + rows.N_CONTROL.holes == 553


def test_scores_that_cannot_be_evaluated():
    scores = read_table(SCORES)
    assert "0 controls" in refused("evaluate", text(scores.assign(PHENO=2)))
    assert "no trait" in refused("evaluate", text(scores.assign(PHENO=np.nan)))
    assert "standard input is empty" in refused("evaluate", "")
    assert "did you mean smooth" in refused(f"evaluate {SCORES} --compare smoth")


@pytest.mark.parametrize(("ending", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_a_nested_curve_and_its_plot(model, ending, start):
    scores = grisk(f"score {model} --bfile {STUDY} --nested 1:20 --add z --in-sample").out
    results = [grisk(f"evaluate --plot {name}.{ending}", scores) for name in "ab"]
    assert list(results[0].table.VARIANTS) == list(range(1, 21)) and "optimistic" in results[0].err
    assert Path(f"a.{ending}").read_bytes() == Path(f"b.{ending}").read_bytes()
    assert Path(f"a.{ending}").read_bytes().startswith(start)


def test_the_report_is_self_contained_anonymous_and_escaped():
    scores = read_table(SCORES).rename(columns={"smooth": "<script>$\\bad{$[red]"})
    grisk("evaluate --report r.html", text(scores.assign(IID="person-" + scores.IID)))
    page = Path("r.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "person-" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"} and page.count("<img") == 10

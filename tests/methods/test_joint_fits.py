from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

from grisk_cli import api
from grisk_cli.methods.joint.lasso import LassoPath
from tests.driving import CLINIC, SHARED, STUDY, grisk, needs_public_data, read_table, refused
from tests.oracles import copies_of_a1, firth_fit, load, make, random_calls, write_people


@pytest.mark.parametrize("inheritance", ["additive", "genotypic"])
def test_logistic_equals_statsmodels(statistics, inheritance):
    options = (
        f"--scheme logistic --inheritance {inheritance} --top 6 --chr 1-2 --maf 0.1 "
        f"--covar {CLINIC} --covar-name age,PC1"
    )
    model = grisk(f"weights {statistics} --bfile {STUDY} {options}").table
    clinic, outcome = read_table(CLINIC), load(STUDY)[2].PHENO.astype(int) - 1
    used = ((outcome >= 0) & clinic.age.notna()).to_numpy()
    copies = copies_of_a1(model, STUDY)[used]
    columns = (
        copies
        if inheritance == "additive"
        else np.where(np.isnan(np.tile(copies, 2)), np.nan, np.hstack([copies == 1, copies == 2]))
    )
    columns = np.where(np.isnan(columns), np.nanmean(columns, axis=0), columns)
    fit = sm.Logit(outcome[used].to_numpy(), sm.add_constant(np.hstack([clinic[["age", "PC1"]][used], columns]))).fit(
        disp=0
    )
    assert np.allclose(model.W1 if inheritance == "additive" else [*model.W1, *model.W2], fit.params[3:], atol=1e-7)


def test_logistic_with_separation_or_too_many_variants():
    rng = np.random.default_rng(1)
    calls = random_calls(rng, 60, 80)
    statistics = grisk(f"assoc --bfile {make('set', calls, calls[:, 0] + calls[:, 1] > 2)}").out
    assert "cannot fit 80 effects to 60 people" in refused("weights --scheme logistic --all --bfile set", statistics)
    Path("two.txt").write_text("v0 v1")
    model = grisk("weights --scheme logistic --all --bfile set --extract two.txt", statistics)
    assert "Firth" in model.err
    assert np.allclose(
        model.table.sort_values("ID").W1,
        firth_fit(sm.add_constant(calls[:, :2]), 1 * (calls[:, 0] + calls[:, 1] > 2))[0][1:],
        atol=1e-3,
    )


def test_lasso_equals_statsmodels_with_unpenalised_covariates():
    rng = np.random.default_rng(2)
    design, basis = rng.normal(size=(12, 400)), np.array([np.ones(400), rng.normal(size=400)])
    outcome = 1.0 * (rng.random(400) < expit(design[0] - 0.5 * design[1] + basis[1] - 1))
    path = LassoPath(design, basis, outcome, True, np.ones(400, bool))
    path.move_to(0.03)
    penalties = 400 * 0.03 * (np.arange(14) >= 2)
    theirs = (
        sm.Logit(outcome, np.vstack([basis, design]).T).fit_regularized(alpha=penalties, disp=0, acc=1e-10).params[2:]
    )
    assert np.allclose(path.coefficients, theirs, atol=2e-3) and 2 <= np.count_nonzero(path.coefficients) < 12


def test_lasso_keeps_the_causal_variants(statistics):
    model = grisk(f"weights {statistics} --scheme lasso --all --bfile {STUDY}").table
    assert {"v3", "v20", "v45", "v90"} <= set(model.ID[:6]) and len(model) < 80


def test_joint_learns_each_mode_on_the_liability_scale():
    rng = np.random.default_rng(4)
    calls = random_calls(rng, 6000, 100, frequency=0.4)
    truth = np.array([[0, 0.3, 0.6], [0, 0.5, 0.5], [0, 0, 0.6]])
    is_case = truth[np.arange(3), calls[:, :3].astype(int)].sum(axis=1) + rng.normal(size=6000) > 1.2
    calls[rng.random(calls.shape) < 0.02] = np.nan
    command = f"weights --scheme joint --bfile {make('set', calls, is_case)}"
    model = grisk(f"{command} --threads 1")
    assert np.allclose(model.table[:3].sort_values("ID")[["W0", "W1", "W2"]], truth, atol=0.09)
    assert model.table.W2[3:].abs().max() < 0.07
    assert grisk(f"{command} --threads 3").out == model.out


def test_a_fit_too_large_for_the_job_is_refused_at_once(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    fileset = api.open_fileset(STUDY)
    with pytest.raises(api.GriskError, match="this job has 105 MB"):
        api.tune(fileset, api.fam_trait(fileset))


@needs_public_data
def test_joint_finds_nothing_where_ancestry_explains_the_trait():
    folder = SHARED / "snpstats-exercise"
    people = read_table(folder / "covariates.tsv")
    people.assign(y=1 * (np.random.default_rng(5).random(1000) < np.where(people.stratum == "CEU", 0.7, 0.3))).to_csv(
        "t.tsv", sep="\t", index=False
    )
    command, gaps = f"weights --scheme joint --bfile {folder}/exercise --pheno t.tsv --pheno-name y", []
    for option in ("--pcs 0", "--pcs 2"):
        scores = grisk(f"score --bfile {folder}/exercise", grisk(f"{command} {option}").out).table.SCORE
        gaps.append(abs(scores[people.stratum == "CEU"].mean() - scores[people.stratum != "CEU"].mean()))
    assert gaps[0] > 0.8 and gaps[1] < 0.1  # the true gap in liability is 1.05


def test_tune_chooses_the_best_of_its_curve_and_is_calibrated_on_new_people():
    Path("s.toml").write_text(
        'prevalence = 0.3\nnull_variants = 300\n[[loci]]\nmode = ["additive", '
        '"recessive"]\nodds_ratio = [1.3, 1.5, 1.8]\nfrequency = [0.3, 0.5]\n'
    )
    grisk("simulate --scenario s.toml --cases 3000 --controls 7000 --out s")
    model = grisk("tune --bfile s.train --curve curve.tsv --plot tuning.pdf")
    curve = read_table(Path("curve.tsv"))
    assert list(curve) == ["METHOD", "VARIANTS", "CV_AUC", "CV_SE"] and set(curve.METHOD) == {
        "additive",
        "bayes",
        "joint",
        "nbc",
    }
    assert model.header["method"] in ("stack", curve.METHOD[curve.CV_AUC.idxmax()])
    scores = grisk("score --bfile s.test --add probability,z --prevalence 0.3", model.out).table
    fit = sm.Logit(scores.PHENO - 1, sm.add_constant(logit(scores["SCORE:probability"]))).fit(disp=0)
    assert list(fit.params) == pytest.approx([0, 1], abs=0.1)
    controls = scores["SCORE:z"][scores.PHENO == 1]
    assert (controls.mean(), controls.std()) == pytest.approx((0, 1), abs=0.05)


def test_tune_says_when_nothing_predicts():
    rng = np.random.default_rng(6)
    model = grisk(f"tune --bfile {make('set', random_calls(rng, 800, 600), rng.random(800) < 0.5)} --curve curve.tsv")
    assert read_table(Path("curve.tsv")).CV_AUC.mean() == pytest.approx(0.5, abs=0.04)
    assert "no model predicts" in model.err and float(model.header["slope"]) == 0
    assert "too few for 5 folds" in refused(f"tune --bfile {make('few', random_calls(rng, 30, 4), np.arange(30) < 3)}")


@pytest.mark.parametrize(
    ("options", "methods"),
    [
        ("", "count,genotypic,dominant,recessive,best,bayes,ld,logistic,lasso,forward-roc"),
        (
            f"--pheno {CLINIC} --pheno-name level --covar {CLINIC} --covar-name age,site",
            "additive,genotypic,bayes,logistic,lasso,joint",
        ),
    ],
)
def test_tune_runs_every_method(options, methods):
    grisk(f"tune --bfile {STUDY} {options} --methods {methods} --folds 3 --curve curve.tsv")
    curve = read_table(Path("curve.tsv"))
    best = curve.groupby("METHOD", sort=False)[curve.columns[2]].max()
    assert ",".join(best.index) == methods and (best > (0.25 if options else 0.56)).all()


def test_tune_is_not_fooled_by_a_covariate():
    rng = np.random.default_rng(7)
    north = np.arange(1200) < 600
    calls = np.where(north[:, None], random_calls(rng, 1200, 300), random_calls(rng, 1200, 300))
    make("set", calls, rng.random(1200) < np.where(north, 0.7, 0.3))
    assert "no model predicts" not in grisk("tune --bfile set --pcs 0").err
    assert "no model predicts" in grisk(f"tune --bfile set --covar {write_people('c.tsv', north=1 * north)}").err

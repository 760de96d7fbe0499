import itertools
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, gammaln, logit, logsumexp

from grisk_cli import api
from grisk_cli.methods.joint import sampler as joint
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


def exact_means(calls, outcome, covariate):
    """Posterior mean weights, summed over every state of every variant, with the shares and noise integrated out."""
    people, count = calls.shape
    basis = np.linalg.qr(sm.add_constant(covariate))[0]
    codings = np.array([[0, 1, 2], [0, 1, 1], [0, 0, 1]], float)
    options = []
    for column in calls.T:
        called = column[~np.isnan(column)].astype(int)
        values = codings if called.mean() <= 1 else codings[:, ::-1]
        values = values - values[:, called].mean(axis=1, keepdims=True)
        values /= np.sqrt((values[:, called] ** 2).sum(axis=1, keepdims=True) / people)
        options.append([(np.zeros(3), 1.0), *itertools.product(values, joint.VARIANCES)])
    y, logs, means = outcome - basis @ (basis.T @ outcome), [], []
    rates, grid = 1 + count * joint.VARIANCES / joint.PRIOR_VARIANCE, np.geomspace(1e-4, 50, 200)
    for states in itertools.product(range(len(options[0])), repeat=count):
        values, variances = map(np.array, zip(*(options[j][state] for j, state in enumerate(states)), strict=True))
        x = np.where(np.isnan(calls), 0, values[np.arange(count), np.nan_to_num(calls).astype(int)])
        x -= basis @ (basis.T @ x)
        precision = x.T @ x + np.diag(1 / variances)
        beta = np.linalg.solve(precision, x.T @ y)
        shapes = (joint.PRIOR_SHAPES + np.bincount(states, minlength=13)[1:].reshape(3, 4))[..., None]
        terms = gammaln(shapes) - shapes * np.log(rates[:, None] + grid)  # the odds, integrated out given `grid`
        prior = logsumexp(terms.sum(axis=(0, 1)) + count * np.log(grid) - grid)
        logs.append(
            prior
            - (np.linalg.slogdet(precision)[1] + np.log(variances).sum() + (people - 2) * np.log(y @ y - y @ x @ beta))
            / 2
        )
        means.append(beta[:, None] * values)
    return np.average(means, axis=0, weights=np.exp(np.array(logs) - max(logs)))


def test_joint_means_equal_exact_enumeration():
    rng = np.random.default_rng(3)
    calls, covariate = random_calls(rng, 203, 3, frequency=[0.4, 0.6, 0.45]), rng.normal(size=203)
    calls[:120, 1] = calls[:120, 0]  # linkage
    outcome = 0.7 * (calls[:, 0] > 0) + 0.3 * (calls[:, 2] == 2) + covariate + rng.normal(size=203)
    calls[rng.random(203) < 0.1, 2] = np.nan
    problem = joint.Problem(api.Trait("y", outcome, False), np.linalg.qr(sm.add_constant(covariate))[0].T * 203**0.5)
    weights, _ = next(
        joint.fit_joint(
            api.open_fileset(make("set", calls)), [problem], sampler=joint.Sampler(sweeps=8000, burn_in=200)
        )
    )
    expected = exact_means(calls, outcome, covariate)
    assert np.abs(expected).max() > 0.1
    assert np.allclose(weights, expected, atol=0.005)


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
    for option in ("", f"--covar {folder}/covariates.tsv"):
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
        ("", "count,genotypic,dominant,recessive,best,bayes,logistic,lasso,forward-roc"),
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
    assert "no model predicts" not in grisk("tune --bfile set").err
    assert "no model predicts" in grisk(f"tune --bfile set --covar {write_people('c.tsv', north=1 * north)}").err

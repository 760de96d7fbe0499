import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from grisk_cli import api
from grisk_cli.stats.regression import student_neg_log10_p
from tests.driving import CLINIC, EXPECTED, STUDY, grisk, read_table, refused
from tests.oracles import beside_glm, firth_fit, load, make, random_calls, save, write_people

ADJUSTED = f"assoc --bfile {STUDY} --covar {CLINIC} --covar-name age,PC1,site"


@pytest.mark.parametrize(
    ("trait", "frozen"), [("", "glm-adjusted.tsv"), (f"--pheno {CLINIC} --pheno-name level", "glm-linear.tsv")]
)
def test_fits_equal_plink(trait, frozen):
    result = grisk(f"{ADJUSTED} {trait}")
    both = beside_glm(result.table, EXPECTED / frozen)
    assert both.GAP.max() < 0.001 and list(both.N) == list(both.THEIR_N)
    assert np.allclose(both.P, both.THEIR_P, rtol=2e-3, equal_nan=True)
    assert not {"CASE0", "LOG10_BF", "BETA_HET"} & set(both)
    assert "age (number)" in result.err and "site (category, 3 levels)" in result.err


def test_a_covariates_scale_changes_nothing():
    clinic = read_table(CLINIC)
    clinic.assign(age=clinic.age * 1e6).to_csv("scaled.tsv", sep="\t", index=False)
    assert grisk(ADJUSTED.replace(str(CLINIC), "scaled.tsv")).out == grisk(ADJUSTED).out


@pytest.mark.parametrize(
    ("people", "case_fraction", "small_site"), [(300, 0.5, False), (3000, 0.05, False), (2000, 0.3, True)]
)
def test_rare_strong_and_separated_variants_equal_exact_fits(people, case_fraction, small_site):
    rng = np.random.default_rng(people)
    covariates = rng.normal(size=(people, 3))
    calls = random_calls(rng, people, 12, 0.03, [0.3, 0.3, 0.5, 0.02, *[2 / people] * 8])
    covariates[:, 0] += 2 * np.nan_to_num(calls[:, 2], nan=1)  # confounded with a variant
    liability = np.nan_to_num(calls[:, :4]) @ [2.5, 0, 0.3, 2] + covariates @ [0.3, 1, 0] + rng.logistic(size=people)
    outcome = 1.0 * (liability > np.quantile(liability, 1 - case_fraction))
    if small_site:  # with cases only, so that even the null model is separated
        covariates[:, 2] = np.isin(np.arange(people), np.flatnonzero(outcome)[:6])
    fileset = api.open_fileset(make("hard", calls, outcome))
    found = api.associate(
        fileset, api.fam_trait(fileset), [api.Variable(f"c{i}", column) for i, column in enumerate(covariates.T)]
    )
    assert (found.status == 1).any() and (small_site or (found.status == 0).any())
    for j in np.flatnonzero(found.status <= 1):
        called = ~np.isnan(calls[:, j])
        design = sm.add_constant(np.column_stack([covariates, calls[:, j]])[called])
        if found.status[j]:
            beta, error = firth_fit(design, outcome[called])
        else:
            beta, error = (fit := sm.Logit(outcome[called], design).fit(disp=0)).params, fit.bse
        assert (found.columns["BETA"][j], found.columns["SE"][j]) == pytest.approx(
            (beta[-1], error[-1]), abs=0.003 * error[-1]
        )


@pytest.mark.parametrize("binary", [True, False])
def test_genotypic_fit_equals_statsmodels(binary):
    rng = np.random.default_rng(5)
    calls, age = random_calls(rng, 400, 3, 0.05, 0.4), rng.normal(size=400)
    outcome = age + (calls[:, 0] == 2) + rng.normal(size=400)
    outcome = 1 * (outcome > 0) if binary else outcome
    write_people("t.tsv", y=outcome, age=age)
    make("set", 2 - calls, alleles=("A", "G"))
    table = grisk("assoc --bfile set --pheno t.tsv --pheno-name y --covar t.tsv --covar-name age --genotypic").table
    for j, row in table.iterrows():
        called = ~np.isnan(calls[:, j])
        design = sm.add_constant(np.column_stack([age, calls[:, j] == 1, calls[:, j] == 2])[called])
        full, null = (
            sm.Logit(outcome[called], x).fit(disp=0) if binary else sm.OLS(outcome[called], x).fit()
            for x in (design, design[:, :2])
        )
        p = stats.chi2.sf(2 * (full.llf - null.llf), 2) if binary else full.compare_f_test(null)[1]
        assert pytest.approx([*full.params[2:], p], rel=1e-5) == [row.BETA_HET, row.BETA_HOM, row.P_GENO]


def test_genotypic_fits_of_rare_genotypes_are_firths_and_keep_the_likelihood_ratio():
    rng = np.random.default_rng(6)
    calls, age = random_calls(rng, 1500, 4, 0.2, 0.03), rng.normal(size=1500)
    outcome = 1 * (age + rng.logistic(size=1500) > 2.5)
    cases, controls = np.flatnonzero(outcome), np.flatnonzero(1 - outcome)
    calls[calls == 2] = 1
    calls[cases[:2], 0] = calls[controls[:3], 1] = calls[[cases[0], controls[0]], 2] = 2
    fileset = api.open_fileset(make("set", calls))
    table = api.associate(fileset, api.Trait("y", outcome), [api.Variable("age", age)], genotypic=True).to_pandas()
    for j, row in table.iterrows():
        called = ~np.isnan(calls[:, j])
        design = sm.add_constant(np.column_stack([age, calls[:, j] == 1, calls[:, j] == 2])[called])[:, : 3 + (j < 3)]
        full, null = (
            sm.Logit(outcome[called], x).fit(method="bfgs", gtol=1e-12, maxiter=999, disp=0, warn_convergence=False)
            for x in (design, design[:, :2])
        )
        expected = firth_fit(design, outcome[called])[0][2:] if j < 2 else full.params[2:]
        assert pytest.approx(expected, abs=0.02 if j < 2 else 1e-4) == [row.BETA_HET, row.BETA_HOM][: len(expected)]
        assert pytest.approx(stats.chi2.sf(2 * (full.llf - null.llf), len(expected)), rel=1e-3) == row.P_GENO
    assert np.isnan(table.BETA_HOM[3])


@pytest.mark.parametrize("seed", range(3))
def test_a_variant_that_wholly_divides_the_classes_has_a_fit(seed):
    rng = np.random.default_rng(seed)
    outcome = rng.integers(2, size=1500)
    values = rng.normal(size=(10, 1500)) + 0.3 * outcome
    fileset = api.open_fileset(make("set", 2.0 * outcome[:, None]))
    covariates = [api.Variable(f"c{number}", row) for number, row in enumerate(values)]
    row = api.associate(fileset, api.Trait("y", outcome), covariates).to_pandas().iloc[0]
    beta, error = firth_fit(sm.add_constant(np.column_stack([*values, 2 * outcome])), outcome)
    assert row.FIT == "firth" and abs(abs(row.BETA) - beta[-1]) < error[-1]


def test_students_tail_continues_past_underflow():
    from scipy.integrate import quad

    for t, freedom in ((45.0, 5000.0), (300.0, 400.0), (60.0, 1e6)):
        peak = stats.t.logpdf(t, freedom)
        area = quad(lambda x, f=freedom, peak=peak: math.exp(stats.t.logpdf(x, f) - peak), t, 2 * t, points=[t + 1])[0]
        assert student_neg_log10_p(np.array(t), np.array(freedom)) == pytest.approx(
            -(peak + math.log(2 * area)) / math.log(10), abs=1e-4
        )


def test_sex_is_not_added_twice_on_x():
    calls, bim, fam = load(STUDY)
    fam[["FID", "IID", "SEX"]].to_csv("sex.tsv", sep="\t", index=False)
    plain, given = (grisk(f"assoc --bfile {STUDY} --chr X {option}").table for option in ("", "--covar sex.tsv"))
    assert np.allclose(plain[["BETA", "SE"]], given[["BETA", "SE"]], atol=1e-5)
    some_unknown = save("some", calls, bim, fam.assign(SEX=fam.SEX.where(fam.index >= 100, "0")))
    assert grisk(f"assoc --bfile {some_unknown} --chr X").table.N.max() <= 503
    assert list(grisk(f"assoc --bfile {save('none', calls, bim, fam.assign(SEX='0'))} --chr X").table.N) == list(
        plain.N
    )


def test_constant_and_collinear_covariates_are_dropped_by_name():
    clinic = read_table(CLINIC)
    clinic.assign(one=1, months=clinic.age * 12).to_csv("more.tsv", sep="\t", index=False)
    result = grisk(f"assoc --bfile {STUDY} --covar more.tsv --covar-name age-site,one,months")
    assert "dropped covariate one: constant" in result.err and "dropped covariate months: collinear" in result.err
    pd.testing.assert_frame_equal(*(run.table.drop(columns="COVARIATES") for run in (result, grisk(ADJUSTED))))


def test_the_trait_is_refused_as_a_covariate_by_name_or_by_value():
    assert "level is the trait itself" in refused(
        f"assoc --bfile {STUDY} --pheno {CLINIC} --pheno-name level --covar {CLINIC}"
    )
    assert "status is the trait itself" in refused(f"assoc --bfile {STUDY} --covar {CLINIC}")

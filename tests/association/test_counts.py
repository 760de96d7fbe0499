import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import gammaln

from grisk_cli import api
from grisk_cli.data.statistics import COUNTS
from tests.driving import EXPECTED, STUDY, grisk, read_table, refused
from tests.oracles import beside_glm, firth_fit, load, make, plink_counts, random_calls, save


def table_of(cases, controls):
    """The statistics of one variant with these counts."""
    calls = np.repeat([0, 1, 2, 0, 1, 2], [*cases, *controls])[:, None]
    return grisk(f"assoc --bfile {make('one', calls, np.arange(len(calls)) < sum(cases))}")


def test_counts_equal_plink(statistics):
    ours = read_table(statistics).query("CHROM in ['1', '2']")
    assert len(ours) == 140
    assert np.array_equal(ours[list(COUNTS)], plink_counts(ours, EXPECTED / "model.txt"))


def test_fits_equal_plink_on_every_kind_of_chromosome(statistics):
    both = beside_glm(read_table(statistics), EXPECTED / "glm.tsv")
    assert set(both.CHROM) == {"1", "2", "X", "Y", "XY", "MT"}
    assert both.GAP.max() < 0.001
    assert list(both.BETA.isna()) == list(both.THEIR_BETA.isna())
    assert list(both.N) == list(both.THEIR_N)
    assert list(both.FIT == "firth") == list(both.THEIR_FIRTH == "Y")
    assert np.allclose(both.P, both.THEIR_P, rtol=2e-3, equal_nan=True)


def test_table_has_the_documented_columns_and_allele_order(statistics):
    table = read_table(statistics)
    names = "CHROM POS ID A1 A2 A1_FREQ N BETA SE P NEG_LOG10_P BETA_HET BETA_HOM P_GENO LOG10_BF"
    assert list(table) == [*names.split(), *COUNTS, "FIT", "TRAIT", "PEOPLE"]
    assert (table.A1 > table.A2).all()
    assert table.query("CHROM in ['X', 'Y', 'MT']")[["CASE0", "BETA_HET", "LOG10_BF"]].isna().all(axis=None)


def test_genotypic_fit_and_bayes_factor_follow_their_definitions():
    cases, controls = np.array([30, 50, 40]), np.array([90, 70, 15])
    row = table_of(cases, controls).table.iloc[0]
    assert pytest.approx(math.log(50 / 70 / (30 / 90)), rel=1e-6) == row.BETA_HET
    assert pytest.approx(math.log(40 / 15 / (30 / 90)), rel=1e-6) == row.BETA_HOM
    assert (
        pytest.approx(stats.chi2_contingency([cases, controls], lambda_="log-likelihood").pvalue, rel=1e-6)
        == row.P_GENO
    )

    def marginal(counts):
        return gammaln(3) + gammaln(counts + 1).sum() - gammaln(counts.sum() + 3)

    assert (
        pytest.approx((marginal(cases) + marginal(controls) - marginal(cases + controls)) / math.log(10), rel=1e-6)
        == row.LOG10_BF
    )


def test_an_unseen_genotype_has_no_effect_in_an_unbalanced_study():
    row = table_of([15, 5, 0], [350, 50, 0]).table.iloc[0]
    assert row.FIT == "ok"
    assert pytest.approx(math.log(0.5 / 10 / (15 / 350)), rel=1e-6) == row.BETA_HOM
    one_degree = stats.chi2_contingency([[15, 5], [350, 50]], correction=False, lambda_="log-likelihood").pvalue
    assert pytest.approx(one_degree, rel=1e-6) == row.P_GENO


@pytest.mark.parametrize(
    ("cases", "controls", "firth"),
    [
        ([50, 3, 0], [60, 0, 0], True),
        ([0, 4, 30], [25, 6, 0], True),
        ([0, 0, 9], [7, 0, 0], True),
        ([20, 0, 3], [30, 9, 0], False),
    ],
)
def test_firth_is_used_exactly_under_separation(cases, controls, firth):
    row = table_of(cases, controls).table.iloc[0]
    design = sm.add_constant(np.repeat([0.0, 1, 2, 0, 1, 2], [*cases, *controls]))
    outcome = np.repeat([1.0, 0], [sum(cases), sum(controls)])
    beta, error = (
        firth_fit(design, outcome) if firth else ((fit := sm.Logit(outcome, design).fit(disp=0)).params, fit.bse)
    )
    assert ("firth" if firth else "ok") == row.FIT
    assert pytest.approx((beta[1], error[1]), rel=1e-4) == (row.BETA, row.SE)


def test_p_keeps_its_digits_far_below_the_smallest_float():
    result = table_of([1000, 4000, 9000], [9000, 4000, 1000])
    row = result.table.iloc[0]
    expected = -(stats.norm.logsf(row.BETA / row.SE) + math.log(2)) / math.log(10)
    assert pytest.approx(expected, rel=2e-6) == row.NEG_LOG10_P
    mantissa, exponent = result.out.splitlines()[1].split("\t")[9].split("e")
    assert (
        math.log10(float(mantissa)) + int(exponent) == pytest.approx(-row.NEG_LOG10_P, abs=1e-3)
        and int(exponent) < -1000
    )


def test_hardy_weinberg_filter_cuts_at_plinks_exact_p():
    theirs = read_table(EXPECTED / "hardy.txt", sep=r"\s+").query("TEST == 'UNAFF'")
    fileset = api.open_fileset(STUDY, variants=api.VariantFilter(chromosomes=("1", "2")))
    for p in sorted(theirs.P)[:40:3]:
        for cut in (p * 0.999, p * 1.001):
            kept = api.associate(fileset, api.fam_trait(fileset), filters=api.Filters(hwe=cut))
            assert kept.variants.id.to_pylist() == list(theirs.SNP[cut <= theirs.P])


def test_frequency_and_missingness_filters(statistics):
    table = read_table(statistics).query("CHROM in ['1', '2']")
    expected = table[table.A1_FREQ.between(0.2, 0.8) & (0.98 * (load(STUDY)[2].PHENO != "-9").sum() <= table.N)]
    result = grisk(f"assoc --bfile {STUDY} --chr 1-2 --maf 0.2 --geno 0.02")
    assert 0 < len(expected) < 100 and list(result.table.ID) == list(expected.ID)
    assert "(--maf)" in result.err and "(--geno)" in result.err
    assert "no variant is left" in refused(f"assoc --bfile {STUDY} --chr 1 --maf 0.5 --geno 0 -o out.tsv")


def test_inflation_factor_is_the_median_chi_square(statistics):
    result = grisk(f"assoc --bfile {STUDY} --plot scan.png")
    expected = np.median((result.table.BETA / result.table.SE).dropna() ** 2) / stats.chi2.median(1)
    assert f"inflation factor {expected:.3f}" in result.err
    assert result.out == statistics.read_text()


@pytest.mark.parametrize("people", [61, 62, 63, 64, 257])
@pytest.mark.parametrize("adjusted", [False, True])
def test_threads_blocks_allele_order_and_people_order_change_nothing(people, adjusted, run_with, tmp_path):
    rng = np.random.default_rng(people)
    age = rng.normal(size=people)
    calls, bim, fam = load(make("plain", random_calls(rng, people, 70, 0.05), rng.random(people) < 0.5))

    def written(prefix, order=slice(None)):
        fileset = api.open_fileset(prefix)
        api.write_statistics(
            "out.tsv", api.associate(fileset, api.fam_trait(fileset), [api.Variable("age", age[order])] * adjusted)
        )
        return (tmp_path / "out.tsv").read_text()

    run_with(threads=1)
    expected = written("plain")
    run_with(threads=3, block_bytes=17, text_bytes=50)
    assert written("plain") == expected
    assert written(save("swapped", 2 - calls, bim.assign(FIRST=bim.SECOND, SECOND=bim.FIRST), fam)) == expected
    order = rng.permutation(people)
    shuffled = written(save("shuffled", calls[order], bim, fam.iloc[order]), order)
    pd.testing.assert_frame_equal(
        read_table(shuffled), read_table(expected), rtol=1e-4 * adjusted, atol=1e-5 * adjusted
    )

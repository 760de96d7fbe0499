from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.metrics import roc_auc_score

from grisk_cli import api
from grisk_cli.simulation.penetrance import true_scores
from tests.driving import grisk, read_table, refused
from tests.oracles import copies_of_a1, load


def risk_copies(prefix, part):
    truth = read_table(Path(f"{prefix}.truth.tsv")).dropna(subset="POS")
    return (
        truth,
        copies_of_a1(truth.assign(A1=truth.RISK_ALLELE), f"{prefix}.{part}"),
        load(f"{prefix}.{part}")[2].PHENO.to_numpy() == "2",
    )


def test_causal_genotypes_follow_the_2012_papers_frequencies():
    grisk("simulate --preset grs-nbc --null-variants 200 --out s")
    truth, copies, is_case = risk_copies("s", "test")
    assert len(truth) == 75 and truth.CHROM.nunique() > 15 and is_case.sum() == 3000 == (~is_case).sum()
    p_values = []
    for row, column in zip(truth.itertuples(), copies.T.astype(int), strict=True):
        minor, ratio = 1 - row.FREQUENCY, row.ODDS_RATIO
        controls = np.array([minor**2, 2 * minor * (1 - minor), (1 - minor) ** 2])
        cases = (
            controls
            * {"additive": [1, ratio, ratio**2], "recessive": [1, 1, ratio], "dominant": [1, ratio, ratio]}[row.MODE]
        )
        p_values += [
            stats.chisquare(np.bincount(column[side], minlength=3), 3000 * chances / chances.sum()).pvalue
            for side, chances in ((is_case, cases), (~is_case, controls))
        ]
    assert stats.kstest(p_values, "uniform").pvalue > 0.001


def test_null_variants_are_independent_and_share_frequencies_between_the_sets():
    Path("null.toml").write_text("null_variants = 1500\nnull_frequency = [0.2, 0.4]\n")
    grisk("simulate --scenario null.toml --cases 1001 --controls 1000 --missing-rate 0.1 --out s")
    train, test = load("s.train")[0], load("s.test")[0]
    frequency = np.nanmean(train, axis=0) / 2
    assert np.isnan(train).mean() == pytest.approx(0.1, abs=0.001)
    assert np.quantile(frequency, [0.25, 0.5, 0.75]) == pytest.approx([0.25, 0.3, 0.35], abs=0.01)
    assert np.std(frequency - np.nanmean(test, axis=0) / 2) == pytest.approx((2 * 0.207 / 3600) ** 0.5, rel=0.1)
    assert (train == 1).sum() / (~np.isnan(train)).sum() == pytest.approx(
        np.mean(2 * frequency * (1 - frequency)), abs=0.002
    )
    centred = np.nan_to_num(train - 2 * frequency)
    assert (
        np.abs(np.corrcoef(centred.T) - np.eye(1500)).max() < 0.13
        and np.abs(np.corrcoef(centred) - np.eye(2001)).max() < 0.16
    )
    assert stats.kstest(grisk("assoc --bfile s.train").table.P, "uniform").pvalue > 0.001


def test_logistic_penetrance_has_the_stated_odds_ratios():
    grisk("simulate --preset roc-1 --cases 40000 --controls 40000 --null-variants 0 --out s")
    _, copies, is_case = risk_copies("s", "train")
    (a, b, c), e = copies.T, read_table(Path("s.train.exposure.tsv")).e.to_numpy()
    fit = sm.Logit(
        is_case, sm.add_constant(np.column_stack([a, b == 2, c >= 1, e, (a >= 1) * e, (b == 2) & (c >= 1)]))
    ).fit(disp=0)
    assert np.abs((fit.params[1:] - np.log([1.2, 1.3, 1.5, 1.4, 1.7, 1.4])) / fit.bse[1:]).max() < 3.5
    assert 0.05 * e[is_case].mean() + 0.95 * e[~is_case].mean() == pytest.approx(0.45, abs=0.008)


@pytest.mark.parametrize(
    ("preset", "auc"),
    [("roc-1", 0.651), ("roc-2a", 0.690), ("roc-2b", 0.687), ("roc-2c", 0.712), ("roc-3", 0.801), ("grs-nbc", 0.835)],
)
def test_presets_have_their_true_aucs(preset, auc):
    scenario = replace(api.read_scenario(api.preset_files()[preset]), cases=40_000, controls=40_000)
    cohort = api.Study(scenario).cohort("test")
    assert roc_auc_score(cohort.trait.values, true_scores(scenario, cohort.values)) == pytest.approx(auc, abs=0.006)


def test_bytes_depend_on_the_seed_alone(run_with):
    scenario = replace(api.read_scenario(api.preset_files()["roc-1"]), cases=33, null_variants=90, missing_rate=0.1)

    def written(seed):
        api.simulate("s", scenario, seed)
        return {path.name: path.read_bytes() for path in Path().iterdir()}

    first = written(1)
    run_with(threads=3, block_bytes=100)
    assert written(1) == first and len(first) == 9
    assert written(2)["s.train.bed"] != first["s.train.bed"] != first["s.test.bed"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("casses = 5", "did you mean cases"),
        ("[[loci]]\nodds_ratio = 2\nfrequency = 1.5", "frequency is 1.5"),
        ("prevalence = 0.1\n[[interactions]]\nat_least = { a = 1 }\nodds_ratio = 2", "no locus or exposure a"),
        ("cases = ", "s.toml: Invalid value"),
        ("cases = 5", "no variants"),
    ],
)
def test_a_bad_scenario_is_refused(text, cause):
    Path("s.toml").write_text(text)
    assert cause in refused("simulate --scenario s.toml --out s")

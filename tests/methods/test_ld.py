"""The fit from statistics, on simulated linkage whose true genetic values are known."""

import contextlib
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from grisk_cli import api
from grisk_cli.population.panel import Panel
from tests.driving import SHARED, STUDY, grisk, needs_public_data, refused, shell
from tests.oracles import linked_calls, load, make, random_calls, save, summary_statistics

PEOPLE, COUNT, HERITABILITY = 8000, 4000, 0.2


@dataclass
class World:
    study: np.ndarray
    test: np.ndarray
    panel: str
    bim: pd.DataFrame
    effects: np.ndarray
    table: pd.DataFrame
    usual: float = 0  # the accuracy from the clean table, less a margin

    def scan(self, effects, seed=0):
        genetic = self.study.astype(np.float32) @ effects.astype(np.float32)
        noise = np.random.default_rng(seed).normal(0, (1 - genetic.var()) ** 0.5, PEOPLE)
        return summary_statistics(self.study, genetic + noise, self.bim)

    def fit(self, table, panel=None, **options):
        table.to_csv("gwas.tsv", sep="\t", index=False)
        statistics = api.read_statistics("gwas.tsv", **options)
        return api.make_weights(statistics, api.Choice(), fileset=api.open_fileset(panel or self.panel))

    def judge(self, model, effects=None):
        """The squared correlation with the true value in new people, and its slope on the score."""
        table = model.to_pandas()
        score = self.test[:, table.ID.str[1:].astype(int)] @ table.W1.to_numpy()
        truth = self.test @ (self.effects if effects is None else effects)
        return np.corrcoef(score, truth)[0, 1] ** 2, np.polyfit(score, truth, 1)[0]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    rng = np.random.default_rng(11)
    runs = np.cumsum(rng.random(COUNT) < 0.04)
    frequency = (rng.uniform(0.03, 0.5, COUNT)[runs] * rng.choice([1, 1, 0.6], COUNT)).clip(0.02)
    decay = np.where(np.diff(runs, prepend=0), 0.3, rng.choice([0.9, 0.99, 0.999], COUNT)[runs])
    panel, test, study = np.split(linked_calls(rng, 1500 + PEOPLE, frequency, decay), [500, 1500])
    prefix = make(str(tmp_path_factory.mktemp("world") / "panel"), panel, spacing=3000)
    effects = rng.laplace(size=COUNT) * (rng.random(COUNT) < 0.03)
    effects *= (HERITABILITY / (test @ effects).var()) ** 0.5
    made = World(study, test, prefix, load(prefix)[1], effects, pd.DataFrame())
    made.table = made.scan(effects)
    with contextlib.chdir(Path(prefix).parent):
        made.usual = made.judge(made.fit(made.table))[0] - 0.03
    return made


def test_it_beats_clumping_and_nears_a_fit_that_is_told_the_causal_variants(world):
    accuracy = world.judge(world.fit(world.table))[0]
    clumped = api.make_weights(api.read_statistics("gwas.tsv"), api.Choice(), "bayes", api.open_fileset(world.panel))
    causal = np.flatnonzero(world.effects)
    told = np.linalg.solve(np.cov(world.study[:, causal].T), (world.table.beta * world.study.var(axis=0))[causal])
    ceiling = np.corrcoef(world.test[:, causal] @ told, world.test @ world.effects)[0, 1] ** 2
    assert accuracy > 0.8 * ceiling and accuracy > world.judge(clumped)[0] + 0.05


def test_over_several_traits_its_scale_and_its_heritability_are_right(world):
    slopes = []
    for seed in range(5):
        effects = np.random.default_rng(seed).permutation(world.effects)
        model = world.fit(world.scan(effects, seed))
        slopes.append(world.judge(model, effects)[1])
        assert float(model.about["heritability"]) == pytest.approx((world.test @ effects).var(), rel=0.25)
    assert np.mean(slopes) == pytest.approx(1, abs=0.1)


def test_the_command_needs_no_other_option_and_any_threads_give_the_same_bytes(world):
    world.table.to_csv("gwas.tsv.gz", sep="\t", index=False)
    model = grisk(f"weights gwas.tsv.gz --ld {world.panel} --threads 1")
    assert model.header["method"] == "ld" and model.header["distrusted"] == "0" and int(model.header["effects"]) > 30
    assert f"heritability {model.header['heritability']}, for 8,000 people" in model.err
    assert grisk(f"weights gwas.tsv.gz --bfile {world.panel} --threads 5").out == model.out
    assert grisk(f"weights gwas.tsv.gz --ld {world.panel} --max-p 1e-5").header["clump"] == "r2"


def test_either_allele_and_any_order_give_the_same_weights(world):
    table, turned = world.table.copy(), np.arange(COUNT) % 3 == 0
    table.loc[turned, ["effect_allele", "other_allele"]] = ["A", "G"]
    table.loc[turned, "beta"] *= -1
    table.loc[turned, "effect_allele_frequency"] = 1 - table.effect_allele_frequency
    calls, bim, fam = load(world.panel)
    calls[:, ::2], bim.loc[::2, ["FIRST", "SECOND"]] = 2 - calls[:, ::2], ["A", "G"]
    order = np.random.default_rng(1).permutation(COUNT)
    models = world.fit(world.table), world.fit(table[::-1], save("turned", calls[:, order], bim.iloc[order], fam))
    one, other = (model.to_pandas().set_index("ID").W1.sort_index() for model in models)
    assert one.corr(other) > 0.9 and world.judge(models[1])[0] == pytest.approx(world.judge(models[0])[0], abs=0.02)


def test_wrong_alleles_and_a_lone_artefact_are_distrusted(world):
    table, z = world.table.copy(), world.table.beta / world.table.standard_error
    copies = [np.corrcoef(world.test[:, row - 1 : row + 2].T).min() > 0.9 for row in range(1, COUNT - 1)]
    linked = 1 + np.flatnonzero(copies)
    wrong, artefact = linked[z[linked].abs() > 4][::12], linked[z[linked].abs() < 1][0]
    table.loc[wrong, "beta"] *= -1
    table.loc[artefact, "beta"] = 30 * table.standard_error[artefact]
    model = world.fit(table)
    assert len(wrong) >= 3 and {f"v{row}" for row in (*wrong, artefact)}.isdisjoint(model.variants.id.to_pylist())
    assert int(model.about["distrusted"]) <= len(wrong) + 3 and world.judge(model)[0] > world.usual


def test_a_huge_locus_that_reaches_into_many_blocks_counts_once(world):
    """One haplotype is marked by every ninth variant along 9 Mb, as in the MHC."""
    rng, marks = np.random.default_rng(2), np.arange(900, 3100, 7)
    calls, bim, fam = load(world.panel)
    sets = [world.study.copy(), world.test.copy(), calls]
    for people in sets:
        haplotype = rng.binomial(2, 0.3, (len(people), 1))
        others = rng.binomial(2, 0.3, (len(people), len(marks)))
        people[:, marks] = np.where(rng.random(others.shape) < 0.1, others, haplotype)
    effects = np.where(np.isin(np.arange(COUNT), marks), 0, world.effects)
    effects[marks[170]] = 0.7
    major = World(*sets[:2], save("mhc", calls, bim, fam), bim, effects, pd.DataFrame())
    accuracy, slope = major.judge(major.fit(major.scan(effects)))
    assert accuracy > 0.7 and slope == pytest.approx(1, abs=0.15)  # the locus alone would give 0.5


@pytest.mark.parametrize("stated", [True, False], ids=["each row's size", "one size for all"])
def test_sizes_that_vary(world, stated):
    trait = world.study @ world.effects + np.random.default_rng(3).normal(0, (1 - HERITABILITY) ** 0.5, PEOPLE)
    whole, half = (summary_statistics(world.study[:size], trait[:size], world.bim) for size in (PEOPLE, PEOPLE // 2))
    table = whole.where(pd.Series(np.random.default_rng(4).random(COUNT) < 0.6), half, axis=0)
    model = world.fit(table if stated else table.assign(n=PEOPLE))
    accuracy, slope = world.judge(model)
    assert accuracy > world.usual and slope == pytest.approx(1, abs=0.2)
    assert float(model.about["heritability"]) == pytest.approx((world.study @ world.effects).var(), rel=0.25)


def test_a_wrong_size_changes_no_weight_or_stops_the_run(world):
    table = world.table.drop(columns="n")
    for size in (None, 10 * PEOPLE):
        model = world.fit(table, n=size)
        assert world.judge(model) == pytest.approx(world.judge(world.fit(world.table)), abs=0.03)
        assert ("heritability" in model.about) == bool(size)
    with pytest.raises(api.GriskError, match="400 people cannot hold this much signal"):
        world.fit(table, n=400)


def test_odds_ratios_take_their_effective_size_from_their_errors(world):
    is_case = world.study @ world.effects + np.random.default_rng(5).normal(0, 0.8**0.5, PEOPLE)
    is_case = is_case > np.quantile(is_case, 0.8)
    table = summary_statistics(world.study, is_case / (0.2 * 0.8), world.bim)  # the first step of a logistic fit
    table = table.assign(odds_ratio=np.exp(table.beta), p_value=2 * norm.sf(abs(table.beta / table.standard_error)))
    for unused in (["beta"], ["beta", "standard_error"]):
        model = world.fit(table.drop(columns=unused))
        assert float(model.about["n"]) == pytest.approx(4 / (1 / 1600 + 1 / 6400), rel=0.03)
        assert world.judge(model)[0] > 0.6 * world.usual


def test_a_panel_of_another_ancestry_and_standardised_effects_are_refused(world):
    rng, frequency = np.random.default_rng(6), world.table.effect_allele_frequency.to_numpy()
    other = make(
        "other", random_calls(rng, 300, COUNT, frequency=rng.beta(5 * frequency, 5 - 5 * frequency)), spacing=3000
    )
    for table in (world.table, world.table.drop(columns="effect_allele_frequency")):
        with pytest.raises(api.GriskError, match="not of the study's ancestry"):
            world.fit(table, other)
    z = world.table.beta / world.table.standard_error
    standardised = world.table.assign(beta=z / PEOPLE**0.5, standard_error=PEOPLE**-0.5, p_value=2 * norm.sf(abs(z)))
    with pytest.raises(api.GriskError, match="SE"):
        world.fit(standardised)
    assert world.judge(world.fit(standardised, columns={"SE": "none"}))[0] > world.usual
    with pytest.raises(api.GriskError, match="do not fit the linkage"):
        world.fit(world.table.assign(beta=world.table.beta * rng.choice([-1, 1], COUNT)))


@pytest.mark.parametrize("fault", ["P with a floor", "P of 0", "rounded errors"])
def test_coarse_columns_give_way_to_the_others(world, fault):
    p = 2 * norm.sf(abs(world.table.beta / world.table.standard_error))
    table = world.table.assign(p_value={"P with a floor": p.clip(2.2e-16), "P of 0": p * (p > 1e-16)}.get(fault, p))
    table = table.round({"standard_error": 2}) if "rounded" in fault else table.drop(columns="standard_error")
    assert (p < 1e-16).sum() > 20
    assert world.judge(world.fit(table)) == pytest.approx(world.judge(world.fit(world.table)), abs=0.05)


@pytest.mark.parametrize("least", [0.7, 5.45])
def test_only_the_best_rows_of_a_scan_are_refused(world, least):
    with pytest.raises(api.GriskError, match="only the best of a scan"):
        world.fit(world.table[abs(world.table.beta / world.table.standard_error) > least])


def test_a_panel_of_a_few_people_many_times_over_is_refused(world):
    with pytest.raises(api.GriskError, match=r"as well as 2\d unrelated"):
        world.fit(world.table, make("twins", np.tile(world.test[:25], (8, 1)), spacing=3000))


@pytest.mark.parametrize("inflation", [1, 2], ids=["noise", "confounded"])
def test_nothing_predicts_without_signal(world, inflation, caplog):
    """Drift between strata inflates every z alike, and linked ones together."""
    for seed in range(5):
        table = world.scan(np.zeros(COUNT), seed)
        with caplog.at_level(logging.WARNING):
            assert not world.fit(table.assign(beta=table.beta * inflation**0.5)).weights.any()
    assert caplog.text.count("nothing predicts") == 5


def test_a_scan_that_follows_the_ancestry_of_a_mixed_panel_is_refused():
    rng, north = np.random.default_rng(9), np.arange(1500) < 750
    drift, shared = rng.normal(0, 0.06, 600), rng.uniform(0.25, 0.75, 600)
    calls = random_calls(rng, 1500, 600, frequency=(shared + np.outer(2 * north - 1, drift)).clip(0.02, 0.98))
    fileset = api.open_fileset(make("mixed", calls))
    trait = api.Trait("y", 0.3 * north + 0.3 * calls[:, 5] + rng.normal(size=1500), False)
    with pytest.raises(api.GriskError, match="main axis of ancestry"):
        api.make_weights(api.associate(fileset, trait, pcs=0), api.Choice(), fileset=fileset)
    adjusted = api.associate(fileset, trait, [api.Variable("north", 1.0 * north)])
    assert api.make_weights(adjusted, api.Choice(), fileset=fileset).variants.name(0) == "v5"


def test_near_copies_and_rare_variants_of_a_sequenced_panel_are_left_out(world):
    calls, bim, fam = load(world.panel)
    rows, kind = np.arange(COUNT).repeat(4), np.tile(np.arange(4), COUNT)
    dense, table = bim.iloc[rows].copy(), world.table.iloc[rows].copy()
    dense["POS"] = table["base_pair_location"] = 3000 * (rows + 1) + kind
    dense["ID"] = table["rsid"] = [f"{'vwxy'[copy]}{row}" for row, copy in zip(rows, kind, strict=True)]
    table.loc[kind == 3, ["beta", "standard_error", "effect_allele_frequency"]] = 0.1, 0.18, 0.002
    calls = np.where(kind == 3, np.arange(500)[:, None] == rows % 500, calls[:, rows])
    model = world.fit(table, save("dense", calls, dense, fam))
    kept = model.to_pandas().ID
    assert not kept.str.startswith("y").any() and kept.str[1:].is_unique and world.judge(model)[0] > world.usual


def test_a_cohorts_bim_keeps_it_to_what_can_be_scored_whatever_the_ids(world):
    world.table.drop(columns=["chromosome", "base_pair_location"]).to_csv("gwas.tsv", sep="\t", index=False)
    cohort = world.bim[::2].assign(ID="chr1:" + world.bim.POS, CHROM="chr1")
    cohort.to_csv("cohort.bim", sep="\t", header=False, index=False)
    kept = grisk(f"weights gwas.tsv --ld {world.panel} --extract cohort.bim").table.ID
    assert set(kept) <= set(world.bim.ID[::2]) and len(kept) > 0.99 * len(cohort)


def test_our_own_shards_with_x(world):
    rng = np.random.default_rng(7)
    bim = world.bim[:1500].assign(CHROM=np.where(np.arange(1500) < 1000, "1", "X"))
    study, male = world.study[:4000, :1500].astype(float), np.arange(4000) % 2 == 0
    study[male, 1000:] = 2 * (study[male, 1000:] + (rng.random((2000, 1)) < 0.5) > 1)  # one haplotype, counted twice
    ids, trait = [f"p{i}" for i in range(4000)], 0.5 * study[:, 200] + 0.5 * study[:, 1300] + rng.normal(size=4000)
    people = pd.DataFrame({"FID": ids, "IID": ids, "FATHER": 0, "MOTHER": 0, "SEX": 2 - male, "PHENO": trait})
    save("s", study, bim, people)
    shell("for i in 1 2; do grisk assoc --bfile s --shard $i/2 -o $i.tsv; done")
    model = grisk("weights 2.tsv 1.tsv --ld s")
    assert (model.table.CHROM == "X").sum() > 490 and "trained_on" in model.header
    score = study[:, model.table.ID.str[1:].astype(int)] @ model.table.W1
    assert np.linalg.lstsq(np.c_[study[:, [200, 1300]], np.ones(4000)], score)[0][:2] == pytest.approx(
        [0.5, 0.5], abs=0.1
    )


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--scheme ld", 2, "needs a panel"),
        (f"--scheme ld --ld {STUDY} --max-p 0.01", 2, "does not rank or clump"),
        (f"--ld {STUDY} --bfile {STUDY}", 2, "serves only --calibrate"),
        (f"--scheme lasso --all --ld {STUDY} --bfile {STUDY}", 2, "leave out --ld"),
        (f"--ld {STUDY} --keep few.txt", 1, "too few to show linkage"),
    ],
)
def test_refusals(statistics, options, status, cause):
    Path("few.txt").write_text("".join(Path(f"{STUDY}.fam").read_text().splitlines(True)[:20]))
    assert cause in refused(f"weights {statistics} {options}", status=status)


def test_correlations_are_those_of_mean_filled_calls():
    calls = random_calls(np.random.default_rng(8), 131, 40, missing=0.1)
    calls[:, :20] = np.nan_to_num(calls[:, :20])
    panel = Panel(api.open_fileset(make("set", calls)))
    expected = np.corrcoef(np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls).T)
    assert np.allclose(panel.correlations(panel.planes(np.arange(40))), expected, atol=1e-6)


@needs_public_data
def test_height_on_chromosome_22():
    """It has about 1.4% of the genome's common variants, and theirs is a heritability of about 0.45."""
    folder = SHARED / "ukb-height"
    for seed in (1, 2):
        model = grisk(f"weights {folder}/ukb_height_chr22.fastGWA.gz --ld {folder}/1000G_eur_chr22 --seed {seed}")
        Path(f"seed{seed}.tsv").write_text(model.out)
        assert 0.004 < float(model.header["heritability"]) < 0.009
    scores = grisk(f"score seed1.tsv seed2.tsv --bfile {folder}/1000G_eur_chr22").table
    assert 0.98 < scores.seed1.corr(scores.seed2) < 1

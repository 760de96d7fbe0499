"""How much of a model is missing, and what stands in for it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.driving import grisk, read_table, refused
from tests.oracles import load, make, random_calls, save

RNG = np.random.default_rng(1)
FREQUENCY, WEIGHTS = RNG.uniform(0.2, 0.8, 80), RNG.uniform(0.05, 0.1, 80)
CALLS = random_calls(RNG, 100, 80, 0, FREQUENCY)


def published(weights=WEIGHTS, **columns):
    table = {"rsID": [f"v{j}" for j in range(80)], "effect_allele": "G", "other_allele": "A", "effect_weight": weights}
    pd.DataFrame(table | columns).to_csv("m.txt", sep="\t", index=False)
    return "m.txt"


def subset(prefix, variants=slice(None), people=slice(None)):
    calls, bim, fam = load(make("all", CALLS))
    return save(prefix, calls[people][:, variants], bim.iloc[variants], fam[people])


@pytest.mark.parametrize(
    "columns, options, means",
    [
        ({"allelefrequency_effect": FREQUENCY}, "", 2 * FREQUENCY),
        ({}, "--reference all", CALLS.mean(axis=0)),
        ({"allelefrequency_effect": FREQUENCY}, "--missing zero", np.zeros(80)),
        ({}, "", np.zeros(80)),
    ],
)
def test_an_absent_or_uncalled_variant_adds_its_mean_where_a_frequency_is_known(columns, options, means):
    lost = np.arange(80) < 8
    for fileset in (subset("absent", slice(8, None)), make("uncalled", np.where(lost, np.nan, CALLS))):
        result = grisk(f"score {published(**columns)} --bfile {fileset} {options}")
        assert result.table.m.to_numpy() == pytest.approx(np.where(lost, means, CALLS) @ WEIGHTS)
        assert "matched 72 of 80" in result.err and ("add their mean" in result.err) == means.any()


def test_a_repeated_row_adds_its_mean_once():
    lines = Path(published(allelefrequency_effect=FREQUENCY)).read_text().splitlines(True)
    Path("twice.txt").write_text("".join([*lines, lines[1]]))
    scores = grisk(f"score m.txt twice.txt --bfile {subset('less', slice(1, None))}").table
    assert scores.m.to_numpy() == pytest.approx(scores.twice)


def test_variants_without_calls_count_against_the_match():
    make("set", np.where(np.arange(80) < 30, np.nan, CALLS))
    assert "30 of its variants have no calls" in refused(f"score {published()} --bfile set -o out.tsv")
    grisk("score m.txt --bfile set --min-match 0.5 --match-log log.tsv")
    assert list(read_table(Path("log.tsv")).FATE) == ["no_calls"] * 30 + ["matched"] * 50


def test_a_match_is_judged_by_its_variance():
    weights = np.append(0.8, WEIGHTS[1:])
    share = (weights[1:] ** 2).sum() / (weights**2).sum()
    assert f"{share:.1%} of its variance" in refused(
        f"score {published(weights)} --bfile {subset('set', slice(1, None))}"
    )
    rare = published(weights, allelefrequency_effect=np.append(0.001, FREQUENCY[1:]))
    assert len(grisk(f"score {rare} --bfile set").table) == 100


def test_the_share_of_calls_filled_in_and_its_source_are_reported():
    calls = np.where(np.random.default_rng(2).random(CALLS.shape) < 0.07, np.nan, CALLS)
    fill = f"{np.isnan(calls).mean():.1%} of the calls are missing and are filled in from"
    assert f"{fill} these people's frequencies" in grisk(f"score {published()} --bfile {make('set', calls)}").err
    assert f"{fill} the file's" in grisk(f"score {published(allelefrequency_effect=FREQUENCY)} --bfile set").err


def test_a_genome_of_variant_sites_only_is_refused_and_a_sparse_one_is_not():
    one = slice(1)
    assert "two reference alleles" in refused(
        f"score {published()} --bfile {subset('me', CALLS[0] > 0, one)} --min-match 0"
    )
    assert len(grisk(f"score m.txt --bfile {subset('me', slice(9, None), one)} --reference all").table) == 1


def test_weights_needs_most_of_its_choice_in_the_panel():
    table = pd.DataFrame({"SNP": [f"v{j}" for j in range(80)], "A1": "G", "BETA": WEIGHTS, "P": np.arange(1, 81) / 100})
    table.to_csv("gwas.txt", sep=" ", index=False)
    subset("panel", slice(10, None))
    assert "only 50.0% of its variants" in refused("weights gwas.txt --top 20 --bfile panel")
    assert len(grisk("weights gwas.txt --top 20 --bfile panel --min-match 0.3").table) == 20
    assert len(grisk("weights gwas.txt --all --bfile panel").table) == 70


def test_an_array_serves_as_the_panel_of_an_imputed_study_but_one_chromosome_does_not():
    make("array", random_calls(np.random.default_rng(3), 8, 6000, 0, 0.5), spacing=10_000)
    table = pd.DataFrame({"CHR": 1, "BP": np.arange(1, 30_001) * 2000, "A1": "G", "A2": "A", "BETA": 0.1})
    table.to_csv("one.txt", sep=" ", index=False)
    pd.concat([table, table.assign(CHR=2)]).to_csv("two.txt", sep=" ", index=False)
    assert len(grisk("weights one.txt --all --bfile array").table) == 6000
    assert "only 50.0% of its variants" in refused("weights two.txt --all --bfile array")

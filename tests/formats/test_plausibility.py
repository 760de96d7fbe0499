"""A table that contradicts itself or the genotypes stops, and the remedy in the message gives the right scores."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from grisk_cli import api
from tests.driving import grisk, refused, shell
from tests.oracles import make, random_calls


def study(seed, variants=60, people=200, missing=0.0):
    rng = np.random.default_rng(seed)
    frequency, beta = rng.uniform(0.05, 0.95, variants), rng.normal(0, 0.15, variants)
    calls = random_calls(rng, people, variants, missing, frequency)
    make("set", calls)
    table = {"SNP": [f"v{j}" for j in range(variants)], "A1": "G", "A2": "A", "FRQ": frequency, "BETA": beta}
    return calls, pd.DataFrame(table | {"SE": 0.07, "P": 2 * norm.sf(abs(beta) / 0.07)})


def saved(table):
    table.to_csv("table.tsv", sep="\t", index=False)
    return "table.tsv"


def assert_scores(found, calls, beta):
    assert np.ptp(found - calls @ beta) < 1e-9


@pytest.mark.parametrize(
    "line",
    [
        "weights table.tsv --all {} | grisk score --bfile set",
        "weights table.tsv --all {} --bfile set | grisk score --bfile set",
    ],
)
@pytest.mark.parametrize("remedy", [0, 1])
def test_opposite_frequencies(line, remedy):
    calls, table = study(1)
    wrong = table.assign(FRQ=1 - table.FRQ) if remedy else table.assign(A1="A", A2="G")
    saved(wrong.rename(columns={"FRQ": "A1_FREQ"}))
    offered = re.findall(r"--columns \S+", shell(f"grisk {line.format('')}", 1).err)
    assert_scores(shell(f"grisk {line.format(offered[remedy])}").table.SCORE, calls, table.BETA)


def test_one_person_is_enough_to_show_opposite_frequencies():
    _, table = study(2, 300, people=1)
    assert "run opposite" in refused(f"score {saved(table.assign(A1='A', A2='G').drop(columns='P'))} --bfile set")


@pytest.mark.parametrize("people, fst", [(1, 0), (1, 0.15), (300, 0.15), (300, 0.3)])
def test_another_ancestry_is_not_taken_for_misread_alleles(people, fst):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        count, drift = rng.choice([4, 12, 60, 500]), 1 / max(fst, 1e-6) - 1
        common = rng.uniform(0.05, 0.95, count)
        ours, theirs = rng.beta(common * drift, (1 - common) * drift, (2, count))
        fileset = api.open_fileset(make("set", random_calls(rng, people, count, 0, ours)))
        table = pd.DataFrame({"SNP": fileset.variants.id.to_pylist(), "A1": "G", "A2": "A", "FRQ": theirs, "BETA": 0.1})
        assert api.score(api.read_models(saved(table)), fileset).names == ["table"]


@pytest.mark.parametrize(
    "line",
    ["score table.tsv", "weights table.tsv --all | grisk score", "weights table.tsv --all --bfile set | grisk score"],
)
def test_minor_allele_frequencies_do_not_fill_in_missing_calls(line):
    calls, table = study(3, missing=0.1)
    saved(table.assign(FRQ=np.minimum(table.FRQ, 1 - table.FRQ)).drop(columns="P"))
    filled = np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls)
    assert_scores(shell(f"grisk {line} --bfile set").table.iloc[:, 3], filled, table.BETA)


def test_frequencies_of_another_allele_in_half_the_rows():
    _, table = study(4)
    table.loc[::2, "FRQ"] = 1 - table.FRQ
    assert "A1_FREQ=none" in refused(f"weights {saved(table)} --all --bfile set")


@pytest.mark.parametrize("risk_alleles", [False, True])
def test_raw_odds_ratios(risk_alleles):
    calls, table = study(5)
    beta = table.BETA.abs() if risk_alleles else table.BETA
    table.assign(BETA=np.exp(beta))[["SNP", "A1", "BETA"]].to_csv("plink.txt", sep=" ", index=False, header=False)
    saved(table.assign(BETA=np.exp(beta)))
    for command, scoring in (
        ("score plink.txt --bfile set", ""),
        ("weights table.tsv --all", "| grisk score --bfile set"),
    ):
        logged, as_written = re.findall(r"--columns \S+", refused(command))
        assert_scores(shell(f"grisk {command} {logged} {scoring}").table.iloc[:, 3], calls, beta)
    assert_scores(grisk("score plink.txt --bfile set --columns BETA=3").table.plink, calls, np.exp(beta))
    assert as_written == "--columns BETA=BETA"


def test_logs_that_are_called_ratios():
    calls, table = study(6)
    for beta in (table.BETA, table.BETA.abs()):
        message = refused(f"score {saved(table.assign(OR=beta)[['SNP', 'A1', 'OR']])} --bfile set")
        assert "--columns BETA=OR" in message
        assert_scores(grisk("score table.tsv --bfile set --columns BETA=OR").table.table, calls, beta)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(SE=table.SE**2),
        lambda table: table.assign(SE=table.SE * 3.92),
        lambda table: table.assign(P=np.roll(table.P, 1)),
        lambda table: table.rename(columns={"P": "LOG10P"}),
        lambda table: table.assign(Z=-table.BETA / table.SE),
        lambda table: table.assign(OR=np.exp(-table.BETA)),
    ],
)
def test_columns_that_disagree(change):
    calls, table = study(7)
    remedy = re.search(r"--columns \S+=none", refused(f"weights {saved(change(table))} --all"))[0]
    assert_scores(
        shell(f"grisk weights table.tsv --all {remedy} | grisk score --bfile set").table.SCORE, calls, table.BETA
    )


def test_rounding_and_genomic_control_are_no_disagreement():
    _, table = study(8)
    assert (
        len(api.read_statistics(saved(table.assign(BETA=table.BETA.round(2), P=2 * norm.sf(abs(table.BETA) / 0.09)))))
        == 60
    )

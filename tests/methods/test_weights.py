from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from grisk_cli import api
from tests.driving import CLINIC, STUDY, grisk, read_table, refused
from tests.oracles import copies_of_a1, load, make, random_calls, save

WEIGHTS = ["W0", "W1", "W2"]


def test_the_papers_three_schemes(statistics):
    table = read_table(statistics).dropna(subset="BETA").sort_values("NEG_LOG10_P", ascending=False, kind="stable")
    beta, calls = (
        table.BETA.to_numpy()[:, None],
        np.where(table.CHROM.isin(["Y", "MT"]).to_numpy()[:, None], [0, 0.5, 1], [0, 1, 2]),
    )
    genotypic = np.column_stack([0 * table.BETA, table.BETA_HET, table.BETA_HOM])
    expected = {"count": np.where(beta >= 0, calls, calls[:, ::-1]), "additive": beta * calls}
    expected["genotypic"] = np.where(np.isnan(genotypic[:, 1:2]), beta * calls, genotypic)
    with_trait = (load(STUDY)[2].PHENO != "-9").to_numpy()
    for scheme, weights in expected.items():
        model = grisk(f"weights {statistics} --all --scheme {scheme}").table
        assert list(model.ID) == list(table.ID) and np.array_equal(model[WEIGHTS], weights)
        diploid = model[model.CHROM.isin(["1", "2"])]
        copies = copies_of_a1(diploid, STUDY)[with_trait]
        means = [
            row[column[~np.isnan(column)].astype(int)].mean()
            for row, column in zip(diploid[WEIGHTS].to_numpy(), copies.T, strict=True)
        ]
        assert np.allclose(diploid.W_MISSING, means)


def test_dominant_recessive_and_best_equal_logistic_fits(statistics):
    models = {
        scheme: grisk(f"weights {statistics} --top 25 --chr 1 --no-clump --scheme {scheme}").table
        for scheme in ("additive", "dominant", "recessive", "best")
    }
    outcome, winners = load(STUDY)[2].PHENO.astype(int).to_numpy() - 1, set()
    for row, copies in enumerate(copies_of_a1(models["best"], STUDY).T):
        used = ~np.isnan(copies) & (outcome >= 0)
        risk = np.arange(3) if models["additive"].W1[row] >= 0 else np.arange(3)[::-1]
        codings = {"additive": np.arange(3), "dominant": 1 * (risk >= 1), "recessive": 1 * (risk == 2)}
        fits = {
            name: sm.Logit(outcome[used], sm.add_constant(coding[copies[used].astype(int)])).fit(disp=0)
            for name, coding in codings.items()
        }
        winners.add(winner := max(fits, key=lambda name: fits[name].llf))
        for scheme, source in (("dominant", "dominant"), ("recessive", "recessive"), ("best", winner)):
            assert np.allclose(models[scheme][WEIGHTS].iloc[row], fits[source].params[1] * codings[source], atol=1e-6)
    assert len(winners) == 3


def test_bayes_keeps_true_effects_and_silences_the_rest():
    grisk("simulate --preset grs-nbc --null-variants 20000 --out s")
    grisk("assoc --bfile s.train -o s.tsv")
    for name, options in (("bayes", "--scheme bayes"), ("top", "--top 45 --scheme genotypic"), ("all", "--all")):
        grisk(f"weights s.tsv {options} -o {name}.tsv")
    aucs = grisk("evaluate", grisk("score bayes.tsv top.tsv all.tsv --bfile s.test").out).table.set_index("MODEL").AUC
    assert aucs["bayes"] > aucs["top"] > aucs["all"] + 0.1
    model = read_table(Path("bayes.tsv"))
    assert model[~model.ID.isin(read_table(Path("s.truth.tsv")).ID)].W2.abs().median() < 0.002


def test_ways_of_choosing(statistics):
    table = read_table(statistics)
    assert set(grisk(f"weights {statistics} --max-p 0.01 --no-clump").table.ID) == set(table.ID[table.P <= 0.01])
    by_factor = grisk(f"weights {statistics} --top 9 --rank-by bf --no-clump")
    assert (
        list(by_factor.table.ID) == list(table.nlargest(9, "LOG10_BF").ID) and "leaves out X, Y and MT" in by_factor.err
    )
    assert "--top K, --max-p P or --all" in refused(f"weights {statistics}", status=2)
    adjusted = grisk(f"assoc --bfile {STUDY} --covar {CLINIC} --covar-name age").out
    assert "grisk assoc --genotypic" in refused("weights --all --scheme genotypic", adjusted)
    assert "needs genotype counts" in refused("nbc --all", adjusted)
    assert "give the same --covar" in refused(f"weights --top 3 --scheme logistic --bfile {STUDY}", adjusted)


def greedy_leads(table, kb, linked):
    leads = []
    for row in table.dropna(subset="BETA").sort_values("NEG_LOG10_P", ascending=False, kind="stable").itertuples():
        near = (
            lead
            for lead in leads
            if lead.CHROM == row.CHROM and min(lead.POS, row.POS) > 0 and abs(lead.POS - row.POS) <= kb * 1000
        )
        if not any(linked(lead.Index, row.Index) for lead in near):
            leads.append(row)
    return [lead.ID for lead in leads]


@pytest.mark.parametrize("block_bytes", [20, 1 << 19])
@pytest.mark.parametrize("seed", [1, 2])
def test_clumping_equals_one_greedy_pass(seed, block_bytes, run_with):
    rng = np.random.default_rng(seed)
    calls, bim, fam = load(STUDY)
    order = rng.permutation(140)
    bim = bim.assign(POS=bim.POS.where(rng.random(len(bim)) > 0.05, "0")).iloc[order]
    fileset = api.open_fileset(save("unsorted", calls[:, order], bim, fam))
    statistics = api.associate(fileset, api.fam_trait(fileset))
    table = pd.DataFrame(
        {"CHROM": list(bim.CHROM), "POS": list(bim.POS.astype(int)), "ID": list(bim.ID), **statistics.columns}
    )
    r2 = pd.DataFrame(calls[:, order]).corr().to_numpy() ** 2
    run_with(block_bytes=block_bytes)
    for panel, linked in ((None, lambda a, b: True), (fileset, lambda a, b: r2[a, b] > 0.05)):
        reach = {"clump_kb": 200} | ({"clump_r2": 0.05} if panel else {})
        expected = greedy_leads(table, 200, linked)
        for choice, size in (
            (api.Choice(everything=True, clump=True, **reach), None),
            (api.Choice(top=7, **reach), 7),
        ):
            assert api.make_weights(statistics, choice, fileset=panel).variants.id.to_pylist() == expected[:size]
        assert len(expected) < 125


def test_equal_ranks_keep_file_order():
    rng = np.random.default_rng(3)
    statistics = grisk(
        f"assoc --bfile {make('same', np.repeat(random_calls(rng, 80, 1), 5, axis=1), rng.random(80) < 0.5)}"
    ).out
    assert list(grisk("weights --top 3", statistics).table.ID) == ["v0", "v1", "v2"]


@pytest.mark.parametrize("options", ["", f"--covar {CLINIC} --covar-name age,site"])
def test_shards_give_the_same_model_byte_for_byte(options):
    for number in (1, 2, 3):
        grisk(f"assoc --bfile {STUDY} {options} --shard {number}/3 -o s{number}.tsv")
    whole = grisk("weights --all", grisk(f"assoc --bfile {STUDY} {options}").out).out
    assert grisk("weights s3.tsv s1.tsv s2.tsv --all").out == whole
    assert grisk("weights --all", "".join(Path(f"s{number}.tsv").read_text() for number in (2, 3, 1))).out == whole


def test_shards_that_do_not_add_up_are_refused():
    for number in (1, 2):
        grisk(f"assoc --bfile {STUDY} --extract {extract('v1')} --shard {number}/2 -o s{number}.tsv")
    assert len(grisk("weights s1.tsv s2.tsv --all").table) == 1  # the first shard is empty
    assert "shard 1/2 is missing" in refused("weights s2.tsv --all")
    Path("copy.tsv").write_text(Path("s2.tsv").read_text())
    assert "shard 2/2 comes twice" in refused("nbc s2.tsv copy.tsv --all")
    grisk(f"assoc --bfile {STUDY} --pheno {CLINIC} --pheno-name status --shard 1/2 -o other.tsv")
    assert "different traits" in refused("weights other.tsv s2.tsv --all")


def extract(*ids):
    Path("ids.txt").write_text("\n".join(ids))
    return "ids.txt"

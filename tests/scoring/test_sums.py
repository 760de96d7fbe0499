from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from grisk_cli import api
from tests.driving import CLINIC, SHARED, STUDY, grisk, needs_plink, needs_public_data, plink, read_table, refused
from tests.oracles import load, make, plain_scores, random_calls, save

COMPLEMENT = str.maketrans("ACGT", "TGCA")


def scores_of(path, *prefixes, **options):
    return api.score(api.read_models(path), api.open_fileset(*prefixes), api.Scoring(**options)).columns[
        Path(path).stem
    ]


@pytest.fixture(params=["grisk", "pgs", "plink"])
def weights(request, statistics):
    """A model of every variant, in each format."""
    scheme = "additive" if request.param == "plink" else "genotypic"
    Path("weights.tsv").write_text(grisk(f"weights {statistics} --all --scheme {scheme} --format {request.param}").out)
    return "weights.tsv"


@pytest.mark.parametrize("scheme", ["count", "additive", "genotypic"])
def test_scores_equal_a_plain_sum(statistics, scheme):
    model = grisk(f"weights {statistics} --all --scheme {scheme}")
    scores = grisk(f"score --bfile {STUDY} --in-sample", model.out).table
    assert list(scores) == ["FID", "IID", "PHENO", "SCORE"]
    assert np.allclose(scores.SCORE, plain_scores(model.table, STUDY), rtol=0, atol=1e-11)
    assert list(scores.PHENO.fillna(-9)) == list(load(STUDY)[2].PHENO.astype(int))


def test_how_the_data_are_written_changes_no_score(weights, run_with):
    calls, bim, fam = load(STUDY)
    rng, expected = np.random.default_rng(1), scores_of(weights, STUDY)
    some, order = rng.random(len(bim)) < 0.5, rng.permutation(len(bim))
    swapped = bim.assign(FIRST=bim.SECOND.where(some, bim.FIRST), SECOND=bim.FIRST.where(some, bim.SECOND))
    flipped = bim.assign(
        **{side: bim[side].str.translate(COMPLEMENT).where(some, bim[side]) for side in ("FIRST", "SECOND")}
    )
    respelled = bim.assign(CHROM="chr" + bim.CHROM.replace({"1": "01", "X": "23", "MT": "M"}))
    filesets = [
        (np.where(some, 2 - calls, calls), swapped),
        (calls, flipped),
        (calls[:, order], bim.iloc[order]),
        (calls, respelled),
    ]
    if "WEIGHT" not in Path(weights).read_text():
        filesets.append((calls, respelled.assign(ID=".")))
    for values, variants in filesets:
        assert np.array_equal(scores_of(weights, save("other", values, variants, fam)), expected)
    for name, part in bim.groupby("CHROM"):
        save(f"chr{name}", calls[:, part.index], part, fam)
    assert np.array_equal(scores_of(weights, "chr*"), expected)
    lines = Path(weights).read_text().splitlines(True)
    top = 1 + sum(line.startswith("#") for line in lines)
    Path(weights).write_text("".join(lines[:top] + list(rng.permutation(lines[top:]))))
    run_with(threads=3, block_bytes=100, text_bytes=200)
    assert np.array_equal(scores_of(weights, STUDY), expected)


@pytest.mark.parametrize("count", [2, 11])
def test_models_scored_together_equal_each_alone(count):
    rng, bim = np.random.default_rng(count), load(STUDY)[1]
    paths = [f"m{number}.txt" for number in range(count)]
    for path in paths:
        rows = bim.sample(90, random_state=rng)
        alleles = rows.FIRST.where(rng.random(90) < 0.5, rows.SECOND)
        pd.DataFrame({"ID": rows.ID, "A": alleles, "W": rng.normal(size=90)}).to_csv(
            path, sep=" ", header=False, index=False
        )
    together = api.score(api.read_models(*paths), api.open_fileset(STUDY)).columns
    assert all(np.array_equal(together[Path(path).stem], scores_of(path, STUDY)) for path in paths)


def test_one_person_gets_exactly_the_cohorts_score(statistics):
    grisk(f"weights {statistics} --all --scheme genotypic -o all.tsv")
    calls, bim, fam = load(STUDY)
    cohort = scores_of("all.tsv", STUDY)
    for person in range(6):
        own = calls[person]
        unseen = bim.assign(FIRST=bim.FIRST.where(own > 0, "0"), SECOND=bim.SECOND.where(own < 2, "0"))
        assert scores_of("all.tsv", save("one", own[None], unseen, fam[person : person + 1]))[0] == cohort[person]


def test_nested_scores_equal_the_smaller_models(model):
    table = grisk(f"score {model} --bfile {STUDY} --nested 1:3,10:20:5 --in-sample").table
    assert list(table)[3:] == [f"model@{size}" for size in (1, 2, 3, 10, 15, 20)]
    for size in (1, 3, 15, 20):
        assert np.allclose(table[f"model@{size}"], plain_scores(read_table(model)[:size], STUDY), rtol=0, atol=1e-12)
    assert "only 20 variants" in refused(f"score {model} --bfile {STUDY} --nested 1:21")


def test_only_the_models_rows_are_read(monkeypatch):
    import os

    calls = random_calls(np.random.default_rng(4), 20_000, 50)
    Path("two.txt").write_text("v7 G 1\nv40 G 2\n")
    fileset, sizes, read = api.open_fileset(make("wide", calls)), [], os.preadv
    monkeypatch.setattr(os, "preadv", lambda file, buffers, offset: sizes.append(offset) or read(file, buffers, offset))
    assert np.array_equal(api.score(api.read_models("two.txt"), fileset).columns["two"], calls[:, 7] + 2 * calls[:, 40])
    assert set(sizes) == {3 + 7 * 5000, 3 + 40 * 5000}


def test_a_missing_call_takes_the_best_known_frequency():
    calls = np.array([[np.nan], *[[2]] * 15, *[[0]] * 45])  # a frequency of 0.25
    cohort, few, panel = make("cohort", calls), make("few", calls[:10]), make("panel", np.ones((4, 1)))
    Path("bare.txt").write_text("v0 G 1\n")
    Path("stated.txt").write_text("rsID\teffect_allele\teffect_weight\tallelefrequency_effect\nv0\tG\t1\t0.1\n")

    def first(arguments):
        return grisk(f"score {arguments}").table.iloc[0, 3]

    assert first(f"bare.txt --bfile {cohort}") == 0.5
    assert first(f"stated.txt --bfile {few}") == 0.2
    assert first(f"stated.txt --bfile {few} --reference {panel}") == 1
    assert first(f"bare.txt --bfile {few} --missing zero") == 0
    assert "--reference" in refused(f"score bare.txt --bfile {few}")


def test_pheno_is_withheld_when_the_fam_may_hold_another_trait():
    trait = f"--pheno {CLINIC} --pheno-name level"
    model = grisk("weights --top 5", grisk(f"assoc --bfile {STUDY} {trait}").out).out
    without = grisk(f"score --bfile {STUDY} --in-sample", model)
    assert without.table.PHENO.isna().all() and "PHENO is NA" in without.err
    assert list(grisk(f"score --bfile {STUDY} {trait} --in-sample", model).table.PHENO) == list(
        read_table(CLINIC).level
    )


def test_two_models_cannot_share_a_name(model):
    Path("model.txt").write_text(model.read_text())
    assert "two columns would be named model" in refused(f"score {model} model.txt --bfile {STUDY}")


@needs_public_data
@needs_plink
def test_half_and_half_on_real_genotypes():
    from sklearn.metrics import roc_auc_score

    source = SHARED / "snpstats-exercise/exercise"
    fam = load(source)[2]
    for name, people in (("train", fam[::2]), ("test", fam[1::2]), ("one", fam[7:8])):
        people[["FID", "IID"]].to_csv("keep.txt", sep=" ", header=False, index=False)
        plink(f"plink1.9 --bfile {source} --keep keep.txt --make-bed --out {name}")
    grisk("weights --top 45 -o model.tsv", grisk("assoc --bfile train").out)
    scores = grisk("score model.tsv --bfile test")
    assert np.allclose(scores.table.model, plain_scores(read_table(Path("model.tsv")), "test"), rtol=0, atol=1e-12)
    assert grisk("evaluate", scores.out).table.AUC[0] == pytest.approx(
        roc_auc_score(scores.table.PHENO, scores.table.model), abs=1e-12
    )
    assert grisk("score model.tsv --bfile one").out.splitlines()[1] == scores.out.splitlines()[4]

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.driving import STUDY, grisk, read_table, refused
from tests.oracles import load, make, random_calls, save

HEADER = "rsID chr_name chr_position effect_allele other_allele effect_weight allelefrequency_effect"


def fileset(rows, calls):
    """From rows of chromosome, ID, position and two alleles."""
    fam = load(make("set", calls))[2]
    return save(
        "set",
        calls,
        pd.DataFrame([row.split() for row in rows], columns=["CHROM", "ID", "POS", "FIRST", "SECOND"]).assign(CM=0),
        fam,
    )


def catalog(*rows):
    Path("m.txt").write_text("\n".join([HEADER, *rows, ""]).replace(" ", "\t"))
    return "m.txt"


def test_each_rows_fate():
    sites = [
        "1 a 10 A G",
        "1 . 20 C A",
        "1 . 20 T A",
        "1 d 30 T C",
        "1 e 40 A C",
        "0 f 50 A G",
        "1 g 60 AT A",
        "1 h 60 A AT",
        "1 i 70 d D",
        "2 j 5 0 G",
    ]
    calls = random_calls(np.random.default_rng(1), 60, len(sites))
    calls[:, 9] = 0
    rows = {
        "a 9 9 A G 1 NA": ("matched", calls[:, 0]),
        "x 1 20 A C 2 NA": ("swapped", 2 * (2 - calls[:, 1])),
        "d 1 30 A G 4 NA": ("flipped", 4 * calls[:, 3]),
        "e 1 40 A G 8 NA": ("other_alleles", 0),
        "y 0 50 A G 16 NA": ("absent", 0),
        "z 1 60 A AT 32 NA": ("several_matches", 0),
        "i 1 70 D d 64 NA": ("swapped", 64 * (2 - calls[:, 8])),
        "j 2 5 G A 128 NA": ("swapped", 256),
        "a 1 10 A G 1 NA": ("repeated", 0),
    }
    result = grisk(f"score {catalog(*rows)} --bfile {fileset(sites, calls)} --min-match 0 --match-log log.tsv")
    log = read_table(Path("log.tsv"))
    assert list(log.FATE) == [fate for fate, _ in rows.values()]
    assert list(log.MATCHED_BY[:3]) == ["id", "position", "id"]
    assert np.array_equal(result.table.m, sum(value for _, value in rows.values()))
    assert f"matched 5 of 8 variants (62.5%), {199 / 255:.1%} of the weight" in result.err


@pytest.mark.parametrize(
    ("witness", "people", "option", "expected"),
    [
        ("A G", 200, "", "as written"),
        ("A G", 200, "--ambiguous drop", "dropped"),
        ("T C", 200, "", "by frequency"),
        ("T C", 200, "--ambiguous keep", "as written"),
        ("T C", 20, "", "dropped"),
        ("T C", 20, "--reference panel", "by frequency"),
    ],
)
def test_a_t_and_c_g_variants(witness, people, option, expected):
    calls = random_calls(np.random.default_rng(2), 200, 4, frequency=[0.5, 0.2, 0.8, 0.5])
    sites = [f"1 w 1 {witness}", "1 same 2 A T", "1 turned 3 C G", "1 even 4 A T"]
    save("panel", *load(fileset(sites, calls)))
    model = catalog("w 1 1 A G 0 0.5", "same 1 2 A T 1 0.2", "turned 1 3 C G 10 0.2", "even 1 4 A T 100 0.5")
    result = grisk(f"score {model} --bfile {fileset(sites, calls[:people])} --min-match 0 {option}")
    sums = {
        "as written": calls @ [0, 1, 10, 100],
        "by frequency": calls[:, 1] + 10 * (2 - calls[:, 2]) + 100,
        "dropped": np.full(200, 0.4 + 4 + 100),
    }
    assert np.allclose(result.table.m, sums[expected][:people])
    assert ("could show the strand" in result.err) == (witness == "A G" and not option)


def test_an_unmatched_variant_takes_w_missing(model):
    calls, bim, fam = load(STUDY)
    lost = (read_table(model).ID[19] == bim.ID).to_numpy()
    absent, uncalled = (
        save("absent", calls[:, ~lost], bim[~lost], fam),
        save("uncalled", np.where(lost, np.nan, calls), bim, fam),
    )
    assert grisk(f"score {model} --bfile {absent}").out == grisk(f"score {model} --bfile {uncalled}").out


def test_poor_matches_stop_with_their_cause(model):
    calls, bim, fam = load(STUDY)
    moved = save("moved", calls, bim.assign(ID=".", POS=bim.POS.astype(int) + 17), fam)
    assert "another genome build" in refused(f"score {model} --bfile {moved} -o out.tsv")
    light = [f"{row.ID} {row.CHROM} {row.POS} {row.FIRST} {row.SECOND} 0.01 NA" for row in bim[:30].itertuples()]
    heavy = catalog(*light, "apoe 1 5 A G 3 NA")
    assert "the heaviest unmatched variant is apoe" in refused(f"score {heavy} --bfile {STUDY}")
    assert list(grisk(f"score {heavy} {model} --bfile {STUDY} --skip-unmatched --in-sample").table)[3:] == ["model"]
    twice = catalog(*light, light[0].replace("0.01", "0.02"))
    assert "matched 29 of 31 variants" in grisk(f"score {twice} --bfile {STUDY}").err


def test_one_allele_on_each_side_is_not_taken_for_a_flip():
    Path("m.txt").write_text("v A 1\n")
    assert list(grisk(f"score m.txt --bfile {fileset(['1 v 5 0 T'], np.zeros((1, 1)))}").table.m) == [0]


def test_nested_scores_are_judged_by_the_variants_that_they_use(statistics):
    calls, bim, fam = load(STUDY)
    model = grisk(f"weights {statistics} --all")
    kept = ~bim.ID.isin(model.table.ID[:2]).to_numpy()
    assert "60.0% of its variants" in refused(
        f"score --bfile {save('less', calls[:, kept], bim[kept], fam)} --nested 1:5", model.out
    )


@pytest.mark.parametrize(
    "sites, rows, fates",
    [
        (["1 rs2 9 T TG"], ["rs1 1 9 TG T", "rs2 1 9 T TG"], ["other_alleles", "matched"]),
        (["1 rs2 9 T TG"], ["rs1 1 9 TG T"], ["other_alleles"]),
        (["1 1:9:TG:T 9 T TG"], ["1:9:T:TG 1 9 TG T"], ["other_alleles"]),
        (["1 chr1:9:T:TG 9 TG T"], ["1:9:T:TG 1 9 TG T"], ["matched"]),
        (["1 . 9 T TG"], [". 1 9 TG T", ". 1 9 T TG"], ["conflicting", "conflicting"]),
        (["1 . 9 T TG"], [". 1 9 A CA"], ["other_alleles"]),
        (["1 a 9 C A", "1 b 9 T A"], [". 1 9 A G/T"], ["swapped"]),
        (["1 a 9 C A"], [". 1 9 A G,T"], ["other_alleles"]),
        (["1 a 9 C A", "1 a 9 A C"], ["a 1 9 C A"], ["matched"]),
        (["PAR2 a 9 C A", "0X b 8 C A", "0M c 7 C A"], [". X 9 C A", ". XY 8 C A", ". chrM 7 C A"], ["matched"] * 3),
        (["1 a -9 C A", "1 b 9 C A"], ["a 1 9 G T"], ["flipped"]),
    ],
)
def test_which_variant_a_row_is(sites, rows, fates):
    model = catalog(*(f"{row} 0.{number + 1} NA" for number, row in enumerate(rows)), "ok 2 5 A G 1 NA")
    calls = random_calls(np.random.default_rng(1), 9, len(sites) + 1)
    grisk(f"score {model} --bfile {fileset([*sites, '2 ok 5 A G'], calls)} --min-match 0 --match-log log.tsv")
    log = read_table(Path("log.tsv"))
    assert list(log.FATE[:-1]) == fates and (sites[0] != "1 a -9 C A" or log.FILESET_ID[0] == "b")


def test_the_authors_id_is_tried_after_the_harmonised_one():
    Path("m.txt").write_text("rsID effect_allele effect_weight hm_rsID\nrs1 A 1 rs7\nrs2 A 10 rs8\n")
    assert list(grisk(f"score m.txt --bfile {fileset(['1 rs1 5 A G', '1 rs8 6 A G'], [[1, 2]])}").table.m) == [21]


def test_rows_of_different_modes_add_up():
    rows = "v A G 1 False False\nv A G 10 False True\nv A G 100 True False\nv A G 1 False False\n"
    Path("m.txt").write_text("rsID effect_allele other_allele effect_weight is_dominant is_recessive\n" + rows)
    assert list(grisk(f"score m.txt --bfile {fileset(['1 v 5 G A'], [[2], [1], [0]])}").table.m) == [0, 101, 112]


@pytest.mark.parametrize("flips, kept", [(1, True), (2, True), (9, False)])
def test_a_stray_flip_is_not_a_strand_problem(flips, kept):
    sites = [*(f"1 v{j} {j + 1} A G" for j in range(60)), "1 at 99 A T"]
    rows = [f"v{j} 1 {j + 1} {'T C' if j < flips else 'A G'} 0 NA" for j in range(60)]
    calls = random_calls(np.random.default_rng(1), 9, 61, 0, 0.5)
    scores = grisk(f"score {catalog(*rows, 'at 1 99 A T 1 NA')} --bfile {fileset(sites, calls)} --min-match 0").table.m
    assert list(scores) == list(calls[:, 60] * kept)

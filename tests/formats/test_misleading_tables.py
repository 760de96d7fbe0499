from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.driving import STUDY, grisk, read_table, refused
from tests.oracles import load, save


def text(table):
    return table.to_csv(sep="\t", index=False)


@pytest.fixture
def table(statistics):
    return read_table(statistics).query("FIT == 'ok' and CHROM == '1'")[["CHROM", "POS", "ID", "A1", "A2", "BETA", "P"]]


@pytest.mark.parametrize("style", ["grisk", "plink"])
def test_a_strand_settled_by_the_panel_is_written_to_the_model(style):
    calls, bim, fam = load(STUDY)
    calls, bim = calls[:, :40], bim[:40].assign(FIRST=["C", *"A" * 39], SECOND="G")
    calls[:, 0] = np.arange(len(fam)) % 5 == 0
    turned = pd.DataFrame({"CHR": bim.CHROM, "BP": bim.POS, "SNP": "x" + bim.ID, "A1": ["G", *"T" * 39], "A2": "C"})
    turned = turned.assign(FRQ=np.nanmean(calls, axis=0) / 2, BETA=0.5, P=[1e-9, *[0.5] * 39])
    model = grisk(f"weights --top 1 --bfile {save('panel', calls, bim, fam)} --format {style}", text(turned)).out
    assert np.allclose(np.polyfit(calls[:, 0], grisk("score --bfile panel", model).table.SCORE, 1)[0], 0.5)


def test_a_second_effect_allele_stops(table):
    assert "A1=NAME" in refused("weights --all", text(table.assign(EA=table.A2)))
    assert grisk("weights --all", text(table.assign(EA=table.A1))).out == grisk("weights --all", text(table)).out


def test_a_zero_does_not_hide_odds_ratios(table):
    ratios = table[["ID", "A1"]].assign(W=[0, *np.exp(table.BETA[1:])])
    assert "like odds ratios" in refused(f"score --bfile {STUDY}", text(ratios))
    assert ratios.ID.iloc[0] in refused(f"score --bfile {STUDY} --columns OR=3", text(ratios))


def test_a_frequency_is_not_a_score_and_a_short_file_is_noticed(table):
    assert list(grisk(f"score --bfile {STUDY}", text(table[["ID", "A1"]].assign(W=0.1, MAF=0.2))).table)[3:] == [
        "SCORE"
    ]
    scores = table[["ID", "A1", "BETA"]].set_axis(["rsID", "effect_allele", "effect_weight"], axis=1)
    assert "of the 900 variants" in grisk(f"score --bfile {STUDY} -q", "#variants_number=900\n" + text(scores)).err


def test_two_scans_of_the_same_variants_and_interactions_stop(table):
    Path("a.tsv").write_text(text(table))
    Path("b.tsv").write_text(text(table.assign(BETA=-table.BETA)))
    assert "repeat each other" in refused("weights a.tsv b.tsv --top 3")
    assert "interaction" in refused(
        "weights --all", text(pd.concat([table.assign(TEST="ADD"), table.assign(TEST="ADDxage")]))
    )


def test_a_question_mark_is_an_unknown_allele(table):
    line = f"weights --top 3 --bfile {STUDY} --format plink"
    assert grisk(line, text(table.assign(A2="?"))).out == grisk(line, text(table)).out


def test_several_negative_codes_among_cases_and_controls_stop():
    fam = load(STUDY)[2]
    Path("y.tsv").write_text(text(fam[["FID", "IID"]].assign(y=[-1, -3, *np.arange(len(fam) - 2) % 2])))
    assert "the rest are cases and controls" in refused(f"assoc --bfile {STUDY} --pheno y.tsv")

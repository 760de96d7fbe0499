"""Every table that we write reads back whole."""

from pathlib import Path

import numpy as np
import pytest

from grisk_cli import api
from tests.driving import CLINIC, STUDY, grisk

QUANTITY, COVARIATES = f"--pheno {CLINIC} --pheno-name level", f"--covar {CLINIC} --covar-name age,site"


@pytest.mark.parametrize("options", ["", COVARIATES, QUANTITY, f"{QUANTITY} {COVARIATES} --genotypic"])
def test_statistics(options):
    written = grisk(f"assoc --bfile {STUDY} {options}")
    assert "monomorphic" in set(written.table.FIT)
    Path("first.tsv").write_text(written.out)
    api.write_statistics("again.tsv", api.read_statistics("first.tsv"))
    assert Path("again.tsv").read_text() == written.out


def test_another_programs_statistics():
    Path("theirs.txt").write_text("SNP A1 A2 BETA SE P INFO\nrs1 T C 0.5 0.01 1e-545 0.9\nrs2 A G NA NA NA 0.3\n")
    api.write_statistics("first.tsv", api.read_statistics("theirs.txt"))
    again = api.read_statistics("first.tsv")
    api.write_statistics("again.tsv", again)
    assert again.trait is None and "1e-545" in Path("first.tsv").read_text()
    assert Path("again.tsv").read_text() == Path("first.tsv").read_text()


@pytest.mark.parametrize(
    "command",
    [
        f"weights {{}} --top 9 --calibrate --bfile {STUDY}",
        "nbc {} --top 9 --ensemble --prior 0.1",
        f"nbc {{}} --top 9 --network --bfile {STUDY} --exposure {CLINIC} --exposure-name age,site",
        f"forward-roc --bfile {STUDY} --ensemble --bags 3 --exposure {CLINIC} --exposure-name age,site",
    ],
)
def test_models(command, statistics):
    grisk(f"{command.format(statistics)} -o first.tsv")
    api.write_model("again.tsv", next(api.read_models("first.tsv"))[1])
    assert Path("again.tsv").read_text() == Path("first.tsv").read_text()


def test_a_published_model_keeps_its_unusable_rows_and_its_weights_per_copy():
    fileset = api.open_fileset(STUDY)
    chosen = [*range(6), *np.flatnonzero(fileset.variants.on("Y", "MT"))]
    rows = [f"{fileset.variants.id[row]}\t{fileset.variants.a1[row]}\t0.{row + 1}\t{row == 2}\n" for row in chosen]
    Path("pgs.txt").write_text(
        "#genome_build=GRCh37\nrsID\teffect_allele\teffect_weight\tis_haplotype\n" + "".join(rows)
    )
    ((_, published),) = api.read_models("pgs.txt")
    api.write_model("ours.tsv", published)
    ((_, again),) = api.read_models("ours.tsv")
    assert list(np.flatnonzero(again.unusable)) == [2] and again.genome_build == "GRCh37"
    assert np.array_equal(*(api.score(model, fileset).columns["SCORE"] for model in (published, again)))


@pytest.mark.parametrize("options", ["", QUANTITY])
def test_scores(options, model):
    grisk(f"score {model} --bfile {STUDY} --nested 5,20 --add class,z --threshold 0 {options} -o first.tsv")
    api.write_scores("again.tsv", api.read_scores("first.tsv"))
    assert Path("again.tsv").read_text() == Path("first.tsv").read_text()

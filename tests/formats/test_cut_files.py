"""No part of a file that grisk wrote passes for the whole."""

from pathlib import Path

import numpy as np
import pytest

from grisk_cli import api
from tests.driving import STUDY, grisk, refused


@pytest.mark.parametrize(
    "command",
    [
        "nbc {} --top 9 --ensemble",
        "weights {} --top 9 --format pgs",
        f"nbc {{}} --top 4 --network --bfile {STUDY}",
        f"forward-roc --bfile {STUDY} --steps 3",
        f"forward-roc --bfile {STUDY} --ensemble --bags 3 --steps 2",
    ],
)
def test_a_model_cut_anywhere_is_refused(command, statistics):
    whole = grisk(command.format(statistics)).out
    line_ends = [at + 1 for at, character in enumerate(whole[:-1]) if character == "\n"]
    for size in {*line_ends, *np.random.default_rng(1).integers(len(whole), size=60), len(whole) - 1}:
        Path("cut.tsv").write_text(whole[:size])
        with pytest.raises(api.GriskError):
            list(api.read_models("cut.tsv"))
    assert "cut off" in refused(f"score --bfile {STUDY}", whole[: line_ends[-1]])


def test_a_table_cut_in_its_last_cell_is_refused(statistics, model):
    assert "final newline" in refused("weights --all", statistics.read_text()[:-2])
    assert "final newline" in refused("evaluate", grisk(f"score {model} --bfile {STUDY}").out[:-4])


@pytest.mark.parametrize("before", ["", "SNP A1 BETA\n" + "v1 A 0.1\n" * 50])
def test_an_overlong_line_is_refused(before):
    Path("long.txt").write_text(before + "a " * 3_000_000)
    for read in (api.read_statistics, api.read_variant_list):
        with pytest.raises(api.GriskError, match="over 2 MB"):
            read("long.txt")


def test_lines_that_end_in_cr_alone_are_not_one_long_line():
    Path("mac.txt").write_bytes(b"SNP A1 BETA\r" + b"v1 A 0.1\r" * 300_000)
    assert len(api.read_variant_list("mac.txt")) == 300_000

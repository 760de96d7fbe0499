"""Files written in format 1 must open, whole, in every later release. They are never regenerated."""

from pathlib import Path

import numpy as np
import pytest

from grisk_cli import api
from tests.driving import CLINIC, STUDY, TESTDATA, grisk, read_table

STORED = TESTDATA / "formats"


@pytest.mark.parametrize("kind", ["weights", "groups", "network"])
def test_a_stored_model_gives_its_stored_scores_and_is_written_back_with_its_size(kind):
    scores = grisk(f"score {STORED / kind}.tsv --bfile {STUDY} --exposure {CLINIC}").table
    assert np.allclose(scores[kind][:20], read_table(STORED / "scores.tsv")[kind], rtol=0, atol=1e-12)
    ((_, model),) = api.read_models(STORED / f"{kind}.tsv")
    api.write_model("again.tsv", model)
    stored, rows = (STORED / f"{kind}.tsv").read_text(), len(read_table(STORED / f"{kind}.tsv"))
    lines = [
        text.splitlines() for text in (Path("again.tsv").read_text(), stored.replace("=1\n", f"=2\n#rows={rows}\n", 1))
    ]
    assert sorted(lines[0]) == sorted(lines[1]) and lines[0][-rows:] == lines[1][-rows:]


def test_stored_tables_open():
    assert np.array_equal(
        api.read_statistics(STORED / "statistics.tsv").columns["BETA"], read_table(STORED / "statistics.tsv").BETA
    )
    assert api.read_scores(STORED / "scores.tsv").names == ["weights", "groups", "network"]

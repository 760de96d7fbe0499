"""Damaged files may be refused, but only with a GriskError."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest

from grisk_cli import api
from tests.driving import CLINIC, STUDY, TESTDATA

SPLINTERS = [
    b"",
    b"\t",
    b"\n",
    b" ",
    b",",
    b";",
    b'"',
    b"#",
    b"\r",
    b"\0",
    b"\xff",
    b"NA",
    b"-",
    b"-1",
    b"0",
    b"1e999",
    b"nan",
    b"=",
    b"\xc2\xb2",
    b"9" * 25,
]
STORED = TESTDATA / "formats"


def damaged(data, rng):
    for _ in range(rng.integers(1, 4)):
        lines = data.splitlines(True) or [b""]
        at, line, splinter = (
            rng.integers(len(data) + 1),
            rng.integers(len(lines)),
            SPLINTERS[rng.integers(len(SPLINTERS))],
        )
        cells = lines[line].split(b"\t")
        cells[rng.integers(len(cells))] = splinter
        data = [
            data[:at],
            data[:at] + splinter + data[at + rng.integers(3) :],
            b"".join(lines[:line] + lines[line + 1 :]),
            b"".join([*lines, lines[line]]),
            b"".join([*lines[:line], b"\t".join(cells), *lines[line + 1 :]]),
        ][rng.choice(5, p=[0.1, 0.3, 0.1, 0.1, 0.4])]
    return data


def head(path, lines=12):
    return b"".join(Path(path).read_bytes().splitlines(True)[:lines])


def score_with(path, fileset):
    exposures = api.read_variables(CLINIC, fileset.people, ["age", "site"])
    api.score(api.read_models(path), fileset, exposures=exposures)


def open_with(extension):
    def read(path, _):
        for other in ("bed", "bim", "fam"):
            shutil.copyfile(path if other == extension else f"{STUDY}.{other}", f"set.{other}")
        api.fam_trait(api.open_fileset("set"))

    return read


READERS = {
    "fam": (lambda: head(f"{STUDY}.fam", None), open_with("fam")),
    "bim": (lambda: head(f"{STUDY}.bim", None), open_with("bim")),
    "trait": (lambda: head(CLINIC), lambda path, fileset: api.read_trait(path, fileset.people, "status")),
    "covariates": (
        lambda: head(CLINIC).replace(b"\t", b","),
        lambda path, fileset: api.read_variables(path, fileset.people),
    ),
    "people": (lambda: b"f0 p0\nf0 p1\n", lambda path, fileset: api.read_people_list(path).members(fileset.people)),
    "variants": (lambda: b"SNP\nv1\nv2\n", lambda path, _: api.read_variant_list(path)),
    "statistics": (
        lambda: head(STORED / "statistics.tsv"),
        lambda path, _: api.make_classifier(api.read_statistics(path), api.Choice(top=3)),
    ),
    "glm": (
        lambda: head(TESTDATA / "expected/glm.tsv"),
        lambda path, _: api.make_weights(api.read_statistics(path), api.Choice(top=3)),
    ),
    "scores": (lambda: head(TESTDATA / "scores.tsv"), lambda path, _: api.evaluate(api.read_scores(path))),
    "scenario": (lambda: api.preset_files()["roc-1"].read_bytes(), lambda path, _: api.read_scenario(path)),
    "plink": (lambda: b"v1\tA\t0.5\nv2\tC\t1\n", score_with),
    **{
        kind: (lambda kind=kind: head(STORED / f"{kind}.tsv", None), score_with)
        for kind in ("weights", "groups", "network", "pgs")
    },
}


@pytest.mark.parametrize("kind", READERS)
def test_no_damage_gives_a_traceback(kind):
    sample, read = READERS[kind]
    data, fileset, rng, refusals = sample(), api.open_fileset(STUDY), np.random.default_rng(8), 0
    for _ in range(300):
        Path("file.txt").write_bytes(damaged(data, rng))
        refusals += 1
        with contextlib.suppress(api.GriskError):
            read("file.txt", fileset)
            refusals -= 1
    assert 0 < refusals < 300

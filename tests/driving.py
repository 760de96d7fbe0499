"""Running grisk and its peers as a user would."""

import io
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent
TESTDATA = ROOT / "testdata"
STUDY, CLINIC, EXPECTED = TESTDATA / "study", TESTDATA / "clinic.tsv", TESTDATA / "expected"
SHARED = ROOT.parent / "shared" / "data"
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHONDONTWRITEBYTECODE": "",
}

needs_public_data = pytest.mark.skipif(not SHARED.exists(), reason="the public data are not beside the checkout")
needs_plink = pytest.mark.skipif(
    not (shutil.which("plink1.9") and shutil.which("plink2")), reason="PLINK is not installed"
)


def read_table(source, **options):
    text = source if isinstance(source, str) else Path(source).read_text()
    body = "".join(line for line in text.splitlines(True) if not line.startswith("#") or "\t" in line)
    texts = dict.fromkeys(["CHROM", "ID", "A1", "A2", "FID", "IID", "SNP"], str)
    options = {"sep": "\t", "dtype": texts, "keep_default_na": False, "na_values": ["NA"], "quoting": 3} | options
    return pd.read_csv(io.StringIO(body), **options)


@dataclass
class Result:
    out: str
    err: str

    @property
    def table(self):
        return read_table(self.out)

    @property
    def header(self):
        return dict(line[1:].split("=", 1) for line in self.out.splitlines() if line.startswith("#"))


def _run(arguments, stdin, status):
    feed = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}
    done = subprocess.run(arguments, capture_output=True, text=True, env=ENVIRONMENT, timeout=240, **feed)
    assert "Traceback" not in done.stderr and "Warning:" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return Result(done.stdout, done.stderr)


def grisk(command, stdin=None, status=0):
    return _run(["grisk", *shlex.split(command)], stdin, status)


def shell(script, status=0):
    return _run(["bash", "-o", "pipefail", "-ec", script], None, status)


def refused(command, stdin=None, status=1):
    """The one error of a command that must fail and leave no file behind."""
    before = set(Path().iterdir())
    errors = [line for line in grisk(command, stdin, status).err.splitlines() if "error" in line.lower()]
    assert set(Path().iterdir()) == before
    assert len(errors) == 1, errors
    return errors[0]


def plink(command):
    done = subprocess.run([*shlex.split(command), "--memory", "2000"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

import pytest

from grisk_cli.runtime.parallel import settings
from tests.driving import STUDY, grisk


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_with(monkeypatch):
    """Set threads and block sizes for one test."""

    def change(**values):
        for name, value in values.items():
            monkeypatch.setattr(settings, name, value)

    return change


@pytest.fixture(scope="session")
def statistics(tmp_path_factory):
    path = tmp_path_factory.mktemp("shared") / "statistics.tsv"
    grisk(f"assoc --bfile {STUDY} -o {path}")
    return path


@pytest.fixture(scope="session")
def model(statistics):
    path = statistics.with_name("model.tsv")
    grisk(f"weights {statistics} --top 20 --scheme genotypic --no-clump -o {path}")
    return path

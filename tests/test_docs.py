"""The manual's commands run as they are written."""

import re
import sys
from pathlib import Path

from tests.driving import ROOT, SHARED, grisk, needs_public_data, read_table, shell


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_tutorial():
    lines = shell("\n".join(blocks("docs/tutorial.md", "sh"))).out.splitlines(True)
    assert (read_table("".join(lines[:3])).AUC > 0.78).all()
    person = read_table("".join(lines[3:]))
    assert len(person) == 1 and 0 < person["tuned:probability"][0] < 1


@needs_public_data
def test_the_tutorial_on_a_published_gwas():
    for file in (SHARED / "ukb-height").iterdir():
        Path(file.name).symlink_to(file)
    done = shell("\n".join(blocks("docs/tutorial-gwas.md", "sh")))
    assert "#heritability=0.005" in done.err
    assert len(done.table) == 5 and done.table["height:percentile"].between(0, 100).all()


def test_the_readmes_pipelines():
    grisk("simulate --preset grs-nbc --null-variants 300 --cases 1000 --controls 1000 --out s")
    for file in list(Path().glob("s.t*.*")):
        file.rename(file.name[2:])
    shell("grisk assoc --bfile train -o gwas.tsv.gz; for end in bed bim fam; do cp train.$end panel.$end; done")
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines() if "| grisk evaluate" in line]
    assert len(lines) >= 4
    for line in lines:
        assert shell(line).table.AUC.max() > 0.56


def test_the_python_example():
    Path("example.py").write_text("".join(blocks("docs/python.md", "python")))
    assert float(shell(f"{sys.executable} example.py").out.split()[1].rstrip(";")) > 0.78


def test_the_scenario_example():
    Path("s.toml").write_text(blocks("docs/commands.md", "toml")[0])
    grisk("simulate --scenario s.toml --out s")
    assert list(read_table(Path("s.truth.tsv")).MODE) == ["dominant", *["additive"] * 4, "exposure", "interaction"]


def test_the_reanalysis_makefile():
    grisk("simulate --preset roc-2a --out s")
    shell(f"make -s -f {ROOT}/examples/reanalysis/Makefile TRAIN=s.train TEST=s.test TOP=5 >&2")
    assert list(read_table(Path("results/evaluation.tsv")).MODEL) == ["additive", "nbc", "tuned"]


def test_links_between_pages_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"

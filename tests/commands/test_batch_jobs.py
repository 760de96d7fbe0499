"""What schedulers, loops and shared folders do to a command."""

import os
from pathlib import Path

import pytest

from grisk_cli.runtime import resources
from tests.driving import STUDY, grisk, read_table, refused, shell

JOINT = f"grisk weights --scheme joint --bfile {STUDY} --chr 1"


def test_joint_leaves_standard_input_alone_unless_asked(statistics):
    script = f"printf 'a\\nb\\n' | while read name; do {JOINT} -o $name.tsv; done"
    shell(script)
    assert Path("a.tsv").read_text() == Path("b.tsv").read_text()
    assert "#rank_by" not in Path("a.tsv").read_text()
    assert len(shell(f"{JOINT} --top 7 < {statistics}").table) == 7
    assert "#rank_by" in shell(f"{JOINT} - < {statistics}").out


def test_a_closed_stdin_or_stderr_is_no_error_and_a_closed_stdout_is(statistics):
    shell(f"grisk assoc --bfile {STUDY} -o closed.tsv <&- 2>&-")
    assert Path("closed.tsv").read_text() == statistics.read_text()
    assert "standard output" in shell(f"grisk assoc --bfile {STUDY} >&-", 1).err
    assert "is empty" in shell("grisk weights --all <&-", 1).err


@pytest.mark.parametrize("name", ["SLURM_CPUS_ON_NODE", "NSLOTS", "LSB_DJOB_NUMPROC", "NCPUS", "PBS_NUM_PPN", "PBS_NP"])
def test_a_schedulers_cpu_count_is_honoured(name, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(resources, "_cgroup_settings", lambda *_: iter(()))
    monkeypatch.setattr(os, "environ", {name: "3"})
    assert resources.available_cpus() == 3


def test_slurms_memory_per_cpu_is_honoured(monkeypatch):
    monkeypatch.setattr(os, "environ", {"SLURM_MEM_PER_CPU": "100", "SLURM_CPUS_ON_NODE": "3"})
    assert resources.available_memory() == 300 * 2**20


def test_a_replaced_file_keeps_its_group(statistics):
    others = [group for group in ([4242] if os.geteuid() == 0 else os.getgroups()) if group != os.getegid()]
    if not others:
        pytest.skip("this user has one group")
    Path("shared.tsv").touch(0o640)
    os.chown("shared.tsv", -1, others[0])
    grisk(f"weights {statistics} --top 3 -o shared.tsv")
    assert os.stat("shared.tsv").st_gid == others[0] and len(read_table(Path("shared.tsv"))) == 3


def test_an_output_that_names_a_folder_is_refused(statistics):
    for command in (f"weights {statistics} --top 3", "simulate --preset roc-1"):
        assert "names a folder" in refused(f"{command} -o new/", status=2)


def test_absurd_sizes_are_refused_at_once():
    assert "--bags" in refused(f"forward-roc --bfile {STUDY} --bags 1000000000", status=2)
    values = [round(0.1 + number / 20_000, 6) for number in range(10_000)]
    Path("s.toml").write_text(f"[[loci]]\nodds_ratio = {values}\nfrequency = {values}\n")
    assert "100,000,000 loci" in refused("simulate --scenario s.toml --out s")


def test_commands_that_read_no_genotypes_never_load_numba(statistics, model):
    grisk(f"score {model} --bfile {STUDY} --in-sample -o scores.tsv")
    for command in (f"weights {statistics} --top 5", "evaluate scores.tsv"):
        imported = shell(f"PYTHONPROFILEIMPORTTIME=1 grisk {command}").err
        assert "pyarrow" in imported and "numba" not in imported

"""What every command promises of its files, pipes and exit codes."""

import gzip
import os
import pty
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from grisk_cli.runtime.resources import available_cpus
from tests.driving import CLINIC, ENVIRONMENT, STUDY, grisk, refused, shell

COMMANDS = ["assoc", "weights", "nbc", "forward-roc", "tune", "score", "evaluate", "simulate"]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("large") / "s"
    grisk(f"simulate --preset grs-nbc --cases 200 --controls 200 --null-variants 60000 --out {prefix}")
    return f"{prefix}.train"


def start(command, **options):
    return subprocess.Popen(
        ["grisk", *command.split()],
        env=ENVIRONMENT,
        **{"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE} | options,
    )


def test_outputs_can_be_files_gzip_or_devices(statistics):
    command = f"assoc --bfile {STUDY} --quiet -o"
    assert grisk(f"{command} out.tsv.gz").err == ""
    assert gzip.decompress(Path("out.tsv.gz").read_bytes()) == statistics.read_bytes()
    assert Path("out.tsv.gz").read_bytes()[4:8] == bytes(4)  # no time stamp
    assert grisk(f"{command} /dev/stdout").out == statistics.read_text()
    assert grisk(f"{command} /dev/null").out == ""
    assert shell("grisk weights --top 3 < out.tsv.gz").out == grisk(f"weights {statistics} --top 3").out


def test_an_output_never_replaces_an_input(statistics):
    Path("s.tsv").write_text(statistics.read_text())
    Path("link.tsv").symlink_to("s.tsv")
    for command in (
        "weights s.tsv --top 3 -o link.tsv",
        f"assoc --bfile {STUDY} -o {STUDY}.fam",
        f"assoc --bfile {STUDY} --pheno s.tsv -o ./s.tsv",
    ):
        assert "would be overwritten" in refused(command, status=2)
    assert "would be overwritten" in shell("grisk weights --top 3 -o s.tsv < s.tsv", status=2).err
    assert "does not exist" in refused(f"assoc --bfile {STUDY} -o nowhere/out.tsv")
    assert Path("s.tsv").read_text() == statistics.read_text()


def test_a_closed_pipe_ends_quietly(large):
    result = shell(f"grisk assoc -q --bfile {large} | head -1", status=141)
    assert result.out.startswith("CHROM") and result.err == ""


def test_a_full_disk_keeps_the_old_file(large):
    Path("out.tsv").write_text("old")
    process = start(
        f"assoc -q --bfile {large} -o out.tsv",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert process.communicate()[1] == b"grisk assoc: error: out.tsv: File too large\n" and process.returncode == 1
    assert os.listdir() == ["out.tsv"] and Path("out.tsv").read_text() == "old"
    assert "No space left" in refused(f"assoc --bfile {STUDY} -o /dev/full")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_leaves_no_output(number, status):
    os.mkfifo("model.tsv")  # the command waits for it with its log half written
    process = start(
        f"score -q model.tsv --bfile {STUDY} --match-log out.tsv",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("model.tsv", "w"):
        assert len(os.listdir()) == 2
        process.send_signal(number)
        assert process.communicate()[1] == b"" and process.returncode == status
    assert [name for name in os.listdir() if number != signal.SIGKILL or not name.startswith(".")] == ["model.tsv"]


@pytest.mark.parametrize("consumed", [1, 70_001, 500_000])
def test_a_killed_stage_cannot_pass_for_a_finished_one(large, consumed):
    process = start(f"assoc -q --bfile {large}", stdout=subprocess.PIPE)
    seen = process.stdout.read(consumed)
    time.sleep(0.1)  # until it blocks on the full pipe
    process.kill()
    assert "cut off" in refused("weights --top 3 -o out.tsv", (seen + process.stdout.read()).decode())


def test_every_reader_refuses_a_short_last_row(statistics, model):
    scores = grisk(f"score {model} --bfile {STUDY}").out
    for command, text in (
        ("nbc --all", statistics.read_text()),
        (f"score --bfile {STUDY}", model.read_text()),
        ("evaluate", scores),
    ):
        assert "cut off" in refused(command, text[: text.rindex("\t")])
        assert "final newline" in refused(command, text.rstrip())


def test_a_failure_upstream_gives_no_result_downstream():
    result = shell(
        f"grisk assoc --bfile {STUDY} --pheno {CLINIC} | grisk weights --top 5 | "
        f"grisk score --bfile {STUDY} | grisk evaluate",
        status=1,
    )
    assert result.out == "" and "--pheno-name" in result.err


def test_on_a_terminal(model):
    screen, terminal = pty.openpty()
    assert b"give the statistics" in start("weights --top 3", stdin=terminal).communicate()[1]
    Path("scores.tsv").write_text(grisk(f"score {model} --bfile {STUDY} --in-sample").out.replace("model", "[bold]x"))
    assert start("evaluate scores.tsv -o out.tsv", stderr=terminal).wait() == 0
    shown = os.read(screen, 10_000).decode()
    assert "AUC_LO" in shown and "[bold]x" in shown


@pytest.mark.parametrize(
    "arguments",
    ["--chr 5-1", "--shard 0/2", "--maf nan", "--plot x.jpg", "--exclude-range 6", "--pheno-name y", "--threads 0"],
)
def test_bad_usage_exits_with_2(arguments):
    assert arguments.split()[0] in refused(f"assoc --bfile {STUDY} {arguments}", status=2)


def test_help_version_and_completion_load_no_heavy_library():
    assert all(f"grisk {command} " in grisk(f"{command} --help").out.split("Example")[1] for command in COMMANDS)
    assert grisk("--version").out.startswith("grisk 0.")
    assert "forward-roc" in shell("_GRISK_COMPLETE=bash_complete COMP_WORDS='grisk for' COMP_CWORD=1 grisk").out
    imports = shell(f"{sys.executable} -X importtime -m grisk_cli --help").err
    assert "click" in imports and not any(name in imports for name in ("numpy", "pyarrow", "numba", "rich"))


def test_threads_follow_the_jobs_allocation(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert available_cpus() == 1
    script = "from grisk_cli.api import settings; print(settings.threads)"
    assert shell(f"taskset -c {min(os.sched_getaffinity(0))} {sys.executable} -c '{script}'").out == "1\n"

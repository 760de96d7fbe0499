"""The kernel cache never runs other code than the source's, and never stops a run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.driving import ENVIRONMENT, ROOT, grisk, shell

# Prints the kernel's result, and how many times it came from the cache.
RUN = "import made_up; print(made_up.answer(1), sum(made_up.answer.stats.cache_hits.values()))"
FULL_QUOTA = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); "


def install(added):
    """Every version has the same size and time stamp, as after unpacking a wheel."""
    Path("made_up.py").write_text(
        "from callee import added\nfrom grisk_cli.kernels.jit import kernel\n\n@kernel\ndef answer(x):\n    return "
        "added(x)\n"
    )
    Path("callee.py").write_text(
        f"from grisk_cli.kernels.jit import inline\n\n@inline\ndef added(x):\n    return x + {added}\n"
    )
    for file in Path().glob("*.py"):
        os.utime(file, (1e9, 1e9))


def start(before="", **variables):
    environment = ENVIRONMENT | {"NUMBA_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", before + RUN], env=environment, text=True, **pipes)


def finish(process):
    out, err = process.communicate()
    assert process.returncode == 0, err
    return tuple(map(int, out.split()))


def run(before="", **variables):
    return finish(start(before, **variables))


def entries():
    return [file for file in Path("cache").rglob("*") if file.is_file()]


def test_an_upgrade_whose_first_run_cannot_write_never_runs_the_old_kernel():
    install(1)
    assert [run(), run()] == [(2, 0), (2, 1)]
    install(5)
    assert run(FULL_QUOTA) == (6, 0) and len(entries()) == 1
    assert [run(), run()] == [(6, 0), (6, 1)]


def test_two_kinds_of_cpu_on_one_cold_cache_each_get_their_own_entry():
    install(1)
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert list(map(finish, [start(), start(**generic)])) == [(2, 0), (2, 0)]
    one, other = entries()
    assert run() == run(**generic) == (2, 1)
    one.write_bytes(other.read_bytes())  # even under its name, another CPU's code is not taken
    assert sorted([run(), run(**generic)]) == [(2, 0), (2, 1)]


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:900] + bytes(200) + data[1100:]]
)
def test_a_damaged_entry_is_compiled_again_and_replaced(damage):
    install(1)
    run()
    (entry,) = entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [run(), run()] == [(2, 0), (2, 1)]


@pytest.mark.parametrize("private", ["CompileResult._rebuild", "CompileResult._reduce"])
def test_kernels_run_when_numbas_private_parts_change(private):
    install(1)
    before = f"from numba.core.compiler import CompileResult; del {private}; "
    assert [run(before), run(before)] == [(2, 0), (2, 0)]


def test_warm_up_leaves_an_entry_for_every_kernel_and_needs_a_folder():
    folder = Path(grisk("warm-up").out.strip())
    sources = (ROOT / "grisk_cli/kernels").glob("*.py")
    kernels = [
        f"{file.stem}.{name}" for file in sources for name in re.findall(r"@\w*kernel\ndef (\w+)", file.read_text())
    ]
    assert len(kernels) > 40 and [name for name in kernels if not any(folder.glob(f"{name}-*"))] == []
    Path("file").touch()
    assert "cannot be written" in shell("NUMBA_CACHE_DIR=file/cache grisk warm-up", 1).err

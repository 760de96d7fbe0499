"""Timing whole commands: wall clock, and peak memory from GNU time."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

THREADS = 2
SLOW = 30  # seconds; a command that takes longer runs once
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in _UNSET}
ENVIRONMENT["SLURM_CPUS_PER_TASK"] = str(
    THREADS
)  # every grisk command, and the Python interface, take this as --threads


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # summed over the stages of a pipe
    output: str
    cpu: float  # seconds


def run(command: str) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        stages = [
            f"/usr/bin/time -f '%M %U %S' -o {scratch}/{number} {stage}"
            for number, stage in enumerate(command.split(" | "))
        ]
        started = time.perf_counter()
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", " | ".join(stages)],
            env=ENVIRONMENT,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            raise SystemExit(f"{command}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        kilobytes, user, system = np.sum([np.loadtxt(file) for file in Path(scratch).iterdir()], axis=0)
        return Cost(seconds, kilobytes * 1024 / 1e6, done.stdout, user + system)


def measure(command: str, repeats: int = 3) -> Cost:
    """The median time. Outputs, all named out.* or peer.*, are removed first so that no run pays for replacing them."""
    costs = []
    for _ in range(repeats):
        for file in Path().glob("peer.*" if command.startswith(("plink", "bash")) else "out.*"):
            shutil.rmtree(file) if file.is_dir() else file.unlink()
        costs.append(run(command))
        if costs[0].seconds > SLOW:
            break
    return Cost(
        statistics.median(cost.seconds for cost in costs),
        max(cost.megabytes for cost in costs),
        costs[-1].output,
        statistics.median(cost.cpu for cost in costs),
    )


def print_row(*cells: object, header: bool = False) -> None:
    print(f"| {' | '.join(map(str, cells))} |" + (f"\n{'|---' * len(cells)}|" if header else ""), flush=True)

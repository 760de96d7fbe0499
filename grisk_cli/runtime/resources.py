"""What this job may use, and the limits of the program."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from grisk_cli.errors import GriskError

LIMITS = {"people": 5_000_000, "variants": 100_000_000, "score columns": 10_000}
# What SLURM, SGE, LSF, PBS Pro and Torque say that a job has.
_CPU_COUNTS = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NSLOTS",
    "LSB_DJOB_NUMPROC",
    "NCPUS",
    "PBS_NUM_PPN",
    "PBS_NP",
)


def _allocated(name: str) -> int:
    """0 if the scheduler does not say."""
    return int(text) if (text := os.environ.get(name, "").strip()).isdecimal() else 0


def _cgroup_settings(name: str, controller: str = "") -> Iterator[list[str]]:
    """The words of a control file in this process's cgroup and those above it. Version 2 has no controller."""
    listing = Path("/proc/self/cgroup")
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            for folder in (Path(path), *Path(path).parents):
                file = Path(f"/sys/fs/cgroup/{controller}{folder}/{name}")
                if os.access(file, os.R_OK):
                    yield file.read_text().split()


def available_cpus() -> int:
    """The least of the CPU affinity, the cgroup quota and the scheduler's allocation."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    old_style = zip(
        _cgroup_settings("cpu.cfs_quota_us", "cpu"), _cgroup_settings("cpu.cfs_period_us", "cpu"), strict=False
    )
    for quota, period in [*_cgroup_settings("cpu.max"), *(quota + period for quota, period in old_style)]:
        if quota.isdigit():
            counts.append(int(quota) // int(period))
    return max(1, min([*counts, *filter(None, map(_allocated, _CPU_COUNTS))]))


def available_memory() -> int:
    """Bytes: the least of the machine's memory, the cgroup limit and the scheduler's allocation."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for (limit,) in [*_cgroup_settings("memory.max"), *_cgroup_settings("memory.limit_in_bytes", "memory")]:
        if limit.isdigit():
            sizes.append(int(limit))
    cpus = _allocated("SLURM_CPUS_PER_TASK") or _allocated("SLURM_CPUS_ON_NODE") or 1
    allocations = (_allocated("SLURM_MEM_PER_NODE"), _allocated("SLURM_MEM_PER_CPU") * cpus)
    return min([*sizes, *(mebibytes << 20 for mebibytes in allocations if mebibytes)])


def require_memory(size: float, job: str, remedy: str) -> None:
    if size > (available := available_memory()):
        raise GriskError(f"{job} needs about {size / 1e6:,.0f} MB and this job has {available / 1e6:,.0f} MB; {remedy}")


def require_within_limit(count: int, what: str) -> None:
    if count > LIMITS[what]:
        raise GriskError(f"{count:,} {what} are more than the limit of {LIMITS[what]:,}; split the job")


@cache
def recycle_blocks() -> None:
    """For work that makes and frees blocks of some MB without pause.

    glibc would return each to the system, and fault it in again. Once it has freed a large one, it keeps smaller ones.
    """
    bytes(30_000_000)

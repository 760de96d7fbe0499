"""What this job may use, and the limits of the program."""

import os
from collections.abc import Iterator
from pathlib import Path

from grisk_cli.errors import GriskError

LIMITS = {"people": 5_000_000, "variants": 100_000_000, "score columns": 10_000}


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
    """The least of the CPU affinity, the cgroup quota and SLURM's allocation."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    old_style = zip(
        _cgroup_settings("cpu.cfs_quota_us", "cpu"), _cgroup_settings("cpu.cfs_period_us", "cpu"), strict=False
    )
    for quota, period in [*_cgroup_settings("cpu.max"), *(quota + period for quota, period in old_style)]:
        if quota.isdigit():
            counts.append(int(quota) // int(period))
    if (allocated := os.environ.get("SLURM_CPUS_PER_TASK", "")).isdigit():
        counts.append(int(allocated))
    return max(1, min(counts))


def available_memory() -> int:
    """Bytes: the least of the machine's memory, the cgroup limit and SLURM's allocation."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for (limit,) in [*_cgroup_settings("memory.max"), *_cgroup_settings("memory.limit_in_bytes", "memory")]:
        if limit.isdigit():
            sizes.append(int(limit))
    if (allocated := os.environ.get("SLURM_MEM_PER_NODE", "")).isdigit() and int(allocated):
        sizes.append(int(allocated) << 20)
    return min(sizes)


def require_memory(size: float, job: str, remedy: str) -> None:
    if size > (available := available_memory()):
        raise GriskError(f"{job} needs about {size / 1e6:,.0f} MB and this job has {available / 1e6:,.0f} MB; {remedy}")


def require_within_limit(count: int, what: str) -> None:
    if count > LIMITS[what]:
        raise GriskError(f"{count:,} {what} are more than the limit of {LIMITS[what]:,}; split the job")

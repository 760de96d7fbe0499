"""Checking that the shards of a scan are all there, once each."""

from collections import Counter
from dataclasses import dataclass

from grisk_cli.errors import GriskError, listing


@dataclass
class Run:
    """Consecutive rows from one run of `assoc`, or one table from elsewhere."""

    source: str
    shard: str | None
    rows: int = 0


def check_shards(runs: list[Run]) -> None:
    """A shard whose variants were all filtered out has no row to name it, so it stands in for any one."""
    named = Counter(run.shard for run in runs if run.shard)
    if not named:
        return
    totals = {int(shard.split("/")[1]) for shard in named}
    if len(totals) > 1 or any(run.shard is None for run in runs):
        raise GriskError(
            f"the tables are not shards of one run: they hold {listing(run.shard or 'a whole run' for run in runs)}"
        )
    if twice := [shard for shard, count in named.items() if count > 1]:
        raise GriskError(
            f"shard {twice[0]} comes twice, in {listing(run.source for run in runs if run.shard == twice[0])}"
        )
    total = totals.pop()
    missing = [f"{number}/{total}" for number in range(1, total + 1) if f"{number}/{total}" not in named]
    if len(missing) > sum(run.shard == "" for run in runs):
        raise GriskError(f"shard {listing(missing)} is missing; give the tables of all {total} shards")

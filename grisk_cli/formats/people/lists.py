"""The two lists of a split, as PLINK's --keep takes them too."""

import contextlib

import numpy as np

from grisk_cli.formats.text.writing import format_rows
from grisk_cli.population.splitting import Partition
from grisk_cli.runtime.files import Path, create, require_file_name


def partition_files(prefix: Path) -> list[str]:
    require_file_name(prefix)
    return [f"{prefix}.train.txt", f"{prefix}.test.txt"]


def write_partition(prefix: Path, partition: Partition) -> None:
    """Neither appears until both are whole, since a new list beside an old one would leak."""
    with contextlib.ExitStack() as stack:
        for path, members in zip(partition_files(prefix), (partition.train, partition.test), strict=True):
            people, file = partition.relatives.people[np.flatnonzero(members)], stack.enter_context(create(path))
            file.write(format_rows([people.fid, people.iid]))
            file.flush()

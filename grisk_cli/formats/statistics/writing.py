"""Writing the statistics table."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from grisk_cli.data.statistics import COUNTS, P_COLUMNS, STATUSES, Statistics
from grisk_cli.data.texts import repeated
from grisk_cli.errors import require_kind
from grisk_cli.formats.text.streams import write_text
from grisk_cli.formats.text.writing import format_header, format_rows
from grisk_cli.runtime.files import Path
from grisk_cli.runtime.parallel import ordered_map, spans


def format_statistics(statistics: Statistics, shard: str | None = None) -> tuple[bytes, bytes]:
    """The header and the rows."""
    from grisk_cli.kernels import digits

    variants, count = statistics.variants, len(statistics)
    whole = ("N", *COUNTS)
    styles = [
        digits.NEG_LOG10 if name in P_COLUMNS else digits.WHOLE if name in whole else digits.ROUNDED
        for name in statistics.columns
    ]
    offsets, text = digits.format_numbers(np.array(list(statistics.columns.values()), float), np.array(styles))
    numbers = pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(text))
    constants = statistics.constants() | ({"SHARD": shard} if shard else {})
    ending = repeated("\t".join(map(str, constants.values())), count)
    rows = format_rows([*variants.columns().values(), numbers, pa.array(STATUSES).take(statistics.status), ending])
    return format_header([*variants.columns(), *statistics.columns, "FIT", *constants]), rows


def write_formatted(path: Path, parts: Iterable[tuple[bytes, bytes]]) -> None:
    """Write the results of `format_statistics` under the first one's header."""

    def blocks() -> Iterator[bytes]:
        for number, (header, rows) in enumerate(parts):
            yield rows if number else header + rows

    write_text(path, blocks())


def write_statistics(path: Path, statistics: Statistics) -> None:
    require_kind("statistics", statistics, Statistics)
    parts = spans(len(statistics), 8192) or [slice(0, 0)]
    write_formatted(path, ordered_map(lambda part: format_statistics(statistics[part]), parts))

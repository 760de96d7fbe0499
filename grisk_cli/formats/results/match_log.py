"""The match log: the fate of each row of each model."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from grisk_cli.data.texts import repeated
from grisk_cli.data.variants import Variants
from grisk_cli.formats.text.writing import format_header, format_rows
from grisk_cli.genotypes.match import FATES, Match
from grisk_cli.runtime.parallel import spans


def match_log_lines(name: str, variants: Variants, match: Match, among: Variants, header: bool) -> Iterator[bytes]:
    for part in spans(len(variants), 100_000):
        piece = match[part]
        by = pa.array(piece.by_position.astype(np.int8), mask=~piece.found)
        columns = {
            "MODEL": repeated(name, len(by)),
            **variants[part].columns(),
            "FATE": pa.array(FATES).take(piece.fates()),
            "MATCHED_BY": pa.array(["id", "position"]).take(by),
            "FILESET_ID": among.id.take(pa.array(piece.rows, mask=~piece.found)),
        }
        yield (format_header(columns) if header and not part.start else b"") + format_rows(columns.values())

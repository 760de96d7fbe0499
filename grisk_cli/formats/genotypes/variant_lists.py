"""Lists of variant IDs."""

import pyarrow as pa

from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.dialect import column_key
from grisk_cli.runtime.files import Path

VARIANT_ID_NAMES = ("ID", "SNP", "rsID", "SNPID", "MarkerID", "MarkerName", "variant_id", "variant")


def read_variant_list(path: Path) -> pa.Array:
    """IDs, in any layout; or the ID column of a table or a .bim."""
    known = set(map(column_key, VARIANT_ID_NAMES))
    table = TextTable(path, lambda keys: not known.isdisjoint(keys))
    place = table.find(*VARIANT_ID_NAMES) if table.has_header else 1 if str(path).endswith(".bim") else None
    return table.words() if place is None else table.read([place]).text(place)

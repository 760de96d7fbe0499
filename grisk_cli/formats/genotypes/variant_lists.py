"""Lists of variant IDs."""

import pyarrow as pa

from grisk_cli.data.variants import Variants, gather
from grisk_cli.formats.genotypes.plink import read_sites
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.dialect import column_key
from grisk_cli.runtime.files import Path

VARIANT_ID_NAMES = ("ID", "SNP", "rsID", "SNPID", "MarkerID", "MarkerName", "variant_id", "variant")


def read_variant_list(path: Path, by_site: bool = False) -> pa.Array | Variants:
    """IDs, in any layout; or the ID column of a table or a .bim. With `by_site`, a .bim's or .pvar's whole variants."""
    if by_site and str(path).endswith((".bim", ".pvar", ".pvar.zst")):
        return gather((chunk, {}) for chunk in read_sites(str(path)))[0]
    known = set(map(column_key, VARIANT_ID_NAMES))
    table = TextTable(path, lambda keys: not known.isdisjoint(keys))
    place = table.find(*VARIANT_ID_NAMES) if table.has_header else 1 if str(path).endswith(".bim") else None
    return table.words() if place is None else table.read([place]).text(place)

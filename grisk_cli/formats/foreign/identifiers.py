"""IDs that spell out a variant, such as `chr1:123:A:G` or `1_123_A_G_b38`."""

import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.texts import text_buffers
from grisk_cli.data.variants import Variants

SITE_ID = (
    r"^(?i:(?:chr)?(?P<chrom>\d{1,2}|XY|X|Y|MT?)[:_-](?P<pos>\d{1,9})"
    r"(?:[:_-](?P<first>[ACGT]+)[:_/-](?P<second>[ACGT]+))?)(?:[:_].*)?$"
)


def spelled_sites(ids: pa.Array) -> Variants | None:
    """What each ID says, with its last allele as A1. None if no ID says anything."""
    offsets, data = text_buffers(ids)
    text = data[offsets[0] : offsets[-1]].tobytes()
    if not any(mark in text for mark in (b":", b"_", b"-")):  # far faster than the pattern
        return None
    found = pc.extract_regex(ids, SITE_ID)
    if found.null_count == len(found):
        return None
    chrom, pos, first, second = (field.fill_null("") for field in found.flatten())
    a1, a2 = (pc.if_else(pc.equal(allele, ""), ".", pc.ascii_upper(allele)) for allele in (second, first))
    return Variants(chrom, pc.utf8_lpad(pos, 1, "0").cast(pa.int32()).to_numpy(), ids, a1, a2)

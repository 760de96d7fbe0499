"""GWAS-VCF keeps a study's numbers in one column, under the keys that each row's FORMAT lists."""

import re
from dataclasses import replace

import pyarrow.compute as pc

from grisk_cli.data.texts import repeated
from grisk_cli.errors import GriskError, listing, option
from grisk_cli.formats.text.cells import Rows
from grisk_cli.formats.text.delimited import TextTable

FIELDS = ("ES", "SE", "LP", "AF", "EZ", "SS", "NC", "SI", "RSID")
_SYNONYMS = {"NS": "SS", "ID": "RSID"}


def study_column(table: TextTable, named: int | None) -> int:
    studies = range(table.place("FORMAT") + 1, len(table.names))
    if not any({"ES", "EZ"} & set(cells[studies.start - 1].split(":")) for cells in table.sample() if len(cells) > 8):
        raise GriskError(f"{table.source} is a VCF without effect sizes (ES), so it holds no statistics")
    if named is None and len(studies) != 1:
        raise GriskError(
            f"{table.source} holds the studies {listing(table.names[studies.start :])}; "
            f"choose one with {option('columns', 'BETA=NAME')}"
        )
    return studies.start if named is None else named


def stated_sizes(table: TextTable) -> dict[str, float]:
    """From the header of a file with one study."""
    roles = {"TotalSamples": "N", "TotalCases": "N_CASES", "TotalControls": "N_CONTROLS"}
    found = re.findall(rf'({"|".join(roles)})="?([0-9]+)', "\n".join(table.notes()))
    return {roles[key]: float(count) for key, count in found} if len(dict(found)) == len(found) else {}


def unpacked(rows: Rows, keys_at: int, study: int) -> Rows:
    """With a column for each of FIELDS after the table's own."""
    keys, fields = rows.text(keys_at), dict.fromkeys(FIELDS, repeated("", len(rows)))
    for spelling in keys.unique().to_pylist():
        names = [_SYNONYMS.get(name, name) for name in spelling.split(":")]
        padded = pc.binary_join_element_wise(rows.text(study), ":" * len(names), "")  # a row may drop its last values
        values, here = pc.split_pattern(padded, ":"), pc.equal(keys, spelling)
        for number, name in enumerate(names):
            if name in fields:
                fields[name] = pc.if_else(here, pc.list_element(values, number), fields[name])
    columns = dict(enumerate(fields.values(), len(rows.names)))
    return replace(rows, names=[*rows.names, *FIELDS], columns=rows.columns | columns)

"""The names of chromosomes."""

import re

import pyarrow as pa
import pyarrow.compute as pc

HUMAN_AUTOSOMES = 22
NUMBERED_AFTER_AUTOSOMES = ("X", "Y", "XY", "MT")
_ALIASES = {
    "X": "X",
    "Y": "Y",
    "XY": "XY",
    "MT": "MT",
    "M": "MT",
    "0X": "X",  # PLINK can pad every name to two characters
    "0Y": "Y",
    "0M": "MT",
    "PAR1": "XY",
    "PAR2": "XY",
    "": "0",
    "NA": "0",
    ".": "0",
}


def chromosome_name(label: str, autosomes: int | None = None) -> str:
    """`chr01` is `1`. Given the number of autosomes, the next four numbers are X, Y, XY and MT."""
    bare = label.upper().removeprefix("CHR")
    if number := re.fullmatch(r"([0-9]{1,9})(\.0*)?", bare):
        code = int(number[1])
        if autosomes is not None and autosomes < code <= autosomes + len(NUMBERED_AFTER_AUTOSOMES):
            return NUMBERED_AFTER_AUTOSOMES[code - autosomes - 1]
        return str(code)
    return _ALIASES.get(bare, label)


def distinct_labels(labels: pa.Array) -> pa.Array:
    """Chromosomes come in runs, so this is far faster than hashing every label."""
    return pc.run_end_encode(labels).values.unique()


def chromosome_names(labels: pa.Array, autosomes: int | None = None) -> pa.Array:
    distinct = distinct_labels(labels)
    names = pa.array([chromosome_name(label, autosomes) for label in distinct.to_pylist()], pa.string())
    return labels if names.equals(distinct) else names.take(pc.index_in(labels, distinct))

"""Our own model files: the header that all kinds share, and the table of kinds."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from grisk_cli.data.fingerprint import read_fingerprints, spell_fingerprints
from grisk_cli.data.models import Model, WeightModel
from grisk_cli.data.structured import GroupsModel, NetworkModel
from grisk_cli.errors import GriskError, require_kind
from grisk_cli.formats.foreign.columns import header_test, named_columns
from grisk_cli.formats.models.calibration import calibration_notes, read_calibration
from grisk_cli.formats.models.groups import group_columns, read_groups
from grisk_cli.formats.models.networks import network_columns, read_network
from grisk_cli.formats.models.predictors import exposure_notes
from grisk_cli.formats.models.published import read_published
from grisk_cli.formats.models.weights import read_weights, weights_notes
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.writing import write_table
from grisk_cli.runtime.files import STANDARD, Path

FORMAT_VERSION = 2


_STATED = ("trait", "genome_build")


@dataclass(frozen=True, eq=False)
class _Kind:
    read: Callable[[TextTable, dict[str, str]], Model]  # takes its own lines out of the header
    columns: Callable[[Any], dict[str, Any]]
    notes: Callable[[Any], dict[str, object]] = exposure_notes


_KINDS = {
    WeightModel.kind: _Kind(read_weights, WeightModel.columns, weights_notes),
    GroupsModel.kind: _Kind(read_groups, group_columns),
    NetworkModel.kind: _Kind(read_network, network_columns),
}


def model_name(path: Path) -> str:
    """The file's name without its compression's ending and its extension."""
    return (
        "SCORE"
        if path == STANDARD
        else " ".join(os.path.splitext(re.sub(r"\.(b?gz|bz2|zst|zip)$", "", os.path.basename(path)))[0].split())
    )


def read_models(*paths: Path, columns: Mapping[str, str | int] | None = None) -> Iterator[tuple[str, Model]]:
    """Each model and its name, read only when it is asked for. A PLINK score file may hold several."""
    named = named_columns(columns)
    for path in paths:
        table = TextTable(path, header_test(named))
        pairs = (re.split(r"\s*=\s*", note, maxsplit=1) for note in table.notes())
        notes = {pair[0]: pair[1] for pair in pairs if len(pair) == 2}
        if "grisk_model" in notes or table.find("W_MISSING") is not None:
            yield model_name(path), _read_own(table, notes)
        else:
            yield from read_published(table, model_name(path), notes, named)


def _read_own(table: TextTable, notes: dict[str, str]) -> Model:
    if (version := notes.pop("grisk_model", "1")) not in map(str, range(1, FORMAT_VERSION + 1)):
        raise GriskError(
            f"{table.source} is a model of format {version}, "
            f"and this grisk reads up to format {FORMAT_VERSION}; upgrade grisk"
        )
    if not table.has_header or not table.sample():
        raise GriskError(
            f"{table.source} has no rows below its header: it is cut off, or the command that wrote it failed"
        )
    if not (rows := notes.pop("rows", "")).isdecimal() and version != "1":
        raise GriskError(f"{table.source}: the header's #rows is missing or not a count; write or copy it again")
    table.require_whole(int(rows) if rows.isdecimal() else -1)
    if (kind := notes.pop("kind", "weights")) not in _KINDS:
        raise GriskError(f"{table.source}: #kind={kind} is not one of {', '.join(_KINDS)}")
    model, stated = _KINDS[kind].read(table, notes), dict[str, Any]({key: notes.pop(key, None) for key in _STATED})
    stated["trained_on"] = read_fingerprints(table.source, notes.pop("trained_on", ""))
    return replace(model, calibration=read_calibration(table.source, notes), about=notes, **stated)


def write_model(path: Path, model: Model) -> None:
    kind = _KINDS[require_kind("model", model, Model).kind]
    columns = kind.columns(model)
    notes: dict[str, object] = {"grisk_model": FORMAT_VERSION, "kind": model.kind, "rows": len(columns["ID"])}
    notes |= {key: value for key in _STATED if (value := getattr(model, key))} | model.about | kind.notes(model)
    notes |= {"trained_on": spell_fingerprints(model.trained_on)} if model.trained_on else {}
    write_table(path, columns, notes | calibration_notes(model.calibration))

"""The table of a `groups` model: one row per risk group, with its rule spelled out."""

from typing import Any

from grisk_cli.data.models import Model
from grisk_cli.data.structured import RELATIONS, Group, GroupsModel, RiskPath, Split
from grisk_cli.formats.models.predictors import Predictors, predictor_cells
from grisk_cli.formats.text.cells import Rows
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.writing import record_columns

_WHOLE = ("PATH", "STEP", "GROUP", "PARENT", "CASES", "CONTROLS")


def _clause(model: GroupsModel, split: Split, upper: bool) -> str:
    name = model.predictor_name(split.predictor)
    if split.predictor >= len(model.variants):
        relation, value = model.condition(split, upper)
        return f"{name} {relation.replace('_', ' ')} {value}"
    a1, a2 = model.variants.a1[split.predictor], model.variants.a2[split.predictor]
    genotypes = [f"{a2}/{a2}", f"{a2}/{a1}", f"{a1}/{a1}"]
    cut = int(split.value) + 1
    return f"{name} {' or '.join(genotypes[cut:] if upper else genotypes[:cut])}"


def _records(model: GroupsModel) -> list[dict[str, Any]]:
    records = []
    for path_number, path in enumerate(model.paths, 1):
        rules = [""]
        for number, group in enumerate(path.groups, 1):
            split = path.splits[group.step - 1]
            rules.append(" & ".join(filter(None, [rules[group.parent], _clause(model, split, group.upper)])))
            relation, value = model.condition(split, group.upper)
            records.append(
                {"PATH": path_number, "STEP": group.step, "GROUP": number, "PARENT": group.parent}
                | predictor_cells(model, split.predictor)
                | {"RELATION": relation, "VALUE": value, "CASES": group.cases, "CONTROLS": group.controls}
                | {"LR": group.likelihood_ratio, "RULE": rules[-1]}
            )
    return records


def group_columns(model: GroupsModel) -> dict[str, Any]:
    return record_columns(_records(model))


def read_groups(table: TextTable, notes: dict[str, str]) -> Model:
    rows = table.read(range(len(table.names)))
    predictors = Predictors(table, rows, notes)
    whole = list(zip(*(rows.positions(table.place(name)).tolist() for name in _WHOLE), strict=True))
    ratios = rows.finite(table.place("LR"))
    rows.refuse(ratios <= 0, table.place("LR"), "but a likelihood ratio is positive")
    paths: dict[int, RiskPath] = {}
    for row in sorted(range(len(rows)), key=whole.__getitem__):
        path_number, step, number, parent, cases, controls = whole[row]
        path = paths.setdefault(path_number, RiskPath([], []))
        split, upper = _read_split(table, rows, row, predictors)
        if step == len(path.splits) + 1:
            path.splits.append(split)
        parent_step = path.groups[parent - 1].step if 0 < parent <= len(path.groups) else 0 if parent == 0 else -1
        if (
            number != len(path.groups) + 1
            or not step == len(path.splits) == parent_step + 1
            or path.splits[-1:] != [split]
        ):
            rows.fail(row, f"group {number} does not follow from the groups before it; a row is missing or was changed")
        path.groups.append(Group(step, parent, upper, cases, controls, float(ratios[row])))
    return GroupsModel(**vars(predictors.model), paths=list(paths.values()))


def _read_split(table: TextTable, rows: Rows, row: int, predictors: Predictors) -> tuple[Split, bool]:
    predictor = int(predictors.of_row[row])
    exposure = predictors.model.exposure(predictor)
    levels = exposure.levels if exposure else None
    relation, value = (rows.text(table.place(name))[row].as_py() for name in ("RELATION", "VALUE"))
    try:
        upper = bool([RELATIONS[levels is not None, side] for side in (False, True)].index(relation))
        return Split(predictor, levels.index(value) if levels else float(value.replace(",", "."))), upper
    except ValueError:
        rows.fail(row, f"cannot read the condition {relation} {value}")

"""Checking a table against itself. A column's name can promise one thing while its numbers show another."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from grisk_cli.errors import GriskError, option
from grisk_cli.formats.foreign.columns import P_ROLES, Columns

_FEWEST = 5  # values, before their look means anything
_SAMPLE = 2000


def _sample(*columns: np.ndarray) -> list[np.ndarray]:
    """Evenly spaced rows in which every column is finite."""
    step = max(1, len(columns[0]) // _SAMPLE)
    known = np.isfinite([column[::step] for column in columns]).all(axis=0)
    return [column[::step][known] for column in columns]


def looks_like_ratios(effects: np.ndarray) -> bool:
    """None negative, and gathered about 1, as logs never are. Counts of alleles, and equal weights, are not."""
    (values,) = _sample(effects)
    if len(values) < _FEWEST or values.min() < 0 or not (2 * values % 1).any() or np.ptp(values) == 0:
        return False
    return bool(0.85 < np.median(values) < 1.6 and ((values > 0.6) & (values < 2.5)).mean() >= 0.8)


def looks_like_logs(ratios: np.ndarray) -> bool:
    (values,) = _sample(ratios)
    return len(values) > 0 and bool(values.min() < 0 or np.median(values) < 0.5)


def ratio_column_shows(effects: np.ndarray, ratios: np.ndarray) -> str | None:
    """Whether effects are the `ratios` beside them, their `logs` or the `opposite` of those; None if none of these."""
    values, logs = _sample(effects, log_of(ratios))
    if not len(values):
        return None
    readings = {"logs": logs, "ratios": np.exp(logs), "opposite": -logs}
    gaps = {name: np.abs(values - reading).mean() for name, reading in readings.items()}
    best = min(gaps, key=gaps.__getitem__)
    return best if gaps[best] <= 0.1 * np.abs(logs).mean() + 0.005 * (best != "opposite") else None


def log_of(ratios: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(ratios)


def scale_error(columns: Columns, place: int, finding: str) -> GriskError:
    as_ratio, as_written = (option("columns", f"{role}={columns.label(place)}") for role in ("OR", "BETA"))
    return GriskError(
        f"{columns.table.source}: {columns.names[place]} {finding}; "
        f"give {as_ratio} to take their logs, or {as_written} to use them as they are"
    )


def refuse_raw_ratios(columns: Columns, place: int, effects: np.ndarray) -> None:
    if place != columns.given.get("BETA") and looks_like_ratios(effects):
        span = f"{np.nanmin(effects):.3g} to {np.nanmax(effects):.3g}"
        raise scale_error(columns, place, f"runs from {span}, like odds ratios and unlike their logs")


def refuse_logs_as_ratios(columns: Columns, place: int, ratios: np.ndarray) -> None:
    if (ratios < 0).any():
        raise GriskError(
            f"{columns.table.source}: {columns.names[place]} holds {ratios[ratios < 0][0]:g}, "
            "which cannot be an odds or "
            f"hazard ratio; if these are logs, give {option('columns', 'BETA=' + columns.label(place))}"
        )
    if place != columns.given.get("OR") and looks_like_logs(ratios):
        raise scale_error(columns, place, "should hold odds or hazard ratios, but most are under 0.5, like their logs")


def _disagreement(columns: Columns, roles: Sequence[str], finding: str) -> GriskError:
    *others, last = (columns.names[place] for place in columns.of(*roles))
    unused = [role for role in roles if role in columns.places][-1].replace("P_OR_LN", "P")
    return GriskError(
        f"{columns.table.source}: {', '.join(others)} and {last} disagree: {finding}. "
        f"Name the right columns with {option('columns')}, or leave out the wrong one, "
        f"as with {option('columns', unused + '=none')}"
    )


def require_same_direction(columns: Columns, effects: np.ndarray, others: np.ndarray, role: str) -> None:
    ours, theirs = _sample(effects, others)
    signs = np.sign(ours) * np.sign(theirs)
    if np.count_nonzero(signs) >= _FEWEST and (opposed := (signs < 0).sum()) > np.count_nonzero(signs) / 4:
        roles = ("BETA" if "BETA" in columns.places else "OR", role)
        raise _disagreement(columns, roles, f"their signs differ in {opposed:,} of {len(signs):,} rows")


def require_agreement(columns: Columns, effects: np.ndarray, errors: np.ndarray, evidence: np.ndarray) -> None:
    """The effect over its error should be about the z of its P. The margin allows for rounding and other tests."""
    effects, errors, evidence = _sample(effects, errors, evidence)
    usable = (errors > 0) & (evidence < 100)  # beyond, P is often capped
    stated = np.array([-NormalDist().inv_cdf(10**-value / 2) for value in evidence[usable].tolist()])
    implied = np.abs(effects[usable] / errors[usable])
    telling = np.maximum(stated, implied) > 1
    apart = telling & (np.maximum(stated, implied) > 1.5 * np.minimum(stated, implied))
    if telling.sum() >= _FEWEST and apart.sum() > telling.sum() / 2:
        row = int(apart.argmax())
        roles = (
            "BETA" if "BETA" in columns.places else "OR",
            "SE",
            next(role for role in P_ROLES if role in columns.places),
        )
        raise _disagreement(
            columns,
            roles,
            f"in {apart.sum():,} of {telling.sum():,} rows the effect over its error is far from the z of its P, "
            f"such as {implied[row]:.3g} against {stated[row]:.3g}",
        )

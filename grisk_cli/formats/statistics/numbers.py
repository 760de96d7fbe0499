"""The numbers in rows of statistics, whichever program wrote them, for the effect allele."""

import math
from collections.abc import Mapping
from decimal import Decimal

import numpy as np

from grisk_cli.errors import option
from grisk_cli.formats.foreign.columns import FREQUENCY_ROLES, Columns
from grisk_cli.formats.foreign.plausibility import (
    log_of,
    refuse_logs_as_ratios,
    refuse_raw_ratios,
    require_agreement,
    require_same_direction,
)
from grisk_cli.formats.text.cells import Rows

NUMERIC_ROLES = (
    "BETA",
    "OR",
    "SE",
    "Z",
    "NEG_LOG10_P",
    "P_OR_LN",
    "INFO",
    "N",
    "N_CASES",
    "N_CONTROLS",
    "N_EFF",
    "HALF_N_EFF",
    *FREQUENCY_ROLES,
)


def neg_log10(rows: Rows, column: int) -> np.ndarray:
    p = rows.fractions(column)
    with np.errstate(divide="ignore"):
        result = -np.log10(p)
    for row in np.flatnonzero(p < 1e-300):  # too small for a float, so read from its digits
        digits = rows.text(column)[int(row)].as_py().strip('"').replace(",", ".").replace("\N{MINUS SIGN}", "-")
        mantissa, _, exponent = digits.lower().partition("e")
        result[row] = -float(abs(Decimal(mantissa)).log10()) - float(exponent or 0)
    return result


class Numbers:
    """One chunk's. `sizes` are the sample sizes to take where the rows have none."""

    def __init__(self, rows: Rows, columns: Columns, sizes: Mapping[str, float]) -> None:
        self._rows, self._columns, self._sizes = rows, columns, sizes

    def __getitem__(self, role: str) -> np.ndarray:
        if role not in self._columns.places:
            return np.full(len(self._rows), self._sizes.get(role, np.nan))
        values = self._rows.numbers(self._columns.places[role])
        return _filled(values, self._sizes[role]) if role in self._sizes else values

    def evidence(self) -> np.ndarray:
        """-log10 P."""
        places = self._columns.places
        if "NEG_LOG10_P" in places:
            return np.abs(self["NEG_LOG10_P"])
        if "P_OR_LN" in places:
            values = self["P_OR_LN"]  # 0 may be either end, so it is left to the effect and its error
            return np.where(values < 0, -values, -log_of(np.where(values > 0, values, np.nan))) / math.log(10)
        return neg_log10(self._rows, places["P"]) if "P" in places else self["P"]

    def effects(self) -> dict[str, np.ndarray]:
        """BETA from whichever of its column, the ratio's and Z with SE is filled; SE; and Z if there is one."""
        beta, error, places = self["BETA"], self["SE"], self._columns.places
        if "OR" in places:
            ratios = np.where(np.isnan(beta), self["OR"], np.nan)
            hint = option("columns", f"BETA={self._columns.name('OR')}")
            self._rows.refuse(
                ratios < 0, places["OR"], f"which cannot be an odds or hazard ratio; if it is a log, use {hint}"
            )
            beta = _filled(beta, log_of(ratios))
        if "Z" not in places:
            return {"BETA": beta, "SE": error}
        with np.errstate(divide="ignore", invalid="ignore"):
            z = self["Z"]
            implied = np.abs(beta / np.where(z != 0, z, np.nan))
            return {"BETA": _filled(beta, z * error), "SE": _filled(error, implied), "Z": z}

    def sample_sizes(self) -> dict[str, np.ndarray]:
        """N and N_EFF, as far as they are known."""
        known, sizes = {*self._columns.places, *self._sizes}, {}
        if known.isdisjoint({"N", "N_CASES", "N_EFF", "HALF_N_EFF"}):
            return {}
        total, cases = self["N"], self["N_CASES"]
        controls = _filled(self["N_CONTROLS"], total - cases)
        if "N" in known or {"N_CASES", "N_CONTROLS"} <= known:
            sizes["N"] = _filled(total, cases + controls)
        if known & {"N_EFF", "HALF_N_EFF", "N_CASES"}:
            with np.errstate(divide="ignore", invalid="ignore"):
                balanced = 4 / (1 / cases + 1 / controls)
            sizes["N_EFF"] = _filled(_filled(self["N_EFF"], 2 * self["HALF_N_EFF"]), balanced)
        return {name: np.where(size > 0, size, np.nan).astype(np.float32) for name, size in sizes.items()}

    def check(self) -> None:
        """Stop where the columns contradict their names or each other."""
        columns, places, effects = self._columns, self._columns.places, self.effects()
        if "BETA" in places:
            refuse_raw_ratios(columns, places["BETA"], self["BETA"])
        if "OR" in places and "BETA" in places:
            require_same_direction(columns, self["BETA"], log_of(self["OR"]), "OR")
        elif "OR" in places and len(self._rows) >= 5:
            refuse_logs_as_ratios(columns, places["OR"], self["OR"])
        if "N" in places and not columns.of("BETA", "OR") and not (self["N"] >= 1000).any():
            self._rows.refuse(self["N"] % 1 > 0, places["N"], "whose point may mark thousands; write plain numbers")
        if "Z" in places:
            require_same_direction(columns, effects["BETA"], effects["Z"], "Z")
        if columns.of("BETA", "OR") and "SE" in places:
            require_agreement(columns, effects["BETA"], self["SE"], self.evidence())


def _filled(values: np.ndarray, others: np.ndarray | float) -> np.ndarray:
    return np.where(np.isnan(values), others, values)

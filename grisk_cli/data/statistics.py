"""The statistics of an association scan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from grisk_cli.data.copies import allele_frequency
from grisk_cli.data.covariate_names import covariate_label, labelled_covariates
from grisk_cli.data.fingerprint import Fingerprint, spell_fingerprints
from grisk_cli.data.frames import data_frame
from grisk_cli.data.origin import Origin
from grisk_cli.data.variants import GrowingVariants, Variants
from grisk_cli.errors import GriskError, option, require_rows

if TYPE_CHECKING:
    import pandas as pd

ADDITIVE = ("A1_FREQ", "N", "BETA", "SE", "P", "NEG_LOG10_P")
GENOTYPIC = ("BETA_HET", "BETA_HOM", "P_GENO")
COUNTS = ("CASE0", "CASE1", "CASE2", "CONTROL0", "CONTROL1", "CONTROL2")
FROM_COUNTS = (*ADDITIVE, *GENOTYPIC, "LOG10_BF", *COUNTS)
STATUSES = ("ok", "firth", "monomorphic", "no_calls", "one_class", "collinear", "too_few", "no_convergence")
OK, FIRTH, MONOMORPHIC, NO_CALLS, ONE_CLASS, COLLINEAR, TOO_FEW, NO_CONVERGENCE = range(len(STATUSES))
P_COLUMNS = ("P", "P_GENO")
_WELL_IMPUTED = 0.8


@dataclass(frozen=True, eq=False)
class Statistics:
    """Columns by their names in the table, except that P and P_GENO hold -log10 of theirs."""

    variants: Variants
    columns: dict[str, np.ndarray]
    status: np.ndarray  # indexes into STATUSES
    trait: str | None = None  # unknown for another program's table
    covariates: str = ""  # their label; in tables of the first release, their number or nothing
    origin: Origin | None = None
    trained_on: tuple[Fingerprint, ...] = ()
    from_ratios: bool = False  # the table gave odds ratios, so the effects are known to be their logs

    def __post_init__(self) -> None:
        require_rows("variants", len(self.variants), FIT=self.status, **self.columns)

    def __len__(self) -> int:
        return len(self.variants)

    def __getitem__(self, rows: slice | np.ndarray) -> "Statistics":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, variants=self.variants[rows], columns=columns, status=self.status[rows])

    @staticmethod
    def join(parts: Iterable["Statistics"]) -> "Statistics":
        """Of one trait. Only the columns that all the parts have are kept."""
        growing, trained_on = GrowingVariants(), dict[Fingerprint, None]()
        for part in parts:
            trained_on |= dict.fromkeys(part.trained_on)
            growing.add(part.variants, {**part.columns, "FIT": part.status})
        variants, columns = growing.whole()
        return replace(
            part, variants=variants, status=columns.pop("FIT"), columns=columns, trained_on=tuple(trained_on)
        )

    @property
    def has_counts(self) -> bool:
        return all(name in self.columns for name in COUNTS)

    @property
    def fitted(self) -> np.ndarray:
        return self.status <= FIRTH

    @property
    def z(self) -> np.ndarray:
        """From the standard error, or else from P and the effect's sign."""
        columns = self.columns
        with np.errstate(divide="ignore", invalid="ignore"):
            z = columns["BETA"] / columns["SE"]
        if (lacking := ~np.isfinite(z) & self.fitted).any():
            from scipy.special import ndtri_exp

            size = -ndtri_exp(-np.minimum(columns["NEG_LOG10_P"][lacking], 1e6) * np.log(10) - np.log(2))
            z[lacking] = np.copysign(size, columns["BETA"][lacking])
        return z

    @property
    def sizes(self) -> np.ndarray:
        """Each row's number of people, the effective one where there is one; or NaN."""
        total, effective = (self.columns.get(name, np.full(len(self), np.nan)) for name in ("N", "N_EFF"))
        return np.where(np.isnan(effective), total, effective).astype(float)

    def size_shares(self, usual: float) -> np.ndarray:
        """A row of unknown size is taken to have the usual one."""
        return np.nan_to_num(self.sizes / (usual or np.nan), nan=1)

    def require_covariates(self, names: Sequence[str], binary: bool) -> None:
        """A fit of the chosen variants needs every covariate that their choice was adjusted for."""
        if self.covariates.isdecimal() or not self.covariates:
            lost_counts = self.trait is not None and binary and not self.has_counts
            lacking = "covariates" * (len(names) < int(self.covariates or lost_counts))
        else:
            lacking = self.covariates * (
                not labelled_covariates(self.covariates) <= labelled_covariates(covariate_label(names))
            )
        if lacking:
            given = f"with {covariate_label(names)}" if names else "without them"
            raise GriskError(
                f"the statistics were adjusted for {lacking}, and a fit {given} would undo that; "
                f"give the same {option('covariates')} and any {option('pcs')} here"
            )

    def with_effects(self, frequency: np.ndarray) -> "Statistics":
        """With the effects that Z and the sample size imply at these frequencies, where the table has none.

        They are log odds ratios if the effective size is known, and otherwise in standard deviations of the trait.
        """
        unknown, columns = np.full(len(self), np.nan), self.columns
        z, size, effective = columns["Z"], columns.get("N", unknown), columns.get("N_EFF", unknown)
        with np.errstate(divide="ignore", invalid="ignore"):
            error = 1 / np.sqrt(2 * frequency * (1 - frequency) * np.where(effective > 0, effective / 4, size + z**2))
        derived = np.isnan(columns["BETA"]) & np.isfinite(z * np.where(error < np.inf, error, np.nan))
        error = np.where(derived, error, columns["SE"])
        return replace(self, columns=columns | {"BETA": np.where(derived, z * error, columns["BETA"]), "SE": error})

    @property
    def counts(self) -> np.ndarray:
        """(variants, 2, 3): cases then controls, by copies of A1. NaN on X, Y and MT."""
        return np.stack([self.columns[name] for name in COUNTS], axis=1, dtype=float).reshape(-1, 2, 3)

    @property
    def rounded(self) -> np.ndarray:
        """The variants whose counts are of rounded dosages, which shows in their frequency."""
        if not self.has_counts or "INFO" not in self.columns:
            return np.zeros(len(self), bool)
        return np.abs(allele_frequency(self.counts.sum(axis=1)) - self.columns["A1_FREQ"]) > 1e-7

    def with_sound_counts(self) -> "Statistics":
        """Rounding distorts a poorly imputed variant. So it goes without counts, as one on X does, and is additive."""
        if not (poor := self.rounded).any():
            return self
        poor &= self.columns["INFO"] < _WELL_IMPUTED
        blanked = {
            name: np.where(poor, np.nan, self.columns[name]) for name in (*COUNTS, *GENOTYPIC) if name in self.columns
        }
        return replace(self, columns=self.columns | blanked)

    def require_counts(self, job: str) -> None:
        if not self.has_counts:
            raise GriskError(
                f"{job} needs genotype counts, "
                "which only grisk assoc on a case-control trait without covariates writes; "
                "run that, or use grisk weights --scheme additive"
            )

    def to_pandas(self) -> "pd.DataFrame":
        """The table as `grisk assoc` writes it. A P under 1e-308 is 0 here, and NEG_LOG10_P still ranks it."""
        numbers = {name: 10.0**-column if name in P_COLUMNS else column for name, column in self.columns.items()}
        labels = {"FIT": pa.array(STATUSES).take(self.status)}
        labels |= {name: np.full(len(self), value) for name, value in self.constants().items()}
        return data_frame(self.variants.columns() | numbers | labels)

    def constants(self) -> dict[str, str]:
        """The columns that are the same in every row."""
        columns: dict[str, str] = {"TRAIT": self.trait or "NA"}
        optional = {"COVARIATES": self.covariates, "PEOPLE": spell_fingerprints(self.trained_on)}
        return columns | {name: value for name, value in optional.items() if value}

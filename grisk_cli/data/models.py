"""What every model has, and the table of weights."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from grisk_cli.data.calibration import Calibration, Exposure
from grisk_cli.data.fingerprint import Fingerprint
from grisk_cli.data.frames import data_frame
from grisk_cli.data.inheritance import by_copies
from grisk_cli.data.origin import Origin
from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError, require_rows

if TYPE_CHECKING:
    import pandas as pd

WEIGHT_COLUMNS = ("W0", "W1", "W2")
LINE_COLUMNS = ("NESTED_INTERCEPT", "NESTED_SLOPE")


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """Its predictors are numbered: the variants first, then the exposures."""

    kind: ClassVar[str]  # how it is stored and scored

    variants: Variants
    frequency: np.ndarray | None = None  # of A1, in the training data
    unusable: np.ndarray | None = None  # rows that no fileset can match: haplotypes, diplotypes and interactions
    other_ids: pa.Array | None = None  # a second ID to try for each variant, or `.`
    origin: Origin | None = None
    exposures: list[Exposure] = field(default_factory=list)
    calibration: Calibration | None = None
    trait: str | None = None
    trained_on: tuple[Fingerprint, ...] = ()
    genome_build: str | None = None
    about: dict[str, str] = field(default_factory=dict)  # the method and its settings, for people to read

    def __post_init__(self) -> None:
        require_rows(
            "variants", len(self.variants), frequency=self.frequency, unusable=self.unusable, other_ids=self.other_ids
        )

    def terms(self) -> np.ndarray:
        """Weights that say how much each variant matters. Here they all count alike."""
        return np.ones((len(self.variants), 1))

    def without_frequencies(self) -> Self:
        return replace(self, frequency=None, origin=None)

    def with_calibration(self, calibration: Calibration | None) -> Self:
        """In place of any that it has."""
        return replace(self, calibration=calibration)

    def exposure(self, predictor: int) -> Exposure | None:
        return self.exposures[predictor - len(self.variants)] if predictor >= len(self.variants) else None

    def predictor_name(self, predictor: int) -> str:
        exposure = self.exposure(predictor)
        return exposure.name if exposure else self.variants.name(predictor)

    def calibration_of_first(self, size: int) -> Calibration | None:
        """For the first so many variants, if the model knows it."""
        return None


@dataclass(frozen=True, kw_only=True, eq=False)
class WeightModel(Model):
    """A score is the sum of one weight per variant, looked up by copies of A1."""

    kind = "weights"

    weights: np.ndarray  # (variants, 3); or (variants, 1), the weight per copy, for another program's additive score
    missing: np.ndarray | None = None  # W_MISSING; None or NaN where it must come from a frequency
    classifier: bool = False  # the papers' naive Bayes, whose calibration holds for its first so many variants too
    nested_lines: np.ndarray | None = None  # (variants, 2): the intercept and slope for the variants up to each
    ensemble: float | None = None  # the score averages its nested classifiers' probabilities, at these prior log odds

    def __post_init__(self) -> None:
        super().__post_init__()
        require_rows(
            "variants", len(self.variants), weights=self.weights, missing=self.missing, nested_lines=self.nested_lines
        )
        if self.weights.shape[1:] not in ((1,), (3,)) or not np.isfinite(self.weights).all():
            raise GriskError("a model needs finite weights for each variant: one per copy, or one per genotype")

    @property
    def per_copy(self) -> bool:
        return self.weights.shape[1] == 1

    def calibration_of_first(self, size: int) -> Calibration | None:
        if self.calibration and self.nested_lines is not None:
            intercept, slope = self.nested_lines[size - 1].tolist()
            return replace(self.calibration, intercept=intercept, slope=slope)
        return self.calibration if self.classifier else None

    def table(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return by_copies(self.weights[rows])

    def terms(self) -> np.ndarray:
        return self.weights

    def without_frequencies(self) -> Self:
        return replace(self, frequency=None, origin=None, missing=None)

    def with_calibration(self, calibration: Calibration | None) -> Self:
        return replace(self, calibration=calibration, classifier=False, nested_lines=None)

    def columns(self) -> dict[str, Any]:
        unknown = np.full(len(self.variants), np.nan)
        columns = {**self.variants.columns(), "A1_FREQ": unknown if self.frequency is None else self.frequency}
        columns |= dict(zip(WEIGHT_COLUMNS, self.table().T, strict=True))
        columns["W_MISSING"] = unknown if self.missing is None else self.missing
        columns |= {} if self.nested_lines is None else dict(zip(LINE_COLUMNS, self.nested_lines.T, strict=True))
        columns |= {} if self.other_ids is None else {"OTHER_ID": self.other_ids}
        return columns | ({} if self.unusable is None else {"UNUSABLE": self.unusable.astype(np.int8)})

    def to_pandas(self) -> "pd.DataFrame":
        """The table as `grisk weights` writes it."""
        return data_frame(self.columns())

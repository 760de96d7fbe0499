"""The truth of a simulated study."""

from dataclasses import dataclass
from typing import Any

from grisk_cli.data.inheritance import CODINGS
from grisk_cli.errors import UsageError, suggestion
from grisk_cli.rules import RULES, SHARE, Range

EXPOSURE = "exposure"
_RULES = RULES | {
    "prevalence": Range(1e-4, 1 - 1e-4),
    "odds_ratio": Range(1e-3, 1000),
    "frequency": Range(1e-6, 1 - 1e-6),
}
_MOST_LOCI = 50_000
_AT_LEAST = Range(1, 2, whole=True)


def require_loci(count: int) -> None:
    if count > _MOST_LOCI:
        raise UsageError(f"{count:,} loci and exposures are more than the limit of {_MOST_LOCI:,}")


def _check(owner: Any, *names: str) -> None:
    """Settings go by their names in a scenario file."""
    for name in names:
        rule: Any = _RULES[name]
        value = rule.check(name, getattr(owner, name))
        object.__setattr__(owner, name, value if rule.whole else float(value))


@dataclass(frozen=True)
class Factor:
    """A causal locus, or a yes-or-no exposure. `frequency` is that of the risk allele, or of being exposed."""

    name: str
    mode: str
    odds_ratio: float
    frequency: float

    def __post_init__(self) -> None:
        if self.mode not in (*CODINGS, EXPOSURE):
            raise UsageError(f"there is no mode {self.mode}; {suggestion(str(self.mode), CODINGS)}")
        _check(self, "odds_ratio", "frequency")


@dataclass(frozen=True)
class Interaction:
    """Multiplies the odds of people who have at least these values of these factors."""

    at_least: tuple[tuple[str, int], ...]
    odds_ratio: float

    def __post_init__(self) -> None:
        conditions = tuple((name, _AT_LEAST.check("at_least", least)) for name, least in self.at_least)
        object.__setattr__(self, "at_least", conditions)
        _check(self, "odds_ratio")


@dataclass(frozen=True)
class Scenario:
    """With a prevalence, penetrance is logistic. Without one, the odds ratios act on the controls' frequencies."""

    factors: tuple[Factor, ...] = ()
    interactions: tuple[Interaction, ...] = ()
    prevalence: float | None = None
    cases: int = 1000
    controls: int = 1000
    null_variants: int = 0
    null_frequency: tuple[float, float] = (0.05, 0.5)
    missing_rate: float = 0.0

    def __post_init__(self) -> None:
        _check(
            self, "cases", "controls", "null_variants", "missing_rate", *["prevalence"] * (self.prevalence is not None)
        )
        given = self.null_frequency if isinstance(self.null_frequency, tuple | list) else [self.null_frequency]
        bounds = [float(SHARE.check("null_frequency", bound)) for bound in given or [None]]
        object.__setattr__(self, "null_frequency", (min(bounds), max(bounds)))
        require_loci(len(self.factors))
        names: set[str] = set()
        for name in (factor.name for factor in self.factors):
            if name.split() != [name] or name.upper() in ("FID", "IID") or name in names:
                raise UsageError(f"the name {name!r} must be one word, used for one locus or exposure")
            names.add(name)
        for name in (name for one in self.interactions for name, _ in one.at_least if name not in names):
            raise UsageError(f"there is no locus or exposure {name}; {suggestion(name, sorted(names))}")
        if self.interactions and self.prevalence is None:
            raise UsageError("interactions need a prevalence")

"""Scenario files: the truth of a simulated study, in TOML."""

import itertools
import tomllib
from dataclasses import dataclass
from typing import Any

from grisk_cli.errors import GriskError, suggestion
from grisk_cli.tables.streams import Path, display_name, open_input, reading_errors

MODES = {"additive": (0, 1, 2), "dominant": (0, 1, 1), "recessive": (0, 0, 1)}  # powers of the odds ratio
EXPOSURE = "exposure"


@dataclass(frozen=True)
class Factor:
    """A causal locus, or a yes-or-no exposure. `frequency` is that of the risk allele, or of being exposed."""

    name: str
    mode: str
    odds_ratio: float
    frequency: float


@dataclass(frozen=True)
class Interaction:
    """Multiplies the odds of people who have at least these values of these factors."""

    at_least: tuple[tuple[str, int], ...]
    odds_ratio: float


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


_RANGES = {
    "cases": (0, 5e6),
    "controls": (0, 5e6),
    "null_variants": (0, 1e8),
    "missing_rate": (0, 1),
    "prevalence": (1e-4, 1 - 1e-4),
    "odds_ratio": (1e-3, 1e3),
    "frequency": (1e-6, 1 - 1e-6),
    "null_frequency": (0, 1),
    "at_least": (1, 2),
}
_WHOLE = ("cases", "controls", "null_variants", "at_least")
_SETTINGS = ("cases", "controls", "null_variants", "missing_rate", "prevalence")


def _number(key: str, value: Any) -> Any:
    low, high = _RANGES[key]
    if type(value) not in (int, float) or not low <= value <= high or (key in _WHOLE and value % 1):
        raise ValueError(
            f"{key} is {value!r}, but must be a {'whole ' * (key in _WHOLE)}number from {low:g} to {high:g}"
        )
    return int(value) if key in _WHOLE else float(value)


def _check_keys(entry: Any, required: tuple[str, ...], optional: tuple[str, ...]) -> None:
    if not isinstance(entry, dict):
        raise ValueError(f"expected a table with {', '.join(required)}, such as [[loci]], and found {entry!r}")
    if unknown := [key for key in entry if key not in (*required, *optional)]:
        raise ValueError(f"there is no setting {unknown[0]}; {suggestion(unknown[0], (*required, *optional))}")
    if missing := [key for key in required if key not in entry]:
        raise ValueError(f"{missing[0]} is missing from {entry}")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _factors(document: dict[str, Any]) -> tuple[Factor, ...]:
    """Lists of modes, odds ratios and frequencies give one locus for each combination."""
    factors: list[Factor] = []
    for section in ("loci", "exposures"):
        for entry in _listed(document.get(section, [])):
            _check_keys(entry, ("odds_ratio", "frequency"), ("name", "mode") if section == "loci" else ("name",))
            modes = _listed(entry.get("mode", "additive")) if section == "loci" else [EXPOSURE]
            for mode, ratio, frequency in itertools.product(
                modes, _listed(entry["odds_ratio"]), _listed(entry["frequency"])
            ):
                if section == "loci" and str(mode) not in MODES:
                    raise ValueError(f"there is no mode {mode}; {suggestion(str(mode), MODES)}")
                name = str(entry.get("name", f"{'locus' if section == 'loci' else EXPOSURE}{len(factors) + 1}"))
                if (
                    name.split() != [name]
                    or name.upper() in ("FID", "IID")
                    or any(factor.name == name for factor in factors)
                ):
                    raise ValueError(f"the name {name!r} must be one word, used for one locus or exposure")
                factors.append(Factor(name, mode, _number("odds_ratio", ratio), _number("frequency", frequency)))
    return tuple(factors)


def _interaction(entry: Any, names: list[str]) -> Interaction:
    _check_keys(entry, ("at_least", "odds_ratio"), ())
    _check_keys(entry["at_least"], (), tuple(names))
    conditions = tuple((name, _number("at_least", value)) for name, value in entry["at_least"].items())
    return Interaction(conditions, _number("odds_ratio", entry["odds_ratio"]))


def read_scenario(path: Path) -> Scenario:
    source = display_name(path)
    with open_input(path) as stream, reading_errors(source):
        text = stream.read().decode("utf-8-sig")
    try:
        document = tomllib.loads(text)
        _check_keys(document, (), (*_SETTINGS, "null_frequency", "loci", "exposures", "interactions"))
        factors = _factors(document)
        interactions = tuple(
            _interaction(entry, [factor.name for factor in factors])
            for entry in _listed(document.get("interactions", []))
        )
        if interactions and "prevalence" not in document:
            raise ValueError("interactions need a prevalence")
        bounds = [_number("null_frequency", value) for value in _listed(document.get("null_frequency", [0.05, 0.5]))]
        settings = {key: _number(key, document[key]) for key in _SETTINGS if key in document}
        return Scenario(factors, interactions, null_frequency=(min(bounds), max(bounds)), **settings)
    except ValueError as error:
        raise GriskError(f"{source}: {error}") from None

"""Scenario files, in TOML."""

import itertools
import math
import tomllib
from typing import Any

from grisk_cli.data.scenario import EXPOSURE, Factor, Interaction, Scenario, require_loci
from grisk_cli.errors import GriskError, UsageError, suggestion
from grisk_cli.formats.text.streams import open_input, reading_errors
from grisk_cli.runtime.files import Path, display_name

_SETTINGS = ("cases", "controls", "null_variants", "missing_rate", "prevalence", "null_frequency")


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
    for section, noun in (("loci", "locus"), ("exposures", EXPOSURE)):
        for entry in _listed(document.get(section, [])):
            _check_keys(entry, ("odds_ratio", "frequency"), ("name", "mode") if section == "loci" else ("name",))
            modes = _listed(entry.get("mode", "additive" if section == "loci" else EXPOSURE))
            if section == "loci" and EXPOSURE in modes:
                raise ValueError("a locus cannot have the mode exposure; list it under [[exposures]]")
            lists = modes, _listed(entry["odds_ratio"]), _listed(entry["frequency"])
            require_loci(len(factors) + math.prod(map(len, lists)))
            for values in itertools.product(*lists):
                factors.append(Factor(str(entry.get("name", f"{noun}{len(factors) + 1}")), *values))
    return tuple(factors)


def _interaction(entry: Any) -> Interaction:
    _check_keys(entry, ("at_least", "odds_ratio"), ())
    if not isinstance(entry["at_least"], dict):
        raise ValueError(f"at_least is {entry['at_least']!r}, but must be a table such as {{ a = 1, b = 2 }}")
    return Interaction(tuple(entry["at_least"].items()), entry["odds_ratio"])


def read_scenario(path: Path) -> Scenario:
    source = display_name(path)
    with open_input(path) as stream, reading_errors(source):
        text = stream.read().decode("utf-8-sig")
    try:
        document = tomllib.loads(text)
        _check_keys(document, (), (*_SETTINGS, "loci", "exposures", "interactions"))
        interactions = tuple(map(_interaction, _listed(document.get("interactions", []))))
        return Scenario(
            _factors(document), interactions, **{key: document[key] for key in _SETTINGS if key in document}
        )
    except (ValueError, UsageError) as error:
        raise GriskError(f"{source}: {error}") from None

"""The kinds of value that options take."""

import math
import os
from collections.abc import Callable, Collection
from typing import Any

import click

from grisk_cli.rules import CHANCE, RULES, STUDY, OneOf

PLOT_ENDINGS = (".png", ".svg", ".pdf")


class InputFile(click.Path):
    """Marks an input, so that no output may name it. Errors in reading it are bad data, not bad usage."""

    def __init__(self) -> None:
        super().__init__(allow_dash=True, readable=False)


class OutputFile(click.Path):
    def __init__(self, endings: tuple[str, ...] = ()) -> None:
        super().__init__(dir_okay=False, allow_dash=True, readable=False)
        self._endings = endings

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not value or (self._endings and os.path.splitext(value)[1].lower() not in self._endings):
            self.fail(
                f"the name must end in {' or '.join(self._endings)}" if value else "the name is empty", param, ctx
            )
        return super().convert(value, param, ctx)


class Number(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value} is not a finite number", param, ctx)

    def _describe_range(self) -> str:
        return "" if self.min is None and self.max is None else super()._describe_range()


class Parsed(click.ParamType):
    """Text with a syntax of its own, which `name` shows."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name, self._parse = name, parse

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except (ValueError, OverflowError):
            self.fail(f"{value!r} is not of the form {self.name}", param, ctx)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _names(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(",") if name.strip())
    _require(names)
    return names


def _region(text: str) -> tuple[str, float, float]:
    chromosome, span = text.rsplit(":", 1)
    start, end = map(float, span.replace(",", "").split("-"))
    _require(start <= end)
    return chromosome, start, end


def _sizes(text: str) -> tuple[int, ...]:
    sizes: set[int] = set()
    for part in _names(text):
        bounds = [int(bound) for bound in part.split(":")]
        start, stop, step = bounds if len(bounds) == 3 else (*bounds, 1) if len(bounds) == 2 else (*bounds, *bounds, 1)
        _require(1 <= start <= stop and step >= 1 and (stop - start) // step < 10**6)
        sizes.update(range(start, stop + 1, step))
    return tuple(sorted(sizes))


def _shard(text: str) -> tuple[int, int]:
    number, count = map(int, text.split("/"))
    _require(1 <= number <= count < 10**6)
    return number, count


def _prevalence(text: str) -> float | str:
    _require(text == STUDY or CHANCE.holds(float(text)))
    return text if text == STUDY else float(text)


def _columns(text: str) -> dict[str, str]:
    pairs = (pair.split("=", 1) for pair in _names(text))
    return {role.strip().upper(): name.strip() for role, name in pairs}


def several(choices: Collection[str]) -> Parsed:
    def parse(text: str) -> tuple[str, ...]:
        _require(set(_names(text)) <= set(choices))
        return _names(text)

    return Parsed(",".join(choices), parse)


def ruled(name: str) -> click.ParamType:
    """The type that allows what the library's rule of this name does."""
    rule: Any = RULES[name]
    if isinstance(rule, OneOf):
        return click.Choice(rule.names)
    kind = click.IntRange if rule.whole else Number
    return kind(rule.low, rule.high, min_open=rule.low_open, max_open=rule.high_open)


NAMES = Parsed("A,B", _names)
CHROMOSOMES = Parsed("1-22,X", _names)
REGION = Parsed("CHR:START-END", _region)
SIZES = Parsed("1:200|10,20,50|1:5000:50", _sizes)
SHARD = Parsed("I/N", _shard)
PREVALENCE = Parsed("K|study", _prevalence)
MISSING_CODE = Parsed("NUMBER|none", lambda text: "none" if text.lower() == "none" else float(text))
COLUMNS = Parsed("ID=...,A1=...", _columns)
PLOT = OutputFile(PLOT_ENDINGS)

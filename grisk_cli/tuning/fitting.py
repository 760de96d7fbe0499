"""Fitting any method of the table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from grisk_cli.data.models import WeightModel
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.statistics import Statistics
from grisk_cli.errors import GriskError, UsageError, option, require_kind
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.methods.choice import Choice
from grisk_cli.methods.marginal.weights import weight_model
from grisk_cli.methods.training import Training
from grisk_cli.rules import OneOf
from grisk_cli.tuning.table import METHODS, Method, Needs, schemes


def function_named(name: str) -> Callable[..., Any]:
    module, function = name.split(":")
    return getattr(import_module(f"grisk_cli.methods.{module}"), function)


def scheme_named(scheme: str | None, choice: Choice, has_panel: bool = False) -> Method:
    """By default `ld`, where there is a panel and no number of variants; and otherwise `additive`."""
    require_kind("choice", choice, Choice)
    default = "ld" if has_panel and not choice.has_size else "additive"
    method = METHODS[OneOf(schemes()).check(option("scheme"), default if scheme is None else scheme)]
    if Needs.SIZE in method.needs:
        choice.require_size()
    if Needs.PANEL in method.needs:
        choice.require_unranked(option("scheme", method.name))
    return method


def fit_model(method: Method, training: Training) -> Any:
    """A table that lacks the method's columns is refused before any clumping."""
    if Needs.COUNTS in method.needs:
        training.scan.require_counts(option("scheme", method.name))
    if Needs.GENOTYPIC_FITS in method.needs and not {"BETA_HET", "BETA_HOM"} <= set(training.scan.columns):
        raise GriskError(
            f"{option('scheme', method.name)} needs the columns BETA_HET and BETA_HOM; "
            f"run grisk assoc --genotypic, or use {option('scheme', 'additive')}"
        )
    function = function_named(method.function)
    if method.per_variant:
        return weight_model(training.selection, function(training.selection.statistics), method.name)
    return function(training)


def make_weights(
    statistics: Statistics, choice: Choice, scheme: str | None = None, fileset: Fileset | None = None, seed: int = 1
) -> WeightModel:
    """By a scheme that needs no trait. `fileset` is the panel, for `ld` and for clumping by r2."""
    method = scheme_named(scheme, choice, fileset is not None)
    if Needs.GENOTYPES in method.needs:
        raise UsageError(f"{option('scheme', scheme)} fits a trait on genotypes; use refit_weights")
    return fit_model(method, Training(choice, statistics, fileset, seed=seed))


def refit_weights(
    statistics: Statistics | None,
    choice: Choice,
    scheme: str,
    fileset: Fileset,
    trait: Trait,
    covariates: Sequence[Variable] = (),
    inheritance: str | None = None,
    seed: int = 1,
    effort: int = 1,
    pcs: int | None = None,
) -> WeightModel:
    """By a scheme that fits the genotypes. Without statistics, every variant of the fileset enters."""
    from grisk_cli.population.adjusting import with_ancestry  # it loads Numba, which most schemes do without

    method = scheme_named(scheme, choice if statistics is not None else Choice(everything=True))
    if Needs.GENOTYPES not in method.needs:
        raise UsageError(f"{option('scheme', scheme)} needs only statistics; use make_weights")
    training = Training(choice, statistics, fileset, trait, covariates, inheritance, seed, effort)
    return fit_model(method, replace(training, covariates=with_ancestry(fileset, trait, covariates, pcs)))

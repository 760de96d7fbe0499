"""The schemes that fit all their variants together on the genotypes: `logistic`, `lasso` and `joint`."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grisk_cli.association.covariates import complete_cases, covariate_basis, independent_rows
from grisk_cli.association.regression import fit_trait
from grisk_cli.errors import GriskError, UsageError, counted
from grisk_cli.genotypes.bed import MISSING
from grisk_cli.genotypes.fileset import Fileset, allele_frequency, oriented
from grisk_cli.genotypes.parallel import spans
from grisk_cli.genotypes.people import Trait, Variable
from grisk_cli.genotypes.resources import require_memory
from grisk_cli.genotypes.selection import apply_tests
from grisk_cli.genotypes.variants import NOT_DIPLOID
from grisk_cli.models.folds import held_out_sets
from grisk_cli.models.selection import Choice, select
from grisk_cli.tables.model_types import WeightModel
from grisk_cli.tables.statistics import Statistics

log = logging.getLogger(__name__)
_LASSO_FOLDS = 5


def for_joint_fits(fileset: Fileset) -> Fileset:
    """Without Y, where only males have calls."""
    on_y = fileset.variants.on("Y")
    return fileset.with_variants(apply_tests({"joint fits leave out Y": ~on_y}, len(on_y))) if on_y.any() else fileset


def joint_basis(fileset: Fileset, trait: Trait, covariates: Sequence[Variable]) -> np.ndarray:
    """The covariates' basis, with sex if any variant is on X."""
    if not fileset.variants.on("X").any():
        return covariate_basis(covariates, trait.known)
    covariate_basis(covariates, trait.known)  # for its report, in which sex should not appear
    return covariate_basis(
        [*covariates, Variable("sex", fileset.people.sex.astype(float), ("0", "1", "2"))], trait.known, report=False
    )


def fitted_model(fileset: Fileset, weights: np.ndarray, counts: np.ndarray, about: dict[str, str]) -> WeightModel:
    """From weights and counts by copies of the first allele. Variants are ordered by the variance that they add."""
    variants, swapped = fileset.variants.in_allele_order()
    weights, counts = oriented(weights, swapped), oriented(counts, swapped)
    weights = weights - weights[:, :1]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    means = (weights * shares).sum(axis=1)
    variances = ((weights - means[:, None]) ** 2 * shares).sum(axis=1)
    order = np.argsort(-variances, kind="stable")[: np.count_nonzero(variances)]
    if not len(order):
        raise GriskError("no variant varies among these people, so there is nothing to fit")
    return WeightModel(
        variants=variants[order],
        frequency=allele_frequency(counts)[order],
        weights=weights[order],
        missing=means[order],
        about=about,
    )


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
) -> WeightModel:
    """Without statistics, every variant of the fileset enters. `effort` multiplies the joint fit's sweeps."""
    trait, fileset = complete_cases(trait, covariates), for_joint_fits(fileset)
    about = {"trait": trait.name}
    if statistics is not None:
        selection = select(statistics, choice, fileset, clump_by_default=False)
        fileset, about = fileset.with_variants(np.sort(np.asarray(selection.rows))), selection.about | about
    elif replace(choice, everything=False, clump=choice.clump or None) != Choice(filters=choice.filters):
        raise UsageError("choosing variants by rank, frequency or clumping needs statistics; pipe in grisk assoc")
    about |= {"method": scheme, "inheritance": inheritance or ("learnt" if scheme == "joint" else "additive")}
    about |= {"covariates": ",".join(covariate.name for covariate in covariates)} if covariates else {}
    about |= {"seed": str(seed)} if scheme != "logistic" else {}
    basis = joint_basis(fileset, trait, covariates)
    if scheme == "joint":
        from grisk_cli.models.joint import Problem, Sampler, fit_joint

        sampler = Sampler(sweeps=effort * Sampler.sweeps, burn_in=effort * Sampler.burn_in)
        fit = next(fit_joint(fileset, [Problem(trait, basis)], inheritance, seed, sampler))
        return fitted_model(fileset, *fit, about)
    return _regression_model(fileset, trait, basis, scheme, inheritance == "genotypic", seed, about)


def _regression_model(
    fileset: Fileset, trait: Trait, basis: np.ndarray, scheme: str, genotypic: bool, seed: int, about: dict[str, str]
) -> WeightModel:
    counts = fileset.count(np.arange(len(fileset.variants)), fileset.groups(trait.known[None]))[:, 0]
    owners, codings = _codings(counts, genotypic & ~fileset.variants.on(*NOT_DIPLOID))
    people, outcome = int(trait.known.sum()), trait.values[trait.known]
    if scheme == "logistic" and len(owners) + len(basis) >= people:
        raise GriskError(
            f"--scheme logistic cannot fit {counted(len(owners), 'effect')} to {counted(people, 'person')}; "
            "choose fewer variants, or use --scheme lasso or joint"
        )
    require_memory(
        len(owners) * people * (40 if scheme == "logistic" else 6),
        f"--scheme {scheme} with {counted(len(owners), 'effect')}",
        "choose fewer variants, or use --scheme joint",
    )
    held_sets = (
        held_out_sets(fileset.people, trait, _LASSO_FOLDS, np.random.default_rng(seed)) if scheme == "lasso" else None
    )
    design = np.empty((len(owners), people), float if held_sets is None else np.float32)
    for part in spans(len(owners), 1_000_000 // people):
        calls = fileset.calls(owners[part], np.zeros(len(owners[part]), bool))[:, trait.known]
        design[part] = np.take_along_axis(codings[part], calls, axis=1)
    if held_sets is None:
        coefficients = _fit_all(design, basis, outcome, trait.binary)
    else:
        from grisk_cli.models.lasso import fit_lasso

        coefficients, penalty = fit_lasso(design, basis, outcome, trait.binary, held_sets[:, trait.known])
        about = about | {"penalty": f"{penalty:.6g}"}
    weights = np.zeros((len(counts), 3))
    np.add.at(weights, owners, coefficients[:, None] * codings[:, :MISSING])
    model = fitted_model(fileset, weights, counts, about)
    log.info(f"{scheme}: {len(model.variants):,} of {len(counts):,} variants have a weight")
    if not genotypic:  # exactly additive, whatever the rounding
        model.weights[:, 2] = 2 * model.weights[:, 1]
    return model


def _codings(counts: np.ndarray, genotypic: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each design column's variant, and its standardised value for 0, 1 and 2 copies and a missing call.

    A genotypic variant has an additive column and one for the heterozygotes' departure from it.
    """
    genotypic = genotypic & (counts.min(axis=1) > 0)
    owners = np.concatenate([np.flatnonzero((counts > 0).sum(axis=1) > 1), np.flatnonzero(genotypic)])
    if not len(owners):
        raise GriskError("no chosen variant varies among these people, so there is nothing to fit")
    values = np.where((np.arange(len(owners)) < len(owners) - genotypic.sum())[:, None], [0.0, 1, 2], [0.0, 1, 0])
    shares = counts[owners] / counts[owners].sum(axis=1, keepdims=True)
    values -= (values * shares).sum(axis=1, keepdims=True)
    values /= np.sqrt((values**2 * shares).sum(axis=1, keepdims=True))
    return owners, np.column_stack([values, np.zeros(len(owners))])


def _fit_all(design: np.ndarray, basis: np.ndarray, outcome: np.ndarray, binary: bool) -> np.ndarray:
    everything = np.vstack([basis, design])
    kept = independent_rows(everything)
    if not kept.all():
        log.info(f"dropped {counted((~kept).sum(), 'effect')} that others determine")
    fit = fit_trait(everything[kept], outcome, binary)
    if not np.isfinite(fit.errors).all():
        raise GriskError(
            "the joint fit does not converge, even with Firth's penalty; choose fewer variants, or use --scheme lasso"
        )
    if fit.firth:
        log.warning("the variants separate cases from controls, so the fit is Firth's")
    coefficients = np.zeros(len(everything))
    coefficients[kept] = fit.coefficients
    return coefficients[len(basis) :]

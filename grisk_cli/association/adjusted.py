"""Fits that need each person's genotype: with covariates, for a quantity, or on X, Y and MT."""

import math

import numpy as np

from grisk_cli.data.copies import MISSING, oriented
from grisk_cli.data.people import Trait
from grisk_cli.data.statistics import COLLINEAR, FIRTH, NO_CONVERGENCE, OK, TOO_FEW
from grisk_cli.errors import GriskError
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.kernels import adjusted
from grisk_cli.kernels.count_fits import separated, wald_neg_log10_p
from grisk_cli.kernels.packing import unpack
from grisk_cli.stats.covariates import independent_rows
from grisk_cli.stats.regression import Fit, fit_linear, fit_logistic, fit_trait, sigmoid, student_neg_log10_p
from grisk_cli.stats.units import standard_deviation


class AdjustedFits:
    """The null model, fitted once, from which every variant's fit starts."""

    def __init__(self, fileset: Fileset, trait: Trait, basis: np.ndarray) -> None:
        self._columns = fileset.columns[trait.known]
        self._mask = fileset.subsets(trait.known[None]).masks[0]
        self._binary, self._basis = trait.binary, basis
        outcome = trait.values[trait.known]
        self._unit = 1.0 if trait.binary else standard_deviation(outcome)
        self._outcome = outcome if trait.binary else (outcome - outcome.mean()) / self._unit
        self._null = fit_trait(basis, self._outcome, trait.binary)
        if not trait.binary and self._null.deviance < 1e-12 * len(outcome):
            raise GriskError(f"the covariates determine trait {trait.name}; leave out the one that repeats it")
        self._lay_out(fileset.width)

    def _lay_out(self, width: int) -> None:
        """The kernel's tiles, with zeros for the people left out."""
        log_odds = self._null.coefficients @ self._basis
        fitted = sigmoid(log_odds) if self._binary else log_odds
        weight = np.maximum(fitted * (1 - fitted), 1e-30) if self._binary else np.ones(len(fitted))
        residual = self._outcome - fitted
        basis = np.linalg.solve(np.linalg.cholesky((self._basis * weight) @ self._basis.T), self._basis)

        def tiled(rows: np.ndarray) -> np.ndarray:
            padded = np.zeros((len(rows), -(-width // adjusted.TILE) * adjusted.TILE), np.float32)
            padded[:, self._columns] = rows
            return padded.reshape(len(rows), -1, adjusted.TILE)

        self._tiles = np.ascontiguousarray(tiled(basis).transpose(1, 0, 2))
        self._per_person = tiled(
            np.array([np.ones(len(fitted)), weight, residual, log_odds, self._outcome, (basis**2).sum(axis=0)])
        )
        self._by_person = np.zeros((width, (len(basis) + 16) // 16 * 16), np.float32)
        self._by_person[self._columns, : len(basis) + 1] = np.vstack(
            [basis * np.sqrt(weight), residual / np.sqrt(weight)]
        ).T

    def additive(
        self, block: np.ndarray, dosages: np.ndarray | None, counts: np.ndarray, status: np.ndarray
    ) -> np.ndarray:
        """Rows of the first allele's effect, its standard error and -log10 P, where `status` is OK. Updates it.

        With `dosages`, `counts` are the expected ones, and `block` holds the nearest genotypes.
        """
        pooled = counts.sum(axis=1)
        called = pooled.sum(axis=1)
        status[(status == OK) & (called <= len(self._basis) + 1)] = TOO_FEW
        todo = status == OK
        if self._binary:
            status[todo & (separated(np.ceil(counts).astype(np.int64)) | self._null.firth)] = FIRTH
        methods = (
            np.where(status == FIRTH, adjusted.FIRTH, adjusted.LOGISTIC if self._binary else adjusted.LINEAR) * todo
        )
        fits = np.full((len(block), 2), np.nan)
        adjusted.fit_adjusted(
            block,
            np.empty((len(block), 0), np.float32) if dosages is None else dosages,
            self._mask,
            methods,
            (pooled[:, 2] - pooled[:, 0]) / np.maximum(called, 1),
            called / len(self._outcome),
            self._tiles,
            self._by_person,
            self._per_person,
            self._null.deviance,
            fits,
        )
        freedom = called - len(self._basis) - 1
        for row in np.flatnonzero(todo & np.isnan(fits[:, 0])):
            calls = unpack(block[row : row + 1], self._columns)[0]
            copies = calls if dosages is None else dosages[row, self._columns]
            exact = self._fit_exactly(calls, copies.astype(float)[None] - 1, firth=status[row] == FIRTH)
            if exact is None or not exact.errors[-1] > 0:
                status[row] = COLLINEAR if exact is None else NO_CONVERGENCE
            else:
                fits[row], status[row] = (exact.coefficients[-1], exact.errors[-1]), FIRTH if exact.firth else OK
                freedom[row] = called[row] - len(exact.errors)
        z = fits[:, 0] / fits[:, 1]
        return np.vstack(
            [fits.T * self._unit, wald_neg_log10_p(z) if self._binary else student_neg_log10_p(z, freedom)]
        )

    def _fit_exactly(self, calls: np.ndarray, codings: np.ndarray, firth: bool = False) -> Fit | None:
        """The general fit on the people with a call; None if the covariates explain a coding."""
        called = calls != MISSING
        design = np.compress(called, np.vstack([self._basis, codings]), axis=1)
        kept = independent_rows(design)
        if not kept[len(self._basis) :].all():
            return None
        if not self._binary:
            return fit_linear(design[kept], self._outcome[called])
        start = np.append(self._null.coefficients, np.zeros(len(codings))) if kept.all() else None
        return fit_logistic(design[kept], self._outcome[called], start, firth)

    def genotypic(self, block: np.ndarray, counts: np.ndarray, todo: np.ndarray, swapped: np.ndarray) -> np.ndarray:
        """Rows of the effects of one and two copies of A1 against none, and -log10 P of the test of all genotypes seen.

        `counts` are (variants, 2, 3), by copies of the first allele.
        """
        from grisk_cli.kernels.genotypic import CERTAIN, fit_genotypic

        pooled, rows = counts.sum(axis=1), np.arange(len(block))[:, None]
        order, codings = np.argsort(-pooled, axis=1, kind="stable"), np.count_nonzero(pooled, axis=1) - 1
        sides = (np.sign(counts[:, 0]) - np.sign(counts[:, 1])) * self._binary
        starts = np.where(pooled > 0, CERTAIN * sides, np.nan)[rows, order]
        usual = np.where(sides.any(axis=1), adjusted.FIRTH, adjusted.LOGISTIC) if self._binary else adjusted.LINEAR
        todo, fits = todo & (codings > 0), np.full((len(block), 4), np.nan)
        methods = usual * (todo & (starts[:, 0] == 0) & (not self._null.firth))
        others, tiles = np.array([3, 2, 0])[order[:, 1:]], (self._tiles, self._by_person, self._per_person)
        fit_genotypic(block, self._mask, methods, others, starts[:, 1:].copy(), *tiles, self._null.deviance, fits)
        freedom = pooled.sum(axis=1) - len(self._basis) - codings
        for row in np.flatnonzero(todo & np.isnan(fits).any(axis=1)):
            fits[row], freedom[row] = self._genotypic_exactly(block[row], order[row, 1 : 1 + codings[row]])
        effects = np.zeros((len(block), 3))
        effects[rows, order[:, 1:]] = fits[:, :2] * self._unit
        effects = oriented(np.where(pooled > 0, effects, np.nan), swapped)
        evidence = _genotypic_evidence(fits[:, 2], fits[:, 3], codings, None if self._binary else freedom)
        return np.vstack([(effects[:, 1:] - effects[:, :1]).T + 0 * evidence, evidence])

    def _genotypic_exactly(self, packed_row: np.ndarray, others: np.ndarray) -> tuple[list[float], int]:
        """A row as the kernel gives it, and the degrees of freedom that are left."""
        calls = unpack(packed_row[None], self._columns)[0]
        codings = 1.0 * (calls == others[:, None])
        full = self._fit_exactly(calls, codings)
        null = self._fit_exactly(calls, codings[:0]) if (calls == MISSING).any() else self._null
        if full is None or null is None or not (full.errors > 0).all():
            return [math.nan] * 4, 0
        effects = [*full.coefficients[-len(others) :], 0.0][:2]
        return [*effects, null.deviance, full.deviance], int((calls != MISSING).sum()) - len(full.errors)


def _genotypic_evidence(
    null: np.ndarray, full: np.ndarray, codings: np.ndarray, freedom: np.ndarray | None
) -> np.ndarray:
    """From the deviances: the likelihood-ratio test; or with the degrees of `freedom` its exact form, the F test."""
    gain = np.maximum(null - full, 0)
    if freedom is None:
        return np.where(codings == 2, gain / 2 / math.log(10), wald_neg_log10_p(np.sqrt(gain)))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(
            codings == 2,
            freedom / 2 * np.log10(1 + gain / full),
            student_neg_log10_p(np.sqrt(gain / full * freedom), freedom),
        )

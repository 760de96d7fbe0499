"""A study's variants in each mode of inheritance, as the sampler's kernel takes them."""

from dataclasses import dataclass

import numpy as np

from grisk_cli.data.copies import allele_frequency
from grisk_cli.data.inheritance import CODINGS
from grisk_cli.data.people import Trait
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.ploidy import is_autosomal
from grisk_cli.methods.sampling.prior import commonness

_CODINGS = np.array(list(CODINGS.values()))  # by copies of the minor allele
_LEAST_CARRIERS = 5  # for a dominant or recessive mode to differ from the others


@dataclass(frozen=True, eq=False)
class Problem:
    """One trait to fit, with its covariates as `covariate_basis` gives them."""

    trait: Trait
    basis: np.ndarray


def standardised_codings(counts: np.ndarray, additive_only: np.ndarray) -> np.ndarray:
    """(variants, modes, 3) centred values with a sum of squares of 1, or zeros for a mode that is ruled out."""
    minor_is_first = (counts[:, 2] <= counts[:, 0])[:, None, None]
    values = np.where(minor_is_first, _CODINGS, _CODINGS[:, ::-1])
    values = (
        values
        - (values * counts[:, None]).sum(axis=2, keepdims=True) / np.maximum(counts.sum(axis=1), 1)[:, None, None]
    )
    squares = (values**2 * counts[:, None]).sum(axis=2)
    usable = squares > 1e-9
    usable[:, 1:] &= ~(additive_only | (counts.min(axis=1) < _LEAST_CARRIERS))[:, None]
    return values * (usable / np.sqrt(np.maximum(squares, 1e-9)))[..., None]


class CodedStudy:
    """One problem's variants as the kernel takes them. Its chains share them."""

    def __init__(self, fileset: Fileset, planes: np.ndarray, problem: Problem, additive: bool) -> None:
        known, variants = problem.trait.known, np.arange(len(fileset.variants))
        self.planes, self.problem, self.places = planes, problem, fileset.columns[known]
        self.counts = counts = fileset.count(variants, fileset.subsets(known[None]))[:, 0]
        values = standardised_codings(counts, ~is_autosomal(fileset.variants))[:, : 1 if additive else None]
        products = (values * counts[:, None]) @ values.transpose(0, 2, 1)
        self.codings = np.concatenate([values, products], axis=2, dtype=np.float32)
        self.complete, self.commonness = (
            counts.sum(axis=1) == known.sum(),
            commonness(np.nan_to_num(allele_frequency(counts))),
        )
        self.included = np.packbits(np.isin(np.arange(64 * planes.shape[2]), self.places), bitorder="little").view(
            np.uint64
        )

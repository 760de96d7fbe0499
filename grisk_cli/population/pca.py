"""`pca`: a table of each person's principal components."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from grisk_cli.data.frames import data_frame
from grisk_cli.data.people import Component, People, Variable
from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError, counted, option, require_kind
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.frequencies import frequencies_hold
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.population.components import THOROUGH, Axes, fit_axes, shared_with
from grisk_cli.population.markers import LEAST_MARKERS
from grisk_cli.population.projection import Located, is_far
from grisk_cli.rules import MOST_COMPONENTS, Range

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Components:
    people: People
    scores: np.ndarray  # (components, people); NaN for someone with too few calls
    variances: np.ndarray  # each one's share of the markers' variance
    real: np.ndarray  # whether each stands out from noise
    variants: Variants  # the markers
    fitted: People  # whose genotypes set the components
    reference: np.ndarray | None = None  # its people's scores

    def variables(self, prefix: str = "PC") -> list[Variable]:
        return [Component(f"{prefix}{number}", own) for number, own in enumerate(self.scores, 1)]

    def columns(self) -> dict[str, Any]:
        return {"FID": self.people.fid, "IID": self.people.iid} | {one.name: one.values for one in self.variables()}

    def to_pandas(self) -> "pd.DataFrame":
        """The table as `grisk pca` writes it."""
        return data_frame(self.columns())


def pca(fileset: Fileset, pcs: int = 10, reference: Fileset | None = None) -> Components:
    """With a `reference`, its components over the variants that both have."""
    pcs = Range(1, MOST_COMPONENTS, whole=True).check(option("pcs"), pcs)
    basis, match = (
        (fileset, None) if reference is None else shared_with(require_kind("reference", reference, Fileset), fileset)
    )
    axes = fit_axes(basis, pcs, THOROUGH, 1 if reference is None else LEAST_MARKERS)
    if axes is None and reference is not None and len(reference.people) > 2:
        raise GriskError(
            f"{fileset.name} and {reference.name} share {counted(len(basis.variants), 'variant')}, and a projection "
            f"needs {LEAST_MARKERS} common, unlinked autosomal ones; they may be on other genome builds"
        )
    if axes is None or len(axes.spectrum.variances) < pcs:
        held = (
            f"{len(axes.fitted):,} unrelated people and {counted(len(axes.markers), 'common variant')}"
            if axes
            else "too few unrelated people or common autosomal variants"
        )
        raise GriskError(f"{basis.name} cannot give {counted(pcs, 'component')}: it has {held}; lower {option('pcs')}")
    spectrum, chosen, markers = axes.spectrum, np.arange(pcs), len(axes.markers)
    log.info(
        f"{counted(pcs, 'component')} from {counted(markers, 'variant')} in {len(axes.fitted):,} unrelated people of "
        f"{basis.name}; {spectrum.real.sum()} of them show ancestry, and the others may be noise"
    )
    if markers < LEAST_MARKERS:
        log.warning(f"components of only {counted(markers, 'variant')} show those variants more than ancestry")
    if match is not None:  # stops if the alleles are the wrong way round
        frequencies_hold(basis.name, Matcher(fileset), match[axes.markers.rows], axes.frequency, None)
    own = axes.scores(axes.located(basis), chosen, own=True).round(7)
    scores = own if match is None else _projected(axes, axes.located(fileset, match), own, basis.name)
    if lacking := np.isnan(scores[0]).sum():
        log.warning(f"the components are NA for {counted(lacking, 'person')} with too few calls")
    shares, fitted = spectrum.variances / len(axes.fitted), basis.people[axes.fitted]
    return Components(
        fileset.people,
        scores,
        shares,
        spectrum.real,
        axes.markers.genotypes.variants,
        fitted,
        None if match is None else own,
    )


def _projected(axes: Axes, located: Located, own: np.ndarray, name: str) -> np.ndarray:
    scores = axes.scores(located, np.arange(len(own))).round(7)
    if far := is_far(*axes.beyond(located, scores[axes.spectrum.real])).sum():
        log.warning(f"{counted(far, 'person')} of an ancestry that {name} lacks may seem to lie among its people")
    return scores

"""A simulated study, drawn a run of variants at a time so that only the disk limits its size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES
from grisk_cli.data.copies import MISSING, hardy_weinberg
from grisk_cli.data.people import FAM_TRAIT, People, Trait, Variable
from grisk_cli.data.scenario import EXPOSURE, Scenario
from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError, option
from grisk_cli.genotypes.fileset import Fileset, Phenotypes
from grisk_cli.genotypes.source import MemorySource
from grisk_cli.kernels.draws import draw_rows, hashes
from grisk_cli.kernels.packing import pack
from grisk_cli.rules import OneOf, checked
from grisk_cli.runtime.resources import require_memory, require_within_limit
from grisk_cli.simulation.penetrance import draw_factors

PARTS = ("train", "test")
_CHROMOSOME_LENGTH = 136_000_000
_ALLELES = ("AC", "AG", "CA", "CT", "GA", "GT", "TC", "TG")  # no A/T or C/G, so the strand always shows
_LAYOUT, _FREQUENCY, _ALLELE, _CAUSAL, _NULL, _PEOPLE = range(6)  # independent random streams


def _numbered(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


class Study:
    """What both sets share. Each variant's draws follow from its number, so the block size cannot matter."""

    def __init__(self, scenario: Scenario, seed: int = 1) -> None:
        self.scenario, self.seed = scenario, checked("seed", seed)
        self.loci = [number for number, factor in enumerate(scenario.factors) if factor.mode != EXPOSURE]
        self.size = len(self.loci) + scenario.null_variants
        people = scenario.cases + scenario.controls
        if not self.size or not people:
            raise GriskError(
                f"the scenario has no people or no variants; set {option('cases')}, "
                f"{option('controls')} and {option('null_variants')}"
            )
        require_within_limit(people, "people")
        require_within_limit(self.size, "variants")
        require_memory(5 * people * len(scenario.factors), "drawing the causal variants", "use fewer people or loci")
        self.causal = self.rng(_LAYOUT).choice(self.size, len(self.loci), replace=False)  # each locus's variant number
        self._keys = self.rng(_NULL).integers(2**64, size=_PEOPLE + len(PARTS), dtype=np.uint64)

    def rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    def draws(self, stream: int, numbers: np.ndarray) -> np.ndarray:
        return hashes(self._keys[stream], numbers)

    def variants(self, numbers: np.ndarray) -> Variants:
        """Evenly spaced over the autosomes. A locus's first allele is its risk allele."""
        chrom, offset = np.divmod(numbers * HUMAN_AUTOSOMES, self.size)
        pairs = (self.draws(_ALLELE, numbers) >> np.uint64(61)).astype(np.int8)
        first, second = (pa.array([pair[side] for pair in _ALLELES]).take(pairs) for side in (0, 1))
        pos = (1000 + offset * _CHROMOSOME_LENGTH // self.size).astype(np.int32)
        return Variants(pa.array(chrom + 1).cast(pa.string()), pos, _numbered("snp", numbers + 1), first, second)

    def null_frequencies(self, numbers: np.ndarray) -> np.ndarray:
        low, high = self.scenario.null_frequency
        return low + (high - low) * self.draws(_FREQUENCY, numbers) / 2.0**64

    def cohort(self, part: str) -> "Cohort":
        OneOf(PARTS).check("the part", part)
        scenario, rng = self.scenario, self.rng(_CAUSAL, PARTS.index(part))
        values = np.hstack(
            [draw_factors(scenario, True, scenario.cases, rng), draw_factors(scenario, False, scenario.controls, rng)]
        )
        order = rng.permutation(values.shape[1])
        values = values[:, order]
        observed = values[self.loci]
        for calls in observed if scenario.missing_rate else ():
            calls[rng.random(len(calls)) < scenario.missing_rate] = MISSING
        trait = Trait(FAM_TRAIT, 1.0 * (order < scenario.cases))
        return Cohort(self, part, trait, values, pack(observed), rng.integers(1, 3, len(order), np.int8))


@dataclass(frozen=True, eq=False)
class Cohort:
    study: Study
    part: str
    trait: Trait
    values: np.ndarray  # the factors' true values, (factors, people)
    causal_rows: np.ndarray
    sex: np.ndarray

    @cached_property
    def people(self) -> People:
        ids = _numbered(self.part, np.arange(1, len(self.sex) + 1))
        return People(ids, ids, self.sex)

    @property
    def exposures(self) -> list[Variable]:
        factors = self.study.scenario.factors
        return [
            Variable(factor.name, row.astype(float))
            for factor, row in zip(factors, self.values, strict=True)
            if factor.mode == EXPOSURE
        ]

    @cached_property
    def fileset(self) -> Fileset:
        """The whole set in memory, for replicates that need no files."""
        size, people = self.study.size, self.people
        source = MemorySource(len(people), self.rows(slice(0, size)))
        variants, codes = self.study.variants(np.arange(size)), pa.array(self.trait.codes()).cast(pa.string())
        return Fileset(
            self.part, (source,), (np.arange(len(people)),), people, variants, Phenotypes(self.part, codes), people
        )

    def rows(self, span: slice) -> np.ndarray:
        """Packed genotypes of a run of variants."""
        study, numbers = self.study, np.arange(span.start, span.stop)
        missing = study.scenario.missing_rate
        _, one, two = hardy_weinberg(study.null_frequencies(numbers)).T * (1 - missing)
        cuts = (np.column_stack([two, two + missing, two + missing + one]) * 2.0**32).round().astype(np.uint64)
        block = draw_rows(study.draws(_PEOPLE + PARTS.index(self.part), numbers), cuts, len(self.sex))
        here = (study.causal >= span.start) & (study.causal < span.stop)
        block[study.causal[here] - span.start] = self.causal_rows[here]
        return block

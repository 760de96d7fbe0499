"""The shared options' values, and the data that they name, each read when first needed."""

import logging
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields
from functools import cached_property
from importlib import import_module
from typing import Any

from grisk_cli.data.calibration import Exposure
from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES
from grisk_cli.data.people import People, Trait, Variable
from grisk_cli.data.scores import Scores
from grisk_cli.data.statistics import P_COLUMNS, Statistics
from grisk_cli.errors import EmptyFileError, GriskError, UsageError
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.filters import VariantFilter
from grisk_cli.methods.choice import Choice
from grisk_cli.runtime.files import is_stream
from grisk_cli.runtime.parallel import settings

log = logging.getLogger(__name__)
_COMPANIONS = {
    "covar_name": "covar",
    "covar_factor": "covar",
    "exposure_name": "exposure",
    "keep": "bfile",
    "remove": "bfile",
}


def _to_leave_out(path: str | None, read: Callable[[str], Any]) -> Any:
    """A quality check that finds nothing writes an empty file. An empty pipe may instead be a failure."""
    try:
        return None if path is None else read(path)
    except EmptyFileError as error:
        if is_stream(str(path)):
            raise
        log.info(f"{error}, so it leaves nothing out")
        return None


@dataclass
class Inputs:
    seed: int = 1
    bfile: tuple[str, ...] = ()  # with those of --pfile and --bgen
    sample: tuple[str, ...] = ()
    hard_calls: bool = False
    ld: tuple[str, ...] = ()
    reference: tuple[str, ...] = ()
    keep: str | None = None
    remove: str | None = None
    extract: str | None = None
    exclude: str | None = None
    chromosomes: tuple[tuple[str, ...], ...] = ()
    exclude_range: tuple[tuple[str, float, float], ...] = ()
    autosomes: int | None = None
    pheno: str | None = None
    pheno_name: str | None = None
    case: str | None = None
    trait_coding: str | None = None
    missing_code: float | str | None = None
    id_name: str | None = None
    covar: str | None = None
    covar_name: tuple[str, ...] | None = None
    covar_factor: tuple[str, ...] | None = None
    exposure: str | None = None
    exposure_name: tuple[str, ...] | None = None
    columns: dict[str, str] | None = None
    n: int | None = None
    n_cases: int | None = None
    n_controls: int | None = None
    extract_by_site: bool = False  # a .bim given to --extract names variants by position too
    _as_trained: dict[Hashable, list[Variable]] = field(default_factory=dict)  # models share one reading

    @staticmethod
    def take(values: dict[str, Any]) -> "Inputs":
        """Remove the shared options from a command's values."""
        for name in ("pfile", "bgen"):
            if patterns := values.pop(name, ()):
                from grisk_cli.formats.genotypes.finding import as_format

                values["bfile"] += tuple(as_format(one, ".pgen" if name == "pfile" else ".bgen") for one in patterns)
        if values.get("pheno_name") and not (values["pheno"] or values.get("bfile")):
            raise UsageError("--pheno-name needs --pheno")
        for companion, principal in _COMPANIONS.items():
            if (
                values.get(companion)
                and not values.get(principal, True)
                and not (principal == "bfile" and values.get("ld"))
            ):
                raise UsageError(f"--{companion.replace('_', '-')} needs --{principal}")
        return Inputs(**{one.name: values.pop(one.name) for one in fields(Inputs) if one.name in values})

    @cached_property
    def variant_filter(self) -> VariantFilter:
        from grisk_cli.formats.genotypes.variant_lists import read_variant_list

        extract = None if self.extract is None else read_variant_list(self.extract, self.extract_by_site)
        exclude = _to_leave_out(self.exclude, read_variant_list)
        chromosomes = tuple(label for labels in self.chromosomes for label in labels)
        return VariantFilter(extract, exclude, chromosomes, self.exclude_range, self.autosomes or HUMAN_AUTOSOMES)

    @cached_property
    def _lists(self) -> tuple[Any, Any]:
        """Whom to keep, and whom to remove."""
        from grisk_cli.formats.people.tables import read_people_list

        keep = None if self.keep is None else read_people_list(self.keep, self.id_name)
        return keep, _to_leave_out(self.remove, lambda path: read_people_list(path, self.id_name))

    def _opened(self, patterns: Sequence[str], keep: Any, remove: Any, sample: Sequence[str]) -> Fileset:
        from grisk_cli.formats.genotypes.filesets import open_fileset

        return open_fileset(
            *patterns,
            keep=keep,
            remove=remove,
            variants=self.variant_filter,
            autosomes=self.autosomes,
            sample=sample,
            hard_calls=self.hard_calls,
        )

    @cached_property
    def fileset(self) -> Fileset:
        """Its lists are read while Numba loads. Each takes a fifth of a fast run, and reading frees the GIL."""
        with ThreadPoolExecutor(1) as pool:
            if settings.threads > 1:
                pool.submit(import_module, "grisk_cli.kernels.jit")
            return self._opened(self.bfile, *self._lists, self.sample)

    def chosen_of(self, scores: Scores) -> Scores:
        from grisk_cli.formats.people.tables import chosen_people

        return scores[chosen_people(scores.people, "the scores", *self._lists)] if any(self._lists) else scores

    def groups(self, name: str | None, people: People) -> Variable | None:
        """The column of this name in the trait's table, or else in the covariates'."""
        if name is None:
            return None
        if not (paths := [path for path in (self.pheno, self.covar) if path]):
            raise UsageError("--by names a column of --pheno or --covar; give one of them")
        if any(map(is_stream, paths)):
            raise UsageError("--by reads --pheno and --covar again, so they must be files and not pipes")
        from grisk_cli.formats.people.tables import PeopleTable

        path = next((path for path in paths if PeopleTable(path, self.id_name).table.find(name) is not None), paths[-1])
        return self._variables(path, people, [name], [name], None)[0]

    @cached_property
    def trait(self) -> Trait:
        return self.trait_of(self.fileset.people)

    def trait_of(self, people: People) -> Trait:
        from grisk_cli.formats.people.traits import fam_trait, read_trait

        if self.pheno_name and not self.pheno:  # a column of the .psam or the .sample
            if not self.fileset.phenotypes.names:
                raise UsageError("--pheno-name needs --pheno")
            self.pheno = self.fileset.phenotypes.source
        trait = (
            fam_trait(self.fileset, self.case, self.trait_coding, self.missing_code)
            if self.pheno is None
            else read_trait(
                self.pheno, people, self.pheno_name, self.case, self.id_name, self.trait_coding, self.missing_code
            )
        )
        log.info(trait.describe())
        return trait

    def trait_if_any(self, otherwise: str) -> Trait | None:
        """For a job that needs none, a .fam whose last column is not a trait is no obstacle."""
        try:
            return self.trait
        except GriskError as error:
            if self.pheno or self.pheno_name or self.case or self.trait_coding:
                raise
            log.warning(f"{otherwise}: {error}")
            return None

    def _variables(
        self,
        path: str | None,
        people: People,
        names: Sequence[str] | None,
        factors: Sequence[str] | None,
        trait: Trait | None,
    ) -> list[Variable]:
        if path is None:
            return []
        from grisk_cli.formats.people.variables import read_variables

        return read_variables(path, people, names or (), factors or (), trait, self.id_name, self.missing_code)

    def covariates(self, people: People, trait: Trait) -> list[Variable]:
        return self._variables(self.covar, people, self.covar_name, self.covar_factor, trait)

    def exposures(self, trait: Trait) -> list[Variable]:
        return self._variables(self.exposure, self.fileset.people, self.exposure_name, (), trait)

    def as_trained(self, path: str | None, wanted: Sequence[Exposure]) -> list[Variable]:
        """Only the exposures or covariates that a model uses, each read as it was in training."""
        names, categories = (
            tuple(one.name for one in wanted),
            tuple(one.name for one in wanted if one.levels is not None),
        )
        if (key := (path if wanted else None, names, categories)) not in self._as_trained:
            self._as_trained[key] = self._variables(key[0], self.fileset.people, names, categories, None)
        return self._as_trained[key]

    def statistics(self, paths: Sequence[str], with_sizes: bool = False) -> Statistics:
        from grisk_cli.formats.statistics.reading import read_statistics

        return read_statistics(
            *paths,
            columns=self.columns,
            autosomes=self.autosomes or HUMAN_AUTOSOMES,
            n=self.n,
            n_cases=self.n_cases,
            n_controls=self.n_controls,
            skip=P_COLUMNS if with_sizes else ("N", *P_COLUMNS),
        )

    def choice(self, values: dict[str, Any]) -> Choice:
        choice = Choice(**values, filters=self.variant_filter)
        choice.require_panel(self.has_panel)
        return choice

    @property
    def has_panel(self) -> bool:
        return bool(self.ld or self.bfile)

    @cached_property
    def panel(self) -> Fileset | None:
        """Lists of people are about --bfile, where there is one."""
        if not self.ld:
            return self.fileset if self.bfile else None
        return self._opened(self.ld, *((None, None, ()) if self.bfile else (*self._lists, self.sample)))

    @cached_property
    def reference_panel(self) -> Fileset | None:
        from grisk_cli.formats.genotypes.filesets import open_fileset

        return (
            open_fileset(*self.reference, autosomes=self.autosomes, hard_calls=self.hard_calls)
            if self.reference
            else None
        )

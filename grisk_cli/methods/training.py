"""What a method is given. Every method is a function from a `Training` to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.statistics import Statistics
from grisk_cli.errors import UsageError, option, require_kind
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.methods.choice import Choice
from grisk_cli.methods.selection import Selection, select
from grisk_cli.rules import check_fields


@dataclass(frozen=True, eq=False)
class Training:
    """The people whose trait is known are the ones who train. A method asks only for the parts that it needs."""

    choice: Choice = field(default_factory=Choice)
    statistics: Statistics | None = None
    fileset: Fileset | None = None
    trait: Trait | None = None
    covariates: Sequence[Variable] = ()
    inheritance: str | None = None
    seed: int = 1
    effort: int = 1  # multiplies the work of a method whose result is a Monte Carlo average
    _selected: list[Selection] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def scan(self) -> Statistics:
        if self.statistics is None:
            raise UsageError("this method needs statistics; pipe in grisk assoc")
        return require_kind("statistics", self.statistics, Statistics)

    @property
    def study(self) -> tuple[Fileset, Trait]:
        if self.fileset is None or self.trait is None:
            raise UsageError(f"this method needs genotypes and a trait; give {option('fileset')}")
        return self.fileset, self.trait

    @property
    def panel(self) -> Fileset:
        if self.fileset is None:
            raise UsageError(f"this method needs a panel of genotypes; give {option('fileset')}")
        return self.fileset

    @property
    def selection(self) -> Selection:
        """The chosen variants. Methods that are given the same `Training` share them."""
        if not self._selected:  # not a cached_property, whose one lock in Python 3.11 would make the folds queue
            self._selected.append(select(self.scan, self.choice, self.fileset))
        return self._selected[0]

"""The options that choose a model's variants."""

from dataclasses import dataclass, field, replace

from grisk_cli.errors import UsageError, option, require_kind
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.filters import VariantFilter
from grisk_cli.rules import check_fields


@dataclass(frozen=True)
class Choice:
    """Which variants enter a model: the options that `weights` and `nbc` share."""

    top: int | None = None
    max_p: float | None = None
    everything: bool = False
    rank_by: str = "p"
    clump: bool | None = None  # None is the method's default
    clump_r2: float = 0.1
    clump_kb: float = 250
    maf: float = 0
    min_info: float | None = None
    filters: VariantFilter = field(default_factory=VariantFilter)
    min_match: float = 0.75

    def __post_init__(self) -> None:
        check_fields(self)
        require_kind("filters", self.filters, VariantFilter)
        if self.everything and (self.top or self.max_p):
            raise UsageError(f"{option('everything')} does not go with {option('top')} or {option('max_p')}")

    @property
    def needs_statistics(self) -> bool:
        return replace(self, everything=False, clump=self.clump or None) != Choice(
            filters=self.filters, min_match=self.min_match
        )

    def needs_statistics_for(self, fileset: Fileset) -> bool:
        """Dosages show their own imputation quality."""
        return replace(self, min_info=None if fileset.is_imputed else self.min_info).needs_statistics

    def require_panel(self, given: bool) -> None:
        if not given and self.clump_r2 != Choice.clump_r2:
            raise UsageError(f"{option('clump_r2')} needs genotypes; give {option('fileset')}")

    @property
    def has_size(self) -> bool:
        return self.top is not None or self.max_p is not None or self.everything

    def require_unranked(self, method: str) -> None:
        ranked = replace(self, everything=False, clump=self.clump or None, maf=0, min_info=None)
        if ranked.needs_statistics:
            raise UsageError(
                f"{method} learns from the weak variants as well as the strong, so it does not rank or clump; "
                f"leave out those options, or give {option('top', 'K')} or {option('max_p', 'P')} and another scheme"
            )

    def require_size(self) -> None:
        if not self.has_size:
            raise UsageError(
                f"say which variants to use: {option('top', 'K')}, "
                f"{option('max_p', 'P')} or {option('everything')} (grisk tune finds the best number)"
            )

    def settings(self, clumped_by: str) -> dict[str, str]:
        about = {
            "top": self.top,
            "max_p": self.max_p,
            "rank_by": self.rank_by,
            "maf": self.maf or None,
            "min_info": self.min_info,
        }
        about |= {"clump": clumped_by, "clump_kb": self.clump_kb if clumped_by != "no" else None}
        about |= {"clump_r2": self.clump_r2 if clumped_by == "r2" else None}
        return {key: str(value) for key, value in about.items() if value is not None}

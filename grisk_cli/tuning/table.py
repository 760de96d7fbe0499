"""The one table of methods. Functions are named and not imported, so that `--help` can read it at no cost."""

from dataclasses import dataclass
from enum import Flag, auto


class Needs(Flag):
    STATISTICS = auto()
    SIZE = auto()  # the user says how many variants
    GENOTYPIC_FITS = auto()
    COUNTS = auto()
    GENOTYPES = auto()  # it fits the trait itself, and so takes covariates
    PANEL = auto()  # genotypes for their linkage alone, and the statistics of every variant
    CLASSES = auto()  # cases and controls, and no covariates


@dataclass(frozen=True)
class Sizes:
    """The numbers of best variants that `tune` offers a method."""

    tried: tuple[int, ...]
    nested: bool = False  # each model is the start of the next, so one fit gives them all
    clump: bool | None = None
    people_each: int = 0  # a size is tried only with more people than this for each variant


@dataclass(frozen=True, eq=False)
class Method:
    """`function`, under `grisk_cli.methods`, makes a model from a `Training`.

    That of a `per_variant` scheme only turns the chosen variants' statistics into weights.
    """

    name: str
    function: str
    needs: Needs
    sizes: Sizes | None = None  # None if it finds its own
    per_variant: bool = False
    inheritance: str = "additive"  # of its weights, unless the user chooses
    command: str = "weights"
    is_sum: bool = True  # its model is a table of weights, which can be added to others
    together: str | None = None  # a function that fits several folds at less cost than one by one
    check_room: str | None = None  # one that refuses a fileset too large for the job's memory


_NESTED = Sizes(
    (1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 70, 100, 150, 200, 300, 450, 700, 1000, 2000, 5000, 10_000, 20_000), nested=True
)
_CHOSEN = Needs.STATISTICS | Needs.SIZE
_COUNTED = _CHOSEN | Needs.COUNTS | Needs.CLASSES
_REFITTED = _CHOSEN | Needs.GENOTYPES

METHODS = {
    method.name: method
    for method in (
        Method("count", "marginal.schemes:count", _CHOSEN, _NESTED, per_variant=True),
        Method("additive", "marginal.schemes:additive", _CHOSEN, _NESTED, per_variant=True),
        Method("genotypic", "marginal.schemes:genotypic", _CHOSEN | Needs.GENOTYPIC_FITS, _NESTED, per_variant=True),
        Method("dominant", "marginal.schemes:dominant", _COUNTED, _NESTED, per_variant=True),
        Method("recessive", "marginal.schemes:recessive", _COUNTED, _NESTED, per_variant=True),
        Method("best", "marginal.schemes:best", _COUNTED, _NESTED, per_variant=True),
        Method("bayes", "marginal.bayes:bayes", Needs.STATISTICS),
        Method("ld", "summary.scheme:ld", Needs.STATISTICS | Needs.PANEL),
        Method(
            "logistic", "joint.regression:logistic", _REFITTED, Sizes((5, 10, 20, 45, 100), clump=True, people_each=5)
        ),
        Method("lasso", "joint.regression:lasso", _REFITTED, Sizes((2000,))),
        Method(
            "joint",
            "joint.bayesian:joint",
            Needs.GENOTYPES,
            inheritance="learnt",
            together="joint.bayesian:joint_fits",
            check_room="joint.sampler:require_room",
        ),
        Method("nbc", "naive_bayes.classifier:nbc", _COUNTED, _NESTED, command="nbc"),
        Method(
            "forward-roc",
            "forward_roc.search:risk_groups",
            Needs.GENOTYPES | Needs.CLASSES,
            command="forward-roc",
            is_sum=False,
        ),
    )
}
TUNED_BY_DEFAULT = ("joint", "bayes", "additive", "nbc")


def schemes(needing: Needs | None = None) -> tuple[str, ...]:
    """The methods of `grisk weights`; or those of them that need this."""
    offered = (method for method in METHODS.values() if method.command == "weights")
    return tuple(method.name for method in offered if needing is None or needing in method.needs)

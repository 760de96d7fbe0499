"""The Python interface: the commands' steps as functions. docs/python.md shows them in use."""

from grisk_cli.association.scan import Filters, associate
from grisk_cli.errors import GriskError
from grisk_cli.evaluation.metrics import evaluate
from grisk_cli.genotypes.parallel import settings
from grisk_cli.genotypes.people import Trait, Variable
from grisk_cli.genotypes.selection import VariantFilter
from grisk_cli.models.calibration import calibrate
from grisk_cli.models.candidates import without_sex_chromosomes
from grisk_cli.models.forward_roc import Search, forward_roc
from grisk_cli.models.naive_bayes import make_classifier
from grisk_cli.models.network import fit_network
from grisk_cli.models.refit import refit_weights
from grisk_cli.models.selection import Choice
from grisk_cli.models.tuning import tune
from grisk_cli.models.weights import make_weights
from grisk_cli.scoring.cohort import Scoring
from grisk_cli.scoring.risk import Decision
from grisk_cli.scoring.scorer import score
from grisk_cli.simulation.files import simulate
from grisk_cli.simulation.presets import preset_files
from grisk_cli.simulation.study import Study
from grisk_cli.tables.filesets import open_fileset
from grisk_cli.tables.models import read_models, write_model
from grisk_cli.tables.people import read_people_list, read_variant_list
from grisk_cli.tables.scenarios import read_scenario
from grisk_cli.tables.scores import read_scores, write_scores
from grisk_cli.tables.statistics import write_statistics
from grisk_cli.tables.sumstats import read_statistics
from grisk_cli.tables.traits import fam_trait, read_trait
from grisk_cli.tables.variables import read_variables

__all__ = [
    "Choice",
    "Decision",
    "Filters",
    "GriskError",
    "Scoring",
    "Search",
    "Study",
    "Trait",
    "Variable",
    "VariantFilter",
    "associate",
    "calibrate",
    "evaluate",
    "fam_trait",
    "fit_network",
    "forward_roc",
    "make_classifier",
    "make_weights",
    "open_fileset",
    "preset_files",
    "read_models",
    "read_people_list",
    "read_scenario",
    "read_scores",
    "read_statistics",
    "read_trait",
    "read_variables",
    "read_variant_list",
    "refit_weights",
    "score",
    "settings",
    "simulate",
    "tune",
    "without_sex_chromosomes",
    "write_model",
    "write_scores",
    "write_statistics",
]

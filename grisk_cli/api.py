"""The Python interface: the commands' steps as functions. docs/python.md shows them in use."""

from grisk_cli.association import scan
from grisk_cli.association.scan import Filters
from grisk_cli.data.people import Trait, Variable
from grisk_cli.errors import GriskError
from grisk_cli.evaluation import metrics
from grisk_cli.evaluation import quantiles as by_quantile
from grisk_cli.formats.genotypes.filesets import open_fileset
from grisk_cli.formats.genotypes.variant_lists import read_variant_list
from grisk_cli.formats.models.model_files import read_models, write_model
from grisk_cli.formats.people.frames import taking_pandas
from grisk_cli.formats.people.lists import write_partition
from grisk_cli.formats.people.tables import read_people_list
from grisk_cli.formats.people.traits import fam_trait, read_trait
from grisk_cli.formats.people.variables import read_variables
from grisk_cli.formats.results.scores import read_scores, write_scores
from grisk_cli.formats.simulation.scenarios import read_scenario
from grisk_cli.formats.simulation.studies import simulate
from grisk_cli.formats.statistics.reading import read_statistics
from grisk_cli.formats.statistics.writing import write_statistics
from grisk_cli.genotypes.filters import VariantFilter
from grisk_cli.genotypes.ploidy import without_sex_chromosomes
from grisk_cli.methods.choice import Choice
from grisk_cli.methods.forward_roc import search
from grisk_cli.methods.forward_roc.search import Search
from grisk_cli.methods.naive_bayes import network
from grisk_cli.methods.naive_bayes.classifier import make_classifier
from grisk_cli.population import splitting
from grisk_cli.population.pca import pca
from grisk_cli.runtime.parallel import settings
from grisk_cli.scoring import scorer
from grisk_cli.scoring.options import Decision, Scoring
from grisk_cli.simulation.presets import preset_files
from grisk_cli.simulation.study import Study
from grisk_cli.tuning import calibrating, combining, fitting
from grisk_cli.tuning import tune as tuning
from grisk_cli.tuning.fitting import make_weights

associate = taking_pandas(scan.associate)
calibrate = taking_pandas(calibrating.calibrate)
combine = taking_pandas(combining.combine)
evaluate = taking_pandas(metrics.evaluate)
fit_network = taking_pandas(network.fit_network)
forward_roc = taking_pandas(search.forward_roc)
split = taking_pandas(splitting.split)
quantiles = taking_pandas(by_quantile.quantiles)
refit_weights = taking_pandas(fitting.refit_weights)
score = taking_pandas(scorer.score)
tune = taking_pandas(tuning.tune)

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
    "combine",
    "evaluate",
    "fam_trait",
    "fit_network",
    "forward_roc",
    "make_classifier",
    "make_weights",
    "open_fileset",
    "pca",
    "preset_files",
    "quantiles",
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
    "split",
    "tune",
    "without_sex_chromosomes",
    "write_model",
    "write_partition",
    "write_scores",
    "write_statistics",
]

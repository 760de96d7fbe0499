"""Statistics that follow from a 2 x 3 table of counts."""

import numpy as np

from grisk_cli.data.copies import allele_frequency
from grisk_cli.data.statistics import COUNTS, FIRTH, MONOMORPHIC, NO_CALLS, NO_CONVERGENCE, OK, ONE_CLASS
from grisk_cli.kernels.count_fits import fill_empty_cells, fit_additive, genotypic_tests, separated, wald_neg_log10_p


def screen(counts: np.ndarray, binary: bool) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Why each variant can or cannot be fitted, and its A1_FREQ and N."""
    pooled = counts[:, 0] + counts[:, 1]
    called = pooled[:, 0] + pooled[:, 1] + pooled[:, 2]
    cases = counts[:, 0, 0] + counts[:, 0, 1] + counts[:, 0, 2]
    status = np.full(len(counts), OK, np.uint8)
    status[binary & ((cases == 0) | (cases == called))] = ONE_CLASS
    status[(pooled[:, 0] == called) | (pooled[:, 1] == called) | (pooled[:, 2] == called)] = MONOMORPHIC
    status[called == 0] = NO_CALLS
    return status, {"A1_FREQ": allele_frequency(pooled), "N": called}


def genotypic_effects(counts: np.ndarray) -> np.ndarray:
    """(variants, 3) log odds ratios against no copies, after the empty-cell rule."""
    filled = fill_empty_cells(counts)
    log_odds = np.log(filled[:, 0] / filled[:, 1])
    return log_odds - log_odds[:, :1]


def count_statistics(counts: np.ndarray, status: np.ndarray, log_factorial: np.ndarray) -> dict[str, np.ndarray]:
    """The columns from BETA on, for (variants, 2, 3) counts by copies of A1. Updates `status`."""
    _, beta, error = fit_additive(counts)
    status[(status == OK) & np.isnan(beta)] = NO_CONVERGENCE
    status[(status == OK) & separated(counts)] = FIRTH
    blank = np.where(status <= FIRTH, 0.0, np.nan)
    evidence, effects = wald_neg_log10_p(beta / error), genotypic_effects(counts)
    genotypic_evidence, bayes_factor = genotypic_tests(counts, log_factorial) + blank
    columns = {"BETA": beta, "SE": error, "P": evidence, "NEG_LOG10_P": evidence}
    columns |= {"BETA_HET": effects[:, 1] + blank, "BETA_HOM": effects[:, 2] + blank}
    columns |= {"P_GENO": genotypic_evidence, "LOG10_BF": bayes_factor}
    return columns | dict(zip(COUNTS, counts.reshape(-1, 6).T, strict=True))

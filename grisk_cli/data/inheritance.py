"""Modes of inheritance: what 0, 1 and 2 copies of an allele count for."""

import numpy as np

CODINGS = {"additive": np.array([0.0, 1, 2]), "dominant": np.array([0.0, 1, 1]), "recessive": np.array([0.0, 0, 1])}
COPIES = CODINGS["additive"]
CARRIER_MODES = ("dominant", "recessive")  # they divide people into carriers and the rest
HETEROZYGOUS = CODINGS["dominant"] - CODINGS["recessive"]  # with the copies, it spans every genotypic effect


def by_copies(weights: np.ndarray) -> np.ndarray:
    """(variants, 3) weights, also from (variants, 1) weights per copy."""
    return weights if weights.shape[1] == 3 else weights * COPIES


def carrier_tables(counts: np.ndarray, mode: str) -> np.ndarray:
    """From counts by copies on the last axis, those of the non-carriers and the carriers under this mode."""
    least = int(CODINGS[mode].argmax())
    return np.stack([counts[..., :least].sum(axis=-1), counts[..., least:].sum(axis=-1)], axis=-1)

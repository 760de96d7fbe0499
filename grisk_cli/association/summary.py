"""What is kept of a scan that streams by: its tallies, and the points for its plots."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from grisk_cli.data.statistics import STATUSES, Statistics
from grisk_cli.kernels.formulas import MEDIAN_CHI_SQUARE, normal_neg_log10_p

GENOME_WIDE = -np.log10(5e-8)


@dataclass
class Summary:
    keep_sites: bool = False
    statuses: np.ndarray = field(default_factory=lambda: np.zeros(len(STATUSES), int))
    evidence: list[np.ndarray] = field(default_factory=list)  # -log10 P of the fitted variants
    sites: list[tuple[pa.Array, np.ndarray]] = field(default_factory=list)
    hits: list[tuple[int, str]] = field(default_factory=list)  # the places among those, and names, of a few best
    best: tuple[float, str] = (-1.0, "")

    def add(self, statistics: Statistics) -> None:
        self.statuses += np.bincount(statistics.status, minlength=len(STATUSES))
        fitted = np.flatnonzero(statistics.fitted)
        evidence = statistics.columns["NEG_LOG10_P"][fitted]
        self.evidence.append(evidence.astype(np.float32))
        if len(fitted) and evidence.max() > self.best[0]:
            self.best = float(evidence.max()), statistics.variants.name(fitted[evidence.argmax()])
        if self.keep_sites:
            hits, before = np.flatnonzero(evidence > GENOME_WIDE), sum(map(len, self.evidence[:-1]))
            hits = hits[np.argsort(-evidence[hits])][:200]
            self.hits += [(before + int(hit), statistics.variants.name(fitted[hit])) for hit in hits]
            self.sites.append((statistics.variants.chrom.take(fitted), statistics.variants.pos[fitted]))

    def inflation(self) -> float:
        """The genomic inflation factor: the chi-square of the median P, over its value under the null."""
        evidence = np.concatenate(self.evidence)
        median = float(np.partition(evidence, len(evidence) // 2)[len(evidence) // 2])
        low, high = 0.0, 1e4
        for _ in range(50):
            middle = (low + high) / 2
            low, high = (middle, high) if normal_neg_log10_p(middle) < median else (low, middle)
        return low**2 / MEDIAN_CHI_SQUARE

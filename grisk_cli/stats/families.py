"""From pairs of relatives to families, and to people of whom no two are related."""

import numpy as np

from grisk_cli.data.people import Links


def _merged(sizes: np.ndarray, ones: np.ndarray, others: np.ndarray, most: int) -> np.ndarray:
    """Each group's new number, after joining these pairs of them in turn wherever the result is small enough."""
    leaders, totals = list(range(len(sizes))), sizes.tolist()

    def leader(group: int) -> int:
        while leaders[group] != group:
            leaders[group] = leaders[leaders[group]]
            group = leaders[group]
        return group

    for pair in zip(ones.tolist(), others.tolist(), strict=True):
        one, other = sorted(map(leader, pair))
        if one != other and totals[one] + totals[other] <= most:
            leaders[other], totals[one] = one, totals[one] + totals[other]
    return np.array([leader(group) for group in range(len(sizes))])


def families(links: Links, people: int, most: int) -> np.ndarray:
    """Each person's family, as the number of its first member. None has more than `most` people.

    Families may double in each round, by their mean kinship. So where nearly everyone is connected the close kin join
    first, and the cuts fall between distant ones.
    """
    family, limit = np.arange(people), 1
    while limit < most:
        limit, sizes = min(2 * limit, most), np.bincount(family, minlength=people)
        ends = np.sort([family[links.first], family[links.second]], axis=0)
        if not (apart := ends[0] != ends[1]).any():
            break
        pairs, numbers = np.unique(np.dot([people, 1], ends[:, apart]), return_inverse=True)
        ones, others = np.divmod(pairs, people)
        order = np.argsort(-np.bincount(numbers, links.closeness[apart]) / (sizes[ones] * sizes[others]), kind="stable")
        family = _merged(sizes, ones[order], others[order], limit)[family]
    return family


def unrelated(links: Links, order: np.ndarray) -> np.ndarray:
    """A mask of as many people as a greedy choice finds, with no link among them. Ties go by `order`.

    Those with the fewest relatives come first, so two parents are kept and not their child.
    """
    ones, others = np.append(links.first, links.second), np.append(links.second, links.first)
    counts, others = np.bincount(ones, minlength=len(order)), others[np.argsort(ones, kind="stable")]
    kept, ends, linked = np.ones(len(order), bool), np.cumsum(counts), order[counts[order] > 0]
    for person in linked[np.argsort(counts[linked], kind="stable")].tolist():
        if kept[person]:
            kept[others[ends[person] - counts[person] : ends[person]]] = False
    return kept


def design_effect(terms: np.ndarray, links: Links) -> float:
    """How much relatives who resemble each other widen the variance of a sum of centred terms, one for each person."""
    return max(1 + 2 * float(terms[links.first] @ terms[links.second]) / max(float(terms @ terms), 1e-300), 1.0)

"""Running chains: first together, to learn their prior, and then each alone until they agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from grisk_cli.errors import GriskError
from grisk_cli.methods.sampling.prior import Prior
from grisk_cli.runtime.parallel import ordered_map, run_all, spans, tracked

CHAINS = 4
_ROUND = 4  # sweeps between changes of the prior
_DOUBLINGS = 3
_GOOD, _BEARABLE = 0.03, 0.15  # shares of the score's variance that are the chains' own noise
_SLIGHT = 0.25  # a squared z too small to be worth a share


class Chain(Protocol):
    def sample(self, prior: Prior, sweeps: int) -> None:
        """Go on, and add to the running mean."""

    def forget(self) -> None:
        """Start the mean again."""

    def evidence(self, prior: Prior) -> np.ndarray: ...

    @staticmethod
    def covariances(chains: Sequence[Any]) -> np.ndarray:
        """Of the chains' mean scores, as squared z."""


def learn(
    priors: Sequence[Prior], chains: Sequence[Sequence[tuple[Chain, float]]], rounds: int, momentum: float
) -> list[Prior]:
    """Each prior from its own chains, whose evidence counts by their weights.

    Many small effects and a few larger ones fit almost alike, and steps along that ridge are short. `momentum`
    lengthens them, for chains that are slow to follow a new prior.
    """
    priors, jobs = list(priors), [(number, *chain) for number, own in enumerate(chains) for chain in own]
    paths = [[prior.parameters] for prior in priors]
    steps, gains = [0 * prior.parameters for prior in priors], [1.0] * len(priors)
    batches = spans(len(jobs), len(jobs) // 64 + (1 if len(jobs) <= 8 * CHAINS else 4))

    def explore(done: int, batch: slice) -> list[np.ndarray]:
        for number, chain, _ in jobs[batch]:
            chain.sample(priors[number], _ROUND)
            if done in (rounds // 4, rounds // 2, rounds):
                chain.forget()
        return [weight * chain.evidence(priors[number]) for number, chain, weight in jobs[batch]]

    for done in tracked(range(1, rounds + 1), "Learning the prior", rounds):
        found = [one for some in ordered_map(partial(explore, done), batches) for one in some]
        for number, prior in enumerate(priors):
            evidence = np.sum([one for job, one in zip(jobs, found, strict=True) if job[0] == number], axis=0)
            step = prior.step(evidence)
            # Linked variants repeat each other's evidence, so a step may overshoot. Then the next one turns back.
            turned = step @ evidence[:-1, :-1] @ steps[number] < 0
            gains[number] = max(gains[number] * 0.6, 0.1) if turned else min(gains[number] * 1.3, 1)
            drift = momentum * prior.along_ridge(prior.parameters - paths[number][-2:][0], evidence) * (done > 2)
            priors[number], steps[number] = prior.at(prior.parameters + gains[number] * step + drift), step
            paths[number].append(priors[number].parameters)
    return [prior.at(np.mean(path[-(rounds // 3) :], axis=0)) for prior, path in zip(priors, paths, strict=True)]


@dataclass(frozen=True)
class Agreement:
    """The variance of the chains' mean score, and the part of it that is their own noise. Those of blocks add up."""

    variance: float = 0
    noise: float = 0

    @staticmethod
    def of(chains: Sequence[Chain]) -> "Agreement":
        covariances = chains[0].covariances(chains)
        variance = float(covariances.mean())
        return Agreement(variance, (float(covariances.diagonal().mean()) - variance) / (len(chains) - 1))

    def __add__(self, other: "Agreement") -> "Agreement":
        return Agreement(self.variance + other.variance, self.noise + other.noise)

    def within(self, share: float) -> bool:
        return self.noise <= share * self.variance + _SLIGHT

    def require(self, causes: str) -> str:
        """The correlation of the score with the one that endless chains would give, for a model's header."""
        correlation = max(1 - self.noise / max(self.variance, 1e-30), 0) ** 0.5
        if not self.within(_BEARABLE):
            raise GriskError(
                f"the chains disagree even after {2**_DOUBLINGS} times their usual length, "
                f"so the weights would be arbitrary; {causes}"
            )
        return f"{correlation:.4f}"


def settle(priors: Sequence[Prior], chains: Sequence[Sequence[Chain]], sweeps: int, label: str = "") -> list[Agreement]:
    """Run each prior's chains, and double the length of those that disagree."""
    agreements, todo = [Agreement()] * len(priors), list(range(len(priors)))
    for length in [sweeps, *(sweeps << doubling for doubling in range(_DOUBLINGS))]:
        jobs = [(chain, priors[number], length) for number in todo for chain in chains[number]]
        run_all(lambda job: job[0].sample(*job[1:]), jobs, label)
        for number in todo:
            agreements[number] = Agreement.of(chains[number])
        if not (todo := [number for number in todo if not agreements[number].within(_GOOD)]):
            break
    return agreements

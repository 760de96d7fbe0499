"""Both samplers against sums over every state, their prior against the truth, and the check of their chains."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm

from grisk_cli import api
from grisk_cli.methods.joint import sampler
from grisk_cli.methods.joint.coding import CodedStudy, Problem
from grisk_cli.methods.joint.sampler import StudyChain
from grisk_cli.methods.sampling import chains
from grisk_cli.methods.sampling.prior import Prior
from grisk_cli.methods.summary.likelihood import Block
from grisk_cli.methods.summary.sampler import BlockChain
from grisk_cli.stats.inverse import inverse
from tests.oracles import linked_calls, make, random_calls

LADDER, POWER = np.array([0.5, 2, 5, 15, 50, 150, 500]), 0.6
ODDS = np.array([[0.1, 0.05, 0.1, 0.02, 0.05, 0.01, 0.02], *[[0.02, 1e-9, 0.01, 1e-9, 0.03, 1e-9, 0.001]] * 2])


def prior_of(modes):
    return Prior(LADDER, np.r_[np.log(ODDS[:modes]).ravel(), 0, POWER])


def posterior_mean(logs, means):
    return np.average(means, axis=0, weights=np.exp(np.array(logs) - max(logs)))


@pytest.mark.parametrize("z", [[2.5, -3.0, 1.0, 0.3], [12.0, -12.1, 7.0, 0.5]], ids=["weak", "one of two copies"])
def test_a_blocks_means_equal_exact_enumeration(z):
    linkage = np.array([[1, -0.99, 0.5, 0.1], [-0.99, 1, -0.5, -0.1], [0.5, -0.5, 1, 0.3], [0.1, -0.1, 0.3, 1]])
    precision, commonness = np.linalg.inv(linkage + np.diag([0.02, 0.05, 0.5, 0.02])), np.array([0.6, -1, 0, -0.5])
    information, pull, logs, means = linkage @ precision @ linkage, linkage @ precision @ z, [], []
    for states in itertools.product(range(8), repeat=4):
        variances = np.r_[1e-12, LADDER][list(states)] * np.exp(POWER * commonness)
        posterior = information + np.diag(1 / variances)
        means.append(np.linalg.solve(posterior, pull))
        evidence = pull @ means[-1] - np.linalg.slogdet(posterior)[1] - np.log(variances).sum()
        logs.append(np.log(np.r_[1, ODDS[0]][list(states)]).sum() + evidence / 2)
    block = Block(information.astype(np.float32), pull.astype(np.float32), np.ones(4, bool))
    chain, found = BlockChain(block, commonness.astype(np.float32), np.random.default_rng(1)), []
    for _ in range(100):
        chain.forget()
        chain.sample(prior_of(1), 5000)
        found.append(chain.mean)
    expected = posterior_mean(logs, means)
    assert np.abs(expected).max() > 0.5
    assert np.allclose(np.mean(found[1:], axis=0), expected, atol=0.01 * np.abs(expected).max())


def exact_weights(calls, outcome, covariate):
    """Summed over every state of every variant, with the noise and the covariates integrated out."""
    people, count = calls.shape
    basis = np.linalg.qr(sm.add_constant(covariate))[0]
    codings, options = np.array([[0, 1, 2], [0, 1, 1], [0, 0, 1]], float), []
    for column in calls.T:
        called = column[~np.isnan(column)].astype(int)
        values = codings if called.mean() <= 1 else codings[:, ::-1]
        values = values - values[:, called].mean(axis=1, keepdims=True)
        values /= np.sqrt((values[:, called] ** 2).sum(axis=1, keepdims=True))
        sizes = LADDER * (2 * called.mean() * (2 - called.mean())) ** POWER
        effects = [(values[mode], sizes[rung], odds) for (mode, rung), odds in np.ndenumerate(ODDS) if odds > 1e-6]
        options.append([(np.zeros(3), 1.0, 1.0), *effects])
    y, logs, means = outcome - basis @ (basis.T @ outcome), [], []
    for state in itertools.product(*options):
        values, variances, odds = map(np.array, zip(*state, strict=True))
        x = np.where(np.isnan(calls), 0, values[np.arange(count), np.nan_to_num(calls).astype(int)])
        x -= basis @ (basis.T @ x)
        precision = x.T @ x + np.diag(1 / variances)
        beta = np.linalg.solve(precision, x.T @ y)
        spread = np.linalg.slogdet(precision)[1] + np.log(variances).sum()
        logs.append(np.log(odds).sum() - (spread + (people - 2) * np.log(y @ y - y @ x @ beta)) / 2)
        means.append(beta[:, None] * values)
    return posterior_mean(logs, means)


def test_joint_means_equal_exact_enumeration():
    rng = np.random.default_rng(3)
    calls, covariate = random_calls(rng, 203, 3, frequency=[0.4, 0.6, 0.25]), rng.normal(size=203)
    calls[:120, 1] = calls[:120, 0]  # linkage
    outcome = 0.7 * (calls[:, 0] > 0) + 0.6 * (calls[:, 2] == 2) + covariate + rng.normal(size=203)
    calls[rng.random(203) < 0.1, 2] = np.nan
    problem = Problem(api.Trait("y", outcome, False), np.linalg.qr(sm.add_constant(covariate))[0].T * 203**0.5)
    fileset = api.open_fileset(make("set", calls))
    chain = StudyChain(CodedStudy(fileset, fileset.planes(np.arange(3), np.ones(203, bool)), problem, False), rng)
    chain.sample(prior_of(3), 20_000)
    expected = exact_weights(calls, outcome, covariate)
    assert np.abs(expected).max() > 0.1
    assert np.allclose(chain.weights, expected, atol=0.005)


@pytest.mark.parametrize(("share", "size", "power"), [(0.01, 100, 0), (0.1, 4, 1)])
def test_the_prior_learns_its_scale_and_its_power(share, size, power):
    rng, count = np.random.default_rng(4), 400
    commonness, explorers = rng.uniform(-2, 0.7, (50, count)).astype(np.float32), []
    for common in commonness:
        effects = rng.normal(size=count) * (rng.random(count) < share) * np.sqrt(size * np.exp(power * common))
        block = Block(np.eye(count, dtype=np.float32), (effects + rng.normal(size=count)).astype(np.float32), None)
        explorers.append((BlockChain(block, common, rng.spawn(1)[0]), 1.0))
    (prior,) = chains.learn([Prior.first(commonness.size, 1000)], [explorers], 20, 0.3)
    variance = prior.odds[0] @ prior.sizes / prior.odds.sum() * prior.factors(commonness).mean()
    assert variance == pytest.approx(share * size * np.exp(power * commonness).mean(), rel=0.25)
    assert prior.power == pytest.approx(power, abs=0.25)


class Wanderer:
    """Its mean score is a shared one, plus an error of its own that falls with its length, or does not."""

    def __init__(self, number, falls):
        self.error, self.falls, self.sweeps = np.eye(5)[number + 1], falls, 0

    def sample(self, prior, sweeps):
        self.sweeps += sweeps

    @staticmethod
    def covariances(group):
        scores = np.array([10 * np.eye(5)[0] + one.error * 10 / (one.sweeps / 10) ** one.falls for one in group])
        return scores @ scores.T


def test_chains_that_disagree_run_longer_or_stop_the_fit():
    slow, stuck = ([Wanderer(number, falls) for number in range(4)] for falls in (1, 0))
    mended, broken = chains.settle([None, None], [slow, stuck], 10)
    assert (slow[0].sweeps, stuck[0].sweeps) == (40, 80)
    assert float(mended.require("")) == pytest.approx((100 / (100 + 2.5**2 / 4)) ** 0.5, abs=1e-4)
    with pytest.raises(api.GriskError, match="chains disagree"):
        broken.require("")


@pytest.mark.parametrize("size", [1, 129, 517])
def test_the_inverse_of_a_nearly_singular_matrix(size):
    factors = np.random.default_rng(5).normal(size=(size, 12))
    matrix = factors @ factors.T / 12 + 0.02 * np.eye(size)
    assert np.allclose(inverse(matrix.astype(np.float32)), np.linalg.inv(matrix), atol=0.02)


def test_the_rests_of_a_large_fit_keep_a_polygenic_score_and_its_scale(monkeypatch):
    rng = np.random.default_rng(8)
    calls = linked_calls(rng, 4000, rng.uniform(0.1, 0.9, 4000), np.full(4000, 0.8))
    genetic = calls @ (rng.normal(size=4000) * (rng.random(4000) < 0.1))
    genetic /= genetic.std()
    train, test = (api.open_fileset(make(name, part)) for name, part in zip("ab", np.split(calls, 2), strict=True))
    trait, fits = api.Trait("q", genetic[:2000] + rng.normal(size=2000), binary=False), []
    for resting in (60_000, 500):
        monkeypatch.setattr(sampler, "_RESTING", resting)
        scores = api.score(api.refit_weights(None, api.Choice(), "joint", train, trait), test).columns["SCORE"]
        fits.append((np.corrcoef(scores, genetic[2000:])[0, 1], np.polyfit(scores, genetic[2000:], 1)[0]))
    (usual, _), (rested, slope) = fits
    assert usual > 0.55 and rested != usual and rested > usual - 0.015 and 0.85 < slope < 1.15

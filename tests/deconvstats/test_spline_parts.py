"""The curve's likelihoods and penalties, against differences and plain matrix algebra."""

import numpy as np
import pytest
from scipy import special, stats

from deconvstats._likelihood.curve import penalties
from deconvstats._likelihood.curve.basis import Basis, on_nodes
from deconvstats._likelihood.curve.full import Counts, NormalNoise
from deconvstats._likelihood.curve.response import Block, Predictor
from deconvstats._likelihood.curve.tilt import Tilt

RNG = np.random.default_rng(0)
BASIS = Basis(0.0, 4.0, np.linspace(-2.5, 2.5, 8))
NODES = BASIS.nodes(-4, 4)
MASS = special.softmax(-(NODES**2) / 2)
POSTERIOR = special.softmax(-((NODES - RNG.normal(size=(20, 1))) ** 2), axis=1)
COVARIATES, Y = RNG.normal(size=(20, 2)), RNG.poisson(1.0, 20).astype(float)
BLOCK = Block(np.arange(20), POSTERIOR, Y, COVARIATES, np.ones(20), RNG.uniform(0, 0.2, 20))


def differences(function, theta):
    steps = 1e-6 * np.eye(len(theta))
    return np.array([function(theta + step) - function(theta - step) for step in steps]).T / 2e-6


def predictor(link):
    return Predictor(link, 0.0, BASIS(NODES), NODES)


FAMILIES = [
    Counts(predictor("log")),
    NormalNoise(predictor("identity"), 0.8, 0.01 + 0 * NODES, varying=False, mixed=False),
    NormalNoise(predictor("identity"), 0.8, 0.01 + 0 * NODES, varying=True, mixed=True),
]


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_scores_are_the_likelihoods_derivatives(family):
    theta = np.random.default_rng(1).normal(0, 0.4, 10 + family.size(2))
    expected = differences(lambda theta: family(BLOCK, theta).llf, theta)
    np.testing.assert_allclose(family(BLOCK, theta).scores, expected, atol=1e-5)


def test_a_mixtures_mean_is_the_curve_and_its_mass_is_one():
    family, y = FAMILIES[-1], np.linspace(-30, 30, 1201)
    theta = np.random.default_rng(2).normal(0, 0.4, 10 + family.size(2))
    same = [np.repeat(each[:1], len(y), axis=0) for each in (POSTERIOR, COVARIATES)]
    scored = family(Block(np.arange(len(y)), same[0], y, same[1], y * 0 + 1, y * 0), theta)
    mass = np.exp(scored.llf) * 0.05
    assert mass.sum() == pytest.approx(1, abs=1e-4)
    assert mass @ y == pytest.approx(scored.moments.mean[0], abs=1e-4)
    assert mass @ (y - mass @ y) ** 2 == pytest.approx(scored.variance[0], rel=1e-3)


def test_the_tilts_gradient():
    tilt = Tilt.on(NODES, MASS, NODES, np.array([0.5, -0.2]), 0.5)
    theta = np.random.default_rng(3).normal(0, 0.1, tilt.size)

    def objective(theta):
        return tilt.objective(POSTERIOR, COVARIATES, np.ones(20), theta)

    expected = differences(lambda theta: objective(theta)[0], theta)
    np.testing.assert_allclose(objective(theta)[1], expected, atol=1e-5)


def test_the_average_over_penalties_is_that_of_plain_normal_algebra(monkeypatch):
    monkeypatch.setattr(penalties, "_SIZES", sizes := np.array([0.03, 0.3, 1.0]))
    rng, family = (
        np.random.default_rng(4),
        penalties.Penalties(BASIS, NODES, MASS, 2, "identity", 500),
    )
    design, doubts = np.hstack([POSTERIOR @ BASIS(NODES), COVARIATES]), rng.normal(size=(20, 3))
    scores, means = [], []
    for trend, roots, log_weights in family.groups:
        for (shape, size), log_weight in np.ndenumerate(log_weights):
            prior = trend @ trend.T + sizes[size] ** 2 * roots[shape] @ roots[shape].T
            # Only the doubts that reach the gradient count.
            seen = design @ np.linalg.pinv(design) @ doubts
            total = design @ prior @ design.T + np.eye(20) + seen @ seen.T
            scores.append(log_weight + stats.multivariate_normal(cov=total).logpdf(Y))
            means.append(prior @ design.T @ np.linalg.solve(total, Y))
    at = rng.normal(size=10)
    parts = at, design.T @ (Y - design @ at), design.T @ design, design.T @ doubts
    average = family.average(penalties.Quadratic(*parts))
    np.testing.assert_allclose(average.mean, special.softmax(scores) @ means, atol=1e-6)


def test_masses_keep_their_means_on_the_nodes():
    centres, masses = RNG.uniform(-3, 3, (5, 9)), special.softmax(RNG.normal(size=(5, 9)), axis=1)
    for cells in (centres, centres[:1]):
        shared = on_nodes(NODES, cells, 0 * cells + 0.2, masses)
        np.testing.assert_allclose(shared @ NODES, np.vecdot(masses, cells))
        np.testing.assert_allclose(shared.sum(axis=1), 1)

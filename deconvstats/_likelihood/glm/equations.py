"""The second stage: the response's mean and variance given the readings, fitted by quasi-score.

For a binary response this is the likelihood. For others it needs only the mean to be right, where
a full likelihood would blame X for any noise that is not the family's (Carroll, Ruppert, Stefanski
and Crainiceanu, 2006, on expanded regression calibration).
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from deconvstats._arrays import Floats, chunks
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.naive import leading, not_converging
from deconvstats._likelihood.glm.response import Moments, Response, Solution
from deconvstats._optimiser import maximise


def fit_corrected(
    moments_at: Callable[[Floats], Moments], start: Floats, root: Floats, response: Response
) -> Solution:
    """Refit the weights and the coefficients in turn, from the naive ones and their `root`."""
    family, y = response.family, response.y
    prior = root * (tuned.PRIOR_WIDTH * np.sqrt(response.weights.sum()))
    last: dict[bytes, Moments] = {}

    def at(theta: Floats) -> Moments:
        if (key := theta.tobytes()) not in last:
            last.clear()
            last[key] = moments_at(start + prior @ theta)
        return last[key]

    def objective(weights: Floats, theta: Floats) -> tuple[float, Floats, Floats]:
        mean, slopes, *_ = at(theta)
        value, gradient, information = 0.0, np.zeros(len(prior)), np.zeros(prior.shape)
        for rows in chunks(len(y), len(prior)):
            own = slopes[rows] @ prior
            weighted = own.T * (weights[rows] / family.variance(mean[rows]))
            value -= family.statsmodels.deviance(y[rows], mean[rows], weights[rows]) / 2
            gradient += weighted @ (y[rows] - mean[rows])
            information += weighted @ own
        return value if family.allows(mean) else -np.inf, gradient, information

    def working_weights(moments: Moments) -> Floats:
        if not family.allows(moments.mean):
            raise not_converging(family)
        variance = response.working_variance(moments, response.scale(moments))
        return response.weights * family.variance(moments.mean) / variance

    theta, identity = np.zeros(len(prior)), np.eye(len(prior))
    for _ in range(tuned.MOST_ROUNDS):
        weighted = partial(objective, working_weights(at(theta)))
        mode = maximise(weighted, theta)
        _, gradient, information = weighted(theta := mode.theta)
        step = np.linalg.solve(information + identity, gradient - theta)
        settled = not mode.steps and step @ (gradient - theta) < tuned.SETTLED
        # The last step is taken too, since a slight error's whole correction may be that small.
        theta = theta + step * mode.converged
        if settled:
            break
    moments, (values, vectors) = at(theta), np.linalg.eigh(information + identity)
    loose = values[0] * tuned.UNBOUNDED < 1
    return Solution(
        start + prior @ theta,
        moments,
        response.scale(moments),
        prior @ mode.root.T,
        mode.converged and not mode.steps and not loose,
        leading(prior @ vectors[:, 0], moments_at(start).slopes) if loose else (),
    )

"""Where the corrected fit starts, and its weak prior: the naive fit, without the wild readings.

A few of those would flatten the naive slope and shrink its standard error without limit.
"""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.calibration import Calibration
from deconvstats._likelihood.glm.drowned import telling
from deconvstats._likelihood.glm.naive import Separation, fit_naive
from deconvstats._likelihood.glm.nodes import Nodes
from deconvstats._likelihood.glm.response import Response, Solution


def starting(naive: Solution, nodes: Nodes, response: Response) -> Solution:
    regressors, calibrations = nodes.regressors, nodes.truths.calibrations
    shares = np.array([_kept(each, response.weights) for each in calibrations])
    given = np.array([regressors.variables[name] for name in nodes.names], np.float64)
    readings = np.array(list(map(_without_codes, calibrations, given)))
    if not len(rows := np.flatnonzero(((shares < 1) | (readings != given)).any(axis=0))):
        return naive
    means = nodes.truths.mean[:, rows]
    values = means + shares[:, rows] * (readings[:, rows] - means)
    tamed = regressors.with_values(rows, dict(zip(nodes.names, values, strict=True)))
    matrix = regressors.matrix.copy()
    matrix[rows] = np.where(np.isfinite(tamed), tamed, matrix[rows])
    try:
        return fit_naive(matrix, response)
    except (Separation, ValueError):  # The corrected fit reports it, if it is so of the truth too.
        return naive


def _without_codes(calibration: Calibration, readings: Floats) -> Floats:
    """A code such as -99 may stand for a censored reading. It becomes the nearest real one."""
    unseen = calibration.posterior.unseen
    if unseen is None or not (real := readings[unseen.side == 0]).size:
        return readings
    if not np.ptp(real):
        return unseen.readings  # A lone level would leave no spread.
    return readings.clip(real.min(), real.max())


def _kept(calibration: Calibration, weights: Floats) -> Floats:
    """The share of each reading's distance from its posterior mean that is kept."""
    posterior = calibration.posterior
    scale, error = posterior.shape.scale, posterior.error
    typical = np.average(posterior.sd**2, weights=telling(posterior.sd, scale, weights))
    reach = tuned.WILD * np.sqrt(scale**2 + typical)
    gap = np.abs(posterior.readings - error.mean - calibration.mean)
    return np.asarray((reach / np.maximum(gap, reach)) ** 2)

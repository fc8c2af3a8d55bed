"""A normal regression of readings that are known to lie in intervals, each with its own error."""

import math

import numpy as np
from scipy import special

from deconvstats._arrays import Floats
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._optimiser import maximise

# In sds: the half-width that stands for an exact reading, and the end of an open interval.
_NARROW, _OPEN = 1e-3, 1e9


def interval_means(
    columns: Floats, low: Floats, high: Floats, sd: Floats, weights: Floats
) -> Floats:
    """Each reading's mean within its interval, of which one end may be infinite.

    One spread for all rows would carry precise ones as far past a limit as noisy ones.
    """
    w = np.where(np.isinf(low), high, low)
    origin = np.average(w, weights=weights)
    unit = math.sqrt(np.average((w - origin) ** 2 + sd**2, weights=weights)) or 1.0
    noise, columns = (sd / unit) ** 2 + tuned.TOBIT_FLOOR, columns * tuned.TOBIT_WIDTH
    ends = (np.array([low, high]) - origin) / unit + np.outer([-_NARROW, _NARROW], np.sqrt(noise))

    def objective(theta: Floats) -> tuple[float, Floats, Floats]:
        total = np.sqrt(noise + math.exp(2 * theta[-1]))
        logs, mean, excess = _truncated((ends - columns @ theta[:-1]) / total)
        scores = np.vstack([columns.T * (mean / total), excess * (1 - noise / total**2)])
        return float(weights @ logs), scores @ weights, scores * weights @ scores.T

    theta = maximise(objective, np.zeros(columns.shape[1] + 1)).theta
    centre, total = columns @ theta[:-1], np.sqrt(noise + math.exp(2 * theta[-1]))
    means = origin + unit * (centre + total * _truncated((ends - centre) / total)[1])
    return np.asarray(means.clip(low, high))


def _truncated(ends: Floats) -> tuple[Floats, Floats, Floats]:
    """A standard normal's log chance between two ends, and its mean and mean square less one."""
    ends = ends.clip(-_OPEN, _OPEN)
    # The lower tail keeps its digits.
    below = special.log_ndtr(np.where(ends.sum(axis=0) > 0, -ends[::-1], ends))
    logs = below[1] + np.log(-np.expm1(below[0] - below[1]) + 1e-300)
    rates = np.exp(-(ends**2) / 2 - logs) / math.sqrt(2 * math.pi) * [[1], [-1]]
    return logs, rates.sum(axis=0), (ends * rates).sum(axis=0)

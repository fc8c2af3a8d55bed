"""Stand-ins for a censored covariate, where a method needs a value in every row."""

import math
from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats, Indices, even_levels, read_only
from deconvstats._data.ties import row_order
from deconvstats.sample.sample import Sample

_MOST_STEPS, _TOLERANCE = 500, 1e-5


def completed(sample: Sample) -> Sample:
    """Each censored W is drawn from past its limit, by a Tobit regression of W on the response.

    Left at the limit, these rows would be a spike, whose ripples reach the whole curve.
    """
    if sample.censoring is None or sample.response is None:
        return sample
    from scipy import special, stats

    below, above = sample.censoring.past(sample.values, 0.0)
    order = row_order(sample.response, sample.values, sample.weights, sample.error.sd)
    rows = order[(below | above)[order]]
    side = np.where(below[rows], -1.0, 1.0)
    score = special.ndtri(stats.rankdata(sample.response) / (len(order) + 1))
    design = np.vander(score, 3)
    weights = np.ones(len(order)) if sample.weights is None else sample.weights
    w = np.array(sample.values, np.float64)
    w[rows] = tobit(design, w, rows, side, weights)[1]
    return replace(sample, observed=read_only(w), censoring=None)


def tobit(
    design: Floats, values: Floats, rows: Indices, side: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """The means of these rows, and a draw of each. They lie on that `side` of their `values`."""
    from scipy import special

    limit = values[rows]
    projection = np.linalg.pinv(design * np.sqrt(weights)[:, None]) * np.sqrt(weights)

    # Expectation and maximisation, from the values at their limits.
    w: Floats = np.array(values, np.float64)
    unseen, sd = np.zeros(len(w)), math.inf
    for _ in range(_MOST_STEPS):
        mean, before = design @ (projection @ w), sd
        sd = math.sqrt(np.average((w - mean) ** 2 + unseen, weights=weights)) or math.ulp(w[0])
        depth = side * (limit - mean[rows]) / sd
        if abs(sd - before) <= _TOLERANCE * sd:
            break
        hazard = math.sqrt(2 / math.pi) / special.erfcx(depth / math.sqrt(2))
        w[rows] = mean[rows] + side * sd * hazard
        unseen[rows] = sd**2 * np.maximum(1 + hazard * (depth - hazard), 0.0)
    scores = special.ndtri_exp(np.log(even_levels(len(rows))) + special.log_ndtr(-depth))
    return w[rows], mean[rows] - side * sd * scores

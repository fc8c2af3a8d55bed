"""The probability of a box under normal mixtures: Genz's (1992) integral, on fixed points."""

from functools import cache

import numpy as np
from scipy import special

from deconvstats._arrays import Floats, chunks
from deconvstats._likelihood.joint.mixtures import Mixtures


def box(mixtures: Mixtures, lower: Floats, upper: Floats, size: int) -> Floats:
    """For each mixture, which may have its own corners. `size` points are a power of two."""
    bounded = np.flatnonzero(np.atleast_2d(np.isfinite(lower) | np.isfinite(upper)).any(axis=0))
    if not len(bounded):
        return np.ones(mixtures.weights.shape[:-1])
    own, used = mixtures.of_variables(bounded), mixtures.weights > 0
    covs = own.covs[used]
    low, high = ((end[..., None, bounded] - own.means)[used] for end in (lower, upper))
    # A lower tail is computed more exactly than an upper one.
    sign = np.where(low > -high, -1.0, 1.0)
    low, high = np.sort([low * sign, high * sign], axis=0)
    roots = np.asarray(np.linalg.cholesky(covs + 1e-14 * covs * np.eye(len(bounded))), np.float64)
    roots *= sign[:, None] * sign[..., None]
    points, weights = _points(len(bounded) - 1, size)
    each, inside = np.zeros(used.shape), np.empty(len(covs))
    for part in chunks(len(covs), len(weights)):
        inside[part] = _integrand(roots[part], low[part], high[part], points) @ weights
    each[used] = inside
    return np.asarray((each * mixtures.weights).sum(axis=-1).clip(0.0, 1.0))


def _integrand(roots: Floats, low: Floats, high: Floats, points: Floats) -> Floats:
    """Each variable in turn is drawn within its limits, given those before. Normals by points."""
    drawn = np.zeros((len(roots), *points.shape))
    product = np.ones((len(roots), points.shape[1]))
    for k in range(len(points) + 1):
        centre = (roots[:, k, None, :k] @ drawn[:, :k])[:, 0] if k else 0.0
        below, above = (
            special.ndtr((end[:, k, None] - centre) / roots[:, k, k, None]) for end in (low, high)
        )
        product *= above - below
        if k < len(points):
            drawn[:, k] = special.ndtri(below + points[k] * (above - below)).clip(-40, 40)
    return product


@cache
def _points(dimension: int, size: int) -> tuple[Floats, Floats]:
    """In the unit cube, coordinates by points, and their weights."""
    if dimension == 0:
        return np.empty((0, 1)), np.ones(1)
    if dimension == 1:  # Sidi's map flattens the ends, so that the midpoint rule converges fast.
        angles = 2 * np.pi * (np.arange(size) + 0.5) / size
        return (angles - np.sin(angles))[None] / (2 * np.pi), (1 - np.cos(angles)) / size
    from scipy.stats import qmc

    cube = qmc.Sobol(dimension, scramble=False).random(size).T + 0.5 / size
    return np.ascontiguousarray(cube), np.full(size, 1 / size)

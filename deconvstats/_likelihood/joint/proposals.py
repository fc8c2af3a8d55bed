"""Where a fit is wanting, and so where a richer one should start. Nothing here is random."""

from functools import cache

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.joint.constants import RIDGE, SPLIT, STRAY_GROUP, UNKNOWN
from deconvstats._likelihood.joint.families import Frame
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.normals import square, triangle
from deconvstats._likelihood.joint.rows import Rows, stray_odds

# These set only where a fit starts, so none needs to be exact.
#: Directions that are tried in a plane.
_ANGLES = 8
#: A pull is cut off here, so that its fourth power is a float.
_FARTHEST_PULL = 1e30
#: Heavy tails count for this share of a flat top's evidence, since a few rows can make them.
_HEAVY_TAILS_WEIGHT = 0.25
#: The lighter half of a wholly skewed component has this much less than half of its weight.
_MOST_IMBALANCE = 0.25
#: The halves of a heavy-tailed component part by this share of a `SPLIT`, with these variances.
_HEAVY_TAILS_REACH, _HEAVY_TAILS_SIZES = 0.4, (0.6, 1.5)
#: A group of strays also gets this share of the main covariance, since a few rows may be in line.
_GROUP_PADDING = 0.5
#: Rows beyond these many sds set neither the first moments, nor the bend.
_FAR_FROM_START, _FAR_FROM_BEND = 6.0, 4.0
#: At the start, X has at least this share of the readings' variance, or of the error's.
_LEAST_SIGNAL = 0.25
#: The error damps the bend that the rows show, by about this factor. A start bends at most so far.
_BEND_GAIN, _MOST_BEND = 1.5, 0.5


@cache
def _directions(d: int) -> Floats:
    """Unit vectors: the axes, and the diagonals between each two. In a plane, twice as many."""
    if d == 2:
        angles = np.arange(_ANGLES) * np.pi / _ANGLES
        return np.column_stack([np.cos(angles), np.sin(angles)])
    axes, (i, j) = np.eye(d), np.tril_indices(d, -1)
    return np.vstack([axes, (axes[i] + axes[j]) * 0.5**0.5, (axes[i] - axes[j]) * 0.5**0.5])


def grown(mixture: Mixtures, rows: Rows, equal: bool) -> Mixtures:
    """With one more component: for the stray rows if there are enough, or else by a split.

    The split is of the component, and in the direction, in which score tests find the clearest
    skewness or kurtosis. Components with `equal` covariances cannot part in size.
    """
    count, d = mixture.means.shape
    (i, j), odds = triangle(d), stray_odds(rows.total)
    steps = _directions(d) @ np.linalg.cholesky(mixture.covs).swapaxes(1, 2)
    squares = steps[..., i] * steps[..., j] * np.where(i == j, 1, 2)
    sums, spreads = np.zeros((2, 2, count, steps.shape[1]))
    strays = []
    for part in rows.parts(2 * count):
        seen = mixture.explain(part, odds)
        strays.append(seen.shares.sum(axis=0) < 0.5)
        pull = steps @ seen.pull.swapaxes(0, 1).clip(-_FARTHEST_PULL, _FARTHEST_PULL)
        precision, share = squares @ seen.precision.swapaxes(0, 1), seen.shares[:, None]
        square_pull = pull * pull
        excess = square_pull - 3 * precision
        third = excess * pull * share
        fourth = (excess * excess - 6 * precision * precision) * share
        sums += third @ part.weights, fourth @ part.weights
        # Under a normal, the variances of these Hermite polynomials are 3! and 4!.
        cube = precision * precision * precision * share
        spreads += 6 * cube @ part.weights, 24 * (cube * precision) @ part.weights
    stray = np.concatenate(strays)
    if rows.weights[stray].sum() > STRAY_GROUP and not equal:
        return _with_group(mixture, rows[np.flatnonzero(stray)], rows.total)
    skew, kurtosis = sums / np.sqrt(spreads + 1e-300)
    wanting = skew**2 + kurtosis**2 * np.where(kurtosis > 0, _HEAVY_TAILS_WEIGHT, 1.0)
    k, way = np.unravel_index(wanting.argmax(), wanting.shape)
    step, skew, kurtosis = steps[k, way], skew[k, way], kurtosis[k, way]
    # The lighter half goes into the longer tail.
    light = 0.5 - _MOST_IMBALANCE * skew**2 / (skew**2 + kurtosis**2 + 1)
    shares, heavy_tails = np.array([1 - light, light]), kurtosis > abs(skew) and not equal
    reach = SPLIT * (_HEAVY_TAILS_REACH if heavy_tails else 1.0)
    places = np.copysign(reach, skew) * np.array([-1, 1]) * np.sqrt(shares[::-1] / shares)
    sizes = np.array(_HEAVY_TAILS_SIZES if heavy_tails else (1.0, 1.0))[:, None, None]
    others = np.arange(count) != k
    return Mixtures(
        np.append(mixture.weights[others], mixture.weights[k] * shares),
        np.vstack([mixture.means[others], mixture.means[k] + np.outer(places, step)]),
        np.vstack(
            [mixture.covs[others], sizes * (mixture.covs[k] - reach**2 * np.outer(step, step))]
        ),
    )


def _with_group(mixture: Mixtures, strays: Rows, total: float) -> Mixtures:
    share, apart = strays.total / total, strays.values.T
    mean = np.average(apart, axis=0, weights=strays.weights)
    cov = np.cov(apart.T, aweights=strays.weights, ddof=0)
    cov += _GROUP_PADDING * mixture.covs[mixture.weights.argmax()] + 1e-6 * np.diag(cov.diagonal())
    return Mixtures(
        np.append(mixture.weights * (1 - share) + 1e-12, share),
        np.vstack([mixture.means, mean]),
        np.vstack([mixture.covs, cov[None]]),
    )


def by_moments(rows: Rows) -> Mixtures:
    """A normal for standardised rows, from which the first fit starts."""
    d = len(rows.values)
    near = (np.abs(rows.values).max(axis=0) < _FAR_FROM_START) * rows.weights + 1e-12
    values = rows.values.clip(-_FAR_FROM_START, _FAR_FROM_START)
    errors = np.where(rows.errors < UNKNOWN, rows.errors, 0.0)
    mean, cov = np.average(values, axis=1, weights=near), np.cov(values, aweights=near, ddof=0)
    spread, axes = np.linalg.eigh(cov)
    # The error is taken off along each axis, but never all of the spread.
    blur = np.einsum("ik,ij,jk->k", axes, np.median(errors, axis=1)[square(d)], axes)
    spread = np.maximum(spread - blur, np.maximum(spread, blur) * _LEAST_SIGNAL) + RIDGE
    return Mixtures(np.ones(1), mean[None], ((axes * spread) @ axes.T)[None])


def frame_of(normal: Mixtures, rows: Rows) -> Frame:
    """It is no thinner than the rows can resolve."""
    known = [each[each < UNKNOWN] for each in rows.variances]
    unresolved = np.array([np.median(each) if len(each) else 0.0 for each in known])
    unresolved /= np.sqrt(rows.total)
    root = np.linalg.cholesky(normal.covs[0] + np.diag(unresolved))
    return Frame(normal.means[0], root, unresolved)


def curve(normal: Mixtures, frame: Frame, rows: Rows) -> tuple[Floats, Floats]:
    """In the frame, the direction along which the rows bend or are skewed most, and that bend."""
    seen = normal.explain(rows, stray_odds(rows.total))
    z = (frame.root.T @ seen.pull[:, 0]).clip(-_FAR_FROM_BEND, _FAR_FROM_BEND)
    weights = seen.shares[0] * rows.weights
    weights = weights / (weights.sum() + 1e-300)
    directions = _directions(len(z))
    t = directions @ z
    bends = ((t * t - (t * t) @ weights[:, None]) * weights) @ z.T / 2
    # Skewness shows three times over in the third moment along its own direction.
    bends -= directions * (bends * directions).sum(axis=1, keepdims=True) * (2 / 3)
    best = (bends * bends).sum(axis=1).argmax()
    bend = _BEND_GAIN * bends[best]
    return directions[best], bend / max(float(np.linalg.norm(bend)) / _MOST_BEND, 1.0)

"""Continuous roots and minima over the bandwidth, from a few vectorised evaluations."""

import math

import numpy as np

from deconvstats._arrays import Floats, Function, even

_ZOOM = even(0.0, 1.0, 17)


def geometric(low: float, high: float, ratio: float) -> Floats:
    """From `low` to `high`, in equal ratios of at most `ratio`."""
    count = max(math.ceil(math.log(high / low) / math.log(ratio) - 1e-6), 2) + 1
    return low * np.exp(even(0.0, math.log(high / low), count))


def rungs(low: float, high: float) -> Floats:
    """The coarse bandwidths on which a search starts."""
    return geometric(low, high, 2.0)


def root(decreasing: Function, h: Floats) -> float:
    """Where a decreasing function crosses zero among the `rungs`, or else their nearer end."""
    for zooms_left in (1, 0):
        values = decreasing(h)
        after = int(np.count_nonzero(values > 0))
        if after in (0, len(h)):
            return float(h[min(after, len(h) - 1)])
        if zooms_left:
            h = h[after - 1] * (h[after] / h[after - 1]) ** _ZOOM
    # Inverse quadratic interpolation, in log h.
    middle = min(after, len(h) - 2)
    a, b, c = values[middle - 1 : middle + 2].tolist()
    shift = a * b / ((c - a) * (c - b)) - b * c / ((a - b) * (a - c))
    return float(h[middle] * (h[1] / h[0]) ** shift)


def refine(criterion: Function, h: Floats, values: Floats, best: int) -> float:
    """The continuous minimiser next to `h[best]`, on a geometric grid."""
    while h[1] / h[0] > 1.008:
        left, right = h[max(best - 1, 0)], h[min(best + 1, len(h) - 1)]
        h = left * (right / left) ** _ZOOM
        values = criterion(h)
        best = int(values.argmin())
    if best in (0, len(h) - 1):
        return float(h[best])
    before, at, after = values[best - 1 : best + 2].tolist()
    slope, curvature = (after - before) / 2, before - 2 * at + after
    if not 0 < curvature < math.inf:
        return float(h[best])
    shift = -slope / curvature
    if 1 < best < len(h) - 2:  # With normal errors the valley is lopsided enough to matter.
        skew = float(values[best + 2] - values[best - 2]) / 2 - 2 * slope
        shift += skew / curvature * (1 / 6 - shift * shift / 2)
    return float(h[best] * (h[1] / h[0]) ** min(max(shift, -1.0), 1.0))

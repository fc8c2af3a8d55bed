"""How far an error that is additive on another scale lifts a subject's long-run mean."""

import math

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.scale import Scale
from deconvstats.errors.readings import Readings

#: A transform's bias counts as constant if it varies by less than this share of the means' sd.
_STEADY_BIAS = 0.01


def _excess(level: Floats, sd: float | Floats, scale: Scale) -> Floats:
    """How far a normal error lifts the long-run mean above these levels, on the working scale."""
    reach = math.sqrt(3) * sd  # Gauss and Hermite's three points.
    sides = scale.inverse(level - reach) + scale.inverse(level + reach)
    return np.asarray(scale.forward(scale.inverse(level) * (2 / 3) + sides / 6) - level)


def bias_varies(readings: Readings, scale: Scale) -> bool:
    """Never under a log, whose error multiplies every level alike."""
    if not scale.name:
        return False
    level = readings.mean[readings.repeated]
    excess = _excess(np.quantile(level, [0.05, 0.5, 0.95]), readings.sd, scale)
    return bool(np.ptp(excess) > _STEADY_BIAS * level.std())


def bias(table: Floats, readings: Readings, scale: Scale) -> tuple[float, float]:
    """The mean of the working error, with its standard error, that keeps the readings' mean.

    Averaging on the working scale loses the part that the readings themselves show. The rest is
    the lift that the error still gives to those averages.
    """
    level, wanted = readings.mean[readings.repeated], np.nanmean(table[readings.repeated], axis=1)
    middle = np.median(level, keepdims=True)
    shift, weights = 0.0, readings.weights
    for _ in range(6):  # Newton's method, which starts within the error's variance of the root.
        gap = weights * (wanted - scale.inverse(level + shift))
        slope = weights @ scale.slope(level + shift)
        shift += float(gap.sum() / slope)
    sd = readings.sd * math.sqrt(np.average(1 / (readings.freedom + 1), weights=weights))
    total = shift + float(_excess(middle, sd, scale)[0])
    # Both parts grow with the same squared differences, so their errors are in proportion.
    return -total, float(np.linalg.norm(gap) / slope) * (abs(total / shift) if shift else 1.0)

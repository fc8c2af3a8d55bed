"""The mean and the sd of X, in the user's units, from a likelihood fit and its draws."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.scale import Scale
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._likelihood.masses import Masses
from deconvstats.errors.count_base import Counts
from deconvstats.results.likelihood import from_draws
from deconvstats.results.prediction import Prediction, Uncertainty
from deconvstats.sample import Sample

# Few shapes can reach a constant X themselves. So the sd's interval is taken down to zero if the
# likelihood ratio allows that, and its lower limit is under this share of its median.
_NEAR_ZERO = 0.4


class Spread(NamedTuple):
    """The sd in each draw, the width of the cells that it was found on, and the kurtosis."""

    sds: Floats
    cell: float
    kurtosis: float


def mean(fit: LikelihoodFit, sample: Sample) -> Prediction:
    scale = sample.scale
    means, sds, _ = all_moments(fit, scale)
    # A transform stretches the far tail of the average of the draws, which few rows cannot fix.
    estimate = _median(means[1:], fit.draw_weights) if scale.name else means[0]
    posterior = from_draws(lambda rows: means[None, 1:][rows], 1, fit.identity)
    if sample.design:
        return single(estimate, posterior)
    # Shapes that are centred on zero may not claim to know more than a weighted average would.
    middle = fit.estimate.quantile(np.array([0.5]))
    noise = sample.error.sd_at(middle, sample.sds.sds) * scale.slope(middle)
    if isinstance(sample.error, Counts):  # Their mean variance, which rare events make tiny.
        noise = sample.sds.sds * np.sqrt(sample.error.unit_variance(np.array([estimate])))
    spread = _median(sds[1:], fit.draw_weights)
    least = spread / np.sqrt(
        sample.sds.shares @ np.hypot(1, noise / spread) ** -2 * fit.effective_rows
    )
    ends = scale.inverse(np.array(sample.bounds))

    def limits(critical: float) -> tuple[Floats, Floats]:
        low, high = posterior.limits(critical)
        lowest, highest = np.clip(estimate + critical * least * np.array([-1, 1]), *ends)
        return np.minimum(low, lowest), np.maximum(high, highest)

    return single(estimate, replace(posterior, se=np.maximum(posterior.se, least), limits=limits))


def std(fit: LikelihoodFit, scale: Scale) -> Prediction:
    """The posterior median. The estimate's own sd also holds the uncertainty of the mean."""
    low, high = scale.inverse(middle_cell(fit.estimate))
    _, sds, kurtosis = all_moments(fit, scale)
    return std_of(Spread(sds[1:], high - low, kurtosis), fit)


def middle_cell(estimate: Masses) -> Floats:
    """The median, and a cell's width above it."""
    middle = estimate.quantile(np.array([0.5]))
    return np.asarray(middle + np.interp(middle, estimate.centres, estimate.widths) * [0, 1])


def std_of(spread: Spread, fit: LikelihoodFit) -> Prediction:
    """`spread` has an sd for each of the fit's draws."""
    sds, cell, kurtosis = spread
    # On the cells, even a constant X has a third of a squared cell as its variance.
    floor = cell / 3**0.5
    sds = np.sqrt(np.maximum(sds - floor, 0.0)) * np.sqrt(sds + floor)
    estimate, freedom = _median(sds, fit.draw_weights), max(fit.effective_rows - 1, 1.0)
    # Of the cube root of a variance, from as many exact values (Wilson and Hilferty, 1931).
    variance = min(kurtosis - 1, 2.0) / (9 * freedom)
    posterior = from_draws(lambda rows: sds[None][rows], 1, fit.identity)

    def limits(critical: float) -> tuple[Floats, Floats]:
        low, high = posterior.limits(critical)
        # A model may not claim to know more than exact values would tell.
        roots = 1 - variance + np.array([1, -1]) * critical * np.sqrt(variance)
        least, most = estimate / np.maximum(roots, 0.05) ** 1.5
        low, high = np.minimum(low, least), np.maximum(high, most)
        near_zero = low < np.hypot(_NEAR_ZERO * np.median(sds), cell / 2)
        return np.where(near_zero & (fit.heterogeneity < critical**2), 0.0, low), high

    return single(estimate, replace(posterior, limits=limits))


def single(estimate: float, uncertainty: Uncertainty) -> Prediction:
    return Prediction(np.array([estimate]), uncertainty, np.zeros(1, np.intp), None)


def all_moments(fit: LikelihoodFit, scale: Scale) -> tuple[Floats, Floats, float]:
    """As `moments_of`, in the user's units."""
    x, mass = fit.masses.states()
    median = scale.inverse(fit.estimate.quantile(np.array([0.5])))[0]
    return moments_of(scale.inverse(x), mass, median)


def moments_of(x: Floats, mass: Floats, origin: float) -> tuple[Floats, Floats, float]:
    """The means and the sds of the estimate and then of each draw, and the estimate's kurtosis."""
    # Measured from an origin in the bulk, and in a unit in which no square overflows.
    unit = np.abs(x - origin).max()
    x = (x - origin) / unit
    means = np.average(x, axis=1, weights=mass)
    variances = np.average((x - means[:, None]) ** 2, axis=1, weights=mass)
    squares = np.minimum((x[0] - means[0]) ** 2 / (variances[0] + 1e-300), 1e100)
    kurtosis = max(float(np.average(squares**2, weights=mass[0])), 1.0)
    return origin + unit * means, unit * np.sqrt(variances), kurtosis


def _median(values: Floats, weights: Floats) -> float:
    """Continuous in the weights, and the same in any order of equal values."""
    distinct, which = np.unique(values, return_inverse=True)
    mass = np.bincount(which, weights)
    return float(np.interp(0.5, mass.cumsum() - mass / 2, distinct))

"""Probabilities and quantiles, for every estimator of a distribution function."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, chunks, even
from deconvstats._data.alignment import paired
from deconvstats._data.checks import as_floats, point_labels
from deconvstats._data.requests import WITH_INTERVAL, check_size, size_of
from deconvstats._fourier.bounded import FAR
from deconvstats._fourier.proper import first_crossing
from deconvstats._wording import say
from deconvstats.results.difference import Errors
from deconvstats.results.fitted import CDF
from deconvstats.results.prediction import Prediction, Uncertainty
from deconvstats.sample import Sample


def working_range(
    sample: Sample, lower: ArrayLike | None, upper: ArrayLike | None, each: int = 1
) -> tuple[Floats, Floats]:
    """Each range takes this many numbers to answer."""
    lower, upper = -math.inf if lower is None else lower, math.inf if upper is None else upper
    check_size(max(size_of(lower), size_of(upper)), "The range", each)
    lower = paired(lower, upper, "lower", "upper")
    low, high = np.broadcast_arrays(as_floats(lower, "lower"), as_floats(upper, "upper"))
    check_size(low.size, "The range", each)
    if (low > high).any():
        raise ValueError(
            f"lower must not exceed upper. Swap them, or name them: {say('prob(upper=...)')}."
        )
    return sample.to_working(low), sample.to_working(high)


def shares(
    cdf: CDF, sample: Sample, lower: ArrayLike | None, upper: ArrayLike | None
) -> Prediction:
    low, high = (end.ravel() for end in working_range(sample, lower, upper, WITH_INTERVAL))
    # Just below the lower bound, since X may have an atom on it.
    start, stop = np.clip([np.nextafter(sample.bounds[0], -np.inf), sample.bounds[1]], -FAR, FAR)
    low, high = np.clip(low, start, stop), np.clip(high, start, stop)
    uncertain = np.flatnonzero((low < high) & ((low > start) | (high < stop)))
    uncertain = uncertain[np.lexsort((high[uncertain], low[uncertain]))]
    index = point_labels(lower) if point_labels(upper) is None else point_labels(upper)
    uncertainty = cdf.uncertainty(low[uncertain], high[uncertain])
    return Prediction(cdf(high) - cdf(low), uncertainty, uncertain, index)


def quantiles(cdf: CDF, sample: Sample, q: ArrayLike, estimate: Floats) -> Prediction:
    """The CDF's intervals, read sideways."""
    levels = as_floats(q, "q").ravel()
    known = np.argsort(levels)[: np.count_nonzero(~np.isnan(levels))]
    levels, inverse = levels[known], sample.scale.inverse
    z = np.union1d(cdf.support(outliers=True), cdf.quantile(even(0.0, 1.0, 257)))
    band = cdf.uncertainty(None, z)
    ends = np.array(sample.bounds)
    ends = np.where(np.isinf(ends), [inverse(ends[:1])[0], np.inf], inverse(ends))

    def limits(critical: float) -> tuple[Floats, Floats]:
        below, above = np.sort(band.limits(critical))
        lower = np.where(levels <= above[0], ends[0], inverse(first_crossing(z, above, levels)))
        upper = np.where(levels >= below[-1], ends[1], inverse(first_crossing(z, below, levels)))
        return lower, upper

    at = cdf.quantile(levels)
    spread = np.interp(at, z, band.se)
    low, high = (inverse(cdf.quantile(np.clip(levels + k * spread, 0, 1))) for k in (-1, 1))
    nearest = np.minimum(z.searchsorted(at), len(z) - 1)

    def of_quantiles(errors: Errors) -> Errors:
        if not errors.are_draws:
            slope = (high - low) / np.maximum(2 * spread, 1e-300)
            return replace(errors, columns=lambda rows: errors.columns(nearest[rows])).times(-slope)

        draws = np.maximum.accumulate(errors.columns(np.arange(len(z))))
        return replace(errors, columns=lambda rows: inverse(_crossings(z, draws, levels[rows])))

    errors, se = tuple(map(of_quantiles, band.errors)), (high - low) / 2
    for each in errors:
        # A step of one se can leave the range of a CDF that few rows have given.
        for part in chunks(len(levels), 256) if each.are_draws else ():
            se[part] = each.columns(np.arange(len(levels))[part]).std(axis=1)
    uncertainty = Uncertainty(se, limits, lambda i: band.covariance(nearest[i]), errors)
    return Prediction(estimate, uncertainty, known, point_labels(q))


def _crossings(z: Floats, draws: Floats, levels: Floats) -> Floats:
    """Levels by draws: where each column of `draws` first reaches each level."""
    after = np.array([draw.searchsorted(levels) for draw in draws.T]).T.clip(1, len(z) - 1)
    below, above = (np.take_along_axis(draws, rows, 0) for rows in (after - 1, after))
    share = (above - levels[:, None]) / np.maximum(above - below, 1e-300)
    return np.asarray(z[after] - share.clip(0.0, 1.0) * (z[after] - z[after - 1]))

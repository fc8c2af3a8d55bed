"""The rows of a regression, in an order and on a scale that do not depend on how they came."""

import math
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.blunders import without_spikes
from deconvstats._data.ties import row_order
from deconvstats._fourier.deconvolution import Deconvolution
from deconvstats.sample import Sample

#: With fewer rows than this near x, there is no estimate.
MIN_NEIGHBOURS = 3


class Pairs:
    """The rows that carry weight, sorted, so that folds and pseudo-errors ignore row order."""

    def __init__(self, sample: Sample, response: Floats) -> None:
        sd, weights = sample.error.sd, sample.weights
        order = row_order(sample.values, weights, sd, response)
        if weights is not None:
            order = order[weights[order] > 0]
        self.fourier = fourier = Deconvolution.of(
            np.asarray(sample.values[order], np.float64),
            sample.error if isinstance(sd, float) else sample.error.for_rows(sd[order]),
            None if weights is None else weights[order],
        )
        self.design = sample.design and sample.design.select(order)
        self.error_sd = math.sqrt(fourier.data.spread.error_variance)
        #: The sd of W, safe from outliers and distant groups.
        self.scale = math.hypot(fourier.data.spread.scale, self.error_sd)
        #: Values of X beyond these are far outliers.
        self.fences: Floats = np.add(fourier.data.spread.fences, fourier.data.origin)
        #: Sorted guesses at X, for the rows whose error leaves them worth counting.
        self.positions = self._positions()

        self.response = np.asarray(response[order], np.float64)
        capped = without_spikes(self.response, fourier.data.rows.values)
        #: How many responses were capped.
        self.spikes = int(np.count_nonzero(capped != self.response))
        self.y_limits = float(capped.min()), float(capped.max())
        self.y_unit = self.y_limits[1] - self.y_limits[0] or 1.0
        self.y_origin = float(np.median(capped))
        #: The capped response, measured from `y_origin` in units of `y_unit`.
        self.y = (capped - self.y_origin) / self.y_unit

    def precision(self, sd: float | Floats) -> Floats:
        """The weight of a row in the pilot, which is small if its error dwarfs the data."""
        return np.asarray(1 / (1 + np.minimum(sd / self.scale, 1e60) ** 2))

    @cached_property
    def _closest_rows(self) -> float:
        x, span = self.positions, MIN_NEIGHBOURS - 1
        return float(np.min(x[span:] - x[:-span], initial=np.ptp(x)))

    def neighbourhoods(self, width: float) -> Floats:
        """The starts and stops of the stretches near enough rows, for a kernel with this sd."""
        # However few the rows, the closest of them count.
        radius = max(math.hypot(self.error_sd, min(width, self.scale / 2)), self._closest_rows)
        # A rounded value stands for all that are rounded to it.
        radius = max(radius, self.fourier.data.rounding / 2)
        x, span = self.positions, min(MIN_NEIGHBOURS, len(self.positions)) - 1
        starts, stops = x[span:] - 1.001 * radius, x[: len(x) - span] + 1.001 * radius
        return merged(np.array([starts, stops]).compress(starts <= stops, axis=1), 0.0)

    def _positions(self) -> Floats:
        """W, with the bulk drawn in to the variance of X."""
        fourier, (low, high) = self.fourier, self.fences
        sd = np.broadcast_to(fourier.data.levels.row_sd, fourier.data.rows.values.shape)
        counted = sd <= max(10 * self.scale, sd.min())
        x, sd = fourier.data.rows.values[counted] - fourier.error.mean, sd[counted]
        excess = 1 - 1 / np.sqrt(
            1 + sd**2 / max(fourier.data.spread.variance, fourier.data.spread.scale**2)
        )
        shift = np.clip(excess * (x - np.median(x)), -3 * sd, 3 * sd)
        return np.sort(x - shift * ((x >= low) & (x <= high)), kind="stable")


def merged(stretches: Floats, gap: float) -> Floats:
    """Rising starts and stops, with the stretches joined that are at most `gap` apart."""
    starts, stops = stretches
    apart = np.ones(len(starts) + 1, bool)
    apart[1:-1] = starts[1:] - stops[:-1] > gap
    return np.array([starts[apart[:-1]], stops[apart[1:]]])

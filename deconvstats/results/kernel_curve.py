"""A kernel regression as results hold it: tables over the stretches that the data inform."""

import math
from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats, Mask, chunks, even, interpolated, read_only
from deconvstats._fourier.kernels import TRIWEIGHT, Kernel
from deconvstats._fourier.regression.estimate import Estimate, Ratio
from deconvstats._fourier.regression.jackknife import Jackknife
from deconvstats._fourier.regression.pairs import Pairs, merged
from deconvstats._fourier.regression.smoother import Smoother
from deconvstats._fourier.tabulated import STENCIL, interpolate
from deconvstats._io.lazy import Lazy, LazyMap, Scaffold, recipe
from deconvstats._io.storage import Savable
from deconvstats.bandwidth import regression as simex
from deconvstats.errors.families import Normal
from deconvstats.results.difference import Errors
from deconvstats.results.prediction import Uncertainty
from deconvstats.sample import Sample
from deconvstats.sample.completed import completed

# Nodes per kernel sd, which keep the curve to about 1e-8 of its range, and its errors to 1e-4.
_CURVE_NODES, _ERROR_NODES = 24, 16
# In kernel sds. Tables are made block by block, so long tails cost nothing until they are asked
# about. Most data need one block.
_BLOCK_WIDTH, _WIDEST_GAP = 100, 10


@dataclass(frozen=True, eq=False, repr=False)
class KernelCurve(Savable, saved_as="KernelCurve"):
    #: The starts and stops of the stretches where the data say something about the curve.
    informed: Floats
    #: The starts and stops of the blocks, which cover those stretches.
    blocks: Floats
    #: By block, at even nodes: the curve, as a distance from `origin` in `unit`s.
    values: LazyMap[Floats]
    #: Likewise its standard error, and then a curve with less bias and that one's jackknife.
    errors: LazyMap[Floats]
    #: The degrees of freedom of the standard errors.
    freedom: int
    origin: float
    unit: float
    limits: tuple[float, float]
    #: The kernel's sd.
    width: float
    support: Floats
    #: How many wild responses were capped.
    spikes: int
    raw: Lazy[Ratio]

    def holds(self, x: Floats) -> Mask:
        return _within(self.informed, x)

    def __call__(self, x: Floats) -> Floats:
        values, informed = np.full(len(x), np.nan), self.holds(x)
        values[informed] = self._as_response(self._read(self.values, x[informed], 0))
        return values

    def uncertainty(self, x: Floats) -> Uncertainty:
        """At sorted, informed points. Intervals are centred on the curve with less bias."""
        from scipy.special import ndtr, stdtrit

        def jackknife(x: Floats) -> Floats:
            return self._read(self.errors, x, slice(2, None))

        def norms(x: Floats) -> Floats:
            found = np.empty(len(x))
            for part in chunks(len(x), 8):
                found[part] = np.linalg.norm(jackknife(x[part]), axis=1)
            return found

        centre, se = self._read(self.errors, x, 1), interpolated(norms, x, self.width / 40)

        def limits(critical: float) -> tuple[Floats, Floats]:
            half = -stdtrit(self.freedom, ndtr(-critical)) * se
            return self._as_response(centre - half), self._as_response(centre + half)

        def covariance(rows: np.ndarray) -> Floats:
            influence = jackknife(x[rows])
            return np.asarray(influence @ influence.T)

        own = np.maximum(self._read(self.errors, x, 0), 0.0)
        errors = Errors(self, lambda rows: jackknife(x[rows]) * self.unit)
        return Uncertainty(own * self.unit, limits, covariance, (errors,))

    def _read(self, tables: LazyMap[Floats], x: Floats, columns: int | slice) -> Floats:
        starts, stops = self.blocks
        block = np.maximum(starts.searchsorted(x, side="right") - 1, 0)
        if not len(x):
            return np.empty(0)
        values = np.empty((len(x), *tables[int(block[0])][0, columns].shape))
        for number in np.flatnonzero(np.bincount(block)).tolist():
            table, rows = tables[number][:, columns], np.flatnonzero(block == number)
            for part in chunks(len(rows), STENCIL):
                share = (x[rows[part]] - starts[number]) / (stops[number] - starts[number] or 1.0)
                values[rows[part]] = interpolate(table, share.clip(0.0, 1.0))
        return values

    def _as_response(self, y: Floats) -> Floats:
        return np.asarray(np.clip(self.origin + self.unit * y, *self.limits))


def fitted_curve(
    sample: Sample,
    kernel: Kernel,
    degree: int,
    h: float,
    ridge: float,
    smoother: Smoother | None = None,
) -> KernelCurve:
    """Pass the `smoother` for these arguments if it is at hand, to save sorting the rows again."""
    smoothers = Scaffold(kernel_smoother, sample, kernel, degree, made=smoother)
    estimates = Scaffold(regression_estimate, smoothers, h, ridge)
    estimate, pairs = estimates.value, smoothers.value.pairs
    width, informed = float(estimate.smoother.width(h)), estimate.informed()
    blocks = _blocks(informed, width)
    needed, jackknives = range(blocks.shape[1]), Scaffold(regression_jackknives, estimates)
    return KernelCurve(
        informed,
        blocks,
        LazyMap(regression_table, (estimates, blocks, width), needed),
        LazyMap(regression_error_table, (jackknives, blocks, width), needed),
        Jackknife.freedom_of(pairs),
        pairs.y_origin,
        pairs.y_unit,
        pairs.y_limits,
        width,
        _support(pairs, informed),
        pairs.spikes,
        Lazy(regression_ratio, smoothers, h),
    )


def naive_curve(sample: Sample, x: Floats) -> Floats:
    """The default fit if the error is ignored, at any points."""
    smoother = kernel_smoother(replace(sample, error=Normal(sd=0)), TRIWEIGHT, 1)
    selection, ridge = simex.select(smoother, None, np.random.default_rng(0))
    y, pairs = Estimate(smoother, float(selection.bw), ridge)(x), smoother.pairs
    return np.asarray(np.clip(pairs.y_origin + pairs.y_unit * y, *pairs.y_limits))


@recipe
def kernel_smoother(sample: Sample, kernel: Kernel, degree: int) -> Smoother:
    return Smoother(
        Pairs(completed(sample.as_readings), np.asarray(sample.response)), kernel, degree
    )


@recipe
def regression_estimate(smoother: Lazy[Smoother], h: float, ridge: float) -> Estimate:
    return Estimate(smoother.value, h, ridge)


@recipe
def regression_ratio(smoother: Lazy[Smoother], h: float) -> Ratio:
    return Ratio(smoother.value, h)


@recipe
def regression_jackknives(estimate: Lazy[Estimate]) -> tuple[Jackknife, Jackknife]:
    """Of the estimate, and of one with less bias."""
    own = estimate.value
    try:
        sharper = Estimate(own.smoother, own.smoother.narrowed(own.h, 0.75, 20.0), own.ridge / 4)
    except ValueError:  # The error cannot be undone at any smaller bandwidth.
        sharper = Estimate(own.smoother, own.h, own.ridge / 4)
    return Jackknife(own), Jackknife(sharper)


@recipe
def regression_table(estimate: Lazy[Estimate], blocks: Floats, width: float, number: int) -> Floats:
    return estimate.value(_nodes(blocks[:, number], width / _CURVE_NODES))[:, None]


@recipe
def regression_error_table(
    jackknives: Lazy[tuple[Jackknife, Jackknife]], blocks: Floats, width: float, number: int
) -> Floats:
    (own, sharper), x = jackknives.value, _nodes(blocks[:, number], width / _ERROR_NODES)
    return np.column_stack([np.linalg.norm(own(x), axis=1), sharper.estimate(x), sharper(x)])


def _nodes(ends: Floats, step: float) -> Floats:
    return even(ends[0], ends[1], max(_steps(ends[1] - ends[0], step) + 1, STENCIL))


def _steps(length: float, step: float) -> int:
    return max(math.ceil(length / step - 1e-6), 1)


def _blocks(stretches: Floats, width: float) -> Floats:
    edges = [
        even(start, stop, _steps(stop - start, _BLOCK_WIDTH * width) + 1)
        for start, stop in merged(stretches, _WIDEST_GAP * width).T
    ]
    return np.hstack([np.empty((2, 0)), *([edge[:-1], edge[1:]] for edge in edges)])


def _within(stretches: Floats, x: Floats) -> Mask:
    return np.asarray(stretches[0].searchsorted(x, side="right") > stretches[1].searchsorted(x))


def _support(pairs: Pairs, informed: Floats) -> Floats:
    x, (low, high) = pairs.positions, pairs.fences
    bulk = x[_within(informed, x) & (x >= low) & (x <= high)]
    low, high = bulk[[0, -1]] if len(bulk) and bulk[0] < bulk[-1] else pairs.fourier.data.bulk
    return read_only(even(low, high, 512).clip(low, high))

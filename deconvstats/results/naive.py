"""The distribution that ignores the error, which an estimate is drawn over."""

import numpy as np

from deconvstats._arrays import Floats, Function
from deconvstats._data.observations import Observations
from deconvstats._fourier.deconvolution import Deconvolution
from deconvstats._fourier.estimate import kernel_estimate
from deconvstats._fourier.kernels import TRIWEIGHT
from deconvstats._io.chart import GREY, Layer
from deconvstats.bandwidth.plug_in import plug_in_bandwidth
from deconvstats.bandwidth.problem import Problem
from deconvstats.errors.count_base import Counts
from deconvstats.errors.families import Normal
from deconvstats.results import log_axis
from deconvstats.results.density import on_own_scale
from deconvstats.sample import Sample

# Its multiples fall evenly within any step, in whichever order the rows tie.
_GOLDEN = (5**0.5 - 1) / 2
# Smoothing hides the steps up to this quantile of their widths. Among rates the widest come from
# a few tiny exposures, and would blur all the others.
_WIDE_STEP, _USUAL_STEP = 0.9, 0.5


def layers(sample: Sample, quantity: str, x: Floats, log_x: bool) -> list[Layer]:
    """The "density" or the "cdf". On a log axis, also the share of the readings that is off it."""
    y = _cdf(sample, x) if quantity == "cdf" else _density(sample, x, log_x)
    line = Layer("dashed", x, y, "Naive", GREY)
    if not log_x:
        return [line]
    readings = sample.scale.inverse(sample.values)
    return [line, *log_axis.off_axis(readings, sample.weights, "Naive: ", GREY)]


def _density(sample: Sample, x: Floats, log_x: bool) -> Floats:
    """Smoothed on the working scale, or for a log axis on that one."""
    counts = isinstance(sample.error, Counts)
    values, low, high, shares = (_rates if counts else _readings)(sample)
    # Rates cannot pass their limits, so what the kernel spills there is folded back.
    walls = np.array(sample.error.limits if counts else ())
    if log_x:
        kept = sample.scale.inverse(values) > 0
        values, low, high = (sample.scale.inverse(each[kept]) for each in (values, low, high))
        low, high = np.log10(np.maximum(low, values / 2)), np.log10(high)
        shares, walls = shares[kept], np.log10(walls[walls > 0])
    if np.count_nonzero(shares) < 2 or not high.max() > low.min():
        return np.zeros(len(x))
    step = float(np.quantile(high - low, _USUAL_STEP if counts and not log_x else _WIDE_STEP))
    curve = _smoothed(low, high, shares, step, walls[np.isfinite(walls)])
    density = curve(np.log10(x)) if log_x else on_own_scale(curve, sample.scale, x)
    return np.asarray(shares.sum() * np.maximum(density, 0.0))


def _readings(sample: Sample) -> tuple[Floats, Floats, Floats, Floats]:
    """The values, the ends of their steps if they are rounded, and their shares. Not of piles."""
    values, recording = np.asarray(sample.values, np.float64), sample.recording
    weights = np.ones(len(values)) if sample.weights is None else sample.weights
    low, high = recording.intervals(values)
    weights, zeros = weights / weights.sum(), values == recording.exact
    kept = np.isfinite(low) & np.isfinite(high) & ~zeros
    if (rounded := zeros & (low < high) & np.isfinite(low) & (not recording.own_zeros)).any():
        # Without those that rounding gives, the curve would have a hole at zero.
        beside = (np.abs(np.abs(values - values[rounded][0]) / (high - low)[rounded][0] - 1)) < 0.5
        weights[rounded] *= min(weights[beside].sum() / 2 / weights[rounded].sum(), 1.0)
        kept |= rounded
    for pile in recording.spikes:
        kept &= np.abs(values - pile.value) > recording.margin
    return values[kept], low[kept], high[kept], weights[kept]


def _rates(sample: Sample) -> tuple[Floats, Floats, Floats, Floats]:
    """As `_readings`. Each count covers the rates that round to it."""
    data = sample.observations
    rates, half = data.rows.values, data.levels.row_sd**2 / 2
    low, high = (np.clip(rates + side * half, *sample.error.limits) for side in (-1, 1))
    return rates, low, high, np.full(len(rates), data.rows.multiplier)


def _smoothed(low: Floats, high: Floats, shares: Floats, step: float, walls: Floats) -> Function:
    """A kernel estimate of values that are spread over their steps, and reflected at the walls."""
    # The kernel passes no wave that is shorter than 2 pi bandwidths.
    least, values = step / (2 * np.pi), low.copy()
    if (high > low).any():
        order = np.argsort(low)
        values[order] += (high - low)[order] * (np.arange(len(low)) * _GOLDEN % 1)
    fourier = Deconvolution.of(values, Normal(sd=0), shares if np.ptp(shares) else None)
    bandwidth = max(plug_in_bandwidth(Problem(fourier, TRIWEIGHT)), least)
    curve = kernel_estimate(fourier, TRIWEIGHT, bandwidth)
    return lambda z: curve(z) + sum(curve(2 * wall - z) for wall in walls)


def _cdf(sample: Sample, x: Floats) -> Floats:
    data = Observations(sample.values, 0.0, sample.weights)
    points = data.rows.points()
    below = np.append(0.0, points.weight[0].cumsum()).clip(0.0, 1.0)
    return below[points.position.searchsorted(sample.to_working(x) - data.origin, "right")]

"""When a plot takes a log x axis, where it is drawn on one, and what the axis cannot show."""

from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._io.chart import BLUE, GREY, Chart, Layer
from deconvstats._wording import say

#: Quantiles at these levels stand for an estimate. They give a share to 0.01%.
LEVELS = (np.arange(10_000) + 0.5) / 10_000
# A kernel may spill this share of a positive amount below zero.
_MOST_NEGATIVE = 0.01
# The ninth decile over the first. Less is a narrow bulk, whatever its outliers.
_LEAST_SPAN = 10.0
# The 95th percentile over the median. An exponential has 4.3, and reads well on a linear axis.
_LEAST_SKEW = 6.0
# Contours are squeezed along two axes at once, so this share of either ratio is enough.
_PAIRED = 0.5
# The axis leaves this share in each tail, and then grows by this part of its length at each end.
_TAIL, _MARGIN = 0.005, 0.1
# A smaller share would be printed as 0.0%.
_LEAST_STATED = 0.0005
POINTS_OFF_AXIS = Layer.note("Points at or below 0 are off axis", GREY)


def spans_magnitudes(values: Floats, paired: bool = False) -> bool:
    """Whether a linear axis would squeeze these amounts against zero, apart from any zeros."""
    if not (values > 0).any() or np.mean(values[values != 0] < 0) > _MOST_NEGATIVE:
        return False
    first, median, ninth, high = np.quantile(values[values > 0], [0.1, 0.5, 0.9, 0.95])
    part = _PAIRED if paired else 1.0
    return bool(ninth >= part * _LEAST_SPAN * first and high >= part * _LEAST_SKEW * median)


def grid(quantiles: Floats, bounds: Floats, size: int) -> Floats:
    """Points that are even on the axis, over the positive part of an estimate."""
    _check_positive(quantiles)
    low, high = np.quantile(quantiles[quantiles > 0], [_TAIL, 1 - _TAIL])
    margin = (high / low) ** _MARGIN if high > low else 1 + _MARGIN
    return np.geomspace(max(low / margin, bounds[0]), min(high * margin, bounds[1]), size)


def per_decade(x: Floats) -> Floats:
    """What turns a density of x into one of log10 x."""
    return np.asarray(x * np.log(10))


def spread(density: Layer) -> float:
    """The sd of log10 x under a curve on `grid`, and at least one of its steps."""
    z = np.log10(density.x)
    variance = np.cov(z, aweights=density.y + np.finfo(float).tiny, ddof=0)
    return float(max(variance**0.5, z[1] - z[0]))


def off_axis(
    values: Floats, weights: Floats | None = None, name: str = "", colour: str = BLUE
) -> list[Layer]:
    """A note of the share that is not positive, if there is any."""
    share, negative = (np.average(part, weights=weights) for part in (values <= 0, values < 0))
    where = "at 0" if negative < _LEAST_STATED else "at or below 0"
    note = Layer.note(f"{name}{share:.1%} {where} (off axis)", colour)
    return [note] if share >= _LEAST_STATED else []


def rescaled(chart: Chart, log_x: bool | None, log_y: bool = False) -> Chart:
    """On the axis that is asked for, if any, for a chart whose heights do not depend on it."""
    if not log_x:
        return chart if log_x is None else replace(chart, log_x=False)
    _check_positive(np.concatenate([layer.x for layer in chart.layers]))
    layers, lost = [], False
    for layer in chart.layers:
        kept = (layer.x > 0) & ((layer.y > 0) | (not log_y))
        upper = None if layer.upper is None else layer.upper[kept]
        layers.append(replace(layer, x=layer.x[kept], y=layer.y[kept], upper=upper))
        lost |= layer.kind == "points" and not kept.all()
    notes = [POINTS_OFF_AXIS] * lost
    return replace(chart, layers=layers + notes, log_x=True, log_y=log_y)


def _check_positive(x: Floats) -> None:
    if not (x > 0).any():
        raise ValueError(f"A log axis needs values above zero. Use {say('log_x=False')}.")

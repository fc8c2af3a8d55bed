"""What a plot of an estimate shows: its band, its atoms, and the ranges of its axes."""

from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._io.chart import Chart, Layer
from deconvstats.results import log_axis

# The x axis reaches past the first and the ninth decile by the distance between them, which is
# 3.8 sds of a normal. It goes further only for a density above this share of its peak.
_VISIBLE = 0.02
# A band may be this many times as high as the curves. A higher one would flatten them.
_HIGHEST_BAND = 7.0
# Smoothing over this many sds of log X widens a density by under 1%.
_EVENING = 0.12
# The shares of the width and of the height that a legend takes up.
_LEGEND, _LEGEND_WITH_NOTES = (0.36, 0.26), (0.6, 0.33)


def with_band(chart: Chart, band: Layer) -> Chart:
    """A very wide interval runs off the plot rather than flattening the curves.

    One for a probability cannot be that wide.
    """
    assert band.upper is not None
    drawn = np.concatenate([layer.y for layer in chart.layers])
    low, high = np.nanmin(drawn), np.nanmax(drawn)
    least, most = min(np.nanmin(band.y), low), max(np.nanmax(band.upper), high)
    fits = most - least <= _HIGHEST_BAND * (high - low) or (least >= 0 and most <= 1)
    ylim = chart.ylim
    if ylim is None and not fits:
        room, margin = (_HIGHEST_BAND - 1) / 2 * (high - low), (high - low) / 5
        ylim = (max(least - margin, low - room), min(most + margin, high + room))
    return replace(chart, layers=[band, *chart.layers], ylim=ylim)


def smoothed(band: Layer, estimate: Floats, z: Floats, width: float) -> Layer:
    """Without the noise of a few hundred draws. `z` is its points on the working scale."""
    assert band.upper is not None
    lower, upper = (np.array([band.y, band.upper]) - estimate) @ _averaging(z, width)
    return replace(band, y=np.maximum(estimate + lower, 0.0), upper=estimate + upper)


def evened(chart: Chart, band: Layer | None) -> tuple[Chart, Layer | None]:
    """A kernel that is fixed in x narrows to nothing along a log axis, and would draw each row."""
    line, *others = chart.layers
    weights = _averaging(np.log10(line.x), _EVENING * log_axis.spread(line))
    if band is not None and band.upper is not None:
        band = replace(band, y=band.y @ weights, upper=band.upper @ weights)
    layers = [replace(line, y=line.y @ weights), Layer.note("smoothed on the log scale"), *others]
    return replace(chart, layers=layers), band


def _averaging(z: Floats, width: float) -> Floats:
    kernel = np.exp(-((np.minimum(np.abs(z - z[:, None]), 9 * width) / width) ** 2) / 2)
    return np.asarray(kernel / kernel.sum(axis=0))


def framed_density(chart: Chart, atoms: list[tuple[float, float]]) -> Chart:
    """With a stem for each atom's place and share, and room for the legend in a top corner."""
    drawn = [layer for layer in chart.layers if layer.kind != "note"]
    curves = [layer for layer in drawn if layer.upper is None]
    along = np.log10 if chart.log_x else np.asarray
    atoms = [(place, share) for place, share in atoms if place > 0 or not chart.log_x]
    x = along(curves[0].x)
    ends = np.array([_body(x, curve.y) for curve in curves])
    ends = np.append(ends.clip(x[0], x[-1]), along([place for place, _ in atoms]))
    left, right = ends.min() - np.ptp(ends) / 30, ends.max() + np.ptp(ends) / 30
    peak = max(curve.y.max() for curve in curves)
    tops = np.max([layer.y if layer.upper is None else layer.upper for layer in drawn], axis=0)
    tops = np.minimum(tops, _HIGHEST_BAND * peak) * (x >= left) * (x <= right)
    # A share is not a density. The root keeps a small one in sight, and the label gives its size.
    stems = [
        Layer(
            "stem", np.array([place]), np.array([peak * share**0.5]), f"{share:.1%} at {place:.4g}"
        )
        for place, share in atoms
    ]
    width, height = _LEGEND if len(drawn) == len(chart.layers) else _LEGEND_WITH_NOTES
    corner = width * (right - left)
    emptier = min(tops[side].max(initial=0.0) for side in (x < left + corner, x > right - corner))
    top = max(1.05 * tops.max(), emptier / (1 - height))
    xlim = (10**left, 10**right) if chart.log_x else (left, right)
    return replace(chart, layers=[*chart.layers, *stems], xlim=xlim, ylim=(0.0, top))


def framed_error(chart: Chart, log_x: bool | None) -> Chart:
    """A fitted sd that changes with the level is drawn only beside the pooled one.

    The most extreme means are far from their true levels, so the line says nothing of those points.
    Sds grow with skewed amounts, so a log axis for the level brings one for the sd.
    """
    points, pooled, fitted = chart.layers
    if np.ptp(fitted.y):
        x = np.unique(fitted.x.clip(pooled.x[0], pooled.x[-1]))
        fitted = replace(fitted, x=x, y=np.interp(x, fitted.x, fitted.y))
    log_x = log_axis.spans_magnitudes(points.x) if log_x is None else log_x
    return log_axis.rescaled(replace(chart, layers=[points, pooled, fitted]), log_x, log_y=True)


def _body(x: Floats, density: Floats) -> tuple[float, float]:
    below = np.append(0.0, (np.diff(x) * (density[1:] + density[:-1])).cumsum())
    first, ninth = np.interp(below[-1] * np.array([0.1, 0.9]), below, x)
    visible = x[density >= _VISIBLE * density.max()]
    return min(2 * first - ninth, visible[0]), max(2 * ninth - first, visible[-1])

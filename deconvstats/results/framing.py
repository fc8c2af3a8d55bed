"""What a plot of an estimate shows: its band, its atoms, and the ranges of its axes."""

from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._io.chart import Chart, Layer

# The x axis reaches past the first and the ninth decile by the distance between them, which is
# 3.8 sds of a normal. It goes further only for a density above this share of its peak.
_VISIBLE = 0.02
# A band may be this many times as high as the curves. A higher one would flatten them.
_HIGHEST_BAND = 7.0
# The shares of the width and of the height that a legend takes up.
_LEGEND = (0.36, 0.26)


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
    kernel = np.exp(-((np.minimum(np.abs(z - z[:, None]), 9 * width) / width) ** 2) / 2)
    lower, upper = (np.array([band.y, band.upper]) - estimate) @ kernel / kernel.sum(axis=0)
    return replace(band, y=np.maximum(estimate + lower, 0.0), upper=estimate + upper)


def framed_density(chart: Chart, atoms: list[tuple[float, float]]) -> Chart:
    """With a stem for each atom's place and share, and room for the legend in a top corner."""
    curves = [layer for layer in chart.layers if layer.upper is None]
    x = curves[0].x
    ends = np.array([_body(x, curve.y) for curve in curves])
    ends = np.append(ends.clip(x[0], x[-1]), [place for place, _ in atoms])
    left, right = ends.min() - np.ptp(ends) / 30, ends.max() + np.ptp(ends) / 30
    peak = max(curve.y.max() for curve in curves)
    tops = np.max(
        [layer.y if layer.upper is None else layer.upper for layer in chart.layers], axis=0
    )
    tops = np.minimum(tops, _HIGHEST_BAND * peak) * (x >= left) * (x <= right)
    # A share is not a density. The root keeps a small one in sight, and the label gives its size.
    stems = [
        Layer(
            "stem", np.array([place]), np.array([peak * share**0.5]), f"{share:.1%} at {place:.4g}"
        )
        for place, share in atoms
    ]
    corner = _LEGEND[0] * (right - left)
    emptier = min(tops[side].max(initial=0.0) for side in (x < left + corner, x > right - corner))
    top = max(1.05 * tops.max(), emptier / (1 - _LEGEND[1]))
    return replace(chart, layers=[*chart.layers, *stems], xlim=(left, right), ylim=(0.0, top))


def framed_error(chart: Chart) -> Chart:
    """A fitted sd that changes with the level is drawn only beside the pooled one.

    The most extreme means are far from their true levels, so the line says nothing of those points.
    """
    points, pooled, fitted = chart.layers
    if not np.ptp(fitted.y):
        return chart
    x = np.unique(fitted.x.clip(pooled.x[0], pooled.x[-1]))
    fitted = replace(fitted, x=x, y=np.interp(x, fitted.x, fitted.y))
    return replace(chart, layers=[points, pooled, fitted])


def _body(x: Floats, density: Floats) -> tuple[float, float]:
    below = np.append(0.0, (np.diff(x) * (density[1:] + density[:-1])).cumsum())
    first, ninth = np.interp(below[-1] * np.array([0.1, 0.9]), below, x)
    visible = x[density >= _VISIBLE * density.max()]
    return min(2 * first - ninth, visible[0]), max(2 * ninth - first, visible[-1])

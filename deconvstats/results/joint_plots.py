"""Contours of a joint fit over its data, for one pair of variables or for all."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Indices, even
from deconvstats._io.chart import ORANGE, Chart, Layer
from deconvstats._io.withheld import Withheld
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats.sample.joint import JointSample

#: The shares of X that the contours hold.
_LEVELS = (0.25, 0.5, 0.75, 0.95)
_GRID, _MOST_POINTS, _ELLIPSES = 160, 3000, 7


def log_axes(fit: JointFit) -> list[bool]:
    """For each variable, whether it was fitted in logs with nothing added."""
    return list(map(bool, fit.units.logs & np.equal(fit.offset, 0)))


def pair_chart(fit: JointFit, sample: JointSample, a: int, b: int) -> Chart:
    offsets, logs = np.broadcast_to(fit.offset, len(fit.unit)), log_axes(fit)

    def undone(values: Floats, k: int) -> Floats:
        return np.exp(values) - offsets[k] if k in fit.logs else values

    layers = _layers(fit, sample, np.array([a, b]))
    layers = [replace(one, x=undone(one.x, a), y=undone(one.y, b)) for one in layers]
    return Chart(sample.names[a], sample.names[b], layers, log_x=logs[a], log_y=logs[b])


def _layers(fit: JointFit, sample: JointSample, pair: Indices) -> list[Layer]:
    mixture, centre, unit = fit.estimate.of_variables(pair), fit.centre[pair], fit.unit[pair]
    draws = mixture.random(4000, np.random.default_rng(0))
    heights = np.quantile(mixture.density(draws.T), 1 - np.array(_LEVELS))
    # The view holds the fit, and the rows but for far outliers.
    low, high = np.quantile(centre + unit * draws, [0.002, 0.998], axis=0)
    axes = list((low + (high - low) * even(-0.1, 1.1, _GRID)[:, None]).T)
    grid = (np.reshape(np.meshgrid(*axes), (2, -1)) - centre[:, None]) / unit[:, None]
    contours = _contours(axes, mixture.density(grid).reshape(_GRID, _GRID), heights)
    held = ", ".join(f"{100 * level:g}" for level in _LEVELS)
    true = _path(contours, f"True values: {held}%")
    if isinstance(sample.observed, Withheld):
        return [true]
    rows = np.flatnonzero(~np.isnan(sample.observed[:, pair]).any(axis=1))
    rows = rows[np.lexsort(sample.observed[rows][:, pair].T)][:: len(rows) // _MOST_POINTS + 1]
    points, room = sample.values[rows][:, pair], np.maximum(0.7 * (high - low), 3 * unit)
    shown = ((points > low - room) & (points < high + room)).all(axis=1)
    rows, points = rows[shown], points[shown]
    layers = [Layer("points", points[:, 0], points[:, 1], "Observed", "#a8a8a8"), true]
    covs = sample.error.stack[:, pair[:, None], pair]
    covs = np.broadcast_to(covs, (len(sample.observed), 2, 2))[rows]
    if covs.any():
        chosen = _spread_out((points - centre) / unit)
        layers.append(_path(map(_ellipse, points[chosen], covs[chosen]), "Error, 1 sd", ORANGE))
    return layers


def _contours(axes: list[Floats], density: Floats, heights: Floats) -> list[Any]:
    from contourpy import contour_generator  # Matplotlib's own, which R's plots use too.

    generator = contour_generator(axes[0], axes[1], density, line_type="Separate")
    return [line for height in heights for line in generator.lines(height)]


def _path(pieces: Iterable[Floats], *look: str) -> Layer:
    """One line, with a break after each piece."""
    gap = np.full((1, 2), np.nan)
    x, y = np.vstack([gap, *(each for piece in pieces for each in (piece, gap))]).T
    return Layer("line", x, y, *look)  # type: ignore[arg-type]


def _ellipse(centre: Floats, cov: Floats) -> Floats:
    angle, sds = even(0.0, 2 * np.pi, 49), np.sqrt(cov.diagonal())
    lag = np.arccos(np.clip(cov[0, 1] / (sds.prod() or 1.0), -1, 1))
    return np.asarray(centre + sds * np.cos(np.column_stack([angle, angle + lag])))


def _spread_out(z: Floats) -> list[int]:
    """A few rows, each as far from the others as any but the outermost 2% are."""
    distance = np.hypot(*(z - np.median(z, axis=0)).T)
    chosen = [int(distance.argmin())]
    distance[distance > np.quantile(distance, 0.98)] = 0.0
    for _ in range(min(_ELLIPSES, len(z)) - 1):
        chosen.append(int(distance.argmax()))
        distance = np.minimum(distance, np.hypot(*(z - z[chosen[-1]]).T))
    return chosen


def pairs_plot(fit: JointFit, sample: JointSample, marginals: list[Chart]) -> Any:
    """Pairs below the diagonal, and each variable's density on it."""
    import matplotlib.pyplot as plt

    count = len(marginals)
    side = min(2.4 * count, 16)
    figure, axes = plt.subplots(
        count, count, sharex="col", figsize=(side, side), layout="constrained"
    )
    for k, chart in enumerate(marginals):
        chart.draw(axes[k, k]).set(yticks=[], ylabel="")
    for a, b in combinations(range(count), 2):
        pair_chart(fit, sample, a, b).draw(axes[b, a])
        axes[a, b].set_axis_off()
    for ax in axes[np.tril_indices(count)]:
        ax.get_legend().remove()
        ax.label_outer()
    figure.legend(*axes[1, 0].get_legend_handles_labels(), loc="upper right", frameon=False)
    return axes

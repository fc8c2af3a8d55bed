"""Contours of a joint fit over its data, for one pair of variables or for all."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, even
from deconvstats._data.scale import Log
from deconvstats._io.chart import ORANGE, Chart, Layer
from deconvstats._io.withheld import Withheld
from deconvstats.results import log_axis
from deconvstats.results.joint_law import JointLaw
from deconvstats.sample.joint import JointSample

#: The shares of X that the contours hold.
_LEVELS = (0.25, 0.5, 0.75, 0.95)
_GRID, _MOST_POINTS, _ELLIPSES, _DRAWS = 160, 3000, 7, 4000


def log_axes(law: JointLaw) -> Mask:
    logs = np.zeros(len(law.fit.unit), bool)
    for k, margin in law.margins.items():
        logs[k] = log_axis.spans_magnitudes(margin.quantile(log_axis.LEVELS), paired=True)
    return logs


def pair_chart(law: JointLaw, sample: JointSample, a: int, b: int) -> Chart:
    pair, own = np.array([a, b]), [law.margins.get(a), law.margins.get(b)]
    logs = log_axes(law)[pair]
    view = _View.of(law, pair, logs)
    layers = [view.contours()]
    if not isinstance(sample.observed, Withheld):
        points, *errors = view.rows(sample)
        layers = [points, *layers, *errors]
    for k, margin in zip(pair, own, strict=True):
        for place, share in margin.atoms if margin else ():
            layers.append(Layer.note(f"True {sample.names[k]}: {share:.1%} at {place:.4g}"))
    return Chart(sample.names[a], sample.names[b], layers, bool(logs[0]), log_y=bool(logs[1]))


@dataclass(frozen=True, eq=False)
class _View:
    """A pair of variables in the axes' own coordinates, of which some may be logs."""

    law: JointLaw
    pair: Indices
    logs: Mask
    #: Of the estimate, away from its atoms.
    draws: Floats

    @classmethod
    def of(cls, law: JointLaw, pair: Indices, logs: Mask) -> "_View":
        x = law.random(_DRAWS, np.random.default_rng(0))[:, pair]
        kept = ~(logs & (x <= 0)).any(axis=1)
        for values, k in zip(x.T, pair, strict=True):
            if k in law.margins:
                kept &= ~np.isin(values, [place for place, _ in law.margins[k].atoms])
        return cls(law, pair, logs, _logged(x[kept] if kept.any() else x, logs))

    @cached_property
    def extent(self) -> Floats:
        return np.quantile(self.draws, [0.002, 0.998], axis=0)

    def contours(self) -> Layer:
        heights = np.quantile(self._density(self.draws), 1 - np.array(_LEVELS))
        low, high = self.extent
        axes = list((low + (high - low) * even(-0.1, 1.1, _GRID)[:, None]).T)
        density = self._density(np.reshape(np.meshgrid(*axes), (2, -1)).T).reshape(_GRID, _GRID)
        held = ", ".join(f"{100 * level:g}" for level in _LEVELS)
        lines = map(self._original, _contours(axes, density, heights))
        return _path(lines, f"True values: {held}%")

    def rows(self, sample: JointSample) -> list[Layer]:
        """The points but for far outliers, a few error ellipses, and what a log axis hides."""
        observed, (low, high) = sample.observed[:, self.pair], self.extent
        rows = np.flatnonzero(~np.isnan(observed).any(axis=1))
        rows = rows[np.lexsort(observed[rows].T)][:: len(rows) // _MOST_POINTS + 1]
        points, unit = _logged(observed[rows], self.logs), self.law.fit.unit[self.pair]
        unit = np.where(np.isin(self.pair, list(self.law.margins)), (high - low) / 6, unit)
        room, hidden = np.maximum(0.7 * (high - low), 3 * unit), np.isinf(points).any()
        shown = ((points > low - room) & (points < high + room)).all(axis=1)
        rows, points = rows[shown], points[shown]
        layers = [Layer("points", observed[rows, 0], observed[rows, 1], "Observed", "#a8a8a8")]
        covs = sample.error.stack[:, self.pair[:, None], self.pair]
        if (covs := np.broadcast_to(covs, (len(observed), 2, 2))[rows]).any():
            chosen = _spread_out(points / unit)
            sds = np.column_stack([_error_sds(sample, k, rows[chosen]) for k in self.pair])
            sds = np.where(self.logs, np.log1p(sds / self._size(points[chosen])), sds)
            ellipses = map(_ellipse, points[chosen], sds, covs[chosen])
            layers.append(_path(map(self._original, ellipses), "Error, 1 sd", ORANGE))
        return layers + [log_axis.POINTS_OFF_AXIS] * int(hidden)

    def _size(self, points: Floats) -> Floats:
        """The slope of each variable in its coordinate."""
        return np.exp(np.where(self.logs, points, 0.0))

    def _original(self, points: Floats) -> Floats:
        return np.where(self.logs, self._size(points), points)

    def _density(self, points: Floats) -> Floats:
        values = self.law.density(self._original(points), self.pair)
        return np.asarray(values * self._size(points).prod(axis=1))


def _logged(x: Floats, logs: Mask) -> Floats:
    return np.where(logs, Log().forward(x), x)


def _error_sds(sample: JointSample, k: int, rows: Indices) -> Floats:
    """In the user's units, were the true values those that were read."""
    column = sample.column(k)
    own = np.flatnonzero(~np.isnan(sample.observed[:, k])).searchsorted(rows)
    level, sd = column.values[own], np.broadcast_to(column.error.sd, len(column.values))[own]
    return column.error.sd_at(level.clip(*column.bounds), sd) * column.scale.slope(level)


def _contours(axes: list[Floats], density: Floats, heights: Floats) -> list[Any]:
    from contourpy import contour_generator  # Matplotlib's own, which R's plots use too.

    generator = contour_generator(axes[0], axes[1], density, line_type="Separate")
    return [line for height in heights for line in generator.lines(height)]


def _path(pieces: Iterable[Floats], *look: str) -> Layer:
    """One line, with a break after each piece."""
    gap = np.full((1, 2), np.nan)
    x, y = np.vstack([gap, *(each for piece in pieces for each in (piece, gap))]).T
    return Layer("line", x, y, *look)  # type: ignore[arg-type]


def _ellipse(centre: Floats, sds: Floats, cov: Floats) -> Floats:
    """It has the correlation of `cov`."""
    angle = even(0.0, 2 * np.pi, 49)
    lag = np.arccos(np.clip(cov[0, 1] / (np.sqrt(cov.diagonal()).prod() or 1.0), -1, 1))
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


def pairs_plot(marginals: list[Chart], pair: Callable[[int, int], Chart]) -> Any:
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
        pair(a, b).draw(axes[b, a])
        axes[a, b].set_axis_off()
    for ax in axes[np.tril_indices(count)]:
        ax.get_legend().remove()
        ax.label_outer()
    figure.legend(*axes[1, 0].get_legend_handles_labels(), loc="upper right", frameon=False)
    return axes

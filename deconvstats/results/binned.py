"""Means in bins of a plot's x axis, for points that say nothing one by one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._io.chart import GREY, Chart, Layer

# A share of 50 rows is good to 0.07. Under four such bins show no trend, and over 15 only noise.
_ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS = 50, 4, 15
# No link tells a probability from 0 or 1 beyond this predictor, and these halvings give 1e-5.
_FARTHEST, _HALVINGS = 40.0, 23


class Bins:
    """Of about equally many rows. Rows that tie share a bin, and those without weight have none."""

    def __init__(self, x: Floats, weights: Floats | None) -> None:
        weights = np.ones(len(x)) if weights is None else weights
        self.rows: Indices = np.flatnonzero((weights > 0) & np.isfinite(x))
        count = min(len(self.rows) // _ROWS_PER_BIN, _MOST_BINS)
        self.enough, x = count >= _FEWEST_BINS, x[self.rows]
        edges = np.quantile(x, np.arange(1, count) / max(count, 1))
        self.of_row = np.unique(edges.searchsorted(x), return_inverse=True)[1]
        weights = weights[self.rows]
        self._shares = weights / np.bincount(self.of_row, weights)[self.of_row]
        self.x = self.means(x)

    def means(self, values: Floats) -> Floats:
        """`values` are those of `rows`."""
        return np.asarray(np.bincount(self.of_row, self._shares * values), np.float64)


def with_shares(
    chart: Chart,
    x: Floats,
    y: Floats,
    weights: Floats | None,
    shift: Floats | None = None,
    inverse: Callable[[Floats], Floats] = np.asarray,
) -> Chart:
    """Many responses of 0 or 1 would only flatten the curve, so their shares replace the points.

    `shift` is what each row's other covariates add to the curve's predictor. It is taken out, since
    otherwise the shares would follow those covariates too.
    """
    if not np.isin(y, (0, 1)).all() or not (bins := Bins(x, weights)).enough:
        return chart
    shares, label = bins.means(y[bins.rows]), "Observed, in bins"
    if shift is not None:
        eta, shift = np.zeros(len(shares)), shift[bins.rows]
        for step in _FARTHEST / 2 ** np.arange(1, _HALVINGS):
            with np.errstate(over="ignore"):
                eta += np.where(bins.means(inverse(eta[bins.of_row] + shift)) < shares, step, -step)
        shares, label = inverse(eta), "Adjusted, in bins"
    points = Layer("points", bins.x, shares, label, GREY)
    return replace(chart, layers=[points if one.kind == "points" else one for one in chart.layers])

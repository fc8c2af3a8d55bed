"""How each observation, and an estimated error, influences a kernel estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deconvstats._arrays import Complexes, Floats, Indices, Numbers, powers
from deconvstats._data.binning import Points, Rows
from deconvstats._data.levels import SUBSETS
from deconvstats._fourier.deconvolution import Deconvolution
from deconvstats._fourier.estimate import Varying
from deconvstats._fourier.kernels import Kernel
from deconvstats._fourier.tabulated import tabulated
from deconvstats._io.storage import Computed, State

# Interpolation among this many nodes, this far apart over the top frequency, is good to 1e-6.
_GRID_NODES, _GRID_STEP = np.arange(-3, 5), 0.25

# A stratum keeps enough of its levels to bound the error in any row's variance by this share of
# the largest. Over the rows the errors mostly cancel, to about 1e-6 of a standard error.
_TOLERANCE = 3e-5
#: Some of a stratum's nodes, and the matrix that interpolates all of them from those.
_Subset = tuple[list[int], Floats]


@dataclass(frozen=True)
class _Tile:
    #: The estimated cf of X, from the rows near the tile.
    estimate: Complexes
    #: For each stratum, exp(-it position) at its distinct positions, and which each point has.
    waves: list[tuple[Complexes, Indices]]


class Influence(Computed, saved_as="Influence"):
    """Maps points x to a matrix A, such that the estimate has covariance (A * weight) @ A.T.

    Columns stand for rows of the data, or bins of them, and then for the error's uncertainty.
    The accuracy is about 1e-3, which is ample for a standard error.
    """

    kernel: Kernel
    bandwidth: float | Varying
    range: tuple[float, float]
    origin: float
    reach: float
    spacing: float
    t: Floats
    #: The binned rows of each stratum: with their weights squared, and as they are.
    squared: dict[int, Points]
    plain: dict[int, Points]
    #: Filters at `t`. By stratum, to undo the error and each level's share of the signal; then
    #: the error's changes.
    inverse: Sequence[Numbers]
    share: Sequence[Floats]
    changes: Numbers
    weight: Floats

    def __init__(
        self,
        fourier: Deconvolution,
        kernel: Kernel,
        bandwidth: float | Varying,
        low: float,
        high: float,
    ):
        self.kernel, self.bandwidth = tabulated(kernel), bandwidth
        self.origin = fourier.data.origin
        # A user's function may leave its range on the data; the frequencies cannot follow it far.
        self.range = 0.9 * low, 2 * high
        top = fourier.top_frequency(kernel, low)
        self.reach = 60 * high / kernel.cutoff + 8 * min(fourier.data.levels.sd.max(), 15 * high)
        self.reach = max(self.reach, fourier.ringing / 2)
        # Midpoints avoid t = 0, where the integral's transform has a pole.
        self.spacing = 2 * math.pi / (6 * self.reach)
        self.t = (np.arange(math.ceil(top / self.spacing), dtype=np.float64) + 0.5) * self.spacing

        inverse, share = fourier.inverse(self.t), fourier.signal_share(self.t)
        # The transforms of the kernel, and of its integral at distances within the scale of X.
        ft = kernel.ft(low * self.t)
        factors = np.array([ft, ft / np.hypot(1, self.t * fourier.data.spread.scale)])
        subsets = [_fewest_nodes(own * factors[:, None]) for own in inverse]
        self.inverse, self.share = (
            [own[kept] for own, (kept, _) in zip(filters, subsets, strict=True)]
            for filters in (inverse, share)
        )
        self.changes = fourier.error_changes(self.t)

        rows, factor = fourier.data.squared_rows
        self.squared = self.plain = _by_stratum(fourier, rows, top, subsets)
        if rows is not fourier.data.rows:
            self.plain = _by_stratum(fourier, fourier.data.rows, top, subsets)
        weights = [points.weight.ravel() * factor for points in self.squared.values()]
        self.weight = np.concatenate([*weights, np.ones(len(self.changes))])

    def rowless_state(self) -> State:
        """Points that were too few to bin are the rows themselves, so they move onto a grid."""
        step = _GRID_STEP / (self.t[-1] + self.spacing / 2)
        squared = {k: _on_grid(points, step) for k, points in self.squared.items()}
        plain = {k: _on_grid(points, step) for k, points in self.plain.items()}
        count = len(self.weight) - len(self.changes)
        weight = np.concatenate([points.weight.ravel() for points in squared.values()])
        weight *= self.weight[:count].sum() / weight.sum()
        return {
            "squared": squared,
            "plain": squared if self.plain is self.squared else plain,
            "weight": np.append(weight, self.weight[count:]),
        }

    @cached_property
    def _last_tile(self) -> dict[float, _Tile]:
        return {}

    def __call__(self, x: Floats, deriv: int = 0) -> Floats:
        """Points by columns, for the density (deriv 0) or its integral (deriv -1)."""
        width = 4 * self.reach
        position = np.clip(x - self.origin, -1e14 * width, 1e14 * width)
        tiles = np.rint(position / width)
        h = self.bandwidth if isinstance(self.bandwidth, float) else self.bandwidth.bw_at(x)
        ft = self.kernel.ft(np.outer(np.clip(h, *self.range), self.t))
        weight = ft * (-1j * self.t) ** deriv * (self.spacing / math.pi)
        probes = weight * np.exp(-1j * np.outer(position - tiles * width, self.t))
        matrix = np.empty((len(x), len(self.weight)))
        for number in np.unique(tiles):
            # Held in a local, since another thread may clear the cache at any time.
            if (tile := self._last_tile.get(number)) is None:
                self._last_tile.clear()
                tile = self._last_tile[number] = self._prepare(number * width)
            if (here := tiles == number).all():
                return self._rows(probes, tile)
            matrix[here] = self._rows(probes[here], tile)
        return matrix

    def _rows(self, probes: Complexes, tile: _Tile) -> Floats:
        blocks = []
        for stratum, (waves, which) in zip(self.squared, tile.waves, strict=True):
            filtered = np.asarray(probes[:, None] * self.inverse[stratum], np.complex128)
            # Viewed as pairs of reals, this is the real part of a complex product.
            terms = filtered.reshape(-1, len(self.t)).view(np.float64) @ waves.view(np.float64).T
            terms -= (probes @ (self.share[stratum] * tile.estimate).T).real.reshape(-1, 1)
            terms = terms if len(waves) == len(which) else terms.take(which, axis=1)
            blocks.append(terms.reshape(len(probes), -1))
        return np.hstack([*blocks, -(probes @ (self.changes * tile.estimate).T).real])

    def _prepare(self, centre: float) -> _Tile:
        waves = [self._waves(points, centre) for points in self.plain.values()]
        estimate = np.zeros(len(self.t), np.complex128)
        for (stratum, points), (distinct, which) in zip(self.plain.items(), waves, strict=True):
            weight = np.array([np.bincount(which, row) for row in points.weight])
            estimate += ((weight @ distinct).conj() * self.inverse[stratum]).sum(axis=0)
        if self.squared is not self.plain:
            waves = [self._waves(points, centre) for points in self.squared.values()]
        return _Tile(estimate, waves)

    def _waves(self, points: Points, centre: float) -> tuple[Complexes, Indices]:
        # Beyond its reach a row acts the same wherever it is, so far rows merge at the edges.
        near = np.clip(points.position - centre, -3 * self.reach, 3 * self.reach)
        new = np.concatenate([[True], near[1:] != near[:-1]])
        distinct, which = near[new], new.cumsum() - 1
        turn = np.exp(-0.5j * self.spacing * distinct)[:, None]
        steps = np.repeat(turn * turn, len(self.t), axis=1)
        steps[:, :1] = turn
        return np.cumprod(steps, axis=1), which


def _fewest_nodes(filters: Numbers) -> _Subset:
    """That stand for all of a stratum's. `filters` is kinds by nodes by frequencies."""
    size, nodes = np.abs(filters), filters.shape[1]
    most = _TOLERANCE * (size * size).sum(axis=2).max(axis=1, keepdims=True)
    for kept, matrix in SUBSETS if nodes > 1 else ():
        missed = size * np.abs(matrix @ filters[:, kept] - filters)
        missed += np.abs(matrix @ size[:, kept] ** 2 - size * size)
        if (missed.sum(axis=2) <= most).all():
            return kept, matrix
    return list(range(nodes)), np.eye(nodes)


def _by_stratum(
    fourier: Deconvolution, rows: Rows, top: float, subsets: list[_Subset]
) -> dict[int, Points]:
    """Binned as coarsely as each stratum allows: a noisier row has a smoother influence."""
    points, sd = rows.points(0.15 / top), fourier.data.levels.sd
    usual = sd[np.argmax(fourier.data.level_mass[0].sum(axis=1).cumsum() > 0.1001), -1]
    steps = 0.15 / top * np.maximum(sd[:, 0] / (2 * max(usual, 1 / top)), 1.0)
    found = {}
    for stratum in np.unique(points.stratum).tolist():
        own = points.select(points.stratum == stratum)
        own = replace(own, weight=subsets[stratum][1].T @ own.weight)
        found[stratum] = own.coarsened(steps[stratum])
    return found


def _on_grid(points: Points, step: float) -> Points:
    """The same sums of any function that is smooth over a few steps. Binned points stay."""
    if points.step and np.allclose(bins := points.position / points.step, bins.round(), 0, 1e-6):
        return points
    place = np.clip(points.position / step - 0.5, -1e15, 1e15)
    below = np.floor(place)
    cells, which = np.unique(below + _GRID_NODES[:, None], return_inverse=True)
    from_powers = np.linalg.inv(np.vander(_GRID_NODES, increasing=True)).T
    shares = from_powers @ powers(place - below, len(_GRID_NODES))
    sums = [np.bincount(which.ravel(), (shares * row).ravel()) for row in points.weight]
    weight = np.array(sums, np.float64)
    return Points((cells + 0.5) * step, np.full(len(cells), points.stratum[0]), weight, step)

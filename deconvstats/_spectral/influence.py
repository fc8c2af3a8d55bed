"""How each observation, and an estimated error, sways a kernel estimate."""

import math

import numpy as np

from deconvstats._arrays import Floats, Function, Indices, Numbers
from deconvstats._data.kernels import Kernel
from deconvstats._spectral.binning import Points
from deconvstats._spectral.core import Core


class Influence:
    """Maps points x to a matrix A, such that the estimate has covariance (A * weight) @ A.T.

    Columns stand for rows of the data, or bins of them, and then for the error's uncertainty.
    The accuracy is about 1e-3, which is ample for a standard error.
    """

    def __init__(self, core: Core, kernel: Kernel, bandwidth: Function, low: float, high: float):
        self.core, self.kernel, self.bandwidth = core, kernel, bandwidth
        # A user's function may leave its range on the data; the frequencies cannot follow it far.
        self.range = 0.9 * low, 2 * high
        top = core.top_frequency(kernel, low)
        widest = min(core.levels.sd.max(), 20 * core.spread.scale, 200 * high)
        self.reach = 60 * high / kernel.cutoff + 8 * widest
        # Midpoints avoid t = 0, where the integral's transform has a pole.
        self.spacing = 2 * math.pi / (6 * self.reach)
        self.t = (np.arange(math.ceil(top / self.spacing), dtype=np.float64) + 0.5) * self.spacing

        rows, factor = core.squared_rows
        self._squared = rows.points(0.15 / top).coarsened(0.15 / top)
        self._plain = self._squared
        if rows is not core.rows:
            self._plain = core.rows.points(0.15 / top).coarsened(0.15 / top)
        self._inverse = core.inverse(self.t)
        #: Each level's share of the signal: what its rows contribute on average.
        self._share = (self._inverse * core.level_cf(self.t)).real
        changes = core.error.perturbations(self.t, core.levels.sd[..., None])
        self._error = np.einsum("kpnt,pnt,pn->kt", changes, self._share, core.level_mass[0])
        self.weight = np.append(self._squared.weight.T * factor, np.ones(len(self._error)))
        self._tile: tuple[float, Floats, Indices] | None = None

    def __call__(self, x: Floats, deriv: int = 0) -> Floats:
        """Points by columns, for the density (deriv 0) or its integral (deriv -1)."""
        width = 4 * self.reach
        position = np.clip(x - self.core.origin, -1e14 * width, 1e14 * width)
        tiles = np.rint(position / width)
        ft = self.kernel.ft(np.outer(np.clip(self.bandwidth(x), *self.range), self.t))
        weight = ft * (-1j * self.t) ** deriv * (self.spacing / math.pi)
        waves = weight * np.exp(-1j * np.outer(position - tiles * width, self.t))
        matrix = np.empty((len(x), len(self.weight)))
        for tile in np.unique(tiles):
            if self._tile is None or self._tile[0] != tile:
                self._tile = tile, *self._columns(tile * width)
            distinct = waves[tiles == tile].view(np.float64) @ self._tile[1].T
            matrix[tiles == tile] = distinct.take(self._tile[2], axis=1)
        return matrix

    def _columns(self, centre: float) -> tuple[Floats, Indices]:
        """The transforms of the distinct columns around one tile, and which each column is."""
        terms, panel, which = self._terms(self._plain, centre)
        weight = np.array([np.bincount(which, row) for row in self._plain.weight])
        estimate = np.einsum("pnt,np->t", terms, weight)
        if self._squared is not self._plain:
            terms, panel, which = self._terms(self._squared, centre)
        centred = (terms - self._share[panel] * estimate).reshape(-1, len(self.t))
        nodes = terms.shape[1]
        places = (which[:, None] * nodes + np.arange(nodes)).ravel()
        columns = np.concatenate([centred, -self._error * estimate]).conj()
        return columns.view(np.float64), np.append(places, np.arange(len(centred), len(columns)))

    def _terms(self, points: Points, centre: float) -> tuple[Numbers, Indices, Indices]:
        # Beyond its reach a row acts the same wherever it is, so far rows merge at the edges.
        near = np.clip(points.position - centre, -3 * self.reach, 3 * self.reach)
        distinct, which = np.unique(near + 1j * points.panel, return_inverse=True)
        panel = distinct.imag.astype(np.intp)
        waves = np.exp(1j * np.outer(distinct.real, self.t))
        return self._inverse[panel] * waves[:, None], panel, which

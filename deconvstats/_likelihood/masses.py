"""A fitted distribution and its posterior draws, held as plain arrays."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, read_only
from deconvstats._io.storage import Savable

# Derivatives come from a polynomial through the CDF at this many edges.
_STENCIL = 10


@dataclass(frozen=True, eq=False, repr=False)
class Masses(Savable, saved_as="Masses"):
    """Distributions on the same cells, one per row, each with its atoms.

    Within a cell the density is the parabola that has the cell's mass and meets its neighbours
    (Colella and Woodward, 1984). So it is continuous and non-negative, and keeps every mass.
    """

    edges: Floats
    #: Which cells are gaps between segments. They have no mass.
    gaps: Mask
    cells: Floats
    #: The atoms' places and masses, rows by atoms.
    places: Floats
    shares: Floats

    def __post_init__(self) -> None:
        for array in (self.edges, self.cells, self.places, self.shares):
            read_only(array)

    def rows(self, which: slice | Indices) -> "Masses":
        return replace(
            self, cells=self.cells[which], places=self.places[which], shares=self.shares[which]
        )

    def states(self) -> tuple[Floats, Floats]:
        """The places and the masses of the cells and then the atoms, for each row."""
        centres = np.broadcast_to(self.centres, self.cells.shape)
        return np.hstack([centres, self.places]), np.hstack([self.cells, self.shares])

    def binned(self, atoms: Mask) -> Floats:
        """The cells' masses, with these atoms added to the cells that hold them."""
        cells, cell = self.cells.copy(), self.edges[1:-1].searchsorted(self.places[:, atoms])
        np.add.at(cells, (np.arange(len(cells))[:, None], cell), self.shares[:, atoms])
        return cells

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.edges)

    @cached_property
    def centres(self) -> Floats:
        return self.edges[1:] / 2 + self.edges[:-1] / 2

    @cached_property
    def _terms(self) -> Floats:
        """The mass before each cell, and the CDF's terms in t, t^2 and t^3 within it."""
        mass, width = self.cells.T, self.widths[:, None]
        density = mass / np.maximum(width, 1e-300)
        at_edge = _at_edges(mass) / np.maximum(_at_edges(width), 1e-300)
        beside = np.concatenate([density[:1], np.minimum(density[1:], density[:-1]), density[-1:]])
        # Up to three times the lower neighbour, no parabola is negative.
        at_edge = np.clip(at_edge, beside / 2, 3 * beside)
        left, right = at_edge[:-1] * width, at_edge[1:] * width
        before = mass.cumsum(axis=0) - mass
        return np.array([before, left, 3 * mass - 2 * left - right, left + right - 2 * mass])

    def _locate(self, x: Floats) -> tuple[Indices, Floats]:
        x = np.clip(x, self.edges[0], self.edges[-1])
        cell = self.edges[1:-1].searchsorted(x, "right")
        return cell, ((x - self.edges[cell]) / np.maximum(self.widths[cell], 1e-300))[:, None]

    def density(self, x: Floats) -> Floats:
        """Of the continuous part: points by rows."""
        cell, t = self._locate(x)
        first, second, third = self._terms[1:, cell]
        inside = ((x >= self.edges[0]) & (x <= self.edges[-1])) / (self.widths[cell] + 1e-300)
        return np.asarray(np.maximum(first + t * (2 * second + 3 * t * third), 0) * inside[:, None])

    def cdf(self, x: Floats) -> Floats:
        """Points by rows."""
        cell, t = self._locate(x)
        before, first, second, third = self._terms[:, cell]
        values = before + t * (first + t * (second + t * third))
        for place, share in zip(self.places.T, self.shares.T, strict=True):
            values += (x[:, None] >= place) * share
        return np.asarray(values.clip(0.0, 1.0))

    def derivative(self, x: Floats, order: int) -> Floats:
        """Of the first row's density."""
        cell, t = self._locate(x)
        terms = np.polynomial.polynomial.polyder(self._polynomials, order + 1)[:, cell]
        values = np.polynomial.polynomial.polyval(t[:, 0], terms, tensor=False)
        inside = (x >= self.edges[0]) & (x <= self.edges[-1]) & ~self.gaps[cell]
        return np.asarray(values * inside * (1 / self.widths[cell]) ** (order + 1))

    @cached_property
    def _polynomials(self) -> Floats:
        """Powers of t by cells: the first row's CDF through the nearest edges of the segment."""
        cell, walls = np.arange(len(self.gaps)), np.flatnonzero(np.r_[True, self.gaps, True]) - 1
        segment = walls.searchsorted(cell + self.gaps) - 1
        first = np.clip(
            cell + 1 - _STENCIL // 2, walls[segment] + 1, walls[segment + 1] + 1 - _STENCIL
        )
        near = first[:, None] + np.arange(_STENCIL)
        # A gap has no width where two segments touch.
        widths = np.where(self.gaps, 1.0, self.widths)
        t = (self.edges[near] - self.edges[cell, None]) / widths[:, None]
        t[self.gaps] = np.arange(_STENCIL)
        below = np.append(0.0, self.cells[0].cumsum())
        rise = below[near] - below[cell, None]
        return np.linalg.solve(t[..., None] ** np.arange(_STENCIL), rise[..., None])[..., 0].T

    def quantile(self, q: Floats) -> Floats:
        """Of the first row."""
        places, shares = self.places[0, self.shares[0] > 0], self.shares[0, self.shares[0] > 0]
        past = q[:, None] - (self.cdf(places)[:, 0] - shares)
        (before, *terms), mass = self._terms[..., 0], self.cells[0]
        q = q - np.clip(past, 0.0, shares).sum(axis=1)
        filled = np.flatnonzero(mass > 0) if mass.any() else np.zeros(1, np.intp)
        cell = filled[np.maximum(before[filled].searchsorted(q) - 1, 0)]
        first, second, third = (term[cell] / (mass[cell] + 1e-300) for term in terms)
        wanted = np.clip(q - before[cell], 0.0, mass[cell]) / (mass[cell] + 1e-300)
        t = wanted
        for _ in range(7):
            slope = np.maximum(first + t * (2 * second + 3 * t * third), 0.02)
            t = np.clip(
                t - (t * (first + t * (second + t * third)) - wanted) / slope, t / 4, 0.75 + t / 4
            )
        x = self.edges[cell] + t * self.widths[cell]
        for place, share, excess in zip(places, shares, past.T, strict=True):
            x[(excess >= 0) & (excess <= share)] = place
        return np.asarray(x)

    def support(
        self, window: tuple[float, float] = (-math.inf, math.inf), size: int = 512
    ) -> Floats:
        """Points across the first row's mass: even, unless that would miss the finest cells."""
        inside = (self.edges[1:] > window[0]) & (self.edges[:-1] < window[1]) & ~self.gaps
        density = self.cells[0] / np.maximum(self.widths, 1e-300) * inside
        # Beside a spike all else is low, so mass counts as well as height.
        below = (self.cells[0] * inside).cumsum()
        heavy = (below > 1e-4 * below[-1]) & (below - self.cells[0] < (1 - 1e-4) * below[-1])
        shown = inside & ((density > 1e-4 * density.max()) | heavy)
        for place in self.places[0, self.shares[0] > 0]:
            shown[self._locate(np.array([place]))[0]] = True
        first, last = np.flatnonzero(shown)[[0, -1]]
        cells = first + np.flatnonzero(~self.gaps[first : last + 1])
        start, stop = self.edges[first], self.edges[last + 1]
        if (stop - start) / size < self.widths[cells].min():
            return np.linspace(start, stop, size)
        along = np.linspace(0, len(cells), size)
        which = np.minimum(along.astype(np.intp), len(cells) - 1)
        points = self.edges[cells[which]] + (along - which) * self.widths[cells[which]]
        return np.asarray(points.clip(start, stop))


def _at_edges(values: Floats) -> Floats:
    """Per unit of the cell's number, at the edges, from the totals of the cells: fourth order."""
    before, after = (3 * (part[0] - part[1]) + part[2] for part in (values, values[::-1]))
    padded = np.concatenate([[before], values, [after]])
    before, after = (3 * (part[0] - part[1]) + part[2] for part in (padded, padded[::-1]))
    padded = np.concatenate([[before], padded, [after]])
    return np.asarray((7 * (padded[1:-2] + padded[2:-1]) - padded[:-3] - padded[3:]) / 12)

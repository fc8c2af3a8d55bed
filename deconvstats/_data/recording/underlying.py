"""The density beneath heaps, as the rows between them show it."""

from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.recording.counts import Ties
from deconvstats._data.recording.lattice import Lattice

# Below this many sds of the values, a step sees a nearly flat density.
_WIDE_STEP = 0.3
# Rows that each fine step gets for nothing, which makes a sparse table's density flat.
_PRIOR_ROWS = 0.5
_MOST_POINTS = 5000


@dataclass(frozen=True, eq=False)
class Underlying:
    """The measurements' cumulative counts at the boundaries of the finest lattice."""

    edges: Floats
    below: Floats

    @classmethod
    def of(cls, lattices: list[Lattice], ties: Ties) -> "Underlying | None":
        """None without heaps. The finest lattice comes first."""
        fine, *coarse = lattices
        if not coarse or any(lattice.digits for lattice in lattices):
            return None
        first, last = np.rint((ties.values[[0, -1]] - fine.origin) / fine.step).tolist()
        if last - first > _MOST_POINTS:
            return None
        points = fine.origin + fine.step * np.arange(first, last + 1)
        plain = ~np.any([lattice.holds(points) for lattice in coarse], axis=0)
        rows = ties.rows_between(points - fine.step / 2, points + fine.step / 2)
        if not rows[plain].any():
            return None
        rows = np.interp(points, points[plain], rows[plain]) + _PRIOR_ROWS
        edges = np.append(points[0], points + fine.step) - fine.step / 2
        return cls(edges, np.append(0.0, rows.cumsum()))

    @classmethod
    def if_wide(cls, lattices: list[Lattice], ties: Ties) -> "Underlying | None":
        """None also where the density is flat enough to cancel."""
        spread = np.ptp(np.interp([0.16, 0.84], ties.rows.cumsum() / ties.rows.sum(), ties.values))
        return cls.of(lattices, ties) if lattices[-1].step > _WIDE_STEP * spread / 2 else None

    def between(self, low: Floats, high: Floats) -> Floats:
        """Past the data, as past a limit, the density stays as it was at their end."""
        ends, step = np.array([low, high]), self.edges[1] - self.edges[0]
        past = (ends - ends.clip(*self.edges[[0, -1]])) / step
        first, last = np.diff(self.below)[[0, -1]]
        below = np.interp(ends, self.edges, self.below) + past * np.where(past < 0, first, last)
        return np.asarray(below[1] - below[0])

    def rows(self, ends: Floats) -> Floats:
        """The real rows between lower and upper ends, within the data."""
        low, high = ends.clip(*self.edges[[0, -1]])
        step = float(self.edges[1] - self.edges[0])
        return np.asarray(self.between(low, high) - _PRIOR_ROWS * (high - low) / step)

    def rounded_to(self, lattice: Lattice, x: Floats) -> Floats:
        """The counts that this lattice would put at x."""
        return self.between(x - lattice.step / 2, x + lattice.step / 2) * lattice.holds(x)

    def seen(self, lattice: Lattice) -> float:
        """The counts that it would put between the first value and the last."""
        ends = lattice.boundary(self.edges[[1, -2]])
        return max(float(self.between(ends[:1], ends[1:])[0]), _PRIOR_ROWS)

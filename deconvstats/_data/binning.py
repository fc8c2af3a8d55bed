"""The one pass over the data: any number of rows become a bounded number of weighted points."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, chunks
from deconvstats._data.bins import Bins
from deconvstats._data.blocks import summed, thinned
from deconvstats._data.levels import Levels
from deconvstats._data.ties import JUST_OVER, rises

# Up to this many rows, each row is its own point.
FEW_ROWS = 5000
_MOST_BINS = 1 << 19
_MOST_CELLS = 1 << 22
MAX_UNBINNED = 20_000_000
_SUBSAMPLE = 2500
# Sorting more rows than this would cost more than the fit. Their bins may then follow a subsample.
_MOST_SORTED = 1 << 18


@dataclass(frozen=True, eq=False)
class Points:
    """Signed weights that give the same sum as the rows for any smooth function of W and its sd."""

    #: Sorted, and measured from the centre of the data.
    position: Floats
    stratum: Indices
    #: Nodes of the stratum by points.
    weight: Floats
    #: The width of a bin; zero when nothing was binned.
    step: float = 0.0

    def select(self, which: slice | Mask) -> "Points":
        return Points(self.position[which], self.stratum[which], self.weight[:, which], self.step)

    def level_sums(self, strata: int, factor: Floats | None = None) -> Floats:
        """The sum of weight times `factor` at each level, strata by nodes."""
        terms = self.weight if factor is None else self.weight * factor
        return np.array([np.bincount(self.stratum, row, strata) for row in terms], np.float64).T

    def coarsened(self, step: float) -> "Points":
        """Weight shared between the two nearest multiples of `step`, if that saves points."""
        below = np.floor(np.clip(self.position, -1e15 * step, 1e15 * step) / step)
        cells = np.concatenate([below, below + 1]) + 1j * np.tile(self.stratum, 2)
        cells, which = np.unique(cells, return_inverse=True)
        if len(cells) >= len(below):
            return self
        above = np.clip(self.position / step - below, 0.0, 1.0)
        shared = np.concatenate([self.weight * (1 - above), self.weight * above], axis=1)
        weight = np.array([np.bincount(which, row) for row in shared], np.float64)
        return Points(cells.real * step, cells.imag.astype(np.intp), weight, step)


class Layout:
    """Where the data lie, and how they are binned.

    A subsample settles that for most data. Where another subsample might settle it otherwise, the
    rows are sorted, so that their order has no say.
    """

    def __init__(self, values: Floats, may_be_constant: bool = False) -> None:
        self.binned = len(values) > FEW_ROWS
        self._values, self._stride = values, len(values) // _SUBSAMPLE | 1 if self.binned else 1
        self._strided = np.sort(values[:: self._stride]).astype(np.float64, copy=False)
        self.centre = float(self._strided[len(self._strided) // 2])
        low, high = self.ends = float(values.min()), float(values.max())
        self.constant = low == high
        self.binned &= not self.constant
        if self.constant and not may_be_constant:
            raise ValueError(
                f"The observations are constant (all {low:g}), so there is no distribution to "
                "estimate. Check that this is the right column."
            )
        settled = not self.binned or self._place_bins(self._strided, low, high)
        if not settled and self._even_ranks is not self._strided:
            self._place_bins(self._even_ranks, low, high)

    def apart(self) -> "Layout":
        """With the subsample in place of the rows, so that it can be sent to workers."""
        other = copy.copy(self)
        vars(other)["_values"] = self._strided
        return other

    @cached_property
    def _even_ranks(self) -> Floats:
        """A subsample that is the same in any row order."""
        if len(self._values) > _MOST_SORTED:
            return self._strided
        return np.sort(thinned(self._values))[self._stride // 2 :: self._stride].astype(np.float64)

    def _place_bins(self, ordered: Floats, low: float, high: float) -> bool:
        """Returns whether the extremes alone decided, with room to spare for sampling error."""
        marks = ordered[np.arange(5, 96) * len(ordered) // 100]
        gaps = np.diff(marks)[rises(marks)]
        margin = 3 * (marks[-1] - marks[0])
        start, stop = max(low, marks[0] - margin), min(high, marks[-1] + margin)
        if not len(gaps):
            start, stop = low, high
        self.width = stop - start
        # Larger samples have smaller bandwidths, and a second reading would cost them more.
        self.step = self.width / (4096 if len(self._values) < 100_000 else 16_384)
        coarseness = 8 * self.step / (np.median(gaps) if len(gaps) else self.width)
        self.step /= 2.0 ** max(math.ceil(math.log2(coarseness / JUST_OVER)), 0)
        whole = self.width <= self.step * _MOST_BINS
        self.centre = start / 2 + stop / 2 if whole else float(ordered[len(ordered) // 2])
        self.farthest = max(high - self.centre, self.centre - low)
        return bool(coarseness < 0.7 and max(marks[0] - low, high - marks[-1]) < 0.7 * margin)

    @cached_property
    def subsample(self) -> Floats:
        """Sorted values that show how the data are rounded."""
        if not self.binned:
            return self._strided
        gaps = np.sort(np.diff(self._strided)[rises(self._strided)])
        distinct = len(gaps) / len(self._strided)
        one_lattice = 0 < distinct < 0.25 and gaps[len(gaps) * 3 // 4] < 1.01 * gaps[0]
        return self._strided if distinct > 0.95 or one_lattice else self._even_ranks


class Rows:
    """The observations with one multiplier each, such as a weight or a weighted response."""

    def __init__(
        self, values: Floats, multiplier: float | Floats, levels: Levels, layout: Layout
    ) -> None:
        self.values, self.multiplier, self.levels, self.layout = values, multiplier, levels, layout
        self._points: dict[float, Points] = {}

    def times(self, factor: float | Floats) -> "Rows":
        return Rows(self.values, self.multiplier * factor, self.levels, self.layout)

    def points(self, widest_step: float = math.inf) -> Points:
        """Points from bins no wider than this. One reading of the rows serves most requests."""
        step = self.layout.step if self.layout.binned else 0.0
        while step > widest_step:
            step /= 2
        if step not in self._points:
            self._points[step] = self._bin(step) if step else self._exact(np.argsort(self.values))
        return self._points[step]

    def _multipliers(self, rows: slice | Indices, count: int) -> Floats:
        if isinstance(self.multiplier, float):
            return np.full(count, self.multiplier)
        return self.multiplier[rows]

    def _exact(self, rows: Indices) -> Points:
        position = np.subtract(self.values[rows], self.layout.centre, dtype=np.float64)
        return Points(position, *self.levels.interpolate(rows, self._multipliers(rows, len(rows))))

    def _bin(self, step: float) -> Points:
        layout, levels = self.layout.apart(), self.levels.for_rows(0.0)

        def of_block(number: int, values: Floats, multiplier: Any, sd: Any) -> _Binned:
            return Rows(values, multiplier, levels.for_rows(sd), layout).binned(step)

        total = summed(of_block, self.values, self.multiplier, self.levels.row_sd)
        return _joined([Points(*total.bins.held(), step), *total.strays])

    def binned(self, step: float) -> "_Binned":
        """Of one block of rows. Those beyond the bins stay as they are."""
        most = min(_MOST_BINS, _MOST_CELLS // self.levels.sd.size)
        each_side = min(round(self.layout.width / step), most) // 2 + 1
        bins, strays = Bins(step, each_side, *self.levels.sd.shape), [np.empty(0, np.intp)]

        def positions(part: slice) -> Floats:
            position = np.subtract(self.values[part], self.layout.centre, dtype=np.float64)
            if self.layout.farthest > bins.reach:
                outside = np.flatnonzero(np.abs(position) > bins.reach)
                strays.append(part.start + outside)
                position[outside] = bins.nowhere
            return position

        if isinstance(self.multiplier, float) and self.levels.shared:
            bins.add_equal(map(positions, chunks(len(self.values))), self.multiplier)
        else:
            # A table for many levels is costly to pass over, so it takes more rows at a time.
            for part in chunks(len(self.values), 1 if self.levels.shared else 1 / 4):
                multipliers = self._multipliers(part, part.stop - part.start)
                bins.add(positions(part), *self.levels.interpolate(part, multipliers))
        return _Binned(bins, [self._exact(np.concatenate(strays))])


@dataclass(frozen=True, eq=False)
class _Binned:
    bins: Bins
    strays: list[Points]

    def __add__(self, other: "_Binned") -> "_Binned":
        strays = self.strays + other.strays
        _check_strays(sum(len(points.position) for points in strays))
        return _Binned(self.bins + other.bins, strays)


def _check_strays(count: int) -> None:
    if count > MAX_UNBINNED:
        raise ValueError(
            f"More than {MAX_UNBINNED:,} observations lie far from the bulk of the data, at this "
            "bandwidth. Fit distant groups separately, or use a larger bandwidth."
        )


def _joined(parts: list[Points]) -> Points:
    """The binned points, and then the strays."""
    position = np.concatenate([part.position for part in parts])
    if len(position) == len(parts[0].position):
        return parts[0]
    order = np.argsort(position, kind="stable")
    stratum = np.concatenate([part.stratum for part in parts])[order]
    weight = np.concatenate([part.weight for part in parts], axis=1)[:, order]
    return Points(position[order], stratum, weight, parts[0].step)

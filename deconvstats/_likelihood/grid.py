"""Cells for X, bins for the values, and strata for their sds."""

import math
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._data.tally import Sketch
from deconvstats._data.ties import JUST_OVER
from deconvstats._likelihood import constants as tuned
from deconvstats._likelihood.segments import Segment
from deconvstats.errors.level_mean import LevelMean
from deconvstats.priors.base import Cells

# Cuts are shifted by this share of a bin, so that none falls on a value by symmetry.
_OFFSET = 1e-3 * math.sqrt(2)


@dataclass(frozen=True)
class Warp:
    """A coordinate that is x / scale near the centre, and logarithmic far from it."""

    centre: float
    scale: float

    def __call__(self, x: Floats) -> Floats:
        reach = tuned.EVEN_REACH
        return np.asarray(reach * np.arcsinh((x - self.centre) / (reach * self.scale)))

    def inverse(self, t: Floats) -> Floats:
        reach = tuned.EVEN_REACH
        return np.asarray(self.centre + reach * self.scale * np.sinh(t / reach))


@dataclass(frozen=True, eq=False)
class Grid:
    """In the units of X."""

    #: The median and the robust sd of X, from which priors measure.
    standard: Warp
    #: The cells are even in this coordinate.
    warp: Warp
    edges: Floats
    #: The boundaries between bins. The two end bins run to the segment's walls.
    cuts: Floats
    bounded: tuple[bool, bool]
    typical_sd: float

    def standardised(self, x: Floats) -> Floats:
        return (x - self.standard.centre) / self.standard.scale

    @property
    def cells(self) -> Cells:
        warped = self.warp(self.edges[1:] / 2 + self.edges[:-1] / 2)
        noise = self.typical_sd / self.standard.scale
        return Cells(self.standardised(self.edges), warped, self.bounded, noise)


def lay_out(segment: Segment) -> Grid:
    """Even in the standard coordinate, unless that would blur a peak that the data show."""
    standard = _standard(segment)
    if precise := _around_precise_rows(segment, standard):
        return _even_grid(segment, standard, precise)
    grid, gaps = _even_grid(segment, standard, standard), np.diff(segment.deciles[1:-1])
    densest = int(np.argmax(gaps <= gaps.min() * (1 + 1e-6)))
    peak = float(np.clip(segment.deciles[densest + 1] + gaps[densest] / 2, *segment.limits))
    cell = np.interp(peak, grid.edges[1:], np.diff(grid.edges))
    detail = max(gaps[densest] / 3, segment.sd_at(peak) / 2, segment.rounding, segment.finest)
    if isinstance(segment.sample.error, LevelMean):
        # Rare readings average far less than their step, and X then lies about that near a bound.
        mean = np.average(segment.sketch.values, weights=segment.sketch.weights)
        room = min(mean - segment.bounds[0], segment.bounds[1] - mean)
        detail = min(detail, room / 2) if room > segment.finest else detail
    if cell <= detail:
        return grid
    scale = np.clip(detail / tuned.BIN_WIDTH, standard.scale / 1000, standard.scale)
    return _even_grid(segment, standard, Warp(peak, float(scale)))


def _around_precise_rows(segment: Segment, standard: Warp) -> Warp | None:
    """Where sds are in proportion to X, the least ones mark a stretch that is only a few cells."""
    sample = segment.sample
    if segment.sketch.total < tuned.PRECISE_ROWS or not (
        sample.dependent and sample.error.additive
    ):
        return None
    rows, sd = sample.observations.rows, sample.observations.levels.row_sd
    assert not isinstance(sd, float)
    least = Sketch.of(sd, rows.multiplier).quantile(np.array([tuned.PRECISE_SHARE])) * JUST_OVER
    values = Sketch.of(rows.values, rows.multiplier, sd <= least.item())
    low, middle, high = values.quantile(np.array([0.25, 0.5, 0.75])) - sample.error.mean
    (narrowest, widest), (lower, upper) = (
        np.multiply(tuned.PRECISE_WIDTHS, standard.scale),
        segment.limits,
    )
    if not (segment.finest < high - low < widest and lower <= middle <= upper):
        return None
    return Warp(float(middle), float(max(high - low, narrowest)))


def sd_of_x(spread: float, error_sd: float) -> float:
    """A rough one that is never small, from the values' sd."""
    return spread * math.sqrt(max(1 - (error_sd / spread) ** 2, tuned.LEAST_RELIABILITY))


def _standard(segment: Segment) -> Warp:
    (lower, upper), scale = segment.limits, sd_of_x(segment.spread, segment.typical_sd)
    return Warp(min(max(segment.deciles[5], lower), upper), min(scale, (upper - lower) / 2.5))


def _even_grid(segment: Segment, standard: Warp, warp: Warp) -> Grid:
    n, (lower, upper) = segment.sketch.total, segment.limits
    # Rows far outside the bounds may not stretch the grid.
    beyond = 8 * segment.spread
    first, last = warp(np.clip(segment.deciles[[0, -1]], lower - beyond, upper + beyond))
    pad = tuned.PAD + tuned.FEW_ROWS_PAD / n
    first, last = min(first, -1.0) - pad, max(last, 1.0) + pad
    start, stop = np.clip([first, last], *warp(np.array(segment.limits)))
    fewest = max(bins for rows, bins in tuned.FEWEST_BINS if n > rows)
    size = int(np.clip((stop - start) / tuned.BIN_WIDTH + 1e-6, fewest, tuned.MOST_BINS))
    step = (stop - start) / size
    # Values outside a bound get bins too, as fine as those inside unless they reach very far.
    before, after = (
        np.linspace(0, reach, min(int(reach / step + 1e-6), size // 2) + 1)[1:]
        for reach in (start - first, last - stop)
    )
    cuts = np.concatenate([start - before[::-1], even(start, stop, size + 1), stop + after])
    edges = warp.inverse(even(start, stop, tuned.CELLS_PER_BIN * size + 1)).clip(lower, upper)
    bounded = (
        start > first and lower == segment.bounds[0],
        stop < last and upper == segment.bounds[1],
    )
    edges[[0, -1]] = np.where(bounded, (lower, upper), edges[[0, -1]])
    cuts = warp.inverse(cuts[1:-1] + _OFFSET * step)
    return Grid(
        standard, warp, edges, cuts, (bool(bounded[0]), bool(bounded[1])), segment.typical_sd
    )


def sd_strata(low: float, high: float, scale: float, dependent_rows: float) -> Floats:
    """Edges that cover the sds from `low` to `high`, for an X with this sd.

    `dependent_rows` is the number of rows if their sds depend on X, and otherwise zero.
    """
    if low == high:
        return np.array([low, high])
    slight = tuned.SLIGHT_SD * scale
    # Beyond ten times the sd of X, rows say so little that wide strata will do.
    top = min(high, max(10 * scale, 3 * low))
    extent = math.log((top + slight) / (low + slight))
    finer = max((dependent_rows / tuned.DEPENDENT_ROWS) ** (1 / 6), 1.0)
    count = int(finer * min(extent / tuned.STRATUM_WIDTH + 1, tuned.MOST_STRATA) + 1e-6)
    inner = (low + slight) * np.exp(extent * (np.arange(1, count) + _OFFSET) / count) - slight
    outer = top * 3.0 ** np.arange(min(math.ceil(math.log(high / top, 3) - 1e-6), 4))
    return np.concatenate([[low], inner, outer, [high]])

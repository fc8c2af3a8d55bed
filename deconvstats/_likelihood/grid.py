"""Bins for the observations, and cells for X."""

import math
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._likelihood.groups import Group

#: Bins are even in asinh(x / WARP), with x in robust sds: even in the body, and wider in the tails.
WARP = 3.0
_CELLS_PER_BIN = 2


@dataclass(frozen=True, eq=False)
class Grid:
    #: The robust centre and sd of X, to which the priors refer.
    centre: float
    scale: float
    edges: Floats
    #: The boundaries between bins. The two end bins run to infinity.
    cuts: Floats


def lay_out(group: Group) -> Grid:
    n, sd, x = group.size, group.typical_sd, group.points.position
    low, middle, high = group.deciles[[1, 5, 9]]
    lower, upper = group.limits
    spread = max((high - low) / 2.56, sd, group.core.rounding / 2) or group.local_scale
    scale = min(spread * math.sqrt(max(1 - (sd / spread) ** 2, 0.2)), (upper - lower) / 2.5)
    centre = min(max(middle, lower), upper)

    def warp(x: Floats) -> Floats:
        return np.asarray(np.arcsinh((x - centre) / (WARP * scale)))

    def unwarp(t: Floats) -> Floats:
        return np.asarray(centre + WARP * scale * np.sinh(t))

    # Neither noisy rows nor rows far outside the bounds may stretch the grid.
    slack = 3 * np.maximum(group.sd - sd, 0)
    ends = np.array([min(np.min(x + slack), low), max(np.max(x - slack), high)])
    reach = warp(np.clip(ends, lower - 8 * spread, upper + 8 * spread))
    pad = min(max(0.08 * np.ptp(reach), 1.5 / n), 0.5 + 1 / n)
    reach = np.array([min(reach[0] - pad, -0.4), max(reach[1] + pad, 0.4)])
    start, stop = np.clip(reach, *warp(np.array(group.limits)))
    fewest = 60 if n < 2999.5 else 72 if n < 99_999.5 else 110
    size = int(np.clip((stop - start) / 0.05 + 1e-6, fewest, 130))
    cell = (stop - start) / (_CELLS_PER_BIN * size)
    outside = even(reach[0], reach[1], 40)
    before, after = outside[outside < start - cell], outside[outside > stop + cell]
    cuts = unwarp(np.concatenate([before, even(start, stop, size + 1), after])[1:-1])
    cuts = _between_values(cuts, group)

    # Cells subdivide the bins, so that a zero error needs no special case.
    inner = warp(cuts)
    inner = inner[(inner > start + cell / 4) & (inner < stop - cell / 4)]
    inner = np.concatenate([[start], inner, [stop]])
    number = np.append(0, np.maximum(np.round(np.diff(inner) / cell), 1).cumsum())
    edges = unwarp(np.interp(np.arange(number[-1] + 1), number, inner))
    return Grid(centre, scale, np.clip(edges, lower, upper), cuts)


def _between_values(cuts: Floats, group: Group) -> Floats:
    """Move cuts to midway between the values that rounded or binned data can take.

    Rounding then costs no bias: a bin holds exactly the rows whose unrounded value was in it.
    """
    step, rounding = group.points.step, group.core.rounding
    if rounding <= step:
        return np.unique(np.floor(cuts / step) + 0.5) * step if step else cuts
    values = _recorded_values(group)
    values = values[(values > cuts[0]) & (values < cuts[-1])]
    if not len(values):
        return cuts
    margin = rounding * math.ceil((cuts[-1] - cuts[0]) / rounding + 1)
    values = np.concatenate([values[:1] - margin, values, values[-1:] + margin])
    # A transform makes the spacing uneven, so each gap is judged against its neighbours.
    gaps = np.diff(values)
    around = np.concatenate([[rounding] * 2, gaps[1:-1], [rounding] * 2])
    spacing = np.median([around[:-2], around[1:-1], around[2:]], axis=0)
    number = np.append(0, np.maximum(np.round(gaps / spacing + 1e-6), 1).cumsum())
    midway = np.unique(np.floor(np.interp(cuts, values, number))) + 0.5
    return np.asarray(np.interp(midway, number, values))


def _recorded_values(group: Group) -> Floats:
    """The distinct values. Binning has spread each over three points, whose mean restores it."""
    x, step = group.points.position, group.points.step
    first = np.flatnonzero(np.diff(x, prepend=-math.inf) > 1.5 * step + 1e-6 * group.core.rounding)
    lengths = np.diff(first, append=len(x))
    single = x[first + lengths - 1] - x[first] < 2.5 * step
    offset = np.add.reduceat(group.counts * (x - np.repeat(x[first], lengths)), first)
    means = x[first] + offset / np.maximum(np.add.reduceat(group.counts, first), 1e-300)
    merged = np.repeat(single | (step == 0), lengths)
    return np.unique(np.where(merged, np.repeat(means, lengths), x))

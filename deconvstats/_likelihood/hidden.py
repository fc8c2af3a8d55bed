"""What lies past a limit. The data give its share, and the shapes only guess how far it reaches."""

import numpy as np
from scipy import special

from deconvstats._arrays import Floats
from deconvstats._likelihood.averaging import LEVELS
from deconvstats._likelihood.constants import DRAWS, HIDDEN_STRETCH

#: A peak lower than this share of the highest is only a ripple in a tail.
_SLIGHT = 0.05
#: In an order that is unrelated to the draws': any odd stride visits all the levels.
_STRETCHES = np.exp(HIDDEN_STRETCH * special.ndtri(LEVELS))[np.arange(DRAWS) * 101 % DRAWS, None]


def has_hidden_peak(mass: Floats, edges: Floats, limits: Floats) -> bool:
    """Whether the density has several peaks, and one of them is past a limit."""
    density = mass / np.diff(edges)
    rises = np.diff(density, prepend=0, append=0) > 0
    peaks = edges[1:][rises[:-1] & ~rises[1:] & (density > _SLIGHT * density.max())]
    return len(peaks) > 1 and bool(peaks[0] < limits[0] or peaks[-1] > limits[1])


def with_open_tails(cells: Floats, edges: Floats, limits: Floats, sds: Floats) -> Floats:
    """With each draw's tail past a limit stretched or shrunk. The errors there have these `sds`."""
    cells = cells.copy()
    for side, limit, sd in zip((-1, 1), limits, sds, strict=True):
        depth = side * (edges[::side] - limit)
        if not depth[0] < 0 < depth[-2]:
            continue
        first = int(depth.searchsorted(0.0))
        depth, tails = depth[first:] - depth[first], cells[:, ::side][:, first:]
        # Within an error sd or so of the limit, the data still see where the mass is.
        moved = depth * _STRETCHES ** (depth / (depth + sd + 1e-300))
        below = np.pad(tails.cumsum(axis=1), ((0, 0), (1, 0)))
        ordered = np.maximum.accumulate(moved, axis=1)
        new = [np.interp(depth[:-1], *each) for each in zip(ordered, below, strict=True)]
        # The last cell takes what would pass the grid.
        tails[:] = np.diff(new, append=below[:, -1:]).clip(0.0)
    return cells

"""Short scales, such as ratings from 1 to 5, and other values that are as coarse.

So few values cannot show a lattice or a limit by their counts, so the form alone is the sign.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._data.recording.counts import Ties
from deconvstats._data.recording.lattice import Lattice, Rounding
from deconvstats._data.recording.seeds import SLACK

LEVELS = range(3, 8)
# A level with this share of the values shows the step. So many may also lie between the levels.
_COMMON = 0.02
# With a smaller share an end does no harm. With fewer values, one past it may be missing by chance.
_LEAST_AT_END, _FEWEST_AT_END = 0.01, 20
# The share and the rows at an end that would pass for a spike. A false limit only discards detail.
_SPIKE_SHARE, _SPIKE_ROWS = 0.2, 8
# So many rows at even places rule a short scale out, and then so many show it.
_LOOKED_AT = (1000, 1_000_000)
# In steps. Levels such as thirds are printed to a few decimals.
PRINTED = 0.025
# Uneven levels are at most this many, of which this many have this share of the rows.
MOST_UNEVEN, _FEWEST_UNEVEN, _FULL_SHARE = 20, 4, 0.03
# So many full levels may lie off an even lattice for other reasons: a limit, and a fill.
_OFF = 2
# With this much slack, in steps, a lattice holds values loosely.
_LOOSE = 0.1
# An error of the first number of steps leaves no empty point beside a full one. Under the second,
# the levels may as well be spikes of X.
_WIDE_ERROR, _TINY_ERROR = 0.5, 0.1


@dataclass(frozen=True)
class Ratings:
    lattice: Lattice
    #: The least and the greatest value, how many values equal each, and how many there are.
    ends: tuple[float, float]
    at_ends: Indices
    size: int

    @classmethod
    def of(cls, values: Floats) -> Self | None:
        """None unless nearly all the values lie on three to seven evenly spaced levels."""
        for size in _LOOKED_AT:
            some = values[:: len(values) // size | 1]
            some = np.sort(some[~np.isnan(some)], axis=None).astype(np.float64)
            noise = SLACK**2 * np.ptp(some) if len(some) else 0.0
            starts = np.flatnonzero(np.diff(some, prepend=-np.inf) > noise)
            rows = np.diff(starts, append=len(some))
            if np.sort(rows)[-LEVELS.stop :].sum() <= len(some) / 2:
                return None
        common = some[starts[rows > max(_COMMON * len(some), 1)]]
        if len(common) < 2:
            return None
        step = float(np.ptp(common) / np.rint(np.ptp(common) / np.diff(common).min()))
        lattice = Lattice(step, float(common[0]), PRINTED * step)
        held = some[lattice.holds(some)]
        if len(held) < (1 - _COMMON) * len(some) or round(np.ptp(held) / step) + 1 not in LEVELS:
            return None
        least, most = float(np.nanmin(values)), float(np.nanmax(values))
        at_ends = np.array([np.count_nonzero(abs(values - end) <= noise) for end in (least, most)])
        return cls(lattice, (least, most), at_ends, int(np.count_nonzero(~np.isnan(values))))

    @property
    def common(self) -> Mask:
        """Whether each end is."""
        return self.at_ends >= max(_LEAST_AT_END * self.size, _FEWEST_AT_END)

    @property
    def rounding(self) -> Rounding:
        return Rounding((self.lattice,), (1.0,), 0.0)

    @property
    def closed(self) -> tuple[bool, bool]:
        """The ends that take all that lies past them, however natural their counts look."""
        low, high = self.common.tolist()
        # Only a closed top shows that zero is a rating, and not an amount.
        return low and (high or self.ends[0] != 0), high


def evident_ends(ties: Ties, rounding: Rounding, ratings: Ratings | None) -> Indices:
    """The ends, of 0 and -1, that are limits however small the error is beside the step."""
    ends = np.array([0, -1])
    # Ratings that fade out at one end may be merely coarse.
    if ratings and ratings.at_ends.min() > _COMMON * ratings.size and ratings.common.any():
        return np.asarray(ends[list(ratings.closed)])
    # X seldom starts with its commonest value, unless that is zero.
    x, rows = ties.values[ends], ties.rows[ends]
    step, inward = rounding.finest(x), np.array([1, -1])
    beside = x + inward * step
    others = ties.rows_between(beside - step / 2, beside + step / 2)
    above = rows * rounding.catchment(beside) >= others * rounding.catchment(x)
    least = max(ties.rows.max(), _SPIKE_SHARE * ties.rows.sum(), _SPIKE_ROWS)
    return np.asarray(ends[above & (rows >= least) & (np.abs(x) > step / 2) & (step > 0)])


def uneven_levels(ties: Ties, rounding: Rounding, sds: Floats) -> Lattice | None:
    """For answers such as 5, 10, 15, 30 and 60 minutes, or midpoints of classes of several widths.

    The `rounding` that was found has points between them that the error would have filled.
    """
    x, rows = ties.values, ties.rows
    full = rows >= max(_FULL_SHARE * rows.sum(), _SPIKE_ROWS)
    if len(x) > MOST_UNEVEN or full.sum() < _FEWEST_UNEVEN:
        return None
    gaps, own = np.diff(x), rounding.catchment(x)
    if sds.max() < _TINY_ERROR * gaps.min():
        return None
    off = full & (own == 0)
    if not rounding.lattices or off.sum() > _OFF or _by_chance(rounding.lattices[0], x[rows >= 3]):
        found = rows[rows < 3].sum() < _COMMON * rows.sum()
    else:
        between = rounding.catchment_between(rounding.cleared(x[:-1]), rounding.cleared(x[1:], -1))
        density = np.divide(rows, own, out=np.zeros(len(x)), where=full & (own > 0))
        # An end may lie apart for other reasons.
        holes = (between * np.minimum(density[1:], density[:-1]) >= _SPIKE_ROWS)[1:-1]
        wide = (sds[1:] > _WIDE_ERROR * rounding.lattices[0].steps(x[1:]))[1:-1]
        found = holes.sum() > 1 or (holes & wide).any()
    return Lattice(1.0, 0.0, SLACK, levels=tuple(x.tolist())) if found else None


def _by_chance(lattice: Lattice, x: Floats) -> bool:
    """Whether it holds a few values loosely, and has no point of its own for some inner one."""
    held = lattice.holds(x)
    points = len(np.unique(lattice.nearest(x[held])))
    misses = not held[1:-1].all() or points < held.sum()
    return bool(lattice.slack > _LOOSE * lattice.step and points < LEVELS.stop and misses)

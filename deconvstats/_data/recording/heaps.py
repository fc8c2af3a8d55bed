"""Heaps whose step is wide beside the data, so that the density changes within one.

The rows between the heaps show the density, and so what each heap is due.
"""

import math
from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._data.recording.counts import Ties
from deconvstats._data.recording.lattice import Lattice, Rounding
from deconvstats._data.recording.seeds import SLACK
from deconvstats._data.recording.shares import MOST_UNROUNDED, with_shares
from deconvstats._data.recording.underlying import Underlying

#: Real heaps are uneven, so a value may always have this many times its due, or as many fewer.
UNEVEN = 1.6
# Heaps so wide that only a few lie in the data fall on one of these sets of multiples.
_ROUND_MULTIPLES = ((5, 10), (10,), (5,))
# Their share must be above this, and above this over the root of the rows: three standard errors.
_LEAST_HEAP, _HEAP_NOISE = 0.05, 2.2
# Standard errors by which round values must lead their neighbours, if nothing else hints at heaps.
_FAVOURED = 3.0
# They must also have this many times the rows of their larger neighbours.
_ABOVE_SHOULDER = 1.15
# Rows that must be missing past a heap to make it a limit too. Limits are often round numbers.
_PAST_HEAP = 3.0


def with_round_heaps(ties: Ties, rounding: Rounding, piles: Floats, cut_off: Mask) -> Rounding:
    """Adds heaps on tens and fives where the counts, other heaps or `piles` hint at them.

    A wide lattice has too few points in the data to stand out by itself. `cut_off` says
    whether a limit hides the rows past each end.
    """
    fine, zero = rounding.lattices[0], np.zeros(1)
    if rounding.unrounded > MOST_UNROUNDED or fine.digits or not fine.holds(zero)[0]:
        return rounding
    least = max(_LEAST_HEAP, _HEAP_NOISE / math.sqrt(ties.rows.sum()))
    for multiples in _ROUND_MULTIPLES:
        added = [Lattice(fine.step * multiple, 0.0, fine.slack) for multiple in multiples]
        hinted = len(rounding.lattices) > 1 or added[0].holds(piles[piles != 0]).any()
        if not (hinted or _are_favoured(added[0], fine.step, ties)):
            continue
        others = [
            lattice
            for lattice in rounding.lattices
            if all(abs(lattice.step / new.step - 1) > SLACK for new in added)
        ]
        heaped = with_shares(replace(rounding, lattices=(*others, *added)), ties)
        points = np.unique(added[0].nearest(ties.values))
        points = np.union1d(points, added[-1].nearest(ties.values))
        low, high = np.where(cut_off, ties.values[[0, -1]], [-np.inf, np.inf])
        points = points[(points >= low) & (points <= high)]
        expected = due(heaped, ties, points)
        rows = ties.rows_between(points - fine.step / 2, points + fine.step / 2)
        common = {lattice for share, lattice in heaped.parts if share > least}
        if common.issuperset(added) and (rows >= expected / UNEVEN - 3 * np.sqrt(expected)).all():
            return heaped
    return rounding


def _are_favoured(lattice: Lattice, step: float, ties: Ties) -> bool:
    """Whether its points have more rows than those a `step` away. One of them may be a spike."""
    held = lattice.holds(ties.values)
    x = ties.values[held | lattice.holds(ties.values - step) | lattice.holds(ties.values + step)]
    points = np.unique(lattice.nearest(x))
    own, trio = (ties.rows_between(points - k * step, points + k * step) for k in (0.5, 1.5))
    excess, variance = own - trio / 3, trio * 2 / 9
    if len(points) < 3 or (excess < -_FAVOURED * np.sqrt(variance)).any():
        return False
    rest = np.arange(len(points)) != np.argmax(excess)
    clear = excess[rest].sum() > _FAVOURED * math.sqrt(variance[rest].sum())
    # Peaks of X that happen to lie near its points have a shoulder as high.
    lower = ties.rows_between(points - 1.5 * step, points - step / 2)
    clear &= own[rest].sum() > _ABOVE_SHOULDER * np.maximum(lower, trio - own - lower)[rest].sum()
    return bool(clear and own[rest].sum() > UNEVEN * (trio - own)[rest].sum() / 2)


def due(rounding: Rounding, ties: Ties, x: Floats) -> Floats:
    """The rows that rounding would take to x from within the data, or zero without heaps."""
    lattices = list(rounding.lattices)
    if not lattices or not (underlying := Underlying.of(lattices, ties)):
        return np.zeros(len(x))
    rows = np.zeros(len(x))
    for share, lattice in rounding.parts:
        ends = np.clip([x - lattice.step / 2, x + lattice.step / 2], *underlying.edges[[0, -1]])
        rows += share * underlying.between(*ends) * lattice.holds(x)
    return rows / max(rounding.shares[0], 0.01)


def is_limit(rounding: Rounding, ties: Ties, x: Floats, sd: Floats, side: int) -> bool:
    """Whether unheaped rows are due past the heap at this end, by the trend of those before it."""
    step, underlying = rounding.finest(x), Underlying.of(list(rounding.lattices), ties)
    if underlying is None or not step.all():
        return False
    width = np.maximum(np.rint(0.75 * sd / step), 2) * step
    marks = x - side * (step / 2 + width * np.arange(3))
    near, far = underlying.rows(np.sort([marks[:2], marks[1:]], axis=0))
    return bool(near * min(near / max(far, 1), 1) * np.exp(-((width / sd) ** 2))[0] > _PAST_HEAP)

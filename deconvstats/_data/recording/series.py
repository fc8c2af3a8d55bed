"""Values that were rounded in logs, such as titres from doubling dilutions.

Their logs lie on an ordinary lattice, so that is where they are judged.
"""

import math
from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._data.recording.counts import Ties
from deconvstats._data.recording.lattice import Lattice, Rounding
from deconvstats._data.recording.seeds import SLACK
from deconvstats._data.recording.shares import with_shares
from deconvstats._data.scale import Scale

# Added to the logs, so that zero still stands for zero alone, and lies far below them all.
_LIFT = 2000.0
# Three values in one ratio may be chance, or half a limit.
_FEWEST_LEVELS = 4
# The log of the odds against so many values lying so near a series by chance.
_LEAST_EVIDENCE = 5.0
# Among so few distinct values, those of one row help to show the series too.
_FEW_VALUES = 12
# The gaps between the upper common values are at least this many times those between the lower.
_GROWTH = 2.5
# The share of the rows that may lie off the series.
_MOST_OFF = 0.02
# In steps, printed levels lie this near it: 0.12 for an eighth, or 1, 2, 5 for thirds of a decade.
_PRINTED = 0.13
# A value this many times further off than the middle one is no level. There may be three: a limit
# at each end, and a fill.
_LONE, _MOST_LEFT_OUT = 12.0, 3
# Inexact levels skip no point between two that have so many rows, and this share of the others.
_FILLED, _MOST_SKIPS = 3, 0.25
# A series has only so many tubes, so an end with this share and this many rows is a limit. A false
# one discards only detail.
_END_SHARE, _END_ROWS = 0.02, 8
# Means of more readings than this lie so close that they count as unrounded.
_MOST_PARTS = 6


class Logs(Scale):
    """The map from the lifted logs of the user's values to the working scale."""

    name = "logs"

    def __init__(self, scale: Scale) -> None:
        self._scale = scale

    def forward(self, x: Floats) -> Floats:
        return self._scale.forward(np.exp(np.minimum(x - _LIFT, 700.0)))

    def inverse(self, z: Floats) -> Floats:
        return lifted_logs(self._scale.inverse(z))

    def slope(self, z: Floats) -> Floats:
        x = self._scale.inverse(z)
        return np.asarray(self._scale.slope(z) / np.where(x > 0, x, 1.0))


def lifted_logs(x: Floats) -> Floats:
    return np.where(x <= 0, 0.0, np.log(np.where(x <= 0, 1.0, x), dtype=np.float64) + _LIFT)


def lifted(lattice: Lattice) -> Lattice:
    return replace(lattice, origin=lattice.origin + _LIFT, logs=False)


def in_own_units(rounding: Rounding) -> Rounding:
    """From that of the lifted logs."""
    lattices = (replace(k, origin=k.origin - _LIFT, logs=True) for k in rounding.lattices)
    return replace(rounding, lattices=tuple(lattices))


def closed_ends(rows: Floats) -> Mask:
    """Whether the lowest and the highest level take all that lies past them."""
    return np.asarray(rows[[0, -1]] >= max(_END_SHARE * rows.sum(), _END_ROWS))


def of_means(lattice: Lattice, count: int, ties: Ties) -> Rounding:
    """Geometric means of up to `count` readings on this lattice fall on parts of its step."""
    whole = replace(lifted(lattice), slack=SLACK**2 * lattice.step)
    parts = (replace(whole, step=whole.step / k) for k in range(1, min(count, _MOST_PARTS) + 1))
    ties = replace(ties, values=lifted_logs(ties.values))
    return in_own_units(with_shares(Rounding(tuple(parts)), ties))


def series(values: Floats, rows: Floats) -> Lattice | None:
    """The lattice in logs that nearly all of these sorted, distinct values lie on.

    Zero, or one negative value, may stand for those below it.
    """
    if (values[1:] < 0).any():
        return None
    values, rows = values[values > 0], rows[values > 0]
    common = values[(rows > 1) | (len(rows) <= _FEW_VALUES)]
    if len(common) < _FEWEST_LEVELS or rows.max() < 2:
        return None
    gaps = np.diff(common)
    third = len(gaps) // 3
    if np.sort(gaps[-third:])[third // 2] < _GROWTH * np.sort(gaps[:third])[third // 2]:
        return None
    if (lattice := _through(np.log(common))) is None:
        return None
    held = lattice.holds(values)
    number = np.rint((np.log(values[held]) - lattice.origin) / lattice.step)
    points, filled = len(np.unique(number)), rows[held] >= _FILLED
    # With enough slack and enough empty points, a lattice would hold anything.
    skips = np.diff(number) > 1
    if lattice.slack > SLACK * lattice.step and (
        (skips & filled[1:] & filled[:-1]).any() or skips.sum() > _MOST_SKIPS * points
    ):
        return None
    # The ends may be limits. Among enough levels, one pile may have been filled in.
    off, spare = (rows * ~held)[1:-1], points > _FEWEST_LEVELS + 1
    clear = off.sum() - spare * off.max() <= _MOST_OFF * rows.sum() and held.sum() <= points + spare
    # Any two points lie on some lattice.
    evidence = (points - 2) * math.log(lattice.step / 2 / lattice.slack)
    return lattice if clear and points >= _FEWEST_LEVELS and evidence > _LEAST_EVIDENCE else None


def _through(logs: Floats) -> Lattice | None:
    """Most neighbours are one step apart. The worst values are left out until the others fit."""
    gaps = np.diff(logs)
    number = np.append(0, np.rint(gaps / np.median(gaps)).cumsum())
    for _ in range(_MOST_LEFT_OUT + 1):
        if len(np.unique(number)) < _FEWEST_LEVELS:
            break
        step, origin = np.polyfit(number, logs, 1).tolist()
        off = np.abs(logs - origin - step * number)
        worst = int(off.argmax())
        own_point = 0 < worst < len(off) - 1 and np.count_nonzero(number == number[worst]) == 1
        usual = own_point or off[worst] < _LONE * np.median(off) + SLACK * step
        if usual and off[worst] < _PRINTED * step:
            return Lattice(step, origin, max(1.25 * float(off.max()), SLACK * step), logs=True)
        number, logs = np.delete([number, logs], worst, axis=1)
    return None

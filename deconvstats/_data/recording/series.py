"""Values that were rounded in logs, such as titres from doubling dilutions.

Their logs lie on an ordinary lattice, so that is where they are judged.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._data.recording.gaps import MOST_CODES, is_nines
from deconvstats._data.recording.lattice import Lattice, Rounding
from deconvstats._data.recording.seeds import SLACK
from deconvstats._data.scale import Log, Scale
from deconvstats._io.storage import Savable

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
# The share of the rows that may lie off the series, and that may do so in codes and fills.
_MOST_OFF, _MOST_STRAY = 0.02, 0.25
# In steps, printed levels lie this near it: 0.12 for an eighth, or 1, 2, 5 for thirds of a decade.
_PRINTED = 0.13
# So many values may be no levels: a limit at each end, and a fill.
_MOST_LEFT_OUT = 3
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
        return self._scale.forward(Log().inverse(x - _LIFT))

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


@dataclass(frozen=True, eq=False)
class Averaged(Savable, saved_as="Averaged"):
    """Geometric means of readings on a lattice. They fall on parts of its step."""

    lattice: Lattice
    #: By the number of readings, from one: the subjects, and those whose mean is a whole step.
    subjects: Floats
    whole: Floats

    @classmethod
    def of(cls, lattice: Lattice, means: Floats, counts: Indices) -> Self:
        lattice = replace(lattice, slack=SLACK**2 * lattice.step)
        subjects = np.bincount(counts - 1).astype(np.float64)
        return cls(lattice, subjects, np.bincount(counts - 1, lattice.holds(means)).astype(float))

    def rounding(self, count: int | None = None) -> Rounding:
        """Of all the means, or of those with so many readings."""
        counts = np.arange(1, len(self.subjects) + 1)
        own = (counts == count) & (self.subjects > 0)
        subjects, whole = np.array([self.subjects, self.whole]) * (own | (not own.any()))
        # Readings that agree give whole steps more than their due.
        heaped = ((counts * whole - subjects) / np.maximum(counts - 1, 1)).clip(0.0)
        shares = (subjects - heaped + heaped.sum() * (counts == 1)) / subjects.sum()
        parts = [k for k in range(min(len(counts), _MOST_PARTS), 0, -1) if shares[k - 1] > 0]
        lattices = (replace(self.lattice, step=self.lattice.step / k) for k in parts)
        unrounded = float(shares[_MOST_PARTS:].sum())
        return Rounding(tuple(lattices), tuple(float(shares[k - 1]) for k in parts), unrounded)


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
    logs = np.log(common)
    lattices = (find(logs) for find in (_exact, _printed))
    return next((each for each in lattices if each and _fits(each, values, rows)), None)


def strays(lattice: Lattice, values: Floats, rows: Floats) -> Mask:
    """Piles off a series that stand for missing readings: fills between its levels, and codes."""
    marks = np.array(list(map(is_nines, values))) & (values >= 10)
    marks[1:-1] = values[1:-1] > 0
    return np.asarray(marks & ~lattice.holds(values) & (rows >= _FILLED))


def _fits(lattice: Lattice, values: Floats, rows: Floats) -> bool:
    held = lattice.holds(values)
    number = np.rint((np.log(values[held]) - lattice.origin) / lattice.step)
    points, filled = len(np.unique(number)), rows[held] >= _FILLED
    # With enough slack and enough empty points, a lattice would hold anything.
    skips, exact = np.diff(number) > 1, lattice.slack <= SLACK * lattice.step
    if not exact and (
        (skips & filled[1:] & filled[:-1]).any() or skips.sum() > _MOST_SKIPS * points
    ):
        return False
    # The ends may be limits. Each level past the fifth allows for a fill or a code.
    spare = int(np.clip(points - _FEWEST_LEVELS - 1, 0, MOST_CODES if exact else 1))
    off = np.sort((rows * ~held)[1:-1])[::-1]
    clear = off[spare:].sum() <= _MOST_OFF * rows.sum() and off.sum() < _MOST_STRAY * rows.sum()
    # Any two points lie on some lattice.
    evidence = (points - 2) * math.log(lattice.step / 2 / lattice.slack)
    enough = points >= max(_FEWEST_LEVELS, held.sum() - spare)
    return bool(clear and enough and evidence > _LEAST_EVIDENCE)


def _exact(logs: Floats) -> Lattice:
    """The commonest gap between neighbours is the step."""
    gaps = np.diff(logs)
    ordered = np.sort(gaps)
    alike = ordered.searchsorted(ordered * (1 + SLACK / 10), "right") - np.arange(len(gaps))
    step = float(np.mean(ordered[(first := alike.argmax()) :][: alike[first]]))
    return Lattice(step, float(logs[np.abs(gaps - step).argmin()]), SLACK * step, logs=True)


def _printed(logs: Floats) -> Lattice | None:
    """Most neighbours are one step apart. The worst values are left out until the others fit."""
    gaps = np.diff(logs)
    number = np.append(0, np.rint(gaps / np.median(gaps)).cumsum())
    for _ in range(_MOST_LEFT_OUT + 1):
        if len(np.unique(number)) < _FEWEST_LEVELS:
            break
        step, origin = np.polyfit(number, logs, 1).tolist()
        if (off := np.abs(logs - origin - step * number)).max() < _PRINTED * step:
            return Lattice(step, origin, max(1.25 * float(off.max()), SLACK * step), logs=True)
        number, logs = np.delete([number, logs], off.argmax(), axis=1)
    return None

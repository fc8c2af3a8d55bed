"""The user's own detection limits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deconvstats._arrays import Floats, Function, Indices, Mask
from deconvstats._data.blocks import mapped, summed
from deconvstats._data.ties import JUST_OVER
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import PerRow
from deconvstats._wording import say

# The likelihood's cost grows with the number of classes of rows.
_MOST_CLASSES = 9


@dataclass(frozen=True, eq=False)
class Censoring(PerRow, Savable, saved_as="Censoring"):
    """Numbers, or one per row. An open end is infinite."""

    lower: float | Floats = -math.inf
    upper: float | Floats = math.inf

    def select(self, rows: slice | Mask) -> "Censoring":
        return Censoring(
            *(z if isinstance(z, float) else z[rows] for z in (self.lower, self.upper))
        )

    def mapped(self, function: Function) -> "Censoring":
        return Censoring(
            *(
                float(function(np.array([z]))[0]) if isinstance(z, float) else function(z)
                for z in (self.lower, self.upper)
            )
        )

    def clipped(self, values: Floats) -> Floats:
        """What was filled in past a limit means nothing, so it is set to the limit."""
        inside = values.min() >= np.max(self.lower) and values.max() <= np.min(self.upper)
        return (
            values
            if inside
            else mapped(lambda z: z.clip(self.lower, self.upper, dtype=float), values)
        )

    def past(self, values: Floats, margin: float, rows: slice = slice(None)) -> Mask:
        """Two masks of these rows: at or below the lower limit, and at or above the upper one."""
        own, z = self.select(rows), np.asarray(values[rows], np.float64)
        return np.array([z <= own.lower + margin, z >= own.upper - margin])

    def shares(self, values: Floats, weights: float | Floats, margin: float) -> tuple[Floats, int]:
        """The weight past each limit, and the number of other rows."""

        def of_block(number: int, values: Floats, weights: float | Floats, *limits: Any) -> Floats:
            past = Censoring(*limits).past(values, margin)
            shares = past.sum(axis=1) * weights if isinstance(weights, float) else past @ weights
            return np.append(shares, past.any(axis=0).sum())

        sums = summed(of_block, values, weights, self.lower, self.upper)
        shares, inside = sums[:2], len(values) - int(sums[2])
        if not inside:
            raise ValueError(
                "Every observation is at or past its limit in censored, so there is no "
                f"distribution to estimate. Give the limits as {say('(lower, upper)')}, in the "
                "units of the observations."
            )
        return shares, inside

    def classes(self) -> tuple[tuple[tuple[float, float], ...], NDArray[np.int8] | None]:
        """The limits of each class, and each row's class if there are several.

        Where limits are many, a class takes its most restrictive. That only discards detail.
        """
        lowers, uppers = np.atleast_1d(self.lower), -np.atleast_1d(self.upper)
        (low, row), (high, column) = (_levels(z, _MOST_CLASSES) for z in (lowers, uppers))
        pairs, which = np.unique(row * len(high) + column, return_inverse=True)
        if len(pairs) > _MOST_CLASSES:
            most = math.isqrt(_MOST_CLASSES)
            (low, row), (high, column) = (_levels(z, most) for z in (lowers, uppers))
            pairs, which = np.unique(row * len(high) + column, return_inverse=True)
        limits = zip(
            low[pairs // len(high)].tolist(), (-high[pairs % len(high)]).tolist(), strict=True
        )
        return tuple(limits), which.astype(np.int8) if len(pairs) > 1 else None


def _levels(lower: Floats, most: int) -> tuple[Floats, Indices]:
    """A few lower limits, and for each row the first that is at least its own."""
    levels, rows = np.unique(lower, return_counts=True)
    if len(levels) > most:
        finite = np.isfinite(levels)
        marks = _marks(levels[finite], rows[finite].cumsum(), most - (not finite.all()))
        levels = np.union1d(marks, levels[~finite])
    return levels, levels.searchsorted(lower)


def _marks(levels: Floats, below: Indices, count: int) -> Floats:
    """Each in turn is the level that most lessens the sum of what the rows' limits must rise by."""
    chosen = np.array([len(levels) - 1])
    for _ in range(count - 1):
        part = chosen.searchsorted(np.arange(len(levels)))
        gain = (levels[chosen][part] - levels) * (below - np.append(0, below[chosen])[part])
        chosen = np.union1d(chosen, np.argmax(gain >= gain.max() / JUST_OVER))
    return np.asarray(levels[chosen])


def is_pair(censored: Any) -> bool:
    """Whether the `censored` argument has two ends. The model refuses any other."""
    return isinstance(censored, tuple | list | np.ndarray) and len(censored) == 2

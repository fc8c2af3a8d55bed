"""Recognises sds that were computed from the observations, as in ``0.2 * abs(w)``.

Such an sd says nothing that the observation does not, and it gives low readings too much weight.
Its formula is what the user believes of the true level.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices, Mask, even
from deconvstats._data.blocks import thinned
from deconvstats._data.ties import JUST_OVER, rises

#: Subsamples of these sizes dismiss other sds cheaply. Only all the rows can confirm a function.
_GLANCES = (48, 4000)
#: The share of steps that may go the wrong way, as at an edited row; and in a subsample.
_EDITED, _EDITED_IN_A_GLANCE = 0.01, 0.15
#: Sds in a random order may pass for a function this rarely.
_CHANCE = 1e-3
#: So few sds may be those of an instrument's settings, which change in steps.
_MOST_SETTINGS = 6
#: A trend is taken from the first of these shares of the readings' range, and kept up to the last.
_BEYOND = even(0.2, 2.0, 10)
#: Fewer ranges of sds than this may be in order just because they are correlated with the level.
_FEWEST_RANGES = 15
#: Sds that vary by the first share follow a formula if they match it to the second: three digits.
_VARIED, _SAME_RATIO = 0.1, 0.005
#: The share of readings that such an error may carry across zero: 1% if the sd is 43% of the level.
_CROSSED = 0.01
#: It may carry them this many sds, so none cross if the sd is under 28% of the level.
_CROSSING_SDS = 3.5
#: Among rows of like sd, observations lie a mean 0.7 to 0.8 sds from their centre, or more. Under
#: this distance, in at least so many rows, the sds must have been taken from the observations.
_FORETOLD, _FEWEST_ROUGH = 0.45, 50


def sd_function(observed: Floats, sd: Floats) -> Callable[[Floats], Floats] | None:
    """The function that gives these sds from the observations, exactly or nearly, if any does."""
    return _exact_function(observed, sd) or _rough_function(observed, sd)


def _rough_function(observed: Floats, sd: Floats) -> Callable[[Floats], Floats] | None:
    """If the sds foretell the observations better than errors of that size would allow."""
    glance = slice(None, None, len(sd) // _GLANCES[-1] + 1)
    if len(sd) < _FEWEST_ROUGH or not _foretold(observed[glance], sd[glance], 1.5 * _FORETOLD):
        return None
    observed, sd = thinned(observed), thinned(sd)
    if not _foretold(observed, sd, _FORETOLD):
        return None
    means = pd.DataFrame({"w": observed, "sd": sd}).groupby(_classes(observed, 0.4)).mean()
    if len(means) < 2:
        return None
    levels, sds = means.to_numpy().T
    # The end classes' trend goes on to the last observations, but never to an sd of zero.
    ends = np.array([observed.min(), observed.max()])
    slopes = (np.diff(sds) / np.diff(levels))[[0, -1]]
    first, last = np.maximum(sds[[0, -1]] + slopes * (ends - levels[[0, -1]]), sd.min())
    return lambda x: np.interp(x, np.r_[ends[0], levels, ends[1]], np.r_[first, sds, last])


def _foretold(observed: Floats, sd: Floats, limit: float) -> bool:
    usable = np.isfinite(observed + sd) & (sd > 0)
    if np.count_nonzero(usable) < _FEWEST_ROUGH:
        return False
    w, sd = observed[usable].astype(np.float64), sd[usable]
    number = _classes(sd, 0.5)
    centres = np.bincount(number, w) / np.bincount(number).clip(1)
    within, overall = (np.mean(np.abs(w - centre) / sd) for centre in (centres[number], w.mean()))
    return bool(within < limit and overall > 2 * max(within, _FORETOLD))


def _classes(values: Floats, power: float) -> Indices:
    """About this power of their number, by rank. Tied values share one."""
    levels = even(0.0, 1.0, int(len(values) ** power) + 1)[1:-1]
    cuts = np.quantile(values, levels, method="lower")
    return np.asarray((cuts + 1e-9 * np.abs(cuts)).searchsorted(values))


def _exact_function(observed: Floats, sd: Floats) -> Callable[[Floats], Floats] | None:
    """One that turns at most once.

    Rounding keeps the order of the sds, so their order is all that is judged.
    """
    glance = slice(None, None, len(sd) // _GLANCES[0] + 1)
    if _power_law(observed[glance], sd[glance]):
        some = thinned(observed)
        if law := _power_law(some, thinned(sd)):
            return _signed(law, some, float(observed.min()), float(observed.max()))
    for size in _GLANCES:
        if len(sd) >= 2 * size:
            rows = slice(None, None, len(sd) // size)
            wrong = _Steps(observed[rows], sd[rows]).wrong
            if wrong.sum() > _EDITED_IN_A_GLANCE * len(wrong) + 2:
                return None
    observed, sd = thinned(observed), thinned(sd)
    steps = _Steps(observed, sd)
    changes = np.count_nonzero(np.diff(steps.middle))
    # Observations that were rounded afterwards hold a range of sds, and those overlap at a turn.
    ranges = bool((steps.most > steps.least * JUST_OVER).any())
    if ranges and changes < _FEWEST_RANGES:
        return None
    if steps.wrong.sum() > _EDITED * changes + 2 * ranges or not _beyond_chance(sd):
        return None
    kept = ~(np.append(steps.wrong, False) | np.append(False, steps.wrong))
    levels, sds = steps.levels[kept], steps.middle[kept]
    starts = np.flatnonzero(np.diff(sds, prepend=-1.0))
    if len(starts) > _MOST_SETTINGS:  # A rounded sd is right in the middle of its run.
        levels = (levels[starts] + levels[np.append(starts[1:], len(sds)) - 1]) / 2
        sds = sds[starts]
        levels, sds = _continued(levels, sds)
    # Between the few values of small counts, it is the variance that is linear.
    return lambda x: np.sqrt(np.interp(x, levels, sds**2))


def _continued(levels: Floats, sds: Floats) -> tuple[Floats, Floats]:
    """Sds that rise towards an end go on rising, as X goes on past a limit of the readings."""
    steps = np.ptp(levels) * np.outer([-1, 1], _BEYOND)
    inner = levels[[0, -1]] - steps[:, 0]
    rises = np.maximum(sds[[0, -1]] - np.interp(inner, levels, sds), 0.0)
    x = levels[[0, -1], None] + steps
    y = sds[[0, -1], None] + np.outer(rises, _BEYOND / _BEYOND[0])
    return np.r_[x[0, ::-1], levels, x[1]], np.r_[y[0, ::-1], sds, y[1]]


def _power_law(observed: Floats, sd: Floats) -> Callable[[Floats], Floats] | None:
    """A constant ratio to the observation or its root, which a few rows are enough to show."""
    size = np.abs(observed).astype(np.float64)
    if len(np.unique(size[size > 0])) < 3 or np.ptp(sd) <= _VARIED * np.max(sd):
        return None
    for power in (1.0, 0.5):
        ratio = float(np.sum(sd) / np.sum(size**power))
        if np.allclose(sd, ratio * size**power, _SAME_RATIO, 1e-9 * np.max(sd)):
            return lambda x: ratio * np.abs(x) ** power
    return None


def _signed(
    law: Callable[[Floats], Floats], observed: Floats, least: float, most: float
) -> Callable[[Floats], Floats]:
    """X has the readings' sign, unless the error cannot explain those across zero."""
    side = np.sign(np.sign(observed).sum())
    size = np.abs(observed)
    reach = max(float(np.max(_CROSSING_SDS * law(size) - size)), 0.0)
    if np.mean(side * observed < 0) > _CROSSED or min(side * least, side * most) < -reach:
        return law
    return lambda x: np.where(side * x < 0, np.nan, law(x))


class _Steps:
    """The distinct observations in order, and the range of the sds at each."""

    def __init__(self, observed: Floats, sd: Floats) -> None:
        order = np.argsort(observed)
        ordered, sd = observed[order].astype(np.float64, copy=False), sd[order]
        starts = np.append(0, np.flatnonzero(rises(ordered)) + 1)
        self.levels = ordered[starts]
        self.least, self.most = np.minimum.reduceat(sd, starts), np.maximum.reduceat(sd, starts)
        self.middle = (self.least + self.most) / 2
        not_up = self.most[:-1] > self.least[1:] * JUST_OVER
        not_down = self.least[:-1] * JUST_OVER < self.most[1:]
        #: The steps that go against the best valley or peak.
        self.wrong = min(_against(not_down, not_up), _against(not_up, not_down), key=np.sum)


def _against(before: Mask, after: Mask) -> Mask:
    """One kind of wrong step before a turn and the other after it, where that leaves fewest."""
    turn = np.append(0, (before.astype(np.intp) - after).cumsum()).argmin()
    return np.concatenate([before[:turn], after[turn:]])


def _beyond_chance(sd: Floats) -> bool:
    """Whether few orders of these sds turn at most once. Two sds are two instruments."""
    ordered = np.sort(sd).astype(np.float64, copy=False)
    counts = np.diff(np.flatnonzero(np.concatenate([[True], rises(ordered), [True]])))
    sizes, repeats = np.unique(counts, return_counts=True)
    ties = sum(int(k) * math.lgamma(size + 1) for size, k in zip(sizes, repeats, strict=True))
    turning_once = np.log(counts + 1).sum()
    return len(counts) > 2 and turning_once - math.lgamma(len(sd) + 1) + ties < math.log(_CHANCE)

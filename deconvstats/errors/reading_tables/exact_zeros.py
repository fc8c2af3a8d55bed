"""Subjects who read zero every time, which an error would not allow.

Rounding gives such subjects too. But among those with one mean, the odds of equal readings hardly
depend on X, so the other common values show how many.
"""

import math

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.reading_tables.repairs import has_idle_days
from deconvstats.errors.readings import distinct, some_subjects, steps

#: They are exact if they are this many times the subjects with some zeros.
_PILE = 3
#: Or if their odds are this many times those at so many common values, by so many standard errors.
#: The factor allows for errors with a sharper peak than a normal's.
_ODDS, _COMMON_VALUES, _CLEAR = 3.0, 3, 2.0
#: That needs this share of the other readings to be negative, or the error may vanish at zero.
_NEGATIVE = 0.01
#: In usual differences of readings. It allows for units that were converted and rounded again.
_SAME_MEAN = 0.05


def zeros_are_exact(table: Floats) -> bool:
    if not (zero := table == 0).any():
        return False
    zeros, count = zero.sum(axis=1), (~np.isnan(table)).sum(axis=1)
    always, sometimes = (zeros == count) & (count > 1), (zeros > 0) & (zeros < count)
    others = np.count_nonzero((count > 1) & ~always)
    # Rare amounts also leave most subjects with only zeros, but then hardly any with none.
    rare = 2 * sometimes.sum() > others
    piled = always.sum() > _PILE * (sometimes.sum() + 1) and not rare
    return bool(others >= 3 and (piled or _repeat_too_often(some_subjects(table))))


def rounded_share(table: Floats) -> float:
    """Of the subjects with only zeros, the share that rounding gave them by chance."""
    if (tallies := _tallies(some_subjects(table))) is None:
        return 0.0
    equal, unequal = tallies
    return float(min(unequal[0] * equal[1:].sum() / (unequal[1:].sum() + 1) / (equal[0] + 1), 1.0))


def _repeat_too_often(table: Floats) -> bool:
    if (tallies := _tallies(table)) is None or has_idle_days(table):
        return False
    equal, unequal = tallies + 1
    odds, noise = np.log(equal / unequal), 1 / equal + 1 / unequal
    excess = (odds[0] - odds[1:] - math.log(_ODDS)) / np.sqrt(noise[0] + noise[1:])
    return bool(np.median(excess) > _CLEAR)


def _tallies(table: Floats) -> Floats | None:
    """Subjects whose readings are equal, and those whose are not, by mean. Zero comes first."""
    table = table[(~np.isnan(table)).sum(axis=1) > 1]
    values, counts = distinct(np.where(table == 0, np.nan, table))
    if counts[values < 0].sum() <= _NEGATIVE * counts.sum() or not (apart := steps(table)).any():
        return None
    common = np.append(0.0, values[np.argsort(-counts, kind="stable")[:_COMMON_VALUES]])
    within = _SAME_MEAN * math.sqrt(np.mean(apart**2))
    at = np.abs(np.nanmean(table, axis=1) - common[:, None]) < within
    equal = np.nanmax(table, axis=1) == np.nanmin(table, axis=1)
    return np.array([(at & equal).sum(axis=1), (at & ~equal).sum(axis=1)], np.float64)

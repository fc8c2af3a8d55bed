"""Subjects who read zero every time, which an error would not allow."""

import math

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.reading_tables.repairs import has_idle_days
from deconvstats.errors.readings import distinct, some_subjects

#: They are exact if they are this many times the subjects with some zeros.
_PILE = 3
#: Or else zero is judged against so many common values, and must lead by so many standard errors.
_COMMON_VALUES, _CLEAR = 3, 2.0
#: That needs this many negative readings for each subject with some zeros. Without them, the error
#: may vanish at zero.
_NEGATIVE = 0.1


def zeros_are_exact(table: Floats) -> bool:
    if not (table == 0).any():
        return False
    always, sometimes = _subjects_with(table, 0.0)
    others = np.count_nonzero((~np.isnan(table)).sum(axis=1) > 1) - always
    # Rare amounts also leave most subjects with only zeros, but then hardly any with none.
    piled = always > _PILE * (sometimes + 1) and 2 * sometimes <= others
    return bool(others >= 3 and (piled or _repeat_too_often(some_subjects(table))))


def rounded_share(table: Floats) -> float:
    """Of the subjects with only zeros, the share that rounding gave them by chance."""
    if not (table < 0).any():  # Other values then say nothing of the error at zero.
        return 0.0
    (always, *equal), (sometimes, *unequal) = _tallies(some_subjects(table))
    return float(min(sometimes * sum(equal) / (sum(unequal) + 1) / (always + 1), 1.0))


def _repeat_too_often(table: Floats) -> bool:
    """A spike of X raises a value's odds of repeating by less than the number of readings."""
    always, sometimes = _tallies(table) + 1
    if len(always) < 2 or (table < 0).sum() <= _NEGATIVE * sometimes[0] or has_idle_days(table):
        return False
    odds, noise = np.log(always / sometimes), 1 / always + 1 / sometimes
    excess = odds[0] - odds[1:] - math.log(np.count_nonzero(~np.isnan(table)) / len(table))
    return bool(np.median(excess / np.sqrt(noise[0] + noise[1:])) > _CLEAR)


def _tallies(table: Floats) -> Floats:
    """`_subjects_with` zero, and then with each of the commonest other values."""
    values, counts = distinct(np.where(table == 0, np.nan, table))
    common = values[np.argsort(-counts, kind="stable")[:_COMMON_VALUES]]
    return np.array([_subjects_with(table, value) for value in (0.0, *common)], np.float64).T


def _subjects_with(table: Floats, value: float) -> tuple[int, int]:
    """Those with repeated readings that are all this value, and those with only some."""
    equal, count = (table == value).sum(axis=1), (~np.isnan(table)).sum(axis=1)
    return int(((equal == count) & (count > 1)).sum()), int(((equal > 0) & (equal < count)).sum())

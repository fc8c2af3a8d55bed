"""Subjects who read zero every time, which an error would not allow.

Rounding gives such subjects too. But among those with one mean, the odds of equal readings hardly
depend on X, so the other common values show how many.
"""

import math

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.reading_tables.repairs import has_idle_days
from deconvstats.errors.readings import distinct, steps

#: They are exact if they are this many times the subjects with some zeros.
_PILE = 3
#: Or if their odds are this many times those at so many common values, by so many standard errors.
#: The factor allows for errors with a sharper peak than a normal's.
_ODDS, _COMMON_VALUES, _CLEAR = 1.4, 4, 2.5
#: That needs this share of the other readings to be negative, or the error may vanish at zero.
_NEGATIVE = 0.01
#: In usual differences of readings. It allows for units that were converted and rounded again.
_SAME_MEAN = 0.05


def exact_share(table: Floats, weights: Floats | None) -> float:
    """Of the subjects with only zeros, the share whose X is zero and was read with no error."""
    if not (table == 0).any():
        return 0.0
    repeated = (~np.isnan(table)).sum(axis=1) > 1
    table = table[repeated if weights is None else repeated & (weights > 0)]
    zero, other = (table == 0).any(axis=1), (np.abs(table) > 0).any(axis=1)
    always, sometimes, others = (~other).sum(), (zero & other).sum(), other.sum()
    # Rare amounts also leave most subjects with only zeros, but then hardly any with none.
    piled = always > _PILE * (sometimes + 1) and 2 * sometimes <= others
    if others < 3 or not always:
        return 0.0
    if (tallies := _tallies(table)) is None:
        return float(piled)
    (equal, unequal), at_others = tallies[:, 0], tallies[:, 1:].sum(axis=1) + 1
    by_chance = unequal * at_others[0] / at_others[1]
    noise = math.sqrt((1 / (tallies[:, 0] + 1) + 1 / at_others).sum())
    clear = equal > _ODDS * math.exp(_CLEAR * noise) * (by_chance + 1)
    if not (piled or (clear and not has_idle_days(table))):
        return 0.0
    return max(1 - float(by_chance / equal), 0.0)


def _tallies(table: Floats) -> Floats | None:
    """Subjects whose readings are equal, and those whose are not, by mean. Zero comes first."""
    if (table < 0).sum() <= _NEGATIVE * (np.abs(table) > 0).sum():
        return None
    values, counts = distinct(np.where(table == 0, np.nan, table))
    common = np.append(0.0, values[np.argsort(-counts, kind="stable")[:_COMMON_VALUES]])
    within = _SAME_MEAN * math.sqrt(np.mean(steps(np.sort(table, axis=1)) ** 2))
    at = np.abs(np.nanmean(table, axis=1) - common[:, None]) <= within
    equal = np.nanmax(table, axis=1) == np.nanmin(table, axis=1)
    return np.array([(at & equal).sum(axis=1), (at & ~equal).sum(axis=1)], np.float64)

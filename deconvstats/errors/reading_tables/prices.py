"""Common prices, or steady amounts beside zeros, whose means form a comb that no law follows."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.ties import row_order
from deconvstats._wording import say
from deconvstats.errors.reading_laws.rounding import Grain
from deconvstats.errors.reading_tables.repairs import has_idle_days
from deconvstats.errors.readings import distinct, some_subjects, steps

#: A step is as fine as a cent under this share of both the error and the lowest decile.
_FINE = 0.02
#: A price is this many times as common as the amounts within so many steps of it, on average.
_STANDS_OUT, _NEARBY = 10.0, 5
#: The sd of the log of a factor that closes the comb, and adds little to amounts' own error.
_BLUR = 0.15
BLURRED = f"Many amounts share a price. All are blurred by {_BLUR:.0%}, which counts as error."
#: Amounts are steady if this many pairs of a subject's typically differ by under this, in logs.
#: The two-part law's levels would have to lie too close.
_FEWEST_PAIRS, _STEADY = 10, 0.15
#: A few fees look like a coarse scale. They are none if this share of the pairs are steady, and
#: most amounts beside a zero are this many times the least, so that zero is not their next step.
_MOSTLY, _ABOVE_LEAST = 0.8, 2**0.5
#: Fewer zeros than this share may be the start of a count, as they are in ages.
_LEAST_ZEROS = 0.03
#: Steady amounts form a comb too if this share of them have one value.
_TIED = 0.03


def steady_amounts(table: Floats, weights: Floats) -> tuple[Floats, tuple[str, ...]] | None:
    """If a subject's hardly differ but for zeros, as pay or a fee does: those to fit, and notes."""
    if np.fmin.reduce(some := some_subjects(table), axis=None, initial=np.inf) != 0:
        return None
    apart = steps(np.log(np.where(paid := some > 0, some, np.nan)))
    beside = some[paid & (some == 0).any(axis=1, keepdims=True)]
    if min(len(apart), len(beside)) < _FEWEST_PAIRS or np.median(apart) >= _STEADY:
        return None
    far = np.median(beside) > _ABOVE_LEAST * some[paid].min()
    fees = far and np.mean(apart < _STEADY) > _MOSTLY and np.mean(some == 0) > _LEAST_ZEROS
    if not (fees or has_idle_days(some)):
        return None
    note = f"Amounts hardly vary, but for zeros. If those mark failures, set them to {say('NaN')}."
    if distinct(some[paid])[1].max() > _TIED * paid.sum():
        return blurred(table, weights), (note, BLURRED)
    return table, (note,)


def are_priced(table: Floats, grain: Grain, sd: float) -> bool:
    """Whether amounts that may be zero tie far more than their fine rounding would make them."""
    step = grain.step * grain.period
    if np.nanmin(table) != 0 or step > _FINE * min(sd, np.quantile(table[table > 0], 0.1)):
        return False
    values, counts = distinct(table[table > 0])
    nearby = counts[np.abs(values - values[counts.argmax()]) < (_NEARBY + 0.5) * step].sum()
    return bool(counts.max() > _STANDS_OUT * (nearby - counts.max() + 1) / (2 * _NEARBY))


def blurred(table: Floats, weights: Floats) -> Floats:
    """Times factors of mean one, which do not depend on the rows' order."""
    factors = np.random.default_rng(0).lognormal(-(_BLUR**2) / 2, _BLUR, table.shape)
    return table * factors[row_order(*np.nan_to_num(table, nan=-1.0).T, weights).argsort()]

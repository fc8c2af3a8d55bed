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
#: Amounts are steady if this many pairs of a subject's typically differ by under this, in logs.
#: The two-part law's levels would have to lie too close.
_FEWEST_PAIRS, _STEADY = 10, 0.15
_BLURRED = f"Many amounts share a price. All are blurred by {_BLUR:.0%}, which counts as error."


def without_comb(
    table: Floats, weights: Floats, grain: Grain | None, sd: float
) -> tuple[Floats, str] | None:
    """If they need a free shape: the readings that it is fitted to, and a note."""
    if grain and _are_priced(table, grain, sd):
        return _blurred(table, weights), _BLURRED
    if _are_steady(table):
        note = "Subjects' amounts hardly vary, but for zeros. If those mark failures, set them to"
        return table, f"{note} {say('NaN')}."
    return None


def _are_steady(table: Floats) -> bool:
    """Whether a subject's amounts hardly differ, as pay or a fee does."""
    if np.nanmin(table) != 0 or not has_idle_days(some := some_subjects(table)):
        return False
    apart = steps(np.log(np.where(some > 0, some, np.nan)))
    return len(apart) >= _FEWEST_PAIRS and bool(np.median(apart) < _STEADY)


def _are_priced(table: Floats, grain: Grain, sd: float) -> bool:
    """Whether amounts that may be zero tie far more than their fine rounding would make them."""
    step = grain.step * grain.period
    if np.nanmin(table) != 0 or step > _FINE * min(sd, np.quantile(table[table > 0], 0.1)):
        return False
    values, counts = distinct(table[table > 0])
    nearby = counts[np.abs(values - values[counts.argmax()]) < (_NEARBY + 0.5) * step].sum()
    return bool(counts.max() > _STANDS_OUT * (nearby - counts.max() + 1) / (2 * _NEARBY))


def _blurred(table: Floats, weights: Floats) -> Floats:
    """Times factors of mean one, which do not depend on the rows' order."""
    factors = np.random.default_rng(0).lognormal(-(_BLUR**2) / 2, _BLUR, table.shape)
    return table * factors[row_order(*np.nan_to_num(table, nan=-1.0).T, weights).argsort()]

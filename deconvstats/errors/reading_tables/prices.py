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
#: Fewer pairs of amounts cannot show that they are steady.
_FEWEST_PAIRS = 10


def comb_note(table: Floats, grain: Grain | None, sd: float) -> str:
    """Why the amounts must be blurred, or nothing."""
    if _are_steady(table):
        cause = (
            "Subjects' amounts hardly vary, but for zeros. If those mark failed readings, set them "
            f"to {say('NaN')}"
        )
    elif grain and _are_priced(table, grain, sd):
        cause = "Many amounts share a price"
    else:
        return ""
    return f"{cause}. All amounts are blurred by {_BLUR:.0%}, which counts as error."


def _are_steady(table: Floats) -> bool:
    """Whether a subject's amounts differ by less than the blur, as pay or a fee does."""
    if np.nanmin(table) != 0 or not has_idle_days(some := some_subjects(table)):
        return False
    apart = steps(np.log(np.where(some > 0, some, np.nan)))
    return len(apart) >= _FEWEST_PAIRS and bool(np.median(apart) < _BLUR)


def _are_priced(table: Floats, grain: Grain, sd: float) -> bool:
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

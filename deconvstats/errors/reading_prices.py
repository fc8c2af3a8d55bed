"""Amounts with common prices or fees, whose means form a comb that no law of readings follows."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.ties import row_order
from deconvstats.errors.reading_rounding import Grain
from deconvstats.errors.readings import distinct

#: A step is as fine as a cent under this share of both the error and the lowest decile.
_FINE = 0.02
#: A price is this many times as common as the amounts within so many steps of it, on average.
_STANDS_OUT, _NEARBY = 10.0, 5
#: The sd of the log of a factor that closes the comb, and adds little to amounts' own error.
_BLUR = 0.15
BLURRED = f"Many amounts share a price. All are blurred by {_BLUR:.0%}, which counts as error."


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

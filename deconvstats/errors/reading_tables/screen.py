"""Whether a covariate's replicates call for the whole law of a reading, or a variance will do."""

import math
from collections.abc import Sequence

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.scale import Scale
from deconvstats.errors.reading_tables.codes import without_codes
from deconvstats.errors.reading_tables.limits import find_limits
from deconvstats.errors.reading_tables.repairs import has_idle_days
from deconvstats.errors.reading_tables.series import Series
from deconvstats.errors.readings import Readings, paired_products

#: In standard errors.
_CLEAR, _DOUBTFUL = 3.0, 2.0
#: A weaker rank correlation of the subjects' spread with their level moves a slope by little.
_NOTICEABLE = 0.15


def needs_law(table: Floats, others: Sequence[Floats]) -> bool:
    """If they are titres, pile up at a limit or at zero, or their error follows the level.

    Not if it covaries with the error in one of the `others`, which separate laws would lose.
    """
    if any(_covary(table, other) for other in others):
        return False
    table = without_codes(table)[0]
    if Series.of(table):
        return True
    readings = Readings(table)
    limits = find_limits(table, readings, Scale(), None)
    return bool(np.isfinite(limits).any()) or _follows_level(readings) or has_idle_days(table)


def _follows_level(readings: Readings) -> bool:
    """By ranks too, since subjects who merely differ in precision give wild means either way."""
    if not readings.varies_with_level():
        return False
    return abs(readings.trend[0]) > max(_NOTICEABLE, _CLEAR / math.sqrt(len(readings.freedom)))


def _covary(one: Floats, other: Floats) -> bool:
    if one.shape != other.shape:
        return False
    products, _ = paired_products(one, other)
    # Even a doubtful covariance is kept, as to ignore one biases both coefficients.
    return bool(abs(products.sum()) > _DOUBTFUL * np.linalg.norm(products))

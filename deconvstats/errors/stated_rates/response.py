"""The sds of a regression's response, if they were computed from it.

Such sds give low responses most weight, which pulls the whole fit down. So they are computed again
at the level that the covariates foretell.
"""

from collections.abc import Sequence

import numpy as np

from deconvstats._arrays import Floats, read_only
from deconvstats._data.scale import Scale
from deconvstats.errors.families import Normal
from deconvstats.errors.level import LevelSd
from deconvstats.errors.stated_rates.counted import CountedRates
from deconvstats.errors.stated_rates.dealing import Others, level_classes
from deconvstats.errors.stated_rates.recognition import recognised

#: A row has so small a part in the level of its class, of which there are at most so many.
_CLASS_ROWS, _CLASSES = 100, 20
NOTE = "The response's sds were computed from its values, so they are taken at its expected level."


def foretold_sds(
    y: Floats, sd: Floats, weights: Floats | None, covariates: Sequence[Floats]
) -> Floats | None:
    """None if the sds can stay as they are."""
    if not np.ptp(sd) or not np.isfinite(sd).all():
        return None
    error = recognised(Normal(sd=sd), y, Scale(), False, weights, Others(covariates))
    if not isinstance(error, CountedRates | LevelSd):
        return None
    weights = np.ones(len(y)) if weights is None else weights / weights.max()
    count = min(int(np.count_nonzero(weights)) // _CLASS_ROWS, _CLASSES)
    classes = level_classes(y, weights, covariates, count)

    def level(values: Floats, weights: Floats) -> Floats:
        # One row's worth of the overall mean keeps a class of zeros from being exact.
        totals, prior = np.bincount(classes, weights), weights.mean()
        sums = np.bincount(classes, weights * values) + prior * np.average(values, weights=weights)
        return np.asarray((sums / (totals + prior))[classes])

    if isinstance(error, LevelSd):
        return read_only(np.sqrt(level(sd**2, weights)))
    return read_only(error.sd * np.sqrt(error.unit_variance(level(error.rates(y), weights))))

"""From a normal error with one sd per row, to what those sds show that the error is."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.scale import Scale
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.families import Normal
from deconvstats.errors.stated_rates.counted import CountedRates
from deconvstats.errors.stated_rates.dealing import Others, dealt_sizes
from deconvstats.errors.stated_rates.formulas import Formula, formula_of
from deconvstats.errors.stated_rates.trials import MeanOfTrials, are_means_of_trials


def recognised(
    error: ErrorModel,
    observed: Floats,
    scale: Scale,
    censored: bool,
    weights: Floats | None,
    others: Others,
) -> ErrorModel:
    """The error that a model uses."""
    plain = type(error) is Normal and error.row_columns() and not (error.mean or scale.name)
    if censored or not plain or not isinstance(observed, np.ndarray):
        return error.for_values(observed, scale)
    sd = np.asarray(error.sd)
    if formula := formula_of(observed, sd):
        weights = np.ones(len(sd)) if weights is None else weights
        return _counted(formula, observed.astype(float), sd.astype(float), weights, others)
    found = error.for_values(observed, scale)
    return MeanOfTrials(sd=sd) if found is error and are_means_of_trials(observed, sd) else found


def _counted(
    formula: Formula, rates: Floats, sd: Floats, weights: Floats, others: Others
) -> CountedRates:
    size, lost = formula.sizes(rates, sd), formula.lost(rates)
    known, level = size[np.isfinite(size)], float(np.average(rates, weights=weights))
    least, most = float(known.min()), float(known.max())
    error = CountedRates(np.fmin(size, most), formula, (least, least), most, level)
    if not lost.any():
        return error
    size = dealt_sizes(error, rates, weights, others)
    low, high = (
        float(np.quantile(size[rows], 0.5, method="lower")) if rows.any() else least
        for rows in (lost & (rates == 0), lost & (rates > 0))
    )
    return CountedRates(size, formula, (low, high), most, level)

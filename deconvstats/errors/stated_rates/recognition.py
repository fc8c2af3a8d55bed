"""From a normal error with one sd per row, to what those sds show that the error is."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.scale import Scale
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.families import Normal
from deconvstats.errors.stated_rates.counted import CountedRates
from deconvstats.errors.stated_rates.dealing import Others, dealt_sizes
from deconvstats.errors.stated_rates.formulas import Formula
from deconvstats.errors.stated_rates.search import formula_by_limits, formula_of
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
    if censored or scale.name or not _may_be_stated(error, observed):
        return error.for_values(observed, scale)
    sd = np.asarray(error.sd)
    if not (formula := formula_of(observed, sd)):
        if (found := error.for_values(observed, scale)) is not error:
            return found
        formula = formula_by_limits(observed, sd)
    if formula:
        weights = np.ones(len(sd)) if weights is None else weights
        return _counted(formula, observed.astype(float), sd.astype(float), weights, others)
    return MeanOfTrials(sd=sd) if are_means_of_trials(observed, sd) else error


def _may_be_stated(error: ErrorModel, observed: Floats) -> bool:
    plain = type(error) is Normal and bool(error.row_columns()) and not error.mean
    return plain and isinstance(observed, np.ndarray)


def without_blanks(observed: Floats, sd: Floats, error: ErrorModel | None = None) -> Floats:
    """Tables leave the sd of no events blank. Dropping those rows would raise every answer."""
    if error is not None and not _may_be_stated(error, observed):
        return sd
    if not (blank := np.isnan(sd) & (observed == 0)).any():
        return sd
    filled = np.where(blank, 0.0, sd)
    rows = observed[whole := np.isfinite(observed + filled)], filled[whole]
    formula = formula_of(*rows) or formula_by_limits(*rows)
    return filled if formula and formula.loses_sizes and not (sd[observed == 0] >= 0).any() else sd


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

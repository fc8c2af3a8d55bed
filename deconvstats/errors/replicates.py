"""From a table of repeated readings to each subject's value and its error.

X is a subject's long-run mean reading, whatever the transform.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices
from deconvstats._data.checks import as_floats
from deconvstats._data.scale import Scale, as_scale
from deconvstats.errors import reading_repairs as repairs
from deconvstats.errors.level_mean import LevelMean
from deconvstats.errors.mean_error import MeanError, mean_error
from deconvstats.errors.precision import UnequalMean, own_errors
from deconvstats.errors.reading_fit import fit_law
from deconvstats.errors.reading_limits import completed, find_limits, on_lattice
from deconvstats.errors.reading_power import power_law
from deconvstats.errors.readings import Readings

#: A transform's bias counts as constant if it varies by less than this share of the means' sd.
_STEADY_BIAS = 0.01
#: Positive readings are near zero if the least is below this share of the middle subject's mean.
_NEAR_ZERO = 0.25


def subject_means(
    table: Floats,
    family: str | None,
    options: dict[str, Any],
    weights: Floats | None = None,
    occasions: Indices | None = None,
    index: "pd.Index[Any] | None" = None,
) -> tuple[Floats, MeanError, dict[str, Any]]:
    """Each subject's mean reading, the error of those means, and the model's options for them.

    `weights` has one for each row of the table. `occasions` numbers its cells, if its columns do
    not.
    """
    options = {"missing": "drop"} | options
    notes: list[str] = []
    if options.get("censored") is None:
        table, notes = repairs.without_codes(table)
    least = np.fmin.reduce(table, axis=None, initial=np.inf)
    scale = as_scale(options.get("transform"), table)
    if unlogged := scale.name == "log" and least == 0:
        notes.append("Some readings are zero, so all are modelled in their own units, not as logs.")
        options["transform"], scale = None, Scale()
    exact_zeros = not scale.name and repairs.zeros_are_exact(table)
    checked = Readings(scale.checked_forward(table, "readings"), exact_zeros, weights)
    limits = find_limits(table, checked, scale, options.get("censored"))
    if not (limited := bool(np.isfinite(limits).any())):
        table, checked, more = repairs.levelled(table, checked, scale, occasions)
        notes += more

    error, fit, law = mean_error(checked, family, index), None, None
    if checked.sd and (limited or checked.varies_with_level() or _bias_varies(checked, scale)):
        step = repairs.coarse_step(table, limits)
        limits = on_lattice(table, limits, step)
        weights = (
            np.ones(len(table)) if checked.sampling_weights is None else checked.sampling_weights
        )
        rows = (weights > 0) & ((checked.mean != 0) | (not exact_zeros))
        informative = table[rows], weights[rows]
        if least > 0 and not (limited or step or family):
            law = power_law(*informative)
        if law is None and (fit := fit_law(*informative, limits, step, family, bool(scale.name))):
            law = fit.law
    if law is None or (law.constant and not (scale.name or limited)):
        if family is None and (own := own_errors(checked)) is not None:
            error = UnequalMean(checked, own, index)
        means, error = scale.inverse(checked.mean), error.described(tuple(notes), unlogged)
        if scale.name and checked.sd:
            error = error.biased(*_bias(table, checked, scale))
    else:
        if fit and limited:
            notes.append("Readings at a limit are filled in from their subjects' other readings.")
            table = completed(table.clip(*limits), limits, step, fit.law, fit.subjects)
            least, options["censored"] = np.nanmin(table), _joined(limits, options.get("censored"))
        means = Readings(table).mean.clip(*limits) if scale.name or limited else checked.mean
        nonnegative = least == 0 or 0 < least < _NEAR_ZERO * np.nanmedian(means)
        error = LevelMean.of(error.described(tuple(notes), bool(nonnegative)), law, scale)
    return means, error, options


def _joined(limits: tuple[float, float], censored: Any) -> Any:
    """The user's `censored`, with the limits that the readings reach."""
    if censored is None:
        return limits
    if not (isinstance(censored, tuple | list | np.ndarray) and len(censored) == 2):
        return censored  # For the model to refuse.
    ends = zip(limits, censored, strict=True)
    return tuple(limit if math.isfinite(limit) and not np.ndim(end) else end for limit, end in ends)


def as_table(readings: Any) -> Floats:
    table = as_floats(readings, "readings")
    if table.ndim != 2 or table.shape[1] < 2:
        raise ValueError(
            f"readings must have one row per subject and at least two columns, but has shape "
            f"{table.shape}. For a long table, give the model subject= instead."
        )
    if np.isinf(table).any():
        raise ValueError("There are infinite values in readings. Set them to NaN.")
    return table


def _excess(level: Floats, sd: float | Floats, scale: Scale) -> Floats:
    """How far a normal error lifts the long-run mean above these levels, on the working scale."""
    reach = math.sqrt(3) * sd  # Gauss and Hermite's three points.
    sides = scale.inverse(level - reach) + scale.inverse(level + reach)
    return np.asarray(scale.forward(scale.inverse(level) * (2 / 3) + sides / 6) - level)


def _bias_varies(readings: Readings, scale: Scale) -> bool:
    """Never under a log, whose error multiplies every level alike."""
    if not scale.name:
        return False
    level = readings.mean[readings.repeated]
    excess = _excess(np.quantile(level, [0.05, 0.5, 0.95]), readings.sd, scale)
    return bool(np.ptp(excess) > _STEADY_BIAS * level.std())


def _bias(table: Floats, readings: Readings, scale: Scale) -> tuple[float, float]:
    """The mean of the working error, with its standard error, that keeps the readings' mean.

    Averaging on the working scale loses the part that the readings themselves show. The rest is
    the lift that the error still gives to those averages.
    """
    level, wanted = readings.mean[readings.repeated], np.nanmean(table[readings.repeated], axis=1)
    middle = np.median(level, keepdims=True)
    shift, weights = 0.0, readings.weights
    for _ in range(6):  # Newton's method, which starts within the error's variance of the root.
        gap = weights * (wanted - scale.inverse(level + shift))
        slope = weights @ scale.slope(level + shift)
        shift += float(gap.sum() / slope)
    sd = readings.sd * math.sqrt(np.average(1 / (readings.freedom + 1), weights=weights))
    total = shift + float(_excess(middle, sd, scale)[0])
    # Both parts grow with the same squared differences, so their errors are in proportion.
    return -total, float(np.linalg.norm(gap) / slope) * (abs(total / shift) if shift else 1.0)

"""From a table of repeated readings to each subject's value and its error.

X is a subject's long-run mean reading, whatever the transform.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices
from deconvstats._data.checks import as_floats
from deconvstats._data.scale import Scale, as_scale
from deconvstats._wording import say
from deconvstats.errors.level_mean import LevelMean
from deconvstats.errors.mean_error import AMOUNT, ANY, MeanError, mean_error
from deconvstats.errors.precision import UnequalMean, own_errors
from deconvstats.errors.reading_laws.fit import Subjects, fit_law
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.likelihood import Limits
from deconvstats.errors.reading_laws.power import power_law
from deconvstats.errors.reading_laws.rounding import Grain, vary_as_counts
from deconvstats.errors.reading_laws.stakes_fit import fit_stakes
from deconvstats.errors.reading_tables import repairs
from deconvstats.errors.reading_tables.bias import bias, bias_varies
from deconvstats.errors.reading_tables.codes import without_codes
from deconvstats.errors.reading_tables.exact_zeros import exact_share
from deconvstats.errors.reading_tables.levels import spread_over_levels
from deconvstats.errors.reading_tables.limits import (
    COMPLETED,
    completed,
    evened,
    find_limits,
    joined,
    may_be_clipped,
    on_points,
    rounded,
)
from deconvstats.errors.reading_tables.prices import BLURRED, are_priced, blurred
from deconvstats.errors.reading_tables.recognition import known_form
from deconvstats.errors.reading_tables.series import Series, series_means
from deconvstats.errors.readings import Readings

#: Positive readings are near zero if the least is below this share of the middle subject's mean.
_NEAR_ZERO = 0.25
#: Rounding that matters ties a subject's readings far more often than this.
_OFTEN_TIED = 0.03
#: Shares of the error's variance. Rounding past the first depends on the level, since the error's
#: own sd is then under half a step. Counting the second twice moves a share by under 0.002.
_COARSE, _SLIGHT = 0.25, 0.01


def subject_means(
    table: Floats,
    family: str | None,
    options: dict[str, Any],
    weights: Floats | None = None,
    occasions: Indices | None = None,
    index: "pd.Index[Any] | None" = None,
    own_units: bool = False,
    true_zeros: bool = False,
) -> tuple[Floats, MeanError, dict[str, Any]]:
    """Each subject's mean reading, the error of those means, and the model's options for them.

    `weights` has one for each row of the table. `occasions` numbers its cells, if its columns do
    not. Titres get a log transform, unless the model needs them in their `own_units`.
    """
    options = {"missing": "drop"} | options
    table, notes = without_codes(table, options.get("censored"), true_zeros)
    scale = as_scale(options.get("transform"), table)
    if not (scale.name or family or _declares_limits(options.get("censored"))):
        table, refunds = repairs.without_refunds(table)
        notes += refunds
        if found := known_form(table, weights, partial(_learnt, weights, occasions, true_zeros)):
            readings, known, ends, said = found
            error = mean_error(readings, None, index).described((*notes, *said), ends)
            return readings.mean, LevelMean.of(error, known, scale), options
    if series := Series.of(table):
        given = options.get("censored"), family, weights, occasions, index, notes
        means, error, censored = series_means(series, table, own_units, *given)
        return (
            means,
            error,
            options | {"censored": censored, "transform": None if own_units else "log"},
        )
    table, spread = spread_over_levels(table)
    notes += spread
    if unlogged := scale.name == "log" and np.fmin.reduce(table, axis=None, initial=np.inf) == 0:
        notes.append("Some readings are zero, so all are modelled in their own units, not as logs.")
        options["transform"], scale = None, Scale()
    exact_zeros = 0.0 if scale.name else exact_share(table, weights)
    checked = Readings(scale.checked_forward(table, "readings"), exact_zeros, weights)
    limits = find_limits(table, checked, scale, options.get("censored"))
    if np.isfinite(limits).any():  # What was filled in past a limit means nothing.
        table = table.clip(*limits)
        checked = checked.with_table(scale.checked_forward(table, "readings"))
    elif checked.tied_share > _OFTEN_TIED and not scale.name:
        even = evened(table, checked.sd)
        table, checked = even, checked if even is table else checked.with_table(even)
    moved: list[str] = []
    modelled = None if scale.name else _clipped(table, checked, limits, family)
    if not (modelled or np.isfinite(limits).any()):
        table, checked, moved = repairs.levelled(table, checked, scale, occasions)
        notes += moved

    if checked.sd and not modelled:
        modelled = _by_law(table, checked, scale, limits, family, bool(moved))
    if modelled is None:
        error = mean_error(checked, family, index)
        if family is None and (own := own_errors(checked)) is not None:
            error = UnequalMean(checked, own, index)
        error = error.described(tuple(notes), AMOUNT if unlogged else ANY)
        if scale.name and checked.sd:
            error = error.biased(*bias(table, checked, scale))
        return scale.inverse(checked.mean), error, options

    recorded, limits, law, subjects, more = modelled
    if more:  # Some readings have gone.
        checked = checked.with_table(scale.checked_forward(recorded, "readings"))
    if subjects and np.isfinite(limits).any():
        more.append(COMPLETED)
        recorded = completed(recorded.clip(*limits), limits, law, subjects)
        options["censored"] = joined(limits, options.get("censored"))
    plain = recorded is table and not scale.name
    means = checked.mean if plain else Readings(recorded).mean.clip(*limits[..., 0])
    least = np.nanmin(recorded)
    nonnegative = least == 0 or 0 < least < _NEAR_ZERO * np.nanmedian(means)
    error = mean_error(checked, family, index).described(
        (*notes, *more), AMOUNT if nonnegative else ANY
    )
    return means, LevelMean.of(error, law, scale), options


def _learnt(
    weights: Floats | None, occasions: Indices | None, true_zeros: bool, table: Floats
) -> LevelMean | None:
    _, error, options = subject_means(table, None, {}, weights, occasions, true_zeros=true_zeros)
    return error if isinstance(error, LevelMean) and not options.get("censored") else None


def _declares_limits(censored: Any) -> bool:
    ends = censored if isinstance(censored, tuple | list) else [censored]
    return any(end is not None for end in ends)


class _Modelled(NamedTuple):
    """A law, with the table and the limits as it sees them."""

    table: Floats
    limits: Limits
    law: ReadingLaw
    subjects: Subjects | None
    notes: list[str]


def _by_law(
    table: Floats, readings: Readings, scale: Scale, limits: Limits, family: str | None, moved: bool
) -> _Modelled | None:
    """None if an error that is added, whatever the level, will do."""
    limited = bool(np.isfinite(limits).any())
    varies = limited or readings.varies_with_level() or bias_varies(readings, scale)
    varies = varies or (np.nanmin(table) == 0 and repairs.has_idle_days(table))
    if not (varies or readings.tied_share > _OFTEN_TIED):
        return None
    sd = readings.sd * float(
        scale.slope(np.median(readings.of_repeated(readings.mean), keepdims=True))[0]
    )
    given_table = table
    # Readings that were moved by their occasions' offsets share a lattice only by chance.
    table, grain, notes = (table, None, []) if moved else rounded(table, limits, sd)
    if grain:
        table, limits = on_points(table, grain), on_points(limits, grain)
    coarse = grain is not None and _rounding_matters(grain.variance / sd**2, readings)
    if not (varies or coarse):
        return None
    given = readings.sampling_weights
    weights = np.ones(len(table)) if given is None else given
    rows = (weights > 0) & ~readings.exact
    free = not (limited or family or scale.name)
    if grain and free and are_priced(table, grain, sd):
        table = blurred(table, weights)
        stakes = fit_stakes(table[rows], weights[rows])
        return _Modelled(table, limits, stakes, None, [*notes, BLURRED])
    plain = np.nanmin(table) > 0 and not (limited or coarse or family)
    if plain and (law := power_law(table[rows], weights[rows])):
        return _Modelled(given_table, limits, law, None, [])
    fit = fit_law(table[rows], weights[rows], limits[:, rows], grain, family, bool(scale.name))
    if fit is None:
        return None
    law, subjects = fit
    if law.constant and not (scale.name or limited or coarse):
        return None
    counts = grain is not None and law.positive and _are_counts(table, grain)
    return _Modelled(table, limits, replace(law, counts=counts), subjects, notes)


def _clipped(
    table: Floats, readings: Readings, limits: Limits, family: str | None
) -> _Modelled | None:
    """With zero for a limit, if an error of one size then explains the readings.

    Negative readings were then set to zero. Amounts that are truly zero at times vary more at
    higher levels, and are skewed.
    """
    if np.isfinite(limits[0]).any() or not may_be_clipped(readings):
        return None
    floored = np.array([np.zeros_like(limits[0]), limits[1]])
    modelled = _by_law(table, readings, Scale(), floored, family, False)
    return modelled if modelled and modelled.law.constant else None


def _are_counts(table: Floats, grain: Grain) -> bool:
    whole = math.isclose(grain.step, 1) and grain.period == 1
    return whole and np.nanmin(table) == 0 and vary_as_counts(table)


def _rounding_matters(share: float, readings: Readings) -> bool:
    """Whether rounding with this share of the error's variance must be modelled.

    As noise it would count twice in part: in the readings' error, and in their means' own lattice.
    """
    twice = share / (1 + readings.freedom.mean())
    return bool(share > _COARSE or twice > max(math.sqrt(2 / readings.total_freedom), _SLIGHT))


def as_table(readings: Any) -> Floats:
    table = as_floats(readings, "readings")
    if table.ndim != 2 or table.shape[1] < 2:
        raise ValueError(
            f"readings must have one row per subject and at least two columns, but has shape "
            f"{table.shape}. For a long table, give the model subject= instead."
        )
    if np.isinf(table).any():
        raise ValueError(f"There are infinite values in readings. Set them to {say('NaN')}.")
    return table

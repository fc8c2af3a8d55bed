"""Replicates from a series of dilutions. Counted in its steps, they are plain rounded readings."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices
from deconvstats._data.checks import as_floats
from deconvstats._data.recording.censoring import is_pair
from deconvstats._data.recording.gaps import stands_apart
from deconvstats._data.recording.lattice import Lattice
from deconvstats._data.recording.series import Averaged, closed_ends, series, strays
from deconvstats._data.scale import Log, Scale
from deconvstats._data.ties import JUST_OVER
from deconvstats.errors.level_mean import LevelMean
from deconvstats.errors.mean_error import AMOUNT, ANY, MeanError, mean_error
from deconvstats.errors.reading_laws.fit import fit_law
from deconvstats.errors.reading_laws.likelihood import Limits
from deconvstats.errors.reading_laws.power import lognormal_law
from deconvstats.errors.reading_laws.rounding import Grain
from deconvstats.errors.reading_tables.bias import bias
from deconvstats.errors.reading_tables.codes import missing_note
from deconvstats.errors.reading_tables.limits import COMPLETED, completed, find_limits, joined
from deconvstats.errors.reading_tables.repairs import levelled
from deconvstats.errors.readings import Readings, distinct, some_subjects

#: The number of the lowest level. It is so far from zero that no reading passes for an amount.
_LOWEST = 1001.0
_STEPS = Grain(1.0, 0.0, np.ones(1, np.intp), np.zeros(1, np.intp), np.ones(1))


@dataclass(frozen=True, eq=False)
class Series:
    lattice: Lattice
    #: The lowest level, and the greatest of the values that only say that a reading was below it.
    least: float
    floor: float
    #: The values that stand for missing readings.
    missing: Floats

    @classmethod
    def of(cls, table: Floats) -> Self | None:
        values, rows = distinct(some_subjects(table))
        if (found := series(values, rows)) is None:
            return None
        stray, floor = strays(found, values, rows), 0.0
        missing, values, rows = values[stray], values[~stray], rows[~stray]
        if values[0] > 0 and closed_ends(rows)[0]:
            logs = np.log(values)
            next_level = found.holds(values[:1])[0] and logs[1] - logs[0] < 1.5 * found.step
            if not (next_level or stands_apart(logs[0], rows[0], logs[1:], rows[1:], False)):
                floor = float(values[0])
        least = np.min(table, where=table > floor, initial=np.inf, keepdims=True).ravel()
        return cls(found, float(found.nearest(least)[0]), floor, missing)

    def numbers(self, x: Floats) -> Floats:
        """Levels that were printed briefly become whole."""
        below = x <= self.floor
        exact = np.log(np.where(below, 1.0, x / self.least)) / self.lattice.step + _LOWEST
        return np.where(below, _LOWEST - 1, np.where(self.lattice.holds(x), exact.round(), exact))

    def values(self, numbers: Floats) -> Floats:
        return np.asarray(self.least * np.exp((numbers - _LOWEST) * self.lattice.step))

    def limits(self, censored: Any, table: Floats) -> Any:
        """The user's `censored` as numbers, with the ends of the series where that is open."""
        pair = censored if is_pair(censored) else (None, None)
        given = [as_floats(np.nan if end is None else end, "censored") for end in pair]
        levels, rows = distinct(table)
        closed = closed_ends(rows) | [levels[0] <= self.floor, False]
        own = np.where(closed, levels[[0, -1]], np.nan)
        ends = (np.where(np.isfinite(end), end, k) for end, k in zip(given, own, strict=True))
        return [self.numbers(end)[()] for end in ends]


def series_means(
    found: Series,
    table: Floats,
    own_units: bool,
    censored: Any,
    family: str | None,
    weights: Floats | None,
    occasions: Indices | None,
    index: "pd.Index[Any] | None",
    notes: list[str],
) -> tuple[Floats, MeanError, Any]:
    """Geometric means, since plain ones tie in no regular way. Then their error, and `censored`.

    The error is additive in logs, and its estimate includes the readings' rounding. It is for a
    model under a log transform, unless it must be in the readings' `own_units`.
    """
    notes = [*notes, f"The readings are in {found.lattice.describe()}, so their error is a factor."]
    if (lost := np.isin(table, found.missing)).any():
        notes.append(missing_note(lost, "are on no level", found.missing))
        table = np.where(lost, np.nan, table)
    table, informing, limits, more = _completed(found, table, censored, family, weights)
    logs, lift, moved = Readings(np.log(table), sampling_weights=informing), 0.0, list[str]()
    if not (limited := np.isfinite(limits).any()):
        table, logs, moved = levelled(table, logs, Log(), occasions)
    said, rows = (*notes, *more, *moved), logs.repeated
    if own_units:  # The error then has no bias, so the means are raised to be right on average.
        ratios = np.nanmean(table[rows], axis=1) / np.exp(logs.mean[rows])
        lift = math.log(np.average(ratios, weights=logs.weights))
    means, limits = np.exp(logs.mean + lift), limits * math.exp(lift)
    lattice = replace(found.lattice, origin=found.lattice.origin + lift)
    inside = (means > limits[0, :, 0] * JUST_OVER) & (means * JUST_OVER < limits[1, :, 0])
    averaged = (
        Averaged.of(lattice, means[inside], logs.count[inside])
        if inside.any() and not moved
        else None
    )
    readings = Readings(table, sampling_weights=weights) if own_units else logs
    limits_of_x = AMOUNT if own_units else ANY
    error = mean_error(readings, family, index).described(said, limits_of_x, averaged)
    if logs.sd and own_units:
        error = LevelMean.of(error, lognormal_law(table[rows], logs.weights), Scale())
    elif logs.sd:
        error = error.biased(*bias(table, logs, Log()))
    return means, error, joined(limits, censored) if limited else censored


def _completed(
    found: Series, table: Floats, censored: Any, family: str | None, weights: Floats | None
) -> tuple[Floats, Floats | None, Limits, list[str]]:
    """The table with draws past any limits, weights for its error, the limits, and a note."""
    numbers = found.numbers(table)
    readings = Readings(numbers, sampling_weights=weights)
    limits = find_limits(numbers, readings, Scale(), found.limits(censored, table))
    if not np.isfinite(limits).any():
        return found.values(numbers), weights, limits, []
    numbers = _STEPS.snapped(numbers).clip(*limits)
    weights = np.ones(len(table)) if weights is None else weights
    given = numbers[weights > 0], weights[weights > 0], limits[:, weights > 0]
    if fitted := fit_law(*given, _STEPS, family, False) if readings.sd else None:
        numbers = completed(numbers, limits, *fitted)
    # A subject's mean says little of its spread, so the error needs none that is past a limit.
    mean, (lower, upper) = Readings(numbers).mean, limits[..., 0]
    weights = weights * (mean > lower) * (mean < upper)
    limits = np.where(np.isfinite(limits), found.values(limits), limits)
    return found.values(numbers), weights, limits, [COMPLETED] * bool(fitted)

"""From the `error` argument of a regression to each mismeasured covariate's readings and error."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._data.alignment import in_order
from deconvstats._data.checks import as_column, as_floats, name_of
from deconvstats._data.frames import column_labels
from deconvstats._data.scale import Scale
from deconvstats._wording import say
from deconvstats.errors import Normal, UnknownError, as_error
from deconvstats.errors.base import column_of
from deconvstats.errors.count_base import Counts
from deconvstats.errors.learnt import Replicates, Validation, column_names
from deconvstats.errors.reading_tables import repairs
from deconvstats.errors.reading_tables.codes import without_codes
from deconvstats.errors.reading_tables.screen import needs_law
from deconvstats.errors.readings import Readings
from deconvstats.errors.replicates import subject_means
from deconvstats.errors.separate import separate_errors
from deconvstats.sample.completed import tobit
from deconvstats.sample.limits import named_limits
from deconvstats.sample.mismeasured import Measurement
from deconvstats.sample.sample import Sample
from deconvstats.sample.signal import crowding
from deconvstats.sample.stray_columns import check_columns
from deconvstats.sample.unseen import limits_by_name, without_infinities

#: Fewer validated rows cannot give a line and the spread about it.
_FEWEST_VALIDATED = 5
#: A small validation sample can make the error seem to be all the readings' variance, or more.
_MOST_ERROR_SHARE = 0.9
#: One normal error is given up at this chance, which is well before the data would be refused.
_DOUBTFUL = 0.1


def aligned(values: Any, frame: pd.DataFrame, role: str, labelled: bool = True) -> Any:
    """A column that is named or given, in the frame's order. Bare arrays match by position."""
    if isinstance(values, str):
        return column_of(frame, values, role)
    if np.ndim(values) and len(values) != len(frame):
        raise ValueError(
            f"The length of {say(role)} is {len(values)}, but the covariates have {len(frame)} "
            "rows. Give one value per observation."
        )
    return in_order(values, frame.index if labelled else None, role, "the covariates")


def measurements(
    error: Any, frame: pd.DataFrame, labelled: bool, censored: Any = None
) -> dict[str, Measurement]:
    if not isinstance(error, Mapping) or not error:
        raise TypeError(
            "error must map each mismeasured column to its error, as in "
            "{'w': ds.Normal(sd=0.5)} or {'w': ds.Replicates(['w1', 'w2'])}."
        )
    found, pairs = {}, limits_by_name(censored, error)
    tables = {
        name: _table(name, model.columns, frame, labelled)
        for name, model in error.items()
        if isinstance(model, Replicates)
    }
    for name, model in error.items():
        limits = _limits(pairs.get(name), frame, labelled)
        if (table := tables.get(name)) is not None:
            others = [other for key, other in tables.items() if key != name]
            by_law = limits is not None or needs_law(table, others)
            paired = any(other.shape == table.shape for other in others)
            found[name] = _by_law(table, limits) if by_law else _replicated(table, paired)
            continue
        given = as_column(column_of(frame, name, "error"), name)
        if isinstance(model, Validation):
            truth = as_column(aligned(model.column, frame, "Validation", labelled), "Validation")
            found[name] = _validated(name, given, truth, limits)
            continue
        known = as_error(model).for_frame(frame)
        if isinstance(known, UnknownError):
            raise TypeError(
                f"A coefficient cannot be corrected for an unknown error of {name}. Use "
                f"{say('Replicates or Validation')}, or fit {say('ds.Normal(sd=...)')} at each "
                "end of the plausible range."
            )
        if isinstance(known, Counts):
            raise TypeError(
                f"The error of {name} must be in its own units. For a count, use "
                + say("ds.Normal(var=lambda x: x)")
                + "."
            )
        if columns := known.row_columns():
            known = known.with_row_columns(
                {
                    key: as_column(aligned(column, frame, f"the error {key}", labelled), key)
                    for key, column in columns.items()
                }
            )
        readings, blank = given, None
        if columns and np.isinf(known.sd).any():
            given, readings, known, blank = without_infinities(given, known)
        found[name] = Measurement(given, readings, known, blank=blank, censored=limits)
    return found


def _limits(pair: Any, frame: pd.DataFrame, labelled: bool) -> Any:
    """Two numbers, or columns in the frame's order. An open end is infinite."""
    if pair is None:
        return None
    if isinstance(pair, tuple | list):
        pair = [aligned(end, frame, "censored", labelled) for end in pair]
    ends = zip(named_limits(pair).items(), (-np.inf, np.inf), strict=True)
    limits = [(as_floats(np.nan if x is None else x, name), end) for (name, x), end in ends]
    return tuple(np.where(np.isnan(limit), end, limit)[()] for limit, end in limits)


def helper_columns(error: Mapping[str, Any]) -> set[str]:
    """The columns that only tell of an error, and so are no covariates."""
    given = [model.columns for model in error.values() if isinstance(model, Replicates)]
    given += [model.column for model in error.values() if isinstance(model, Validation)]
    return {name for each in given for name in column_names(each) or ()}.difference(error)


def _table(name: str, columns: Any, frame: pd.DataFrame, labelled: bool) -> Floats:
    if names := column_names(columns):
        columns = pd.DataFrame({each: column_of(frame, each, "Replicates") for each in names})
    table = as_floats(aligned(columns, frame, "Replicates", labelled), "Replicates")
    table, labels = table.reshape(len(frame), -1), column_labels(columns)
    if table.shape[1] < 2:
        if name not in frame.columns or names == [name]:
            raise ValueError(f"Replicates of {name} needs two or more columns of readings.")
        table = np.column_stack([as_column(frame[name], name), table])
        labels = [name, name_of(columns)]
    if np.isinf(table).any():
        raise ValueError(
            f"There are infinite values in the readings of {name}. Set them to {say('NaN')}."
        )
    check_columns(table, labels, f"the readings of {name}")
    return table


def _replicated(table: Floats, paired: bool) -> Measurement:
    blank, table = np.isnan(table).sum(), without_codes(table)[0]
    lost = int(np.isnan(table).sum() - blank)
    given = Readings(table)
    _, readings, offsets = repairs.levelled(table, given, Scale())
    coded = f"; {lost:,} readings taken as missing" * bool(lost)
    repaired = coded + "; offsets removed" * bool(offsets)
    deviations = readings.table - readings.mean[:, None]
    # Wild readings stay in the means, so they count towards the variance too.
    count, most = np.maximum(readings.count, 1), readings.count.max()
    sd = math.sqrt(np.nansum(deviations**2) / (count - 1).sum())
    equal = readings.count[readings.count > 0].min() == most
    error = Normal(sd=sd / math.sqrt(most) if equal else sd / np.sqrt(count))
    seen = readings.count > 0
    pooled = Sample(readings.mean[seen], error if equal else Normal(sd=sd / np.sqrt(count[seen])))
    # A few noisy subjects may have set the pooled sd.
    needed = crowding(pooled, _DOUBTFUL) is not None
    if (own := separate_errors(readings, needed, paired)) is not None:
        if (steadier := _offsets_in_precise(table, given, np.asarray(own.sd))) is not None:
            readings, repaired = steadier, coded + "; offsets removed"
            own = separate_errors(readings, needed=True) or own
        source = f"each subject's own sd, from up to {most} replicates{repaired}"
        return Measurement(given.mean, readings.mean, own, source)
    source = f"sd {sd:.4g} a reading, from {'' if equal else 'up to '}{most} replicates"
    return Measurement(given.mean, readings.mean, error, source + repaired, deviations=deviations)


def _offsets_in_precise(table: Floats, given: Readings, sd: Floats) -> Readings | None:
    """The readings less their columns' offsets, if there are any that noisy subjects would hide."""
    repeated = given.count > 1
    precise = given.mean[repeated & (sd <= np.quantile(sd[repeated], 0.25))]
    spread = np.ptp(np.quantile(precise, [0.1, 0.9])) + np.quantile(sd[repeated], 0.25)
    weighted = Readings(table, sampling_weights=1 / (1 + (sd / spread) ** 4))
    table, _, offsets = repairs.levelled(table, weighted, Scale())
    return Readings(table) if offsets else None


def _by_law(table: Floats, limits: Any) -> Measurement:
    """The error is learnt as a distribution's is, with its limits and its change with the level."""
    means, error, options = subject_means(table, None, {"censored": limits}, own_units=True)
    given = Readings(without_codes(table, limits)[0]).mean
    return Measurement(given, means, error, repr(error), censored=options.get("censored"))


def _validated(name: str, given: Floats, truth: Floats, limits: Any) -> Measurement:
    if np.isinf(truth).any() or np.isinf(given).any():
        raise ValueError(
            f"There are infinite values in {name} or its truth. Set them to {say('NaN')}."
        )
    both = ~np.isnan(given + truth)
    x, w = truth[both], given[both]
    if len(x) < _FEWEST_VALIDATED or not (np.ptp(x) and np.ptp(w)):
        raise ValueError(
            f"Too few rows validate {name}: {len(x)} have both a reading and a true value, and at "
            f"least {_FEWEST_VALIDATED} with differing values are needed."
        )
    if limits is not None:
        w = _uncensored(x, w, *(np.broadcast_to(limit, both.shape)[both] for limit in limits))
    slope = float(np.cov(x, w)[0, 1] / x.var(ddof=1))
    if abs(slope) * x.std() < 1e-8 * w.std():
        raise ValueError(f"The readings of {name} are unrelated to its true values. Check both.")

    def converted(values: Any) -> Any:
        return x.mean() + (values - w.mean()) / slope

    readings = converted(given)
    spread = np.nanvar(readings if limits is None else converted(w))
    variance = min(np.var(converted(w) - x, ddof=2), _MOST_ERROR_SHARE * spread)
    limits = limits and tuple(map(converted, limits[:: 1 if slope > 0 else -1]))
    source = f"sd {abs(slope) * math.sqrt(variance):.4g}, from {len(x):,} validated rows"
    return Measurement(given, readings, Normal(var=float(variance)), source, truth, censored=limits)


def _uncensored(x: Floats, w: Floats, lower: Floats, upper: Floats) -> Floats:
    """Validated readings, with those at a limit drawn from past it."""
    side, w, order = 1.0 * (w >= upper) - (w <= lower), w.clip(lower, upper), np.argsort(x)
    rows = order[side[order] != 0]
    if len(x) - len(rows) < _FEWEST_VALIDATED:
        raise ValueError(
            f"Too few validated readings lie inside the limits in censored: {len(x) - len(rows)}, "
            f"and at least {_FEWEST_VALIDATED} are needed."
        )
    w[rows] = tobit(np.vander(x - x.mean(), 2), w, rows, side[rows], np.ones(len(x)))[1]
    return w

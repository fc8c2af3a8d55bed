"""A regression's mismeasured covariates: their readings, and what tells of their errors."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices
from deconvstats._data.alignment import in_order
from deconvstats._data.checks import as_column, as_floats
from deconvstats._data.scale import Scale
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import PerRow
from deconvstats._wording import say
from deconvstats.errors import ErrorModel, Normal, ScaleFamily, UnknownError, as_error
from deconvstats.errors import reading_repairs as repairs
from deconvstats.errors.base import column_of
from deconvstats.errors.count_base import Counts
from deconvstats.errors.learnt import Replicates, Validation, column_names
from deconvstats.errors.readings import Readings
from deconvstats.sample.sample import Sample

#: Fewer validated rows cannot give a line and the spread about it.
_FEWEST_VALIDATED = 5
#: A small validation sample can make the error seem to be all the readings' variance, or more.
_MOST_ERROR_SHARE = 0.9
#: Rounding that adds less than this share to the error's variance is ignored.
_SLIGHT_ROUNDING = 0.01


@dataclass(frozen=True, eq=False)
class Mismeasured(PerRow, Savable, saved_as="Mismeasured"):
    name: str
    #: The readings and their error. Validated readings are brought to the truth's units.
    sample: Sample
    #: Where the error comes from, for the summary.
    source: str
    #: The true values, NaN where unknown.
    truth: Floats | None
    #: Rows by replicates: each reading less its row's mean, NaN where it was not taken.
    deviations: Floats | None

    @property
    def sd(self) -> Floats:
        return np.broadcast_to(self.sample.error.sd, self.sample.observed.shape)


class Measurement(NamedTuple):
    """One covariate at all the rows, before the incomplete ones are dropped."""

    #: What an uncorrected fit would use, and the same without any bias.
    given: Floats
    readings: Floats
    error: ErrorModel
    source: str = ""
    truth: Floats | None = None
    deviations: Floats | None = None

    def at(self, name: str, sample: Sample, rows: Indices) -> Mismeasured:
        truth, deviations = (x if x is None else x[rows] for x in (self.truth, self.deviations))
        if self.source:  # What is learnt from the readings includes their rounding.
            return Mismeasured(name, sample, self.source, truth, deviations)
        rounded = _with_rounding(sample)
        source = repr(sample.error) + " and rounding" * (rounded is not sample)
        return Mismeasured(name, rounded, source, None, None)


def _with_rounding(sample: Sample) -> Sample:
    """Coarse rounding is a further error, of Sheppard's variance."""
    error = sample.error
    if not (isinstance(error, ScaleFamily) and sample.recording.material):
        return sample
    low, high = sample.recording.intervals(sample.values)
    steps = (high - low)[np.isfinite(high - low)]
    variance = float(np.mean(steps**2)) / 12 if len(steps) else 0.0
    if variance <= _SLIGHT_ROUNDING * np.mean(error.variance):
        return sample
    sd = np.sqrt(error.variance + variance * (np.ones(len(low)) * error.sd > 0))
    return replace(sample, error=error.for_rows(sd))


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


def measurements(error: Any, frame: pd.DataFrame, labelled: bool) -> dict[str, Measurement]:
    if not isinstance(error, Mapping) or not error:
        raise TypeError(
            "error must map each mismeasured column to its error, as in "
            "{'w': ds.Normal(sd=0.5)} or {'w': ds.Replicates(['w1', 'w2'])}."
        )
    found = {}
    for name, model in error.items():
        if isinstance(model, Replicates):
            found[name] = _replicated(_table(name, model.columns, frame, labelled))
            continue
        given = as_column(column_of(frame, name, "error"), name)
        if isinstance(model, Validation):
            truth = as_column(aligned(model.column, frame, "Validation", labelled), "Validation")
            found[name] = _validated(name, given, truth)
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
        found[name] = Measurement(given, given, known)
    return found


def helper_columns(error: Mapping[str, Any]) -> set[str]:
    """The columns that only tell of an error, and so are no covariates."""
    given = [model.columns for model in error.values() if isinstance(model, Replicates)]
    given += [model.column for model in error.values() if isinstance(model, Validation)]
    return {name for each in given for name in column_names(each) or ()}.difference(error)


def _table(name: str, columns: Any, frame: pd.DataFrame, labelled: bool) -> Floats:
    if names := column_names(columns):
        columns = pd.DataFrame({each: column_of(frame, each, "Replicates") for each in names})
    table = as_floats(aligned(columns, frame, "Replicates", labelled), "Replicates")
    table = table.reshape(len(frame), -1)
    if table.shape[1] < 2:
        if name not in frame.columns or names == [name]:
            raise ValueError(f"Replicates of {name} needs two or more columns of readings.")
        table = np.column_stack([as_column(frame[name], name), table])
    if np.isinf(table).any():
        raise ValueError(f"There are infinite values in the readings of {name}. Set them to NaN.")
    return table


def _replicated(table: Floats) -> Measurement:
    zeros = np.count_nonzero(table == 0)
    table, codes = repairs.without_codes(table)
    given = Readings(table)
    _, readings, offsets = repairs.levelled(table, given, Scale())
    repaired = f"; {zeros:,} zeros taken as missing" * bool(codes) + "; offsets removed" * bool(
        offsets
    )
    deviations = readings.table - readings.mean[:, None]
    # Wild readings stay in the means, so they count towards the variance too.
    count, most = np.maximum(readings.count, 1), readings.count.max()
    sd = math.sqrt(np.nansum(deviations**2) / (count - 1).sum())
    equal = readings.count[readings.count > 0].min() == most
    error = Normal(sd=sd / math.sqrt(most) if equal else sd / np.sqrt(count))
    source = f"sd {sd:.4g} a reading, from {'' if equal else 'up to '}{most} replicates"
    return Measurement(given.mean, readings.mean, error, source + repaired, deviations=deviations)


def _validated(name: str, given: Floats, truth: Floats) -> Measurement:
    if np.isinf(truth).any() or np.isinf(given).any():
        raise ValueError(f"There are infinite values in {name} or its truth. Set them to NaN.")
    both = ~np.isnan(given + truth)
    x, w = truth[both], given[both]
    if len(x) < _FEWEST_VALIDATED or not (np.ptp(x) and np.ptp(w)):
        raise ValueError(
            f"Too few rows validate {name}: {len(x)} have both a reading and a true value, and at "
            f"least {_FEWEST_VALIDATED} with differing values are needed."
        )
    slope = float(np.cov(x, w)[0, 1] / x.var(ddof=1))
    if abs(slope) * x.std() < 1e-8 * w.std():
        raise ValueError(f"The readings of {name} are unrelated to its true values. Check both.")
    readings = x.mean() + (given - w.mean()) / slope
    variance = min(np.var(readings[both] - x, ddof=2), _MOST_ERROR_SHARE * np.nanvar(readings))
    source = f"sd {abs(slope) * math.sqrt(variance):.4g}, from {len(x):,} validated rows"
    return Measurement(given, readings, Normal(var=float(variance)), source, truth)

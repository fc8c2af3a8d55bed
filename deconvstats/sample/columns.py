"""The input layer: copies and checks the columns, aligns them, and applies one row mask."""

import math
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Mask, read_only
from deconvstats._data.alignment import positions
from deconvstats._data.checks import as_column, index_of, name_of, one_of
from deconvstats._data.partitioned import Partitioned
from deconvstats._data.scale import Bounds, Transform, as_bounds, as_scale
from deconvstats._wording import position, say, shown
from deconvstats.errors import ErrorModel, as_error
from deconvstats.errors.count_base import Counts
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.stated_rates.dealing import Others
from deconvstats.errors.stated_rates.recognition import recognised, without_blanks
from deconvstats.sample.blank import BlankRows
from deconvstats.sample.covariates import Covariates
from deconvstats.sample.learnt_by_design import by_design
from deconvstats.sample.limits import Censored, checked_limits, named_limits
from deconvstats.sample.response import ResponseDetails
from deconvstats.sample.sample import Sample
from deconvstats.sample.signal import check_signal
from deconvstats.sample.survey_input import Replicated, SurveyInput

MIN_ROWS = 3
MISSING = ("raise", "drop")
_SUBJECTS, _ROWS = "the subjects' numbers", "the rows' numbers"


def checked_rows(
    values: Any,
    error: ErrorModel,
    *,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    replicate_weights: Replicated = None,
    response: Any = None,
    details: ResponseDetails | None = None,
    transform: Transform = None,
    bounds: Bounds = None,
    censored: Censored = None,
    covariates: Covariates | None = None,
    missing: str = "raise",
    notes: tuple[str, ...] = (),
    beside: Floats | None = None,
) -> Sample:
    """Check a model's arguments. With a response, the response is endog and `values` is exog.

    `beside` has a regression's exact columns, which may tell what a row's sd leaves out.
    """
    error = as_error(error)
    drop = one_of(missing, "missing", MISSING) == "drop"
    role = "endog" if response is None else "exog"
    given = {role: values, "weights": weights} | ({} if response is None else {"endog": response})
    limits, survey = named_limits(censored), SurveyInput(strata, clusters, replicate_weights)
    given |= {name: limit for name, limit in limits.items() if np.ndim(limit)} | survey.columns
    given |= details.columns() if details else {}
    columns = {
        name: as_column(v, name) for name, v in given.items() if v is not None or name == role
    }
    indexes = {name: index_of(v) for name, v in given.items()}
    of_error = {name: f"the error {name}" for name in error.row_columns()}
    for name, column in error.row_columns().items():
        columns[of_error[name]], indexes[of_error[name]] = _values(column), index_of(column)
    if covariates is not None:
        columns["exog"], indexes["exog"] = covariates.row_numbers(), covariates.index
    if isinstance(error, MeanError):
        columns[_SUBJECTS], indexes[_SUBJECTS] = np.arange(float(len(columns[role]))), None
    if beside is not None:
        columns[_ROWS], indexes[_ROWS] = np.arange(float(len(beside))), None
    index, every = align(columns, indexes), dict(columns)
    if "sd" in of_error and transform is None:
        columns[of_error["sd"]] = without_blanks(columns[role], columns[of_error["sd"]], error)
    if "endog_sd" in columns:
        columns["endog_sd"] = without_blanks(columns["endog"], columns["endog_sd"])

    def aligned_error() -> ErrorModel:
        own = {name: read_only(columns[label]) for name, label in of_error.items()}
        return error.with_row_columns(own) if own else error

    incomplete = [
        name
        for name, column in columns.items()
        if name not in limits and has_missing(column, name, drop, name in of_error.values())
    ]
    if incomplete:
        keep = ~reduce(np.logical_or, (np.isnan(columns[name]) for name in incomplete))
        columns, index = _selected(columns, index, keep)
    error, blank = aligned_error(), None
    if isinstance(error, Counts):
        error.check(columns[role], transform=transform, censored=censored)
    if (of_error or isinstance(error, Counts)) and np.max(error.sd, initial=0.0) == math.inf:
        keep = np.broadcast_to(np.isfinite(error.sd), columns[role].shape)
        own = covariates.matrix[columns["exog"][~keep].astype(np.intp)] if covariates else None
        blank = BlankRows(np.flatnonzero(~keep), index, own)
        columns, index = _selected(columns, index, keep)
        error = aligned_error()
    if len(columns[role]) < MIN_ROWS:
        raise ValueError(
            f"Too few observations: {say(role)} has {len(columns[role])} complete rows"
            f"{' that carry information' * bool(blank)}, and at least {MIN_ROWS} are needed."
        )
    if "weights" in columns:
        check_weights(columns["weights"])
    for column in columns.values():
        read_only(column)
    used = covariates and covariates.at(columns["exog"], columns.get("weights"))
    if covariates and used and blank and blank.matrix is not None:
        blank = replace(blank, matrix=blank.matrix[:, np.isin(covariates.names, used.names)])
    scale, design = as_scale(transform, columns[role]), survey.design(every, columns)
    known = [] if used is None else list(used.matrix.T)
    known += [] if beside is None else list(beside[columns[_ROWS].astype(np.intp)].T)
    others = Others(known, [] if response is None else [columns["endog"]])
    limited = censored is not None
    error = recognised(error, columns[role], scale, limited, columns.get("weights"), others)
    kept = columns.get(_SUBJECTS, np.empty(0)).astype(np.intp)
    if design and isinstance(error, MeanError):
        means = scale.checked_forward(columns[role], role)
        error = by_design(error, design, len(every[role]), kept, means, columns.get("weights"))
    sample = Sample(
        columns[role],
        error,
        columns.get("weights"),
        None if response is None else columns["endog"],
        index,
        name_of(values),
        name_of(response),
        scale,
        as_bounds(bounds),
        checked_limits({name: columns.get(name, x) for name, x in limits.items()}, columns[role]),
        design=design,
        blank=blank,
        covariates=used,
        kept=kept if 0 < len(kept) < len(every[role]) else None,
        **(details.fields(columns, notes) if details else {"notes": notes}),
    )
    check_signal(sample)
    if bounds is not None:
        check_bounds(sample)
    return sample


def align(
    columns: dict[str, Floats], indexes: "dict[str, pd.Index[Any] | None]"
) -> "pd.Index[Any] | None":
    """Put labelled columns in the order of the first of them, and return that order."""
    first = next(iter(columns))
    leader, shared = first, None
    for name, column in columns.items():
        if len(column) != len(columns[first]):
            raise ValueError(
                f"The length of {say(name)} is {len(column)}, but {say(first)} has "
                f"{len(columns[first])} rows. Give one value per observation."
            )
        index = indexes[name]
        if shared is None:
            leader, shared = name, index
        else:
            columns[name] = column[positions(index, shared, name, leader)]
    return shared


def _values(column: Any) -> Any:
    return column if isinstance(column, Partitioned) else np.asarray(column)


def _selected(
    columns: dict[str, Floats], index: "pd.Index[Any] | None", keep: Mask
) -> "tuple[dict[str, Floats], pd.Index[Any] | None]":
    kept = {name: column[keep] for name, column in columns.items()}
    return kept, None if index is None else index[keep]


def has_missing(column: Floats, name: str, drop: bool, may_be_infinite: bool = False) -> bool:
    # The extremes reveal NaN and infinity without a mask as long as the data.
    if not len(column) or (math.isfinite(column.min()) and math.isfinite(column.max())):
        return False
    if not may_be_infinite and (infinite := np.flatnonzero(np.isinf(column))).size:
        raise ValueError(
            f"There are infinite values in {say(name)} ({len(infinite)}, the first at position "
            f"{position(infinite[0])}). Remove those rows, or set them to {say('NaN')} and pass "
            + say("missing='drop'")
            + "."
        )
    if (absent := np.flatnonzero(np.isnan(column))).size and not drop:
        raise ValueError(
            f"There are missing values ({say('NaN')}) in {say(name)} ({len(absent)}, the first at "
            f"position {position(absent[0])}). Pass "
            + say("missing='drop'")
            + " to leave those rows out."
        )
    return bool(absent.size)


def check_weights(weights: Floats) -> None:
    if weights.min() < 0:
        raise ValueError(f"weights must not be negative, but one is {weights.min():g}.")
    if np.count_nonzero(weights > 1e-6 * weights.max()) < MIN_ROWS:
        raise ValueError(
            f"Too few observations carry weight: at least {MIN_ROWS} weights must be positive "
            "and not negligible."
        )


def check_bounds(sample: Sample) -> None:
    data, (lower, upper) = sample.observations, sample.bounds
    points = data.rows.points()
    x, sd = points.position + data.origin, data.levels.sd[points.stratum, -1]
    slack = 4 * sample.error.sd_at(np.clip(x, lower, upper), sd) + points.step
    share = points.weight[:, (x < lower - slack) | (x > upper + slack)].sum()
    allowed = 0.02 + 2 / data.effective_rows
    if share > allowed:
        # A code such as -999 is no observation.
        share -= sum(
            pile.share for pile in sample.recording.piles if not lower <= pile.value <= upper
        )
    if share > allowed or lower >= upper:
        raise ValueError(
            f"The bounds {shown(sample.given_bounds)} do not fit the data: {share:.0%} of the "
            "observations lie further outside than the error can explain. Give them in the units "
            "of the observations."
        )

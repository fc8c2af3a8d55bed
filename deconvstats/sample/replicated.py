"""From a model's arguments with a table of readings, to the same with one value per subject."""

import re
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._data.checks import as_column, index_of
from deconvstats._data.frames import column_labels
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.replicates import as_table, subject_means
from deconvstats.sample.columns import align, check_weights, has_missing
from deconvstats.sample.limits import named_limits
from deconvstats.sample.stray_columns import check_columns


def from_table(
    readings: Any, family: str | None, true_zeros: bool, options: dict[str, Any]
) -> tuple[Any, MeanError, dict[str, Any]]:
    """Each subject's mean reading, the error of those means, and the model's options for them."""
    table = as_table(readings)
    check_columns(table, column_labels(readings), "the readings")
    weights = subject_weights(options.get("weights"), len(table), index_of(readings))
    if ends := aligned_limits(options.get("censored"), len(table), index_of(readings)):
        options = options | {"censored": ends}
    index = index_of(readings)
    means, error, options = subject_means(
        table, family, options, weights, index=index, true_zeros=true_zeros
    )
    if index is None:
        return means, error, options
    return pd.Series(means, index, name=_stem(readings)), error, options


def subject_weights(given: Any, subjects: int, index: Any) -> Floats | None:
    """In the order of the subjects. One that is missing is zero, since its subject is left out."""
    if given is None:
        return None
    column = _by_subject(given, "weights", subjects, index)
    has_missing(column, "weights", drop=True)
    weights: Floats = np.nan_to_num(column).astype(np.float64)
    check_weights(weights)
    return weights


def aligned_limits(censored: Any, subjects: int, index: Any) -> list[Any] | None:
    """The two ends, each as it was given or in the order of the subjects."""
    limits = named_limits(censored).items()
    ends = [
        _by_subject(end, name, subjects, index) if np.ndim(end) else end for name, end in limits
    ]
    return ends or None


def _by_subject(given: Any, name: str, subjects: int, index: Any) -> Floats:
    columns = {"readings": np.empty(subjects), name: as_column(given, name)}
    align(columns, {"readings": index, name: index_of(given)})
    return columns[name]


def _stem(readings: Any) -> str | None:
    """What the columns' names share: "sbp" for sbp1 and sbp2, or for sbp_am and sbp_pm."""
    names = [name for name in getattr(readings, "columns", []) if isinstance(name, str)]
    for ending in (r"[\W_]*\d[\W\d_]*$", r"[\W_]+[^\W_]+$"):
        if len(stems := {re.sub(ending, "", name) for name in names}) == 1:
            return stems.pop() or None
    return None

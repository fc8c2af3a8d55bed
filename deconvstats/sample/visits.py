"""A long table's visits when nobody has named them, since a shift between them is not error."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats.errors.reading_tables import repairs
from deconvstats.errors.readings import FEWEST_REPEATED, Readings
from deconvstats.sample.subjects import Subjects

#: The gaps between sorted errors average about 1.3 of their sds. Above this, there is a shift.
_SORTED_GAP = 2.5
#: A column with more labels than this is a date or a measurement. Later rows share one visit.
_MOST_VISITS = 20
#: Nearly sorted gaps are this many times as often over twice their mean as against it.
_LOPSIDED = 4

_BY_ORDER = (
    "The readings shift with the order of each subject's rows, so that order is taken as their "
    "occasions. If it means nothing, shuffle the rows or name the true occasion."
)


def occasion_offsets(subjects: Subjects, values: Floats, when: Floats) -> Floats | None:
    """Of the occasions numbered `when`, if they clearly differ."""
    if not np.nanmax(when) or np.count_nonzero(subjects.sums(values * 0 + 1) > 1) < FEWEST_REPEATED:
        return None
    table, occasions, _ = subjects.table(values, when)
    return repairs.occasion_offsets(Readings(table), occasions)


def visits_by_order(subjects: Subjects, readings: Sequence[Floats]) -> Floats:
    """Each row's place among its subject's, if the readings shift with it. Otherwise zeros."""
    counts = pd.Series(subjects.number).groupby(subjects.number).cumcount()
    place = np.asarray(counts.clip(upper=_MOST_VISITS - 1), np.float64)
    return place * _are_visits(subjects, readings, place)


def order_notes(occasion: Any, when: Floats) -> tuple[str, ...]:
    """For the summary, if `when` came from the order of the rows."""
    return (_BY_ORDER,) if occasion is None and when.any() else ()


def visit_column(data: pd.DataFrame, subject: Any, readings: Iterable[Any]) -> Any:
    """The first column that tells each subject's rows apart, and with which the readings shift."""
    readings = list(readings)
    subjects = Subjects(subject, readings[0], "exog", drop=True)
    values = [subjects.aligned(each, "exog") for each in readings]
    values = [np.where(np.isfinite(each), each, np.nan) for each in values]
    for _, column in data.items():
        if pd.api.types.infer_dtype(column).startswith("mixed") or column.nunique() > _MOST_VISITS:
            continue
        when = subjects.labels(column, "occasion")
        distinct = (
            not np.isnan(when).any() and pd.Index(subjects.number * _MOST_VISITS + when).is_unique
        )
        if distinct and _are_visits(subjects, values, when):
            return column
    return None


def _are_visits(subjects: Subjects, readings: Sequence[Floats], when: Floats) -> bool:
    return any(occasion_offsets(subjects, each, when) is not None for each in readings) and not any(
        _sorted(subjects, each, when) for each in readings
    )


def _sorted(subjects: Subjects, values: Floats, when: Floats) -> bool:
    """Whether `when` only ranks each subject's readings, which makes error look like a shift."""
    order = np.lexsort((when, subjects.number))
    order = order[~np.isnan(values[order])]
    values, within = values[order], np.diff(subjects.number[order]) == 0
    if not within.any():
        return False
    # Visits that differ by a factor have lopsided gaps too, but their logs do not.
    scales = [values, np.log(values)] if values.min() > 0 else [values]
    return all(_one_sided(np.diff(each)[within]) for each in scales)


def _one_sided(gaps: Floats) -> bool:
    """Two errors differ symmetrically about a shift, whereas sorting cuts off one side.

    A few rows may be out of place.
    """
    gaps = gaps if gaps.mean() > 0 else -gaps
    against, beyond = np.count_nonzero(gaps < 0), np.count_nonzero(gaps > 2 * gaps.mean())
    lopsided = beyond > max(_LOPSIDED * against, against + 3 * (beyond + against) ** 0.5)
    return bool((lopsided or not against) and gaps.mean() < _SORTED_GAP * gaps.std())

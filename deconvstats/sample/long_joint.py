"""From a joint model's arguments with one row per occasion, to those with one per subject."""

from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._data.checks import index_of, one_of
from deconvstats.errors.multivariate import MultivariateNormal
from deconvstats.sample.columns import MISSING
from deconvstats.sample.joint import JointSample, aligned, named_table
from deconvstats.sample.joint_replicates import Lines, from_tables
from deconvstats.sample.joint_variables import blaming, by_variable, checked_joint_rows
from deconvstats.sample.long_table import (
    check_limits,
    check_one_row_each,
    constants,
    occasion_shifts,
    subject_limits,
    usable,
)
from deconvstats.sample.subjects import Subjects
from deconvstats.sample.visits import order_notes, visits_by_order


def checked_joint_sample(
    endog: Any, error: Any, *, subject: Any, occasion: Any, **options: Any
) -> JointSample:
    """Check a model's arguments, from a long table or not. `options` are for `aligned`."""
    if subject is not None:
        return _by_subject(endog, error, subject, occasion, options)
    check_one_row_each(error, occasion)
    return checked_joint_rows(endog, error, **options)


def _by_subject(
    endog: Any, error: Any, subject: Any, occasion: Any, options: dict[str, Any]
) -> JointSample:
    observed, names = named_table(endog)
    drop = one_of(options["missing"], "missing", MISSING) == "drop"
    subjects = Subjects(subject, endog, "endog", drop)
    numbers = np.where(np.isnan(observed).all(axis=1), np.nan, np.arange(len(observed)))
    if error is not None:
        # As weights, the rows' numbers show which were kept.
        every = np.arange(len(observed))
        rows = aligned(observed, index_of(endog), names, error, every, missing=options["missing"])
        numbers[np.isin(every, np.asarray(rows.weights), invert=True)] = np.nan
    numbers, when = usable(subjects, numbers, "endog", occasion, drop)
    values = np.where(np.isnan(numbers)[:, None], np.nan, observed[subjects.rows])
    if occasion is None:
        when = visits_by_order(subjects, list(values.T))
    own: dict[str, Any] = options | constants(subjects, options | {"censored": None})
    own |= {"missing": "drop", "censored": {}}
    for name, pair in by_variable(options["censored"], "censored", names).items():
        with blaming(name):
            own["censored"][name] = subject_limits(subjects, pair)
            if error is not None:
                check_limits(subjects, values[:, names.index(name)], pair)
    own["notes"] = order_notes(occasion, when)
    if error is None:
        tables, lines = _tables(subjects, values, when)
        return from_tables(dict(zip(names, tables, strict=True)), subjects.index, own, lines)
    place = np.asarray(rows.weights).searchsorted(np.nan_to_num(numbers))
    cov = rows.error.stack.take(place, axis=0, mode="clip")
    means, error = _averaged(subjects, values, when, cov)
    return checked_joint_rows(pd.DataFrame(means, subjects.index, list(names)), error, **own)


def _tables(subjects: Subjects, values: Floats, when: Floats) -> tuple[list[Floats], Lines]:
    """A row's values stay in one column of the tables, since their errors may be correlated."""
    # Rows go by the rank of their values, so that their order does not matter.
    order = np.lexsort(values.T)
    rank = np.where(np.isnan(values).all(axis=1), np.nan, order.argsort())
    ranks, occasions, owner = subjects.table(rank, when)
    cells = values[order][np.nan_to_num(ranks).astype(np.intp)]
    cells[np.isnan(ranks)] = np.nan
    varies = pd.DataFrame(values).groupby(subjects.number).nunique().max() > 1
    if not varies.any():
        raise ValueError(
            "No subject has two readings that differ, so the error cannot be learnt from them. "
            "Check subject=, or give the error."
        )
    tables = [
        table if varied else np.fmax.reduce(table, axis=1, keepdims=True)
        for table, varied in zip(np.moveaxis(cells, 2, 0), varies, strict=True)
    ]
    return tables, Lines(occasions, owner)


def _averaged(
    subjects: Subjects, values: Floats, when: Floats, cov: Floats
) -> tuple[Floats, MultivariateNormal]:
    """`cov` is that of each row. A subject's readings are weighted by their precision."""
    seen, variances = ~np.isnan(values), np.nan_to_num(cov.diagonal(axis1=1, axis2=2))
    # An exact reading outweighs all others.
    precision = seen / np.maximum(variances / (variances.max(axis=0) + 1e-300), 1e-18)
    totals = np.column_stack([subjects.sums(column) for column in precision.T])
    shares = precision / np.where(totals > 0, totals, 1.0)[subjects.number]
    levelled = np.column_stack([each - occasion_shifts(subjects, each, when) for each in values.T])
    means = np.column_stack([subjects.sums(column) for column in (shares * levelled).T])
    terms = (shares[:, None] * shares[..., None] * cov).reshape(len(cov), -1)
    of_means = np.column_stack([subjects.sums(column) for column in terms.T])
    error = MultivariateNormal(cov=of_means.reshape(-1, *cov.shape[1:]))
    return np.where(totals > 0, means, np.nan), error

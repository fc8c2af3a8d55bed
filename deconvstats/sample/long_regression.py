"""A regression's long table, brought to one row per subject."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._data.checks import as_column, index_of, one_of
from deconvstats._data.ties import row_order
from deconvstats.errors import ErrorModel
from deconvstats.errors.base import column_of
from deconvstats.errors.learnt import Replicates, Validation, column_names
from deconvstats.sample.columns import MISSING
from deconvstats.sample.long_table import by_subject, occasion_shifts, subject_limits, usable
from deconvstats.sample.regression import by_column, named_columns
from deconvstats.sample.subjects import Subjects
from deconvstats.sample.survey_input import with_scale
from deconvstats.sample.unseen import limits_by_name
from deconvstats.sample.visits import order_notes, visit_column, visits_by_order


def arrays_per_subject(
    exog: Any, error: Any, options: dict[str, Any], missing: str
) -> tuple[pd.DataFrame, dict[str, Any], dict[str, Any]]:
    """As `per_subject`. An array's rows are in the order of the first option that has labels."""
    frame = named_columns(exog)
    error = by_column(error, frame)
    options = options | {"censored": by_column(options["censored"], frame)}
    indexes = [index for index in map(index_of, (exog, *options.values())) if index is not None]
    if indexes and len(indexes[0]) == len(frame):
        frame = frame.set_axis(indexes[0])
    return per_subject(frame, list(frame.columns), error, options | {"missing": missing})


def per_subject(
    frame: pd.DataFrame, used: list[str], error: Any, options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any], dict[str, Any]]:
    """The `used` columns, their errors and the options.

    Those lose `subject` and `occasion`, and gain `notes` for the summary.
    """

    def column(value: Any, role: str) -> Any:
        return column_of(frame, value, role) if isinstance(value, str) else value

    options = dict(options)
    subject, occasion = (column(options.pop(k, None), k) for k in ("subject", "occasion"))
    if subject is None:
        raise ValueError("occasion= names the visits in a long table, so it needs subject= too.")
    missing = one_of(options["missing"], "missing", MISSING)
    subjects = Subjects(subject, frame, "exog", missing == "drop")
    if not isinstance(error, Mapping):
        varying = [name for name in used if subjects.varies(frame[name], name)]
        if len(varying) != 1:
            raise ValueError(
                f"Unless error names the readings, exactly one column must vary within subjects, "
                f"but these do: {varying}. Make the others constant, or pass error={{'w': None}}."
            )
        error = {varying[0]: error}
    notes: tuple[str, ...] = ()
    if occasion is None:
        readings = [column_of(frame, name, "error") for name in error]
        occasion = visit_column(frame.drop(columns=used), subject, readings)
        if occasion is not None:
            notes = (f"The readings shift with {occasion.name}, which is taken as their occasion.",)
    wide = pd.DataFrame({k: subjects.picked(frame[k], k) for k in used if k not in error})
    wide, repeated = wide.reindex(subjects.index), {}
    errors: dict[str, Any] = {}
    pairs, limits = limits_by_name(options.pop("censored", None), error), {}
    for name, model in error.items():
        values, pair = column_of(frame, name, "error"), pairs.get(name)
        if isinstance(pair, tuple | list):
            pair = [column(end, "censored") for end in pair]
        if pair is not None:
            limits[name] = subject_limits(subjects, pair)
        if model is None or (
            isinstance(model, Replicates) and column_names(model.columns) == [name]
        ):
            repeated[name] = usable(subjects, values, name, occasion, missing == "drop")
        elif isinstance(model, Replicates | Validation):
            raise TypeError(
                f"With subject=, the rows are the replicates. Give {name!r} the error None."
            )
        else:
            model = model.for_frame(frame) if isinstance(model, ErrorModel) else model
            wide[name], errors[name], own = by_subject(
                values, model, subject, occasion, {"missing": missing, "censored": pair}
            )
            notes = notes or own["notes"]
    if occasion is None and repeated:
        when = visits_by_order(subjects, [values for values, _ in repeated.values()])
        repeated = {name: (values, when) for name, (values, _) in repeated.items()}
        notes = notes or order_notes(occasion, when)
    for name, table in _tables(subjects, repeated).items():
        wide[name], errors[name] = table.mean(axis=1), Replicates(table)

    table, scale = with_scale(options.pop("replicate_weights", None))
    for name, value in options.items():
        if name != "missing" and np.ndim(value := column(value, name)):
            options[name] = subjects.picked(value, name)
    if table is not None:
        table = frame[names] if (names := column_names(table)) else table
        options["replicate_weights"] = subjects.constant_table(table, "replicate_weights"), scale
    # A subject with no reading is dropped, and any other gap has been judged already.
    return wide[used], errors, options | {"missing": "drop", "censored": limits, "notes": notes}


def _tables(
    subjects: Subjects, repeated: dict[str, tuple[Floats, Floats]]
) -> dict[str, pd.DataFrame]:
    """Readings of one row stay in one column, since their errors may be correlated.

    Of a subject with very many rows, a fair sample is kept.
    """
    if not repeated:
        return {}
    readings = [
        values - occasion_shifts(subjects, values, when) for values, when in repeated.values()
    ]
    order = row_order(*(np.nan_to_num(each) for each in readings))
    ranks = as_column(np.argsort(order), "rows")
    ranks[np.isnan(readings).all(axis=0)] = np.nan
    table, _, owner = subjects.table(ranks, np.zeros(len(ranks)))
    cells = np.nan_to_num(table[np.unique(owner, return_index=True)[1]], nan=-1).astype(np.intp)
    return {
        name: pd.DataFrame(np.append(each[order], np.nan)[cells], subjects.index)
        for name, each in zip(repeated, readings, strict=True)
    }

"""From a table of readings for each variable to a joint sample.

Each variable is read as a model of it alone would read it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices
from deconvstats._data.scale import as_scale
from deconvstats.errors.joint_readings import Occasions
from deconvstats.errors.mean_error import MeanError
from deconvstats.sample.columns import checked_rows
from deconvstats.sample.joint import JointSample
from deconvstats.sample.joint_variables import (
    blaming,
    by_variable,
    checked_joint_rows,
    needs_own_fit,
)
from deconvstats.sample.long_table import estimated_means
from deconvstats.sample.replicated import aligned_limits, subject_weights


class Lines(NamedTuple):
    """For tables that were laid out from a long one, in which a subject may take several lines."""

    #: Of each cell.
    occasions: Indices | None
    #: Each line's subject, in rising order.
    owner: Indices


def from_tables(
    tables: dict[str, Floats],
    index: "pd.Index[Any] | None",
    options: dict[str, Any],
    lines: Lines | None = None,
) -> JointSample:
    """Each table is subjects by occasions. One with a single column is of an exact variable."""
    shape = len(tables), *np.max([table.shape for table in tables.values()], axis=0)
    when, owner = lines or Lines(None, np.arange(shape[1]))
    means = np.full((owner[-1] + 1, len(tables)), np.nan)
    weights = subject_weights(options.get("weights"), len(means), index)
    occasions = Occasions(np.full(shape, np.nan), np.zeros((len(owner), len(tables))), owner)
    errors: dict[int, tuple[MeanError, dict[str, Any]]] = {}
    names, notes = tuple(tables), []
    bounds, censored = (by_variable(options.get(key), key, names) for key in ("bounds", "censored"))
    for k, (name, table) in enumerate(tables.items()):
        if table.shape[1] == 1:
            np.fmax.at(means[:, k], owner, table[:, 0])
            notes.append(f"{name} has one value for each subject, and is taken as exact.")
            continue
        with blaming(name):
            own = {
                "weights": weights,
                "censored": aligned_limits(censored.get(name), len(means), index),
            }
            means[:, k], error, own = estimated_means(table, when, owner, own)
        readings, scale = error.readings, as_scale(own.get("transform"), table)
        occasions.values[k, :, : table.shape[1]] = scale.inverse(readings.table)
        occasions.weights[readings.repeated, k] = readings.weights
        errors[k] = error, own
        notes += [f"{name}: {note}" for note in error.repairs]
    endog = means if index is None else pd.DataFrame(means, index, list(names))
    sample = checked_joint_rows(endog, occasions.error(means, tuple(notes)), **options)
    margins = dict(sample.margins)
    for k, (error, own) in errors.items():
        values = means[:, k] if index is None else pd.Series(means[:, k], index)
        given: dict[str, Any] = own | options | {"missing": "drop", "notes": ()}
        given |= {"bounds": bounds.get(names[k]), "censored": own["censored"]}
        with blaming(names[k]):
            column = replace(checked_rows(values, error, **given), name=names[k])
            if needs_own_fit(column):
                margins[k] = column
    return replace(
        sample, margins=dict(sorted(margins.items())), occasions=occasions if margins else None
    )

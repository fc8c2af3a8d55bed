"""The rows that belong to a subgroup, and all the subgroups that some covariates make."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._data.checks import as_floats
from deconvstats._wording import say, shown

#: Each group takes some milliseconds, and nobody reads a longer table.
MOST_GROUPS = 200


def members(variables: pd.DataFrame, values: Mapping[str, Any]) -> Mask:
    """A pair of numbers is a range, from the first up to but not including the second."""
    rows = np.ones(len(variables), bool)
    for name, value in values.items():
        column = _column(variables, name)
        if np.ndim(value) and pd.api.types.is_any_real_numeric_dtype(column):
            if len(value) != 2:
                raise ValueError(
                    f"A range of {name} is {say('(lower, upper)')}, but is {shown(value)}."
                )
            ends = as_floats(list(value), name)
            low, high = np.where(np.isnan(ends), [-math.inf, math.inf], ends)
            rows &= column.between(low, high, inclusive="left").to_numpy(bool)
            continue
        wanted, seen = list(value) if np.ndim(value) else [value], column.unique().tolist()
        if unseen := [each for each in wanted if each not in seen]:
            raise ValueError(
                f"No row has {name} equal to {shown(unseen[0])}. Use a value such as "
                f"{shown(seen[:10])}, or for numbers a range {say('(lower, upper)')}."
            )
        rows &= column.isin(wanted).to_numpy(bool)
    return rows


def subgroups(variables: pd.DataFrame, by: Any) -> Iterator[tuple[dict[str, Any], Indices]]:
    """The labels and the rows of each group that has any, in sorted order."""
    if not isinstance(by, Mapping):
        by = dict.fromkeys([by] if isinstance(by, str) else by)
    if not by:
        raise ValueError(f"by must name at least one covariate, from {list(variables.columns)}.")
    keys = [
        _column(variables, name) if cuts is None else _banded(_column(variables, name), cuts)
        for name, cuts in by.items()
    ]
    grouped = pd.Series(np.arange(len(variables))).groupby(keys, observed=True)
    if grouped.ngroups > MOST_GROUPS:
        raise ValueError(
            f"by gives {grouped.ngroups:,} groups, and at most {MOST_GROUPS} can be tabulated. "
            "Cut a continuous covariate into bands, as in "
            + say("by={'age': [20, 40, 60, 80]}")
            + "."
        )
    if not grouped.ngroups:
        raise ValueError("No row lies within the bands of by. Check their edges.")
    for labels, rows in grouped:
        yield dict(zip(by, labels, strict=True)), rows.to_numpy()


def _column(variables: pd.DataFrame, name: Any) -> "pd.Series[Any]":
    if not isinstance(name, str) or name not in variables.columns:
        raise ValueError(
            f"The fit has no covariate {name!r}, so it knows nothing of such groups. Choose from "
            f"{list(variables.columns)}, or fit again with it in the formula."
        )
    return variables[name]


def _banded(column: "pd.Series[Any]", cuts: Any) -> "pd.Series[Any]":
    edges: Floats = as_floats(cuts, f"The edges of {column.name}")
    if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise ValueError(f"The bands of {column.name} need two or more increasing edges.")
    labels = [f"[{low:.12g}, {high:.12g})" for low, high in itertools.pairwise(edges)]
    values = pd.Series(as_floats(column, str(column.name)), name=column.name)
    return pd.cut(values, edges.tolist(), right=False, labels=labels)

"""Conversion of users' arguments to floats, with errors that name the cause and the remedy."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._data.frames import as_pandas, foreign_index
from deconvstats._data.partitioned import Partitioned
from deconvstats._io.lending import lent_number
from deconvstats._wording import say, shown

T = TypeVar("T")

_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}


def as_floats(values: Any, name: str) -> Floats:
    """A float copy of any numeric container, with NaN for each kind of missing value."""
    values = as_pandas(values)
    if isinstance(values, pd.DataFrame):
        columns = [as_floats(column, f"{name} column {key!r}") for key, column in values.items()]
        return np.column_stack(columns) if columns else np.empty((len(values), 0))
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        raise TypeError(f"{name} must be numeric, but is categorical. Use .astype(float) first.")
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, as_floats(values.data, name))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(
            f"{name} has rows of unequal length. Pad them with {say('NaN')}."
        ) from error
    if array.dtype.kind in "fiu":
        return array.astype(np.float64)
    if array.dtype.kind != "O":
        kinds = {"b": "booleans", "c": "complex numbers", "M": "dates", "m": "durations"}
        found = kinds.get(array.dtype.kind, "text")
    else:
        missing = pd.isna(array.ravel()).reshape(array.shape)
        present = array[~missing]
        if pd.api.types.infer_dtype(present) in _NUMERIC:
            return np.where(missing, np.nan, array).astype(np.float64)
        odd = next((v for v in present if type(v) not in (int, float)), present[0])
        found = f"text such as {odd!r}" if isinstance(odd, str) else f"a {type(odd).__name__}"
    raise TypeError(
        f"{name} must be numeric, but holds {found}. Pass {say('a list, array or Series')} of "
        f"numbers; {say('pd.to_numeric')} converts text."
    )


def _refuse_name(values: Any, name: str) -> None:
    if isinstance(values, str):
        raise TypeError(
            f"{name} is the text {values!r}. A column name works only with {say('from_formula')}; "
            f"otherwise pass the column itself, as in data[{values!r}]."
        )


def as_column(values: Any, name: str) -> Floats:
    """One value per row. A memory-mapped or lent array is viewed rather than copied."""
    _refuse_name(values, name)
    if isinstance(values, Partitioned):
        return cast(Floats, values)
    if lent_number(values) is not None:
        return np.asarray(values).view()
    mapped = isinstance(values, np.memmap) and values.dtype.kind in "fiu"
    column = values.view(np.ndarray) if mapped else as_floats(values, name)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise ValueError(
            f"{say(name)} must be one-dimensional, but has shape {shown(column.shape)}. Pass "
            f"a single column; for repeated readings of each subject, {say('use from_replicates')}."
        )
    return column


def as_labels(values: Any, name: str) -> "tuple[Floats, pd.Index[Any]]":
    """Each row's number among the sorted labels, with NaN for a missing one, and those labels."""
    _refuse_name(values, name)
    values = as_pandas(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series):
        if np.ndim(values) != 1:
            raise ValueError(
                f"{name} must hold one label for each row, but has shape {shown(np.shape(values))}."
            )
        values = pd.Series(values)
    codes, labels = pd.factorize(values, sort=True)
    return np.where(codes < 0, np.nan, codes), pd.Index(labels, name=values.name)


def index_of(values: Any) -> "pd.Index[Any] | None":
    """The labels of the rows, if they have any."""
    return values.index if isinstance(values, pd.Series | pd.DataFrame) else foreign_index(values)


def point_labels(points: Any) -> "pd.Index[Any] | None":
    """The labels for one answer per value. Those of a grid's rows are too few."""
    index = index_of(points)
    return index if index is not None and len(index) == np.size(points) else None


def name_of(values: Any) -> str | None:
    values = as_pandas(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return str(values.columns[0])
    return (
        str(values.name)
        if isinstance(values, pd.Series | Partitioned) and values.name is not None
        else None
    )


def positive(value: Any, name: str, below: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {say(type(value).__name__)}.")
    if not 0 < float(value) < below:
        wanted = "positive and finite" if below == math.inf else f"between 0 and {below:g}"
        raise ValueError(f"{name} must be {wanted}, but is {shown(value)}.")
    return float(value)


def whole(value: Any, name: str, least: int, most: int) -> int:
    """A count. Floats such as 3.0 pass, because R's numbers are floats."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {say(type(value).__name__)}.")
    number = float(value)
    if not (least <= number <= most and number.is_integer()):
        raise ValueError(
            f"{name} must be a whole number from {least} to {most:,}, but is {shown(value)}."
        )
    return int(number)


def one_of(value: Any, name: str, choices: Iterable[str]) -> str:
    """The choice that `value` names, in any letter case."""
    choices = list(choices)
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    problem = ValueError if isinstance(value, str) else TypeError
    raise problem(f"{name} must be one of {', '.join(map(repr, choices))}, but is {shown(value)}.")


def look_up(value: Any, name: str, table: Mapping[str, T]) -> T:
    return table[one_of(value, name, table)]

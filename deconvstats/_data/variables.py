"""Finds what a formula names, in its data and among the caller's own names."""

import functools
import sys
from collections.abc import Callable, Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from deconvstats._data.alignment import in_order, label_order
from deconvstats._data.checks import as_floats, index_of
from deconvstats._data.expressions import Names, names_in
from deconvstats._data.frames import as_pandas, frame_columns
from deconvstats._data.parsing import explained, factors_of, parsed_sides

_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal"}


def callers_names() -> dict[str, Any]:
    """What a formula may name, where the function that calls this one was called."""
    inner = sys._getframe(2)  # noqa: SLF001 - documented, despite its name
    names, outer = dict(inner.f_locals), inner.f_back
    # A comprehension or an inner function does not hold the names that only its formula uses.
    while outer is not None:
        if any(constant is inner.f_code for constant in outer.f_code.co_consts):
            inner, names = outer, {**outer.f_locals, **names}
        outer = outer.f_back
    return inner.f_globals | names


def formula_names(formula: str) -> Names:
    with explained(formula, None):
        return names_in(factor for side in parsed_sides(formula) for factor in factors_of(side))


def variables_in(formula: str, data: pd.DataFrame, namespace: Mapping[str, Any]) -> pd.DataFrame:
    """The columns that a formula reads, those from outside the frame included."""
    return gathered(formula_names(formula), data, namespace).variables


class Gathered(NamedTuple):
    variables: pd.DataFrame
    #: The caller's functions and constants.
    context: dict[str, Any]
    #: The caller's other frames, and dicts or objects with columns in them.
    holders: dict[str, Any]


def gathered(names: Names, data: pd.DataFrame, namespace: Mapping[str, Any]) -> Gathered:
    variables = data[[name for name in data.columns if name in names.read]]
    if variables.columns.has_duplicates:
        twice = variables.columns[variables.columns.duplicated()][0]
        raise ValueError(f"The data have two columns named {twice!r}. Rename or drop one.")
    # A number that happens to be called C or scale does not hide that function.
    context = {name: namespace[name] for name in names.called if callable(namespace.get(name))}
    holders = {}
    for name in sorted(names.read.difference(data.columns).intersection(namespace)):
        value = namespace[name]
        if (column := _as_variable(value, data.index, name)) is not None:
            variables = variables.assign(**{name: column})
        elif _holds_columns(value, names.members.get(name, set()), len(data)):
            holders[name] = value
        elif not (value is np and name == "np"):
            context[name] = value
    return Gathered(variables, context, holders)


def held_columns(
    holders: dict[str, Any], index: "pd.Index[Any]", complete: Any, labels: "pd.Index[Any]"
) -> dict[str, Any]:
    """Stand-ins for the holders, whose columns have the data's complete rows, so labelled."""

    def stand_in(value: Any, name: str) -> Any:
        if (column := _as_variable(value, index, name)) is not None:
            return pd.Series(column[complete], labels)
        if isinstance(value, Mapping) or frame_columns(value) is None:
            return value
        table = in_order(value, index, name, "the formula's data")
        return as_pandas(table)[complete].set_axis(labels)

    return {
        name: stand_in(value, name)
        if isinstance(value, pd.DataFrame)
        else _Holder(value, lambda member, name=name: stand_in(member, name))  # type: ignore[misc]
        for name, value in holders.items()
    }


def keeping_rows(context: Mapping[str, Any], labels: "pd.Index[Any]") -> dict[str, Any]:
    """formulaic takes a function's result by position, but pandas sorts what it has matched."""

    def in_place(function: Any, name: str) -> Any:
        if isinstance(function, ModuleType):
            return _Holder(function, lambda member: in_place(member, f"A function of {name}"))
        if not isinstance(function, FunctionType | MethodType | functools.partial):
            return function

        @functools.wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            result = function(*arguments, **options)
            if (own := index_of(result)) is None or own.equals(labels):
                return result
            order, result = label_order(own, labels), as_pandas(result)
            if not own.equals(pd.RangeIndex(len(labels))) or own.name is not None:
                return result if order is None else result.iloc[order]
            if order is not None:
                raise ValueError(
                    f"{name} gives rows numbered from 0, which may be their labels or their "
                    "positions. Let it return an array, or keep the index of its argument."
                )
            return result.set_axis(labels)

        return call

    return {name: in_place(value, name) for name, value in context.items()}


class _Holder:
    def __init__(self, holder: Any, change: Callable[[Any], Any]) -> None:
        self._holder, self._change = holder, change

    def __getitem__(self, key: Any) -> Any:
        return self._change(self._holder[key])

    def __getattr__(self, name: str) -> Any:
        return self._change(getattr(self._holder, name))


def _as_variable(value: Any, index: "pd.Index[Any]", name: str) -> Any:
    """Its values in the order of `index`, or None if it is no column."""
    if frame_columns(value) is not None:
        return None
    column = as_pandas(value)
    if isinstance(column, pd.Series) and index_of(value) is not None:
        return in_order(column, index, name, "the formula's data").array
    one_per_row = hasattr(column, "__len__") and np.shape(column) == (len(index),)
    return pd.Series(column).array if one_per_row else None


def _holds_columns(value: Any, members: set[Any], rows: int) -> bool:
    if not isinstance(value, Mapping) and frame_columns(value) is not None:
        return True
    if isinstance(value, Mapping):
        held = [value.get(key) for key in members]
    elif isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        held = [value[key] for key in members if isinstance(key, int) and key < len(value)]
    else:
        held = [getattr(value, key, None) for key in members if isinstance(key, str)]
    return any(index_of(x) is not None or getattr(x, "shape", ()) == (rows,) for x in held)


def complete_rows(variables: pd.DataFrame, names: Names) -> tuple[pd.DataFrame, Any]:
    """The complete rows, since center() must not see the others, in types that formulaic knows."""
    complete = variables.notna().all(axis=1).to_numpy()
    plain = variables[complete]
    # The caller's functions may match by label, but formulaic cannot take labels that repeat.
    plain = plain.copy() if plain.index.is_unique else plain.reset_index(drop=True)
    for name, column in plain.items():
        kind = pd.api.types.infer_dtype(column)
        if kind == "categorical":
            plain[name] = column.cat.remove_unused_categories()
        elif kind in _NUMERIC and name not in names.categorical:
            plain[name] = as_floats(column, str(name))
        elif kind in ("boolean", "string"):
            plain[name] = column.astype(bool if kind == "boolean" else object)
    return plain, complete

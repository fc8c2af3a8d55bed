"""Other libraries' frames and columns as pandas': xarray's, and all that narwhals knows."""

import sys
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._data.partitioned import NEEDS_EVERY_ROW, Partitioned, is_dask

_FAMILIAR = (
    *(np.ndarray, np.generic, pd.Series, pd.DataFrame, pd.Index, Partitioned),
    *(float, int, str, list, tuple, dict, type(None)),
)


def as_pandas(values: Any, columns: Collection[str] | None = None) -> Any:
    """A frame or a column as pandas', and anything else unchanged. Only `columns` need be read.

    Rows without labels are numbered, so ask `foreign_index` of the original whether it has any.
    """
    if is_xarray(values, "Dataset"):
        return _dataset(values, columns)
    if is_xarray(values):
        _refuse_chunked(values)
        return values.to_pandas() if values.ndim in (1, 2) else values.to_numpy()
    if (wrapped := _wrapped(values)) is None:
        return values
    if not hasattr(wrapped, "columns"):
        return _column(wrapped)
    names = wrapped.collect_schema().names()
    # One column is read in any case, since it gives the number of rows.
    chosen = [name for name in names if columns is None or name in columns] or names[:1]
    wrapped = wrapped.select(chosen)
    wrapped = wrapped.collect() if hasattr(wrapped, "collect") else wrapped
    return pd.DataFrame({name: _column(wrapped[name]) for name in chosen})


def foreign_index(values: Any) -> "pd.Index[Any] | None":
    """The rows' labels. Polars and Arrow have none, nor has an xarray dimension by default."""
    if is_dask(values):  # Its labels are compared when its partitions are read.
        return None
    if is_xarray(values, "Dataset"):
        return _cells(values[list(values.data_vars)[:1]]) if values.indexes else None
    index: pd.Index[Any] | None = None
    if is_xarray(values):
        index = values.indexes.get(values.dims[0]) if values.ndim else None
    elif (wrapped := _wrapped(values)) is not None and wrapped.implementation.is_pandas_like():
        index = wrapped.to_pandas().index
    return index


def frame_columns(values: Any) -> list[Any] | None:
    """The names of a frame's columns, or None if it is no frame. A dict of columns is one."""
    if is_xarray(values, "Dataset"):
        return list(values.variables)
    if isinstance(values, pd.DataFrame | Mapping):
        return list(values)
    wrapped = _wrapped(values)
    return wrapped.collect_schema().names() if hasattr(wrapped, "collect_schema") else None


def column_labels(table: Any) -> list[Any] | None:
    """Of the columns that `as_pandas` gives, if they are the user's."""
    if is_xarray(table, "Dataset"):
        return list(table.data_vars)
    if is_xarray(table) and table.ndim == 2 and table.dims[1] in table.indexes:
        return list(table.indexes[table.dims[1]])
    return None if is_dask(table) and table.ndim == 1 else frame_columns(table)


def is_xarray(values: Any, kind: str = "DataArray") -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(values, getattr(xarray, kind))


def _refuse_chunked(array: Any) -> None:
    """xarray would gather what Dask holds for it."""
    if array.chunks:
        raise ValueError(
            NEEDS_EVERY_ROW.format("An xarray that Dask holds") + " Give them the array's .data."
        )


def _wrapped(values: Any) -> Any:
    if isinstance(values, _FAMILIAR):
        return None
    if is_dask(values):
        raise ValueError(NEEDS_EVERY_ROW.format("This"))
    import narwhals.stable.v2 as nw

    wrapped = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.DataFrame | nw.LazyFrame | nw.Series):
        return wrapped
    if hasattr(values, "__arrow_c_stream__") and hasattr(values, "schema"):  # A record batch.
        return nw.from_arrow(values, backend="pyarrow")
    return None


def _column(column: Any) -> "pd.Series[Any]":
    """Through NumPy, since polars' own conversion needs pyarrow."""
    import narwhals.stable.v2 as nw

    values: Any
    if column.implementation.is_pandas_like():
        return pd.Series(column.to_pandas())
    if column.dtype in (nw.Categorical, nw.Enum):
        ordered = nw.is_ordered_categorical(column)
        levels = column.cat.get_categories().to_list() if ordered else None
        values = pd.Categorical(column.to_list(), levels, ordered)
    elif column.dtype.is_integer() and column.null_count():  # Floats would merge long identifiers.
        values = pd.array(column.to_list())
    else:
        values = column.to_numpy()
    return pd.Series(values, name=column.name or None)


def _dataset(dataset: Any, columns: Collection[str] | None) -> pd.DataFrame:
    """A row for each cell of the variables that are read. A coordinate can be named as they can."""
    own = list(dataset.data_vars)
    names = own if columns is None else [name for name in dataset.variables if name in columns]
    read = dataset[names or own[:1]]
    if not names:
        return pd.DataFrame(index=_cells(read))
    for name in names:
        _refuse_chunked(read[name])
    frame = read.to_dataframe(_dimensions(read))
    levels = {name: frame.index.get_level_values(name) for name in frame.index.names}
    return pd.DataFrame(frame.assign(**{k: levels[k] for k in names if k in levels})[names])


def _dimensions(dataset: Any) -> list[Any]:
    return list(dict.fromkeys(dim for name in dataset.variables for dim in dataset[name].dims))


def _cells(dataset: Any) -> "pd.Index[Any]":
    """Their labels, for which no value is read."""
    index: pd.Index[Any] = dataset.coords.to_index(_dimensions(dataset))
    return index

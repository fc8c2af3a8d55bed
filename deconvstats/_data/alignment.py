"""Rows that have labels are matched by them, and other rows by position."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Indices
from deconvstats._data.checks import index_of
from deconvstats._data.frames import as_pandas, is_xarray


def label_order(own: "pd.Index[Any]", wanted: "pd.Index[Any]") -> Indices | None:
    """Where each wanted label is among `own`, or None if that is in doubt."""
    # Two frames put end to end repeat their labels, and a new column for them does not.
    if not own.is_unique or (len(own) == len(wanted) and not wanted.is_unique):
        return None
    order = own.get_indexer(wanted)
    return None if (order < 0).any() else order


def positions(
    own: "pd.Index[Any] | None", wanted: "pd.Index[Any] | None", name: str, leader: str
) -> Indices | slice:
    """What puts the rows of `name` in the order of those of `leader`."""
    if own is None or wanted is None or own.equals(wanted):
        return slice(None)
    if (order := label_order(own, wanted)) is None:
        raise ValueError(
            f"The index of {name} does not match the index of {leader}. Take both from one "
            "DataFrame, or pass .to_numpy() to match rows by position."
        )
    return order


def in_order(values: Any, wanted: "pd.Index[Any] | None", name: str, leader: str) -> Any:
    """`values` at the wanted labels, as pandas', if both have labels."""
    if (own := index_of(values)) is None:
        return values
    values, order = as_pandas(values), positions(own, wanted, name, leader)
    return getattr(values, "iloc", values)[order]


def paired(values: Any, like: Any, name: str, leader: str) -> Any:
    """`values` in the order of `like`, cell by cell. Either may be a number, or a grid."""
    if not (is_xarray(values) and is_xarray(like) and set(values.dims) == set(like.dims)):
        return in_order(values, index_of(like), name, leader)
    orders = {
        dim: positions(values.indexes.get(dim), like.indexes.get(dim), name, leader)
        for dim in like.dims
    }
    return values.isel(orders).transpose(*like.dims)


def as_frame(
    data: Any, columns: Collection[str] | None = None, beside: Iterable[Any] = ()
) -> pd.DataFrame:
    """From any frame, a dict of columns or of single values, or one row as `df.iloc[0]` gives.

    Only `columns` need be read. Rows without labels take those of the first of `beside` that has
    any, so that the two are matched by position.
    """
    if isinstance(data, pd.DataFrame):
        return data
    data = data.to_dict() if isinstance(data, pd.Series) else joined(data)
    frame = as_pandas(data, columns)
    if isinstance(frame, Mapping):
        own = {name: _bare(column) for name, column in frame.items()}
        frame = pd.DataFrame(own, None if any(map(np.ndim, own.values())) else [0])
    frame = pd.DataFrame(frame)
    if index_of(data) is None:
        for index in map(index_of, beside):
            if index is not None and len(index) == len(frame):
                return frame.set_axis(index)
    return frame


def joined(columns: Any) -> Any:
    """A dict that holds labelled columns as a frame, so that its rows are matched by them too."""
    if not isinstance(columns, Mapping) or is_xarray(columns, "Dataset"):
        return columns
    indexes = {name: index_of(column) for name, column in columns.items()}
    if not (labelled := [index for index in indexes.values() if index is not None]):
        return columns
    own = {k: _bare(v) if indexes[k] is None else as_pandas(v) for k, v in columns.items()}
    positional = any(np.ndim(own[name]) for name, index in indexes.items() if index is None)
    return pd.DataFrame(own, labelled[0] if positional else None)


def _bare(column: Any) -> Any:
    """Without the numbers that `as_pandas` gives to rows, which are no labels."""
    column = as_pandas(column)
    return column.array if isinstance(column, pd.Series) else column

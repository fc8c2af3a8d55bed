"""The one way in which rows are summarised: block by block, in memory, on disk or under Dask."""

import functools
import operator
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from deconvstats._arrays import Floats, Function
from deconvstats._data.partitioned import BLOCK, Partitioned

T = TypeVar("T")

# A worker adds this many summaries at once. They can be tables of some tens of megabytes.
_FAN_IN = 4


def summed(summary: Callable[..., T], first: Floats, *columns: Any) -> T:
    """The sum, in order, of `summary(number, *blocks)`. A number or None is shared by all rows.

    `summary` may be sent to workers, so it must not refer to the whole columns.
    """
    if isinstance(first, Partitioned):
        return _summed_by_dask(summary, [first, *columns])
    if len(first) <= BLOCK:
        return summary(0, first, *columns)
    parts = (
        summary(number, *(x[rows] if np.ndim(x) else x for x in (first, *columns)))
        for number, rows in enumerate(blocks(len(first)))
    )
    return functools.reduce(operator.add, parts)


def blocks(length: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, length, BLOCK)]


def mapped(function: Function, column: Any) -> Floats:
    """By a function that takes each value on its own."""
    values: Any = column.mapped(function) if isinstance(column, Partitioned) else function(column)
    return values  # type: ignore[no-any-return]


def thinned(column: Floats) -> Floats:
    """In memory: all the rows if they fit in a block, and otherwise a block of them."""
    return column[:: len(column) // (BLOCK + 1) + 1]


def _summed_by_dask(summary: Callable[..., T], columns: list[Any]) -> T:
    import dask.array

    da: Any = dask.array

    def of_block(*arrays: Any, block_id: tuple[int]) -> Any:
        return _boxed(summary(block_id[0], *arrays))

    arrays = [x.array.rechunk(BLOCK, method="tasks") if np.ndim(x) else x for x in columns]
    # A name of its own saves Dask from hashing the function.
    name, meta = f"summary-{uuid.uuid4().hex}", np.empty(0, object)
    parts = da.map_blocks(of_block, *arrays, name=name, chunks=(1,), meta=meta)
    total = da.reduction(
        parts, _add, _add, dtype=object, split_every=_FAN_IN, keepdims=True, meta=meta
    )
    found: T = total.compute()[0]
    return found


def _add(parts: Any, **options: Any) -> Any:
    return _boxed(functools.reduce(operator.add, parts))


def _boxed(value: object) -> Any:
    box = np.empty(1, object)
    box[0] = value
    return box

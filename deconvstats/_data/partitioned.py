"""A column that Dask holds, which behaves as an array in all that needs no rows in memory.

Arithmetic and masks stay lazy. Sums and extremes are computed on the active scheduler, a strided
subsample is gathered, and anything that would gather the rest raises an error.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._io.withheld import Absent

#: Summaries are made of this many rows at a time, wherever the rows are, so that they agree.
BLOCK = 1 << 20

NEEDS_EVERY_ROW = (
    "{} needs every row in memory, and Dask data are never gathered. Call .compute() on them, or "
    "on a sample. DeconvKDE, DeconvCDF and DeconvMLE can read observations, sds and weights "
    "partition by partition."
)


def is_dask(values: object) -> bool:
    return type(values).__module__.startswith(("dask.", "dask_expr."))


class Unread(Absent):
    """A Dask array or Series as the user gave it. Its length may not be known yet."""

    shape, why = (0,), NEEDS_EVERY_ROW.format("This")

    def __init__(self, collection: Any) -> None:
        self.collection = collection

    @classmethod
    def of(cls, collection: Any, checked: Callable[[Any], Any]) -> "Unread":
        """`checked` gives a partition's values as floats, when it is read."""
        if not hasattr(collection, "map_partitions"):
            return cls(collection.map_blocks(checked, meta=np.empty((0,) * collection.ndim)))

        def labelled(part: Any) -> "pd.Series[float]":
            return pd.Series(checked(part), part.index)

        return cls(collection.map_partitions(labelled, meta=(None, np.float64)))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or any(np.ndim(x) for x in inputs if x is not self):
            self.refuse()
        return Unread(ufunc(*(self.collection if x is self else x for x in inputs)))

    def __repr__(self) -> str:
        return "<Dask column>"


class Partitioned(Absent):
    """The columns of one sample have the same partitions, whose lengths are known."""

    why = NEEDS_EVERY_ROW.format("This")

    def __init__(
        self, array: Any, name: str | None = None, extremes: Sequence[float] | None = None
    ) -> None:
        """Pass the `extremes` if they are known, which saves a reading."""
        self.array, self.name, self.shape, self.size = array, name, array.shape, array.size
        if extremes is not None:
            vars(self)["_extremes"] = extremes

    @cached_property
    def _extremes(self) -> Sequence[float]:
        import dask

        return list(map(float, dask.compute(self.array.min(), self.array.max())))  # type: ignore[attr-defined,no-untyped-call]

    def min(self) -> float:
        return self._extremes[0]

    def max(self) -> float:
        return self._extremes[1]

    def sum(self) -> Any:
        return self.array.sum().compute()

    def all(self) -> bool:
        return self.min() > 0 or bool(self.array.all().compute())

    def mapped(self, function: Callable[[Any], Any]) -> "Partitioned":
        """By a function that takes each value on its own to a float."""
        return Partitioned(self.array.map_blocks(function, meta=np.empty(0)))

    @cached_property
    def _counts(self) -> tuple[int, ...]:
        """Of a mask: the rows that it keeps in each partition."""
        counts = self.array.map_blocks(np.sum, keepdims=True, chunks=(1,), meta=np.empty(0, int))
        return tuple(counts.compute().tolist())

    def __getitem__(self, rows: Any) -> Any:
        match rows:
            case slice(start=None, stop=None, step=None):
                return self
            case slice(step=int()) if len(range(len(self))[rows]) <= BLOCK:
                return self.array[rows].compute()
            case int():
                return self.array[rows].compute()
            case Partitioned():
                return rows.kept_of(self.array)
        return self.refuse()

    def kept_of(self, array: Any) -> "Partitioned":
        """The rows where this mask holds."""
        options = {"chunks": (self._counts,), "meta": np.empty(0, array.dtype)}
        return Partitioned(array.map_blocks(np.ndarray.__getitem__, self.array, **options))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            self.refuse()
        arrays = [x.array if isinstance(x, Partitioned) else x for x in inputs]
        if ufunc is np.matmul:
            return (arrays[0] * arrays[1]).sum().compute()
        return Partitioned(ufunc(*arrays))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        import dask.array as da

        if function in (np.ndim, np.shape, np.size):
            return getattr(self, function.__name__)
        # Rows are complete by the time that anything asks for extremes without NaN.
        if function in (np.min, np.nanmin, np.max, np.nanmax):
            rows = self[options.get("where", slice(None))]
            found = [options["initial"]] if "initial" in options else []
            least = function in (np.min, np.nanmin)
            found += [rows.min() if least else rows.max()] if len(rows) else []
            return (min if least else max)(found)
        if function is np.count_nonzero:
            return int(self.sum())
        if function is np.flatnonzero:
            return self.kept_of(da.arange(len(self), chunks=self.array.chunks))
        if function is np.broadcast_to and args[1] == self.shape:
            return self
        return self.refuse()

    def __repr__(self) -> str:
        return f"<Dask column of {len(self):,} rows>"

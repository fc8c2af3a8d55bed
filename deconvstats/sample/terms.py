"""A regression's columns, as functions of the covariates' true values."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices, Mask, even
from deconvstats._data.alignment import as_frame
from deconvstats._data.checks import as_floats
from deconvstats._data.design import Design
from deconvstats._io.storage import Savable, State, fields_of
from deconvstats._io.withheld import PerRow
from deconvstats._wording import say
from deconvstats.sample.aliased import Aliased, as_sums, estimable_columns, unseen

T = TypeVar("T")
Terms = Callable[[pd.DataFrame], Any]

_ROW_BY_ROW = (
    "must be computed from each row alone, since the fit tries other true values in it. Put any "
    "other column that it needs in the data, and give any mean or sd as a number."
)


@dataclass(frozen=True, eq=False)
class ModelColumns(PerRow, Savable, saved_as="ModelColumns"):
    names: Sequence[str]
    #: The columns at the readings, and the variables that they are made from.
    matrix: Floats
    variables: pd.DataFrame
    #: What makes the columns: a formula, a function, or neither if they are the variables.
    design: Design | None = None
    terms: Terms | None = None
    #: Whether a function made them. A file holds no functions.
    coded: bool = False
    aliased: Aliased = field(default_factory=dict)
    #: The weightless rows that would need one of the aliased columns, if there are such columns.
    unseen: Mask | None = None

    def estimable(self, every: Floats, used: Mask, mismeasured: Sequence[str]) -> "ModelColumns":
        """Without a formula's columns that only unused rows tell of. `every` has all the rows."""
        if self.design is None or not self.matrix.shape[1] <= used.sum() < len(every):
            return self
        kept = estimable_columns(every, self.matrix[used])
        aliased = as_sums(self.matrix[used], kept, self.names)
        if not aliased or not set(aliased).isdisjoint(mismeasured):
            return self
        rows = unseen(pd.DataFrame(self.matrix, columns=list(self.names)), aliased).any(axis=1)
        names, matrix = tuple(self.names[k] for k in kept), self.matrix[:, kept]
        return replace(self, names=names, matrix=matrix, aliased=aliased, unseen=rows.to_numpy())

    def known(self, values: Floats) -> Floats:
        """One for each row, with NaN where the fit does not know the row's category."""
        return values if self.unseen is None else np.where(self.unseen, np.nan, values)

    def at(self, data: pd.DataFrame) -> Floats:
        """The columns at new rows, NaN where they are undefined or the fit saw no such rows."""
        if self.design is None or not self.aliased:
            return self._columns(data)
        design = self.design.matrix(data)
        rows = unseen(design, self.aliased).to_numpy().any(axis=1, keepdims=True)
        return np.where(rows, np.nan, design[list(self.names)])

    def _columns(self, data: pd.DataFrame) -> Floats:
        if self.design is not None:
            design = self.design.matrix(data)
            return np.asarray(design[list(self.names)] if self.aliased else design, np.float64)
        if self.coded and self.terms is None:
            raise ValueError(
                "A saved fit holds no code, so it cannot apply a function that made its columns to "
                f"new data. Use {say('from_formula')}, or keep the fit with {say('pickle')}."
            )
        if absent := [name for name in self.variables if name not in data.columns]:
            raise ValueError(f"The new data lack the columns {absent}.")
        own = data[list(self.variables)]
        return as_floats(own if self.terms is None else columns_from(self.terms, own), "exog")

    def with_values(self, rows: Indices, values: Mapping[str, Any]) -> Floats:
        """The columns at these rows, if some variables had other values."""
        columns = self._columns(self.variables.iloc[rows].reset_index(drop=True).assign(**values))
        if self.design is None:
            return columns
        # The others may have been made from all the rows, as I(age - age.mean()) is.
        entered = [not set(sources).isdisjoint(values) for sources in self._sources.values()]
        return columns if all(entered) else np.where(entered, columns, self.matrix[rows])

    def check_row_by_row(self, mismeasured: Sequence[str]) -> None:
        """A term that reads other rows, or a column from outside, is wrong at the true values."""
        if self.is_plain(mismeasured):
            return
        # The rows change places, and each variable loses its extremes and its centre.
        readings = self.variables[list(mismeasured)].to_numpy(np.float64)
        ends = np.argsort(readings, axis=0)[[0, -2, -1]]
        rows = np.delete(np.arange(len(readings)), ends.ravel())[::-1]
        try:
            again = self.with_values(rows, dict(zip(mismeasured, readings[rows].T, strict=True)))
            wrong = self._changed(again, rows, 1e-9)
        except (ValueError, LookupError) as error:
            raise ValueError(f"Each term {_ROW_BY_ROW} On fewer rows: {error}") from error
        if len(wrong) and len(wrong := np.intersect1d(wrong, self.held(mismeasured)[0])):
            raise ValueError(f"{self.names[wrong[0]]} {_ROW_BY_ROW}")

    def _changed(self, columns: Floats, rows: Indices, tolerance: float) -> Indices:
        """Which columns are undefined, or not what they are at these rows' readings."""
        close = np.abs(columns - self.matrix[rows]) <= tolerance * np.abs(self.matrix).max(axis=0)
        return np.flatnonzero(~close.all(axis=0))

    def is_plain(self, mismeasured: Sequence[str]) -> bool:
        """Whether each of these variables is a column, and enters no other."""
        if self.design is None:
            return not self.coded or all(map(self._passes_through, mismeasured))
        return all(
            name in mismeasured or not set(sources).intersection(mismeasured)
            for name, sources in self._sources.items()
        )

    def _passes_through(self, name: str) -> bool:
        """Whether the function only copies this variable, which spares calling it at every node."""
        if self.terms is None or name not in self.names:
            return False
        if name not in self._copied:
            # Each row's value is mirrored, and three times as far out.
            x = self.variables[name].to_numpy(np.float64)
            expected, x = self.matrix.copy(), 4 * x.mean() - 3 * x
            expected[:, list(self.names).index(name)] = x
            try:
                found = self.with_values(np.arange(len(x)), {name: x})
            except ValueError:  # A spline basis refuses to extrapolate.
                found = self.matrix
            self._copied[name] = np.array_equal(found, expected)
        return self._copied[name]

    @cached_property
    def _copied(self) -> dict[str, bool]:
        return {}

    @property
    def _sources(self) -> dict[str, Sequence[str]]:
        """The variables that each of a formula's columns is made from."""
        assert self.design is not None
        pairs = zip(self.design.names, self.design.sources, strict=True)
        return {name: sources for name, sources in pairs if name not in self.aliased}

    def held(self, mismeasured: Sequence[str]) -> tuple[Indices, Floats]:
        """Which columns these variables enter; and all the columns, with those held constant."""
        if self.is_plain(mismeasured):
            varying = np.array([list(self.names).index(name) for name in mismeasured])
            return varying, np.delete(self.matrix, varying, axis=1)
        # Off centre, where neither center(x) nor I(x > 0) is likely to vanish.
        levels = {name: self.variables[name].quantile(0.8) for name in mismeasured}
        matrix = self.with_values(rows := np.arange(len(self.matrix)), levels)
        return self._changed(matrix, rows, 1e-12), matrix

    def is_curved(self, name: str) -> bool:
        """Whether any column is not linear in this variable."""
        if self.is_plain([name]):
            return False
        x = even(self.variables[name].min(), self.variables[name].max(), 5)
        columns = self.with_values(np.zeros(len(x), np.intp), {name: x})
        return bool((np.abs(np.diff(columns, 2, axis=0)) > 1e-6 * np.ptp(columns, axis=0)).any())

    def domain(self, name: str) -> tuple[float, float]:
        """Where the columns are defined, as log(x) is above zero. The true values lie there."""
        if self.is_plain([name]):
            return -math.inf, math.inf
        low, middle, high = self.variables[name].quantile([0.0, 0.5, 1.0])
        reach = (high - low) * np.geomspace(1e-3, 10, 100)
        x = np.unique(np.r_[low - reach, even(low, high, 200), high + reach, 0.0, 1.0])
        try:
            defined = np.isfinite(self.with_values(np.zeros(len(x), np.intp), {name: x})).all(1)
        except ValueError:  # A spline basis refuses to extrapolate.
            return float(low), float(high)
        below, above = x[~defined & (x < middle)], x[~defined & (x > middle)]
        lower = x[x > below.max()].min() if len(below) else -math.inf
        upper = x[x < above.min()].max() if len(above) else math.inf
        return 0.0 if 0 in below[-1:] else float(lower), 1.0 if 1 in above[:1] else float(upper)

    def select(self, rows: Indices) -> "ModelColumns":
        return replace(self, matrix=self.matrix[rows], variables=self.variables.iloc[rows])

    def rowless_state(self) -> State:
        return super().rowless_state() | {"variables": pd.DataFrame(columns=self.variables.columns)}

    def saved_state(self) -> State:
        return fields_of(self) | {"terms": None}


def columns_from(terms: Terms, variables: pd.DataFrame) -> pd.DataFrame:
    with np.errstate(all="ignore"):
        columns = as_frame(terms(variables.copy()))
    if len(columns) != len(variables):
        raise ValueError(f"terms gave {len(columns)} rows for {len(variables)}. Keep every row.")
    return columns


def where_defined(read: Callable[[pd.DataFrame], T], frame: pd.DataFrame, names: list[str]) -> T:
    """An error can carry a reading below zero, where log(x) is not defined though X's log is."""
    try:
        return read(frame)
    except ValueError:
        floors = {name: frame[name][frame[name] > 0].min() for name in names}
        return read(frame.assign(**{k: frame[k].clip(lower=v) for k, v in floors.items()}))

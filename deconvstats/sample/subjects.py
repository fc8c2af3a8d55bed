"""The subjects of a long table, which has one row per reading."""

import math
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices
from deconvstats._data.checks import as_column, as_floats, as_labels, index_of
from deconvstats._data.frames import as_pandas
from deconvstats._wording import say, shown
from deconvstats.sample.columns import align, has_missing

#: A table of readings is at most this many times as wide as the mean subject needs, or this wide.
_WIDTH_OVER_MEAN, _LEAST_WIDTH = 4, 16


class Subjects:
    """In the order of their labels. Columns are matched with the rows of `like`, by any index."""

    def __init__(self, subject: Any, like: Any, role: str, drop: bool) -> None:
        self._rows, self._role, self._drop = index_of(like), role, drop
        self._length = len(like)
        if self._rows is None:
            self._rows = index_of(subject)
        codes, self.index = as_labels(subject, "subject")
        codes = codes[self._order(subject, "subject")]
        has_missing(codes, "subject", drop)
        #: The rows that belong to a subject, and each one's subject.
        self.rows = np.flatnonzero(~np.isnan(codes))
        self.number: Indices = codes[self.rows].astype(np.intp)

    def _order(self, given: Any, name: str) -> Indices:
        columns: dict[str, Any] = {self._role: np.arange(self._length), name: np.arange(len(given))}
        align(columns, {self._role: self._rows, name: index_of(given)})
        return np.asarray(columns[name])

    def aligned(self, given: Any, name: str) -> Floats:
        """A numeric column, for `rows`."""
        return as_column(given, name)[self._order(given, name)[self.rows]]

    def labels(self, given: Any, name: str) -> Floats:
        """The numbers of a column's labels, for `rows`."""
        return as_labels(given, name)[0][self._order(given, name)[self.rows]]

    def constant_labels(self, given: Any, name: str) -> "pd.Series[float]":
        return self._shared(self.labels(given, name), name, given)

    def varies(self, given: Any, name: str) -> bool:
        """Whether any subject has two values of this column."""
        return bool(pd.Series(self.labels(given, name)).groupby(self.number).nunique().max() > 1)

    def picked(self, given: Any, name: str) -> "pd.Series[Any]":
        """As `constant`, for a column of any type."""
        self.constant_labels(given, name)
        column, rows = pd.Series(as_pandas(given)), self._order(given, name)[self.rows]
        chosen, known = np.zeros(len(self.index), np.intp), column.notna().to_numpy()[rows]
        chosen[self.number] = rows
        chosen[self.number[known]] = rows[known]
        return column.iloc[chosen].set_axis(self.index)

    def constant(self, given: Any, name: str) -> "pd.Series[float]":
        """Each subject's one value. Some of its rows may leave it out."""
        return self._shared(self.aligned(given, name), name, given)

    def constant_table(self, given: Any, name: str, by_position: bool = False) -> pd.DataFrame:
        table = as_floats(given, name)
        if table.ndim != 2:
            raise ValueError(
                f"{name} must have rows and columns, but has shape {shown(table.shape)}."
            )
        rows = self._order(table if by_position else given, name)[self.rows]
        names = given.columns if isinstance(given, pd.DataFrame) else range(table.shape[1])
        columns = [
            self._shared(table[rows, k], f"{name} column {key!r}", None)
            for k, key in enumerate(names)
        ]
        return pd.concat(columns, axis=1).set_axis(list(names), axis=1)

    def _shared(self, values: Floats, role: str, given: Any) -> "pd.Series[float]":
        name = getattr(given, "name", None)
        role += f" ({name})" * (name not in (None, role))
        shared, known = np.full(len(self.index), np.nan), ~np.isnan(values)
        shared[self.number[known]] = values[known]
        # Terms that were computed row by row may differ in their last bits.
        same = np.isclose(values, shared[self.number], rtol=1e-12, atol=0.0)
        if (varying := self.number[known & ~same]).size:
            raise ValueError(
                f"{say(role)} must be constant within a subject, but varies for subject "
                f"{self._label(varying.min())}. Give each subject one value, such as the first or "
                "the mean."
            )
        if not self._drop and (absent := np.flatnonzero(np.isnan(shared))).size:
            raise ValueError(
                f"There are missing values ({say('NaN')}) in {say(role)}, in every row of subject "
                f"{self._label(absent[0])}. Pass "
                + say("missing='drop'")
                + " to leave such subjects out."
            )
        return pd.Series(shared, self.index, name=name)

    def _label(self, number: int) -> str:
        return repr(self.index[number : number + 1].tolist()[0])

    def table(self, values: Floats, occasions: Floats) -> tuple[Floats, Indices, Indices]:
        """The readings side by side, their occasions likewise, and the subject of each line.

        A subject with very many readings takes several lines, which keeps the table small.
        """
        order = np.flatnonzero(~np.isnan(values))
        order = order[np.lexsort((values[order], occasions[order], self.number[order]))]
        # A fixed shuffle of the sorted readings: the first few are then a fair sample of them.
        order = order[np.random.default_rng(0).permutation(len(order))]
        order = order[np.argsort(self.number[order], kind="stable")]
        subject = self.number[order]
        count = np.bincount(subject, minlength=len(self.index))
        widest = max(_WIDTH_OVER_MEAN * math.ceil(count.mean()), _LEAST_WIDTH)
        lines = np.maximum(-(-count // widest), 1)
        column, turn = np.divmod(
            np.arange(len(order)) - (count.cumsum() - count)[subject], lines[subject]
        )
        line = (lines.cumsum() - lines)[subject] + turn
        table = np.full((lines.sum(), column.max(initial=1) + 1), np.nan, order="F")
        when = np.zeros(table.shape, np.intp)
        table[line, column], when[line, column] = values[order], occasions[order]
        return table, when, np.arange(len(lines)).repeat(lines)

    def sums(self, values: Floats) -> Floats:
        """Of a column for `rows`, without its missing values."""
        terms = np.where(np.isnan(values), 0.0, values)
        # Sorted, so that the last bits do not depend on the order of the rows.
        order = np.argsort(terms)
        return np.asarray(np.bincount(self.number[order], terms[order], len(self.index)), float)

"""What every results object offers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats import _storage
from deconvstats._arrays import Floats, Function
from deconvstats._data.checks import as_floats, index_of, look_up
from deconvstats._models.base import Model
from deconvstats._output.chart import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from deconvstats._output.summary import Summary

MAX_POINTS = 100_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Results(_storage.Savable, ABC):
    """A fitted model. It is read-only."""

    model: Model
    _title: ClassVar[str]
    #: The name of what is estimated, as a column of `to_frame`.
    _quantity: ClassVar[str]

    @property
    def nobs(self) -> int:
        """The number of observations used."""
        return self.model.nobs

    @property
    @abstractmethod
    def support(self) -> Floats:
        """Increasing points that cover the bulk of the data."""

    @abstractmethod
    def evaluate(self, x: ArrayLike, raw: bool = False) -> Floats:
        """The estimate at `x`."""

    def predict(self, x: ArrayLike | None = None) -> "Floats | pd.Series[float]":
        """The estimate at `x`, by default on `support`. A pandas input keeps its index."""
        values = self.evaluate(self.support if x is None else x)
        index = index_of(x)
        return values if index is None else pd.Series(values.ravel(), index, name=self._quantity)

    def to_frame(self) -> pd.DataFrame:
        """The estimate on `support`, one row per point."""
        return pd.DataFrame(self._columns())

    def _columns(self) -> dict[str, Floats]:
        return {"x": self.support, self._quantity: self.evaluate(self.support)}

    def summary(self) -> "Summary":
        """What an analyst checks. Print it, or use `as_html`, `as_latex` or `as_csv`."""
        from deconvstats._output.summary import Summary

        return Summary(self._title, self._summary_rows(), self._notes())

    def _summary_rows(self) -> dict[str, str]:
        return self.model._summary_rows()

    def _notes(self) -> list[str]:
        return self.model._notes()

    def plot(self, ax: "Axes | None" = None, kind: str = "estimate") -> "Axes":
        """Draw on `ax`, or on a new figure, and return the axes.

        Parameters
        ----------
        kind : str
            "estimate" shows the estimate over the naive one. Kernel estimates also have
            "criterion", the selector's criterion, and "bandwidth", h(x).
        """
        return self._chart(kind).draw(ax)

    def _chart(self, kind: str) -> Chart:
        return look_up(kind, "kind", self._charts())()

    def _charts(self) -> dict[str, Callable[[], Chart]]:
        return {"estimate": self._estimate_chart}

    @abstractmethod
    def _estimate_chart(self) -> Chart: ...

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the results, data included, to a file that `deconvstats.load` reads."""
        _storage.save(self, path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.nobs:,} observations, {self.model.error!r}>"


def load(path: str | os.PathLike[str]) -> Any:
    """Read results that `save` wrote. The file holds no code, so it is safe to open."""
    with open(path, "rb") as file:
        return _storage.read(file, str(path))


def at_points(
    function: Function, x: ArrayLike, limits: tuple[float, float] = (0.0, 0.0), name: str = "x"
) -> Floats:
    """Apply a function of finite points to input of any shape. Infinities get the limits."""
    if (size := getattr(x, "size", 0)) > MAX_POINTS:
        raise ValueError(f"{name} has {size:,} points; pass at most {MAX_POINTS:,} at a time.")
    points = as_floats(x, name)
    flat = points.ravel()
    finite = np.isfinite(flat)
    if finite.all():
        values = function(flat)
    else:
        values = np.where(np.isnan(flat), np.nan, np.where(flat < 0, *limits))
        values[finite] = function(flat[finite])
    return values.reshape(points.shape)[()]

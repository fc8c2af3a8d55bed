"""What results offer whose estimate is a function of one variable."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Seed
from deconvstats._data.alignment import as_frame
from deconvstats._data.checks import as_floats, look_up, one_of, point_labels
from deconvstats._data.frames import frame_columns
from deconvstats._data.requests import WITH_INTERVAL, check_size, size_of
from deconvstats._io.chart import Chart, Layer, log_x_for
from deconvstats.bandwidth.local import flag
from deconvstats.errors.mean_error import MeanError
from deconvstats.results import description, framing, log_axis
from deconvstats.results.base import BaseResults
from deconvstats.results.prediction import Prediction, Uncertainty
from deconvstats.sample import Sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Results(BaseResults):
    """A fit whose estimate is a function of one variable."""

    #: The name of what is estimated, as a column of `to_frame`.
    _quantity: ClassVar[str]

    @property
    def _sample(self) -> Sample:
        sample: Sample = self.model.sample
        return sample

    @property
    @abstractmethod
    def support(self) -> Floats:
        """Increasing points that cover the bulk of the data."""

    @abstractmethod
    def evaluate(self, x: ArrayLike, raw: bool = False) -> Floats:
        """The estimate at `x`."""

    def predict(self, x: ArrayLike | None = None) -> "Floats | pd.Series[float]":
        """The estimate at `x`, with its labels.

        Parameters
        ----------
        x : array-like or DataFrame, optional
            Values of X. The default is `support`. A DataFrame supplies the column that has the
            name of the model's variable.

        Returns
        -------
        Series or ndarray
            A Series with the index of `x`, if it has one.
        """
        x = self._own_column(x)
        values = self.evaluate(self.support if x is None else x)
        index = point_labels(x)
        return values if index is None else pd.Series(values.ravel(), index, name=self._quantity)

    def _own_column(self, x: Any) -> Any:
        if (columns := frame_columns(x)) is None:
            return x
        name, names = self._sample.name, [str(column) for column in columns]
        if name in names or (name is None and len(names) == 1):
            key = columns[0 if name is None else names.index(name)]
            return as_frame(x, [key])[[key]].iloc[:, 0]
        raise ValueError(
            f"The data frame has no column {self._sample.variable!r}. Pass the values of that "
            "variable as a Series or an array; a formula is not applied to new data."
        )

    @abstractmethod
    def _uncertainty(self, x: Floats) -> Uncertainty:
        """At sorted points for which `_is_uncertain` holds."""

    def _is_uncertain(self, x: Floats) -> np.ndarray:
        """Which finite points have an estimate that is neither certain nor missing."""
        return np.ones(len(x), bool)

    def get_prediction(self, x: ArrayLike | None = None) -> Prediction:
        """The estimate at `x`, with standard errors and intervals.

        Parameters
        ----------
        x : array-like or DataFrame, optional
            Values of X. The default is `support`. A DataFrame supplies the column that has the
            name of the model's variable.

        Returns
        -------
        Prediction
            One row per point.
        """
        x = self._own_column(x)
        check_size(size_of(x), "x", WITH_INTERVAL)
        estimate = np.ravel(self.evaluate(self.support if x is None else x))
        points = self.support if x is None else as_floats(x, "x").ravel()
        order = np.argsort(points)
        order = order[np.isfinite(points[order])]
        order = order[self._is_uncertain(points[order])]
        return Prediction(estimate, self._uncertainty(points[order]), order, point_labels(x))

    def conf_int(
        self, alpha: float = 0.05, simultaneous: bool = False, resamples: int = 1000, rng: Seed = 0
    ) -> Floats:
        """Confidence intervals on `support`.

        Parameters
        ----------
        alpha : float
            One minus the confidence level.
        simultaneous : bool
            Cover all the estimates at once, rather than each on its own.
        resamples : int
            The size of the multiplier bootstrap, for simultaneous intervals.
        rng : int or numpy.random.Generator
            Its source of randomness. The default is a fixed seed.

        Returns
        -------
        ndarray
            The lower and the upper limit, one row per point.
        """
        return self.get_prediction().conf_int(alpha, simultaneous, resamples, rng)

    def to_frame(self) -> pd.DataFrame:
        """The estimate on `support`.

        Returns
        -------
        DataFrame
            One row per point: `x`, the estimate, and `bw` if there is a bandwidth.
        """
        return pd.DataFrame(self._columns())

    def _columns(self) -> dict[str, Floats]:
        return {"x": self.support, self._quantity: self.evaluate(self.support)}

    def _summary_rows(self) -> dict[str, str]:
        return description.summary_rows(self._sample)

    def _notes(self) -> list[str]:
        return description.notes(self._sample)

    def plot(
        self,
        ax: "Axes | None" = None,
        kind: str = "estimate",
        band: str | None = "pointwise",
        alpha: float = 0.05,
        color: str | None = None,
        label: str | None = None,
        log_x: bool | None = None,
    ) -> "Axes":
        """Draw the estimate, or a diagnostic.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        kind : str
            "estimate" shows the estimate over the naive one. Kernel estimates also have
            "criterion", the selector's criterion, and "bandwidth", h(x). A fit from replicates
            has "error", the spread of readings against their level.
        band : {"pointwise", "simultaneous", None}
            The intervals drawn around the estimate.
        alpha : float
            One minus their confidence level.
        color, label : str, optional
            Tell several fits apart on one axes. With a label, only the estimate and its band are
            drawn, by default in the next free colour.
        log_x : bool, optional
            Force a log or a linear x axis. With a log axis, a density is per unit of log10 x. By
            default a positive distribution that spans orders of magnitude gets one, unless `ax`
            already holds something, which the plot then follows.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        # Each fit on the axes has one solid line.
        turn = 0 if ax is None else sum(line.get_linestyle() == "-" for line in ax.lines)
        chart = self.chart(kind, band, alpha, log_x if ax is None else log_x_for(ax, log_x))
        if ax is not None and log_x is False and ax.get_xscale() == "log":
            ax.set_xscale("linear")
        return chart.styled(color, label, turn).draw(ax)

    def chart(
        self,
        kind: str = "estimate",
        band: str | None = "pointwise",
        alpha: float = 0.05,
        log_x: bool | None = None,
    ) -> Chart:
        """What `plot` draws, as plain data for any other plotting system.

        Parameters
        ----------
        kind, band, alpha, log_x
            As for `plot`.

        Returns
        -------
        Chart
            The axes' labels and limits, `log_x` and `log_y`, and `layers`, each with a `kind`,
            `x`, `y` and `label`.
        """
        make = look_up(kind, "kind", self._charts())
        log_x = None if log_x is None else flag(log_x, "log_x")
        if kind.lower() == "error":
            return framing.framed_error(make(), log_x)
        if kind.lower() != "estimate":
            return log_axis.rescaled(make(), log_x)
        return self._banded_chart(make, band, alpha, log_x)

    def _banded_chart(
        self, make: Callable[[], Chart], band: str | None, alpha: float, log_x: bool | None
    ) -> Chart:
        return log_axis.rescaled(self._framed(make(), self._band(self.support, band, alpha)), log_x)

    def _band(
        self, x: Floats, band: str | None, alpha: float, unit: Floats | float = 1.0
    ) -> Layer | None:
        if not band:
            return None
        band = one_of(band, "band", ("pointwise", "simultaneous"))
        lower, upper = self.get_prediction(x).conf_int(alpha, band == "simultaneous").T * unit
        return Layer("band", x, lower, f"{100 * (1 - alpha):g}% {band}", upper=upper)

    def _framed(self, chart: Chart, band: Layer | None) -> Chart:
        return chart if band is None else framing.with_band(chart, band)

    def _charts(self) -> dict[str, Callable[[], Chart]]:
        estimate = self._estimate_chart if self._sample.has_rows else self._bare_chart
        charts: dict[str, Callable[[], Chart]] = {"estimate": estimate}
        if isinstance(error := self._sample.error, MeanError):
            name = self._sample.working_variable
            charts["error"] = lambda: error.level_chart(name)
        return charts

    @abstractmethod
    def _estimate_chart(self) -> Chart: ...

    def _bare_chart(self) -> Chart:
        """Without the points and the naive estimate, which take the rows."""
        line = Layer("line", self.support, self.evaluate(self.support), "Deconvolved")
        return Chart(self._sample.variable, self._sample.response_name or "y", [line])

"""What the results of every regression curve offer."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, read_only
from deconvstats._data.alignment import as_frame, in_order, joined
from deconvstats._data.checks import as_floats, index_of, point_labels
from deconvstats._data.frames import frame_columns
from deconvstats._data.regressors import Regressors
from deconvstats._data.requests import WITH_INTERVAL, check_size, rows_in, size_of
from deconvstats._io.chart import GREY, ORANGE, Chart, Layer
from deconvstats.results.estimate import Results
from deconvstats.results.prediction import Prediction

_MOST_DRAWN = 5000


@dataclass(frozen=True, eq=False, repr=False)
class DeconvRegResults(Results):
    """A fitted `DeconvReg`: a `SplineRegResults` by default, or else a `KernelRegResults`."""

    title = "Deconvolution regression"
    _quantity = "mean"

    @property
    def _regressors(self) -> Regressors | None:
        regressors: Regressors | None = self.model.options.get("regressors")
        return regressors

    @cached_property
    def fittedvalues(self) -> "Floats | pd.Series[float]":
        """The curve at each row's reading, less the error's mean, and at its covariates."""
        return self._sample.labelled(read_only(self._at_readings()), "fittedvalues")

    @cached_property
    def resid(self) -> "Floats | pd.Series[float]":
        """The responses less `fittedvalues`. The error in X gives them a trend of their own."""
        residuals = read_only(np.asarray(self._sample.response) - self._at_readings())
        return self._sample.labelled(residuals, "resid")

    @abstractmethod
    def evaluate(self, x: ArrayLike, raw: bool = False) -> Floats:
        """E[Y | X = x], or NaN where the data say nothing of it.

        Parameters
        ----------
        x : array-like
            Values of X.
        raw : bool
            Give a kernel estimator's plain formula.

        Returns
        -------
        ndarray
            Shaped like `x`.
        """

    @abstractmethod
    def _at_readings(self) -> Floats: ...

    def predict(
        self, x: ArrayLike | None = None, covariates: ArrayLike | None = None
    ) -> "Floats | pd.Series[float]":
        """E[Y | X, covariates], with its labels.

        Parameters
        ----------
        x : array-like, DataFrame or dict
            True values of X; by default, `support`. To a frame or a dict the formula is applied.
            Without a formula, it supplies the columns that have the model's names.
        covariates : array-like, DataFrame or dict, optional
            One row for all the values of X, or one for each. The default is what `x` holds, and
            otherwise the covariates' means.

        Returns
        -------
        Series or ndarray
            A Series with the index of `x`, if it has one.
        """
        points, others = self._new_rows(x, covariates)
        values, index = self._at_rows(points, others), point_labels(points)
        return values if index is None else pd.Series(values.ravel(), index, name=self._quantity)

    def get_prediction(
        self, x: ArrayLike | None = None, covariates: ArrayLike | None = None
    ) -> Prediction:
        """E[Y | X, covariates], with standard errors and intervals.

        Parameters
        ----------
        x, covariates
            As for `predict`.

        Returns
        -------
        Prediction
            One row per point.
        """
        return self._prediction(*self._new_rows(x, covariates, WITH_INTERVAL))

    def _at_rows(self, x: Any, covariates: Floats | None) -> Floats:
        return self.evaluate(x)

    def _prediction(self, x: Any, covariates: Floats | None) -> Prediction:
        return super().get_prediction(x)

    def _new_rows(self, x: Any, covariates: Any, each: int = 1) -> tuple[Any, Floats | None]:
        """Values of X, and a row of the covariates' columns for each if any are given."""
        x, others = self._given_rows(x, covariates, each)
        if others is None or (self._regressors and self._regressors.names):
            return x, others
        # No covariate has a coefficient, so they only tell which rows have no estimate.
        values, index = as_floats(x, "x"), point_labels(x)
        values = values + others.reshape(values.shape)
        return values if index is None else pd.Series(values.ravel(), index), None

    def _given_rows(self, x: Any, covariates: Any, each: int) -> tuple[Any, Floats | None]:
        regressors, others = self._regressors, None
        has_covariates = bool(regressors and regressors.has_covariates)
        if covariates is not None and not has_covariates:
            raise ValueError("The model has no covariates. Leave covariates= out.")
        offered, each = frame_columns(x), each + len(regressors.names if regressors else ())
        check_size(size_of(x) if offered is None else rows_in(x), "x", each)
        check_size(rows_in(covariates), "covariates", each)
        if offered is not None:
            needed = [self._sample.name] if self._sample.name else offered
            frame = as_frame(
                x, needed + (regressors.design.variables if regressors else []), [covariates]
            )
            if regressors and regressors.variable and regressors.variable not in frame.columns:
                if covariates is not None:
                    raise ValueError("Put the covariates in the frame, or pass values of X as x.")
                x, others = regressors.at(frame)
                return x, others if has_covariates else None
            x = self._own_column(frame)
            covariates = frame if has_covariates and covariates is None else covariates
        x = self.support if x is None else x
        if regressors and covariates is not None:
            own = index_of(covariates := joined(covariates))
            if own is not None and len(own) > 1:  # A single row serves every value of X.
                covariates = in_order(covariates, point_labels(x), "covariates", "x")
            others, count = regressors.covariates_at(covariates), as_floats(x, "x").size
            if len(others) not in (1, count):
                raise ValueError(
                    f"covariates has {len(others)} rows, but x has {count} values. Give one row "
                    "for all of them, or one for each."
                )
            others = np.broadcast_to(others, (count, others.shape[1]))
        return x, others

    def _summary_rows(self) -> dict[str, str]:
        return {"Response": self._sample.response_name or "y"} | super()._summary_rows()

    def _range_row(self) -> dict[str, str]:
        return {"Estimated from, to": f"{self.support[0]:.4g}, {self.support[-1]:.4g}"}

    def _curve_chart(self, w: Floats, y: Floats, naive: Floats, label: str) -> Chart:
        """The curve and the naive one on `support`, over those of the points that are not NaN."""
        sample, x = self._sample, self.support
        curve, margin = self.evaluate(x), (x[-1] - x[0]) / 4 + abs(sample.error.mean)
        near = (w >= x[0] - margin) & (w <= x[-1] + margin) & ~np.isnan(y)
        shown = np.flatnonzero(near if sample.weights is None else near & (sample.weights > 0))
        shown = shown[np.lexsort((y[shown], w[shown]))][:: len(shown) // _MOST_DRAWN + 1]
        # Past the last reading, as at a ceiling, the naive curve would be a guess.
        read = sample.values if sample.weights is None else sample.values[sample.weights > 0]
        first, last = sample.scale.inverse(np.array([read.min(), read.max()]))
        naive = np.where((x >= first) & (x <= last) & ~np.isnan(curve), naive, np.nan)
        layers = [
            Layer("points", w[shown], y[shown], label, GREY),
            Layer("line", x, curve, "Deconvolved"),
            Layer("dashed", x, naive, "Naive", ORANGE),
        ]
        return Chart(sample.variable, sample.response_name or "y", layers)


def spike_notes(spikes: int) -> list[str]:
    note = (
        f"Wild responses ({spikes}) are capped at the largest distance that any other has from its "
        "neighbours."
    )
    return [note] * bool(spikes)

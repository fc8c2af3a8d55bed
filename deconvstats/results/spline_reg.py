"""The results of the default regression: a penalised spline."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, chunks, even, read_only
from deconvstats._data.checks import as_floats, point_labels
from deconvstats._data.requests import WITH_INTERVAL, at_points
from deconvstats._io.chart import Chart
from deconvstats._likelihood.curve.fit import CurveFit
from deconvstats._likelihood.curve.separation import separation_note
from deconvstats._likelihood.family import inverse_link, link_slope
from deconvstats._wording import say
from deconvstats.results.binned import with_shares
from deconvstats.results.coefficients import Coefficients, WithCoefficients
from deconvstats.results.curve import DeconvRegResults, spike_notes
from deconvstats.results.difference import Errors
from deconvstats.results.prediction import Prediction, Uncertainty

_KERNEL_ONLY = ("bw", "bw_method", "bw_at", "ridge", "ridged_ratio", "selection")


def _use_kernel(name: str) -> str:
    remedy = say("fit(bw='simex')")
    return f"{name} belongs to the kernel estimator, and this is the default spline. Use {remedy}."


@dataclass(frozen=True, eq=False, repr=False)
class SplineRegResults(DeconvRegResults, WithCoefficients):
    """The default fit of `DeconvReg`. Covariates that are not given are at their means.

    `params` are the covariates' coefficients, on the scale of `link`. Their intervals are in
    `params_table`, since `conf_int` is the curve's.

    Attributes
    ----------
    fitted : CurveFit
        The spline and its covariance, from which every answer is read.
    """

    fitted: CurveFit

    def __getattr__(self, name: str) -> Any:
        if name in _KERNEL_ONLY:
            raise AttributeError(_use_kernel(name))
        return object.__getattribute__(self, name)

    @cached_property
    def support(self) -> Floats:
        """512 increasing points over the central 99% of X."""
        basis = self.fitted.basis
        low, high = basis.warped(np.array(self.fitted.bulk))
        warped = even(low, high, 512)
        z = (basis.centre + basis.scale * np.sinh(warped)).clip(*self.fitted.bulk)
        return read_only(self._sample.scale.inverse(z).clip(*self._sample.given_bounds))

    @property
    def link(self) -> str:
        """The scale on which the curve and the covariates add: "identity", "logit" or "log"."""
        return self.fitted.link

    def evaluate(self, x: ArrayLike, raw: bool = False) -> Floats:
        """E[Y | X = x], or NaN outside the bounds of X. It stays within the responses' range.

        Parameters
        ----------
        x : array-like
            Values of X.
        raw : bool
            Only the kernel estimator has a raw form.

        Returns
        -------
        ndarray
            Shaped like `x`.
        """
        if raw:
            raise ValueError(_use_kernel(say("raw=True")))
        return self._at_rows(x, None)

    def derivative(self, x: ArrayLike | None = None, covariates: ArrayLike | None = None) -> Floats:
        """The slope of E[Y | X, covariates] in X.

        Parameters
        ----------
        x, covariates
            As for `predict`.

        Returns
        -------
        ndarray
            Shaped like `x`, in units of the response per unit of X.
        """
        return self._at_rows(*self._new_rows(x, covariates), slope=True)

    def get_derivative(
        self, x: ArrayLike | None = None, covariates: ArrayLike | None = None
    ) -> Prediction:
        """The slope, with standard errors and intervals.

        Parameters
        ----------
        x, covariates
            As for `predict`.

        Returns
        -------
        Prediction
            One row per point.
        """
        return self._prediction(*self._new_rows(x, covariates, WITH_INTERVAL), slope=True)

    def _working(self, x: Floats) -> Floats:
        """NaN where there is no estimate."""
        sample, (low, high) = self._sample, self.fitted.reach
        z, (least, most) = sample.to_working(x), sample.given_bounds
        return np.where((z >= low) & (z <= high) & (x >= least) & (x <= most), z, np.nan)

    def _at_rows(self, x: Any, covariates: Floats | None, slope: bool = False) -> Floats:
        z = at_points(self._working, x, (np.nan, np.nan))
        return self._at_working(np.ravel(z), covariates, slope).reshape(np.shape(z))[()]

    def _at_working(self, z: Floats, covariates: Floats | None, slope: bool = False) -> Floats:
        values, fit = np.empty(len(z)), self.fitted
        for part in chunks(len(z), 8):
            others = None if covariates is None else covariates[part]
            values[part] = mean = inverse_link(fit.link, fit.predictor(z[part], others))
            if slope:
                rate = link_slope(fit.link, mean) / self._sample.scale.slope(z[part])
                values[part] = np.where(np.isnan(mean), np.nan, fit.slope(z[part]) * rate)
        return values

    def _at_readings(self) -> Floats:
        sample = self._sample
        z = (sample.values - sample.error.mean).clip(*sample.bounds)
        return self._at_working(z, sample.exact_covariates)

    def _uncertainty(self, x: Floats) -> Uncertainty:
        return self._uncertainty_at(self._working(x), None, slope=False)

    def _prediction(self, x: Any, covariates: Floats | None, slope: bool = False) -> Prediction:
        estimate = np.ravel(self._at_rows(x, covariates, slope))
        z = self._working(as_floats(x, "x").ravel())
        order = np.argsort(z)
        order = order[np.isfinite(estimate[order])]
        others = None if covariates is None else covariates[order]
        return Prediction(
            estimate, self._uncertainty_at(z[order], others, slope), order, point_labels(x)
        )

    def _uncertainty_at(self, z: Floats, covariates: Floats | None, slope: bool) -> Uncertainty:
        """The curve's intervals are symmetric on the link's scale, and its slope's on their own."""
        from scipy.special import ndtr, stdtrit

        fit = self.fitted

        def errors(rows: Any) -> Floats:
            others = None if covariates is None else covariates[rows]
            level = fit.errors(z[rows], others)
            if not slope:
                return level
            mean = inverse_link(fit.link, fit.predictor(z[rows], others))
            growth: Any = 1 - 2 * mean if fit.link == "logit" else fit.link == "log"
            bend = growth * fit.slope(z[rows])
            rate = link_slope(fit.link, mean) / self._sample.scale.slope(z[rows])
            return np.asarray((fit.slope_errors(z[rows]) + bend[:, None] * level) * rate[:, None])

        se, centre = np.empty((2, len(z)))
        for part in chunks(len(z), 8):
            se[part] = np.linalg.norm(errors(part), axis=1)
            centre[part] = fit.predictor(z[part], None if covariates is None else covariates[part])
        link = "identity" if slope else fit.link
        centre = self._at_working(z, covariates, slope) if slope else centre

        def limits(critical: float) -> tuple[Floats, Floats]:
            half = -stdtrit(fit.freedom, float(ndtr(-critical))) * se
            return inverse_link(link, centre - half), inverse_link(link, centre + half)

        rate = link_slope(link, inverse_link(link, centre))
        joint = (Errors(fit, errors).times(rate),)
        return Uncertainty(se * rate, limits, lambda rows: (each := errors(rows)) @ each.T, joint)

    @cached_property
    def resid_pearson(self) -> "Floats | pd.Series[float]":
        """Each response less its mean given its reading, in sds. These should show no trend."""
        return self._sample.labelled(read_only(self.fitted.pearson), "resid_pearson")

    @cached_property
    def _coefficients(self) -> Coefficients:
        fit, names = self.fitted, self._regressors.names if self._regressors else ()
        errors = fit.root[len(fit.values) :]
        return Coefficients(names, fit.coefficients, errors @ errors.T, fit.freedom)

    @property
    def models(self) -> pd.DataFrame:
        """What was averaged: each `model`, with its `weight`, effective `parameters`, `llf`, and
        whether it `converged`."""
        return self.fitted.models()

    @property
    def llf(self) -> float:
        """The leading model's log likelihood of the responses, given the readings and covariates.

        For the quasi-likelihood it is that of normal responses with the fitted variances.
        """
        return float(self.models["llf"][0])

    @property
    def converged(self) -> bool:
        """Whether the fit converged, for the distribution of X and for every model of the curve.

        It has not if some responses are perfectly separated.
        """
        return bool(self.models["converged"].all()) and not self.fitted.separated

    def _summary_rows(self) -> dict[str, str]:
        leading = self.models.iloc[0]
        rows = super()._summary_rows() | {
            "Curve": f"penalised spline, {self.link} link",
            "Leading model": f"{leading['model']} ({leading['weight']:.0%})",
            "Effective parameters": f"{leading['parameters']:.1f}",
            "Log likelihood": f"{self.llf:.2f}",
            "Converged": "yes" if self.converged else "no",
        }
        return rows | self._range_row()

    def _summary_table(self) -> list[list[str]]:
        return self._coefficients.printed() if self._coefficients.names else []

    def _notes(self) -> list[str]:
        means = ["The curve holds the covariates at their means."] * bool(self._coefficients.names)
        separated = [separation_note(self.fitted.separated)] * bool(self.fitted.separated)
        return super()._notes() + means + spike_notes(self.fitted.spikes) + separated

    def _estimate_chart(self) -> Chart:
        from deconvstats.results.spline_curve import naive_spline

        sample, fit = self._sample, self.fitted
        naive = naive_spline(sample, fit.link).predictor(sample.to_working(self.support))
        response, exact = np.asarray(sample.response), sample.exact_covariates
        shift = None if exact is None else (exact - fit.centres) @ fit.coefficients
        y, label = response, "Observed"
        if shift is not None and fit.link == "identity":
            y, label = y - shift, "Adjusted"
        if fit.spikes:
            y = np.where(y == y.clip(*fit.limits), y, np.nan)
        w = sample.scale.inverse(sample.values)
        chart = self._curve_chart(w, y, inverse_link(fit.link, naive), label)
        return with_shares(
            chart, w, response, sample.weights, shift, partial(inverse_link, fit.link)
        )

"""The deconvolution regression model."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Seed
from deconvstats._data import regressors
from deconvstats._data.checks import whole
from deconvstats._data.scale import Bounds, Transform
from deconvstats._fourier.kernels import Kernel, as_argument, as_kernel
from deconvstats._fourier.regression.smoother import Smoother
from deconvstats._likelihood.curve.separation import separating
from deconvstats.bandwidth import regression as simex
from deconvstats.errors.base import ErrorModel, column_of
from deconvstats.models.base import Model
from deconvstats.models.reg_kernel import check_for_kernel, kernel_fit, kernel_options
from deconvstats.models.reg_response import checked_link, events_as_numbers, usual_link
from deconvstats.results.curve import DeconvRegResults
from deconvstats.results.kernel_curve import kernel_smoother
from deconvstats.results.spline_reg import SplineRegResults
from deconvstats.sample import Censored, Replicated, checked_sample
from deconvstats.sample.curve_columns import estimable
from deconvstats.sample.replicated import from_table
from deconvstats.sample.response import ResponseDetails
from deconvstats.sample.visits import visit_column


class DeconvReg(Model):
    """The regression curve E[Y | X], from observations of Y and W = X + U.

    Parameters
    ----------
    endog : array-like
        The response Y. For booleans or two labels, the curve is the probability of the later one.
    exog : array-like
        The observations W of the covariate.
    error : error model
        The distribution of U, which must say nothing of Y once X is known.
    covariates : array-like or DataFrame, optional
        Other covariates, measured exactly, whose effects are linear. X may depend on them. Text
        and categories become indicators.
    link : {None, "identity", "logit", "log"}
        The scale on which the curve and the covariates add. None takes "logit" for zeros and
        ones, "log" for whole numbers whose least is zero, and otherwise "identity".
    endog_sd : float or array-like, optional
        The known sd of the response's own error.
    subject : array-like, optional
        For a long table: rows with the same label are one subject's readings. `error` is then that
        of one reading, and is learnt from them if it is left out. Results are by subject.
    occasion : array-like, optional
        Each reading's visit, day or instrument. Shifts between occasions are removed.
    weights : array-like, optional
        Sampling weights. Only their ratios matter.
    strata, clusters : array-like, optional
        Each row's stratum and primary sampling unit in a survey. Clusters are nested in strata.
    replicate_weights : array-like or (array-like, scale), optional
        Instead of those, a column of weights for each replicate: of a jackknife, half samples or
        a bootstrap. The scale of their variance is read off the weights, unless it is given.
    transform : "log" or (function, inverse), optional
        An increasing function on whose scale the error is additive. The curve is still a function
        of X in the units of `exog`.
    bounds : (lower, upper), optional
        Known limits of X, with None for an open end.
    censored : (lower, upper), optional
        Detection limits of the covariate: numbers or one per row, with None for an open end. A
        value at or past its limit is known only to lie there.
    missing : {"raise", "drop"}
        What to do with rows in which any value is missing.
    degree : {None, 1, 0}
        Asks for the kernel estimator: local linear (Delaigle, Fan and Carroll, 2009), which is
        its default, or local constant (Fan and Truong, 1993).
    kernel : {None, "fourier-triweight", "gaussian"} or Kernel
        Asks for the kernel estimator, whose default is "fourier-triweight".

    References
    ----------
    .. [1] Fan, J. and Truong, Y. K. (1993). Nonparametric regression with errors in variables. The
       Annals of Statistics 21, 1900-1925.
    .. [2] Delaigle, A., Fan, J. and Carroll, R. J. (2009). A design-adaptive local polynomial
       estimator for the errors-in-variables problem. Journal of the American Statistical
       Association 104, 348-359.
    .. [3] Delaigle, A. and Hall, P. (2008). Using SIMEX for smoothing-parameter choice in
       errors-in-variables problems. Journal of the American Statistical Association 103, 280-287.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=2000)
    >>> y, w = x**2 + rng.normal(0, 0.3, 2000), x + rng.normal(0, 0.4, 2000)
    >>> res = ds.DeconvReg(y, w, ds.Normal(sd=0.4)).fit()
    >>> res.evaluate([1, 2]).round()
    array([1., 4.])
    """

    _formula_sides = 2

    def __init__(
        self,
        endog: ArrayLike,
        exog: ArrayLike,
        error: ErrorModel | None = None,
        *,
        subject: ArrayLike | None = None,
        occasion: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
        link: str | None = None,
        endog_sd: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        replicate_weights: Replicated = None,
        transform: Transform = None,
        bounds: Bounds = None,
        censored: Censored = None,
        missing: str = "raise",
        degree: int | None = None,
        kernel: str | Kernel | None = None,
    ) -> None:
        degree = None if degree is None else whole(degree, "degree", 0, 1)
        chosen = None if kernel is None else as_kernel(kernel)
        if chosen and not chosen.mu2:
            raise ValueError(
                f"The {chosen.name} kernel has no variance, so it cannot fit a local slope. Use "
                "kernel='fourier-triweight': the default estimate corrects its bias."
            )
        others = None if covariates is None else regressors.from_columns(covariates)
        sample = checked_sample(
            exog,
            error,
            subject=subject,
            occasion=occasion,
            weights=weights,
            response=events_as_numbers(endog),
            details=ResponseDetails(endog_sd, others.columns if others else {}),
            strata=strata,
            clusters=clusters,
            replicate_weights=replicate_weights,
            transform=transform,
            bounds=bounds,
            censored=censored,
            missing=missing,
        )
        made = None
        if others:
            sample, made = estimable(sample, others)
        super().__init__(
            sample,
            kernel=chosen,
            degree=degree,
            link=None if link is None else checked_link(link, sample),
            regressors=made,
        )

    @classmethod
    def _formula_columns(
        cls, formula: str, data: pd.DataFrame, namespace: dict[str, Any], options: dict[str, Any]
    ) -> list[Any]:
        if options.get("covariates") is not None:
            raise ValueError("With a formula, name the covariates in it, as in 'y ~ w + age'.")
        response, x, options["covariates"] = regressors.from_formula(formula, data, namespace)
        if isinstance(options.get("endog_sd"), str):
            options["endog_sd"] = column_of(data, options["endog_sd"], "endog_sd")
        if options.get("subject") is not None and options.get("occasion") is None:
            options["occasion"] = visit_column(data, options["subject"], [x])
        return [response, x]

    @cached_property
    def _smoother(self) -> Smoother:
        return kernel_smoother(self.sample, **kernel_options(self.options))

    @classmethod
    def from_replicates(
        cls,
        readings: ArrayLike,
        endog: ArrayLike,
        *,
        family: str | None = None,
        true_zeros: bool = False,
        **options: Any,
    ) -> Self:
        """Make the model from repeated readings of the covariate, which also give its error.

        Parameters
        ----------
        readings : array-like or DataFrame
            One row per subject and one column per reading. Cells may be missing.
        endog : array-like
            Each subject's response.
        family : {None, "normal", "laplace"}
            The error of one reading. None takes its shape from the readings.
        true_zeros : bool
            Whether zeros are real readings, even where they look like marks of a failure.
        **options
            The model's other arguments.

        Returns
        -------
        model
            Of this class, ready to fit.
        """
        means, error, options = from_table(readings, family, true_zeros, options)
        return cls(endog, means, error, **options)

    @property
    def endog(self) -> Floats:
        """The responses that are used."""
        return np.asarray(self.sample.response)

    @property
    def exog(self) -> Floats:
        """The observations of the covariate that are used."""
        return self.sample.observed

    @property
    def degree(self) -> int:
        """Of the kernel estimator: 1 for a local linear fit, and 0 for a local constant one."""
        return int(kernel_options(self.options)["degree"])

    @property
    def kernel(self) -> str | Kernel:
        """Of the kernel estimator: its name, or the kernel itself if it is the user's own."""
        return as_argument(kernel_options(self.options)["kernel"])

    def fit(
        self, bw: float | str | None = None, ridge: float | None = None, rng: Seed = None
    ) -> DeconvRegResults:
        """Estimate the curve: by default a penalised spline, which needs no tuning.

        A `bw` or a `ridge`, or a `degree` or `kernel` in the model, gives the kernel estimator.

        Parameters
        ----------
        bw : float or "simex", optional
            A bandwidth h, or SIMEX cross-validation (Delaigle and Hall, 2008).
        ridge : float, optional
            A density of X. Where the estimated density is lower, the local fit gives way to a
            steadier one. By default it is chosen with the bandwidth, or, if that is given, is
            0.6 / (sqrt(n) sd(W)).
        rng : int or numpy.random.Generator, optional
            The source of SIMEX's folds and pseudo-errors. They only approximate an average, so
            the default is a fixed seed, and the same data give the same curve.

        Returns
        -------
        DeconvRegResults
            The curve, with its intervals.
        """
        link, others = self.options.get("link"), self.options.get("regressors")
        if any(x is not None for x in (bw, ridge, self.options["degree"], self.options["kernel"])):
            check_for_kernel(self.sample, link)
            return kernel_fit(self, self._smoother, simex.NAME if bw is None else bw, ridge, rng)
        from deconvstats.results.spline_curve import fitted_spline

        link = link or usual_link(self.sample)
        separated = separating(self.sample, link, others.names if others else ())
        return SplineRegResults(
            self, replace(fitted_spline(self.sample, link), separated=separated)
        )

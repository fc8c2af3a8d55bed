"""The results of `DeconvGLM`."""

import contextlib
import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats
from deconvstats._data.checks import one_of
from deconvstats._io.chart import Chart
from deconvstats._likelihood.glm.fit import GLMFit
from deconvstats.errors.level_mean import LevelMean
from deconvstats.results.base import BaseResults
from deconvstats.results.coefficients import Coefficients, WithCoefficients
from deconvstats.results.description import with_interval
from deconvstats.results.glm_charts import effect_chart, effect_design, residual_chart
from deconvstats.results.glm_prediction import design_rows, prediction, scatter
from deconvstats.results.prediction import Prediction

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class DeconvGLMResults(BaseResults, WithCoefficients):
    """A regression's coefficients, corrected for measurement error. It is read-only.

    Attributes
    ----------
    fit, naive_fit : GLMFit
        The numbers that all answers are read from. In `naive`, the second is None.
    """

    fit: GLMFit
    naive_fit: GLMFit | None
    title: ClassVar[str] = "Regression with Measurement Error"

    @property
    def naive(self) -> "DeconvGLMResults":
        """The usual fit, which takes the covariates' readings as true. It keeps `endog_sd`."""
        if self.naive_fit is None:
            return self
        summary = self.kept.get("naive summary")
        return replace(self, fit=self.naive_fit, naive_fit=None, saved_summary=summary)

    def _to_keep(self) -> dict[str, Any]:
        summary, effects = self.naive.summary(), {}
        # A loaded fit cannot apply a formula that calls the user's functions, so it has no plot.
        with contextlib.suppress(ValueError):
            for each in self.model.options["covariates"]:
                effects[each.name] = effect_design(self, each.name)
        return {"naive summary": (summary.rows, summary.notes), "effects": effects}

    @property
    def _coefficients(self) -> Coefficients:
        fit = self.fit
        return Coefficients(self.model.exog_names, fit.params, fit.covariance, fit.freedom)

    @property
    def scale(self) -> float:
        """The dispersion. In a linear model, the variance of the scatter about the true line."""
        return self.fit.scale

    def residual_std(self) -> float:
        """The sd of a Gaussian response about the true line, free of all the errors.

        With `endog_sd` it is the intrinsic scatter.

        Returns
        -------
        float
            The root of `scale`.
        """
        if (family := self.model.options["family"].name) != "Gaussian":
            raise ValueError(
                f"A {family} response has no single residual sd, since its spread follows its "
                "mean. See the summary, or use the Gaussian family."
            )
        return math.sqrt(self.scale)

    def get_residual_std(self) -> Prediction:
        """`residual_std`, with its standard error and interval.

        The interval reaches zero if the errors may explain all the scatter.

        Returns
        -------
        Prediction
            It has one row.
        """
        sd = self.residual_std()
        if self.fit.scale_doubt is None:
            raise ValueError("This file holds no interval for its scatter. Fit its model again.")
        return scatter(self.fit, sd, bool(self.model.sample.design))

    @property
    def llf(self) -> float:
        """The log likelihood of the responses, given the readings."""
        return self.fit.llf

    @property
    def converged(self) -> bool:
        """Whether the coefficients and all the `models` converged."""
        return self.fit.converged and all(row[-1] for row in self.fit.models)

    @property
    def models(self) -> pd.DataFrame:
        """The shapes that were averaged for each true covariate, with their weights."""
        return pd.DataFrame(self.fit.models, columns=["variable", "model", "weight", "converged"])

    @property
    def fittedvalues(self) -> "Floats | pd.Series[float]":
        """Each row's mean response, averaged over the true values that its readings allow."""
        return self._labelled(self.fit.fitted.copy())

    @property
    def resid_response(self) -> "Floats | pd.Series[float]":
        """The responses less `fittedvalues`."""
        return self._labelled(self.model.endog - self.fit.fitted)

    @property
    def resid(self) -> "Floats | pd.Series[float]":
        """The same as `resid_response`."""
        return self.resid_response

    @property
    def resid_pearson(self) -> "Floats | pd.Series[float]":
        """Those residuals in sds, which include the errors. They should show no trend."""
        if self.fit.variance is None:
            raise ValueError("This file holds no variances of its responses. Fit its model again.")
        return self._labelled(
            (self.model.endog - self.fit.fitted) / np.sqrt(self.fit.variance + 1e-300)
        )

    def _labelled(self, values: Floats) -> "Floats | pd.Series[float]":
        values = self.model.options["regressors"].known(values)
        labelled: Floats | pd.Series[float] = self.model.sample.labelled(values, None)
        return labelled

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Confidence intervals for the coefficients.

        Parameters
        ----------
        alpha : float
            One minus the confidence level.

        Returns
        -------
        DataFrame
            The lower and the upper limits, in columns 0 and 1 as in statsmodels.
        """
        return self.params_table(alpha)[["ci_lower", "ci_upper"]].set_axis([0, 1], axis=1)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The table of coefficients.

        Parameters
        ----------
        alpha : float
            One minus the confidence level.

        Returns
        -------
        DataFrame
            `naive`, `coef`, `std_err`, `statistic`, `pvalue`, `ci_lower` and `ci_upper`.
        """
        table = self.params_table(alpha)
        table.insert(0, "naive", self.naive.fit.params)
        return table

    def predict(
        self,
        exog: Any = None,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        which: str = "mean",
    ) -> "Floats | pd.Series[float]":
        """The response at true values of the covariates. The formula is applied to new data.

        Parameters
        ----------
        exog : DataFrame, dict or array-like, optional
            The covariates, taken as free of error. The default is the readings that were fitted,
            with their offsets; `fittedvalues` allows for those readings' errors.
        offset, exposure : array-like, optional
            For the new rows, as in the model.
        which : {"mean", "linear"}
            The mean response, or the linear predictor.

        Returns
        -------
        Series or ndarray
            A Series if the rows have labels. Incomplete rows get NaN.
        """
        linear = one_of(which, "which", ("mean", "linear")) == "linear"
        _, eta, index = design_rows(self.model, self.fit, exog, offset, exposure)
        values = eta if linear else self.model.family.link.inverse(eta)
        return values if index is None else pd.Series(values, index)

    def get_prediction(
        self,
        exog: Any = None,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        which: str = "mean",
    ) -> Prediction:
        """`predict`, with standard errors and intervals.

        Parameters
        ----------
        exog, offset, exposure, which
            As for `predict`.

        Returns
        -------
        Prediction
            One row for each of `exog`. Intervals are symmetric in the linear predictor.
        """
        linear = one_of(which, "which", ("mean", "linear")) == "linear"
        link = None if linear else self.model.family.link
        return prediction(
            self.fit, link, *design_rows(self.model, self.fit, exog, offset, exposure)
        )

    def plot(
        self,
        ax: "Axes | None" = None,
        kind: str = "estimate",
        band: str | None = "pointwise",
        alpha: float = 0.05,
        variable: str | None = None,
    ) -> "Axes":
        """Draw the corrected effect over the naive one, or the residuals.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        kind : {"estimate", "residuals"}
            The mean response against a true covariate, with the other covariates' terms at their
            means; or `resid_pearson` against `fittedvalues`.
        band : {"pointwise", "simultaneous", None}
            The intervals drawn around the estimate.
        alpha : float
            One minus their confidence level.
        variable : str, optional
            The mismeasured covariate. The default is the first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        return self.chart(kind, band, alpha, variable).draw(ax)

    def chart(
        self,
        kind: str = "estimate",
        band: str | None = "pointwise",
        alpha: float = 0.05,
        variable: str | None = None,
    ) -> Chart:
        """What `plot` draws, as plain data for any other plotting system.

        Parameters
        ----------
        kind, band, alpha, variable
            As for `plot`.

        Returns
        -------
        Chart
            The axes' labels and limits, and `layers`, each with a `kind`, `x`, `y` and `label`.
        """
        if one_of(kind, "kind", ("estimate", "residuals")) == "residuals":
            fitted, pearson = np.asarray(self.fit.fitted), np.asarray(self.resid_pearson)
            return residual_chart(fitted, pearson, self.model.sample.weights)
        return effect_chart(self, variable, band, alpha)

    def _summary_table(self) -> list[list[str]]:
        table = self._coefficients.printed()
        if self.naive_fit is None:
            return table
        naive = ["naive", *(f"{value:.4g}" for value in self.naive_fit.params)]
        return [[row[0], cell, *row[1:]] for row, cell in zip(table, naive, strict=True)]

    def _notes(self) -> list[str]:
        notes = design.notes() if (design := self.model.sample.design) else []
        if self.naive_fit is None:
            return [*notes, "This is the naive fit, which ignores the covariates' error."]
        # A law's own note points to a plot that this fit lacks, and the table already names it.
        of_errors = [
            note
            for error in self.model.error.values()
            for note in (error.repairs if isinstance(error, LevelMean) else error.notes())
        ]
        return [*notes, *self.model.sample.notes, *of_errors]

    def _summary_rows(self) -> dict[str, str]:
        sample, options = self.model.sample, self.model.options
        family = options["family"]
        rows = {
            "Response": sample.response_name or "y",
            "Family": f"{family.name}, {type(family.link).__name__} link",
            "No. observations": str(self.nobs),
        }
        rows |= sample.design.summary_rows() if sample.design else {}
        if aliased := options["regressors"].aliased:
            rows["Left out for lack of rows"] = ", ".join(aliased)
        for each, share in zip(options["covariates"], self.fit.reliability, strict=False):
            rows[f"Error of {each.name}"] = each.source
            if (unseen := each.unseen) is not None:
                censored, blank = np.count_nonzero(unseen.side), np.count_nonzero(unseen.blank)
                rows[f"Unseen in {each.name}"] = f"{censored:,} censored, {blank:,} not observed"
            rows[f"Reliability of {each.name}"] = f"{share:.3f}"
        if family.has_scale:
            rows["Scale"] = f"{self.scale:.4g}"
        if family.name == "Gaussian":
            intrinsic = options["endog_sd"] is not None
            name = "Intrinsic scatter" if intrinsic else "Residual sd"
            if self.fit.scale_doubt is None:
                rows[name] = f"{self.residual_std():.4g}"
            else:
                rows[f"{name} (95% interval)"] = with_interval(self.get_residual_std())
        return rows | {"Log-likelihood": f"{self.llf:.6g}", "Converged": str(self.converged)}

    def __repr__(self) -> str:
        return f"<DeconvGLMResults: {self.nobs:,} observations, {self.model.error!r}>"

"""Generalised linear models whose covariates carry measurement error."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats
from deconvstats._data.alignment import joined
from deconvstats._data.formula import formula_data
from deconvstats._data.variables import callers_names, variables_in
from deconvstats._likelihood.family import Family
from deconvstats._likelihood.glm.constants import MOST_COVARIATES
from deconvstats.models.base import Model
from deconvstats.results.glm import DeconvGLMResults
from deconvstats.sample.limits import Censored
from deconvstats.sample.long_regression import arrays_per_subject, per_subject
from deconvstats.sample.regression import RegressionData, checked_regression, from_arrays, read
from deconvstats.sample.survey_input import Replicated


class DeconvGLM(Model):
    """A linear, logistic, Poisson or other regression on the true values of noisy covariates.

    Each true covariate's distribution, given the exact ones, is estimated and not assumed normal.
    The response's mean is then averaged over each row's possible true values. The standard errors
    include the uncertainty of that distribution, and of an error that is estimated.

    Parameters
    ----------
    endog : array-like
        The response. For the binomial family it may be booleans, or two labels of which the later
        is the event.
    exog : DataFrame or array-like
        The covariates. As in statsmodels, no intercept is added. An array's columns are named
        "const", "x1", "x2" and so on.
    error : dict
        For each mismeasured column, by name or position: an error model such as
        ``Normal(sd=0.5)``, or `Replicates`, or `Validation`. There may be up to ten. An infinite
        sd marks a value that was not observed.
    family : statsmodels family or str, optional
        Gaussian (the default), Binomial, Poisson, Gamma, InverseGaussian or NegativeBinomial, with
        any link.
    endog_sd : float or array-like, optional
        The sd of the response's own known error. The results' `scale` is then the variance of the
        intrinsic scatter.
    offset, exposure : array-like, optional
        The offset, and the log of the exposure, are added to the linear predictor.
    terms : callable, optional
        Makes the model's columns from a frame like `exog`, row by row. It allows interactions and
        transforms of the true values without a formula.
    subject, occasion : array-like, optional
        For a long table, as in `DeconvMLE`. A column whose `error` is None is learnt from its
        readings. Without `error`, that is the one column that varies within subjects.
    weights : array-like, optional
        Sampling weights. Only their ratios matter.
    strata, clusters : array-like, optional
        Each row's stratum and primary sampling unit, in a survey.
    replicate_weights : array-like or (array-like, scale), optional
        A survey's replicate weights, rows by replicates, in place of strata and clusters.
    censored : (lower, upper) or dict, optional
        Detection limits of the mismeasured column: numbers or one per row, with None for an open
        end. A reading at or past its limit is known only to lie there. With several mismeasured
        columns, a pair for each that has limits.
    missing : {"raise", "drop"}
        What to do with rows in which any value is missing.

    References
    ----------
    Carroll, R. J., Ruppert, D., Stefanski, L. A. and Crainiceanu, C. M. (2006). Measurement Error
    in Nonlinear Models: A Modern Perspective, 2nd edition. Chapman and Hall.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=5000)
    >>> data = {"y": rng.normal(2 * x), "x": rng.normal(x, 0.5)}
    >>> res = ds.DeconvGLM.from_formula("y ~ x", data, {"x": ds.Normal(sd=0.5)}).fit()
    >>> print(res.naive.params["x"].round(1), res.params["x"].round(1))
    1.6 2.0
    """

    def __init__(
        self,
        endog: ArrayLike,
        exog: ArrayLike | pd.DataFrame,
        error: Mapping[Any, Any] | None = None,
        family: Any = None,
        *,
        endog_sd: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        terms: Callable[[pd.DataFrame], Any] | None = None,
        subject: ArrayLike | None = None,
        occasion: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        replicate_weights: Replicated = None,
        censored: Censored | Mapping[Any, Censored] = None,
        missing: str = "raise",
    ) -> None:
        numbers: dict[str, Any]
        survey: dict[str, Any]
        numbers = {"endog_sd": endog_sd, "offset": offset, "exposure": exposure, "weights": weights}
        survey = {"strata": strata, "clusters": clusters, "replicate_weights": replicate_weights}
        exog, notes = joined(exog), ()
        if subject is not None or occasion is not None:
            own: dict[str, Any] = {"subject": subject, "endog": endog, "occasion": occasion}
            own["censored"] = censored
            exog, error, own = arrays_per_subject(exog, error, own | numbers | survey, missing)
            endog, censored, notes, missing = own["endog"], own["censored"], own["notes"], "drop"
            numbers, survey = ({name: own.get(name) for name in each} for each in (numbers, survey))
        data: Any = exog
        if not isinstance(data, RegressionData):
            data = replace(from_arrays(endog, exog, error, terms, censored), notes=notes)
        checked = Family.of(family)
        if len(data.measured) > MOST_COVARIATES:
            raise ValueError(
                f"error names {len(data.measured)} covariates, and at most {MOST_COVARIATES} can "
                "be corrected. Leave out those whose error is least."
            )
        if endog_sd is not None and not checked.has_scale:
            raise ValueError(
                f"endog_sd is for a continuous response, but the family is {checked.name}. Leave "
                "it out, or use the Gaussian family."
            )
        if exposure is not None and type(checked.link).__name__.lower() != "log":
            raise ValueError("exposure needs the log link. For another link, use offset=.")
        parts = checked_regression(data, numbers, survey, missing)
        super().__init__(parts["covariates"][0].sample, family=checked, **parts)
        checked.check(self.endog)

    @classmethod
    def from_formula(  # type: ignore[override]
        cls,
        formula: str,
        data: Any,
        error: Mapping[str, Any] | None = None,
        family: Any = None,
        *,
        missing: str = "drop",
        **options: Any,
    ) -> Self:
        """Make the model from columns of a data frame. Rows with missing values are dropped.

        Parameters
        ----------
        formula : str
            Such as "y ~ x * age + I(x**2) + C(sex)". A mismeasured column's name stands for its
            true value, in every term.
        data : DataFrame
            The columns.
        error : dict
            For each mismeasured column, its error. An sd may be the name of a column.
        family : statsmodels family or str, optional
            The default is Gaussian.
        missing : {"drop", "raise"}
            What to do with rows in which any value is missing.
        **options
            The model's other arguments. Those with a value per row may be names of columns.

        Returns
        -------
        DeconvGLM
            Ready to fit.
        """
        namespace = callers_names()
        data = formula_data(formula, data, namespace, error, options)
        if options.get("terms") is not None:
            raise ValueError("Give the terms in the formula or as terms=, but not both.")
        notes = ()
        if options.get("subject") is not None or options.get("occasion") is not None:
            used = variables_in(formula, data, namespace)
            data, error, options = per_subject(
                data.assign(**used), list(used.columns), error, options | {"missing": missing}
            )
            missing, notes = options.pop("missing"), options.pop("notes")
        columns: Any = read(formula, data, error, namespace, options.pop("censored", None))
        columns = replace(columns, notes=notes)
        return cls(columns.response, columns, error, family, missing=missing, **options)

    def fit(self) -> DeconvGLMResults:
        """Estimate the coefficients. The same data always give the same result.

        Returns
        -------
        DeconvGLMResults
            The corrected fit, with the uncorrected one as `naive`.

        Raises
        ------
        statsmodels.tools.sm_exceptions.PerfectSeparationError
            If some responses are predicted exactly, so that a coefficient is infinite.
        """
        from deconvstats._likelihood.glm.engine import fit_glm

        used = ("covariates", "regressors", "family", "offset", "endog_sd")
        return DeconvGLMResults(self, *fit_glm(*(self.options[name] for name in used)))

    @property
    def endog(self) -> Floats:
        """The responses that are used."""
        return np.asarray(self.sample.response)

    @property
    def exog(self) -> Floats:
        """The model's columns, at the readings."""
        return np.asarray(self.options["regressors"].matrix)

    @property
    def exog_names(self) -> list[str]:
        """Their names."""
        return list(self.options["regressors"].names)

    @property
    def family(self) -> Any:
        """The statsmodels family, with its link."""
        return self.options["family"].statsmodels

    @property
    def error(self) -> dict[str, Any]:  # type: ignore[override]
        """Each mismeasured column's error model, as it was given or estimated."""
        return {each.name: each.sample.error for each in self.options["covariates"]}

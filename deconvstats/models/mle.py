"""The likelihood estimator of the distribution of X."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._data.design import INTERCEPT, read_formula
from deconvstats._data.parsing import parsed_sides
from deconvstats._data.scale import Bounds, Transform
from deconvstats._likelihood.covariates.mixture import over_rows
from deconvstats._wording import shown
from deconvstats.errors.base import ErrorModel
from deconvstats.models.base import Model
from deconvstats.models.distribution import DistributionModel
from deconvstats.priors import DEFAULT, PriorFamily
from deconvstats.priors.base import as_families
from deconvstats.results.conditional import ConditionalResults
from deconvstats.results.likelihood import fitted_distribution
from deconvstats.results.mle import DeconvMLEResults
from deconvstats.sample import Censored, Replicated, Sample
from deconvstats.sample.covariates import MOST_COLUMNS, Covariates
from deconvstats.sample.partitions import distribution_sample


class DeconvMLE(DistributionModel):
    """The distribution of X, from observations W = X + U, by likelihood. It needs no tuning.

    Single peaks, mixtures and splines are each fitted to the observations under a prior, and
    their posteriors are averaged by tempered marginal likelihoods, from Laplace's approximation.
    Rounding, limits, spikes, and sds that are related to X are modelled where the data show them.

    Parameters
    ----------
    endog : array-like
        The observations W.
    error : error model
        The distribution of U, such as ``Normal(sd=6.5)``.
    exog : array-like or DataFrame, optional
        Exact covariates, which move the location of X and, where the data show it, its spread.
        Text and categories become indicators, and a constant is added. `from_formula` takes
        "w ~ age + C(sex)". The results then have `params`, `given` and `by_group`.
    spike : float, optional
        A value that X may equal exactly, such as 0 for effects that are null. The results then
        have `get_spike`, and each unit a false discovery rate.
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
        An increasing function on whose scale the error is additive. The error is on that scale;
        all results are on the scale of `endog`.
    bounds : (lower, upper), optional
        Known limits of X, with None for an open end. Observations may lie outside them.
    censored : (lower, upper), optional
        Detection limits of the observations: numbers or one per row, with None for an open end. A
        value at or past its limit is known only to lie there.
    missing : {"raise", "drop"}
        What to do with rows in which the observation, its sd or its weight is missing.

    References
    ----------
    Efron, B. (2016). Empirical Bayes deconvolution estimates. Biometrika, 103, 1-20.

    Hoeting, J. A., Madigan, D., Raftery, A. E. and Volinsky, C. T. (1999). Bayesian model
    averaging: a tutorial. Statistical Science, 14, 382-417.

    Tierney, L. and Kadane, J. B. (1986). Accurate approximations for posterior moments and
    marginal densities. Journal of the American Statistical Association, 81, 82-86.

    Examples
    --------
    >>> data = ds.simulate.sample("normal", n=500, rng=0)
    >>> res = ds.DeconvMLE(data.w, data.error).fit()
    >>> round(float(res.prob(lower=0)), 1)
    0.5
    """

    def __init__(
        self,
        endog: ArrayLike,
        error: ErrorModel | None = None,
        *,
        exog: Any = None,
        spike: float | None = None,
        subject: ArrayLike | None = None,
        occasion: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        replicate_weights: Replicated = None,
        transform: Transform = None,
        bounds: Bounds = None,
        censored: Censored = None,
        missing: str = "raise",
    ) -> None:
        sample = distribution_sample(
            endog,
            error,
            subject=subject,
            occasion=occasion,
            weights=weights,
            strata=strata,
            clusters=clusters,
            replicate_weights=replicate_weights,
            transform=transform,
            bounds=bounds,
            censored=censored,
            covariates=None if exog is None else Covariates.of(exog),
            missing=missing,
        )
        Model.__init__(self, sample)
        if spike is not None:
            self.options["spike"] = _checked_spike(spike, self.sample)

    @classmethod
    def _formula_columns(
        cls, formula: str, data: pd.DataFrame, namespace: dict[str, Any], options: dict[str, Any]
    ) -> list[Any]:
        if (isinstance(formula, str) and formula in data.columns) or len(parsed_sides(formula)) < 2:
            return super()._formula_columns(formula, data, namespace, options)
        if options.get("exog") is not None:
            raise ValueError("Give the covariates in the formula or as exog, but not both.")
        columns = read_formula(formula, data, namespace, MOST_COLUMNS)
        if tuple(columns.design.names) != (INTERCEPT,):
            options["exog"] = Covariates.of_formula(columns)
        return [columns.response]

    def fit(self, priors: PriorFamily | Sequence[PriorFamily] = DEFAULT) -> DeconvMLEResults:
        """Estimate the distribution. The same data always give the same result.

        Parameters
        ----------
        priors : Prior, PriorFamily or a sequence of them
            The shapes that are fitted and averaged. The default is `deconvstats.priors.DEFAULT`.

        Returns
        -------
        DeconvMLEResults
            The estimate, with its intervals. With covariates it is a `ConditionalResults`.
        """
        from deconvstats._likelihood.engine import fit_distribution

        sample, families, spike = self.sample, as_families(priors), self.options.get("spike")
        if sample.covariates is None:
            return DeconvMLEResults(
                self,
                fitted_distribution(fit_distribution(sample, families, spike, for_shares=True)),
            )
        from deconvstats._likelihood.covariates.engine import fit_conditional

        fit = fit_conditional(sample, families, spike)
        return ConditionalResults(
            self, fitted_distribution(over_rows(fit, sample, slice(None))), fit
        )


def _checked_spike(spike: float, sample: Sample) -> float:
    if isinstance(spike, bool) or not isinstance(spike, numbers.Real):
        raise TypeError(
            f"spike must be the value that X may equal, such as 0, but is {shown(spike)}."
        )
    place, (lower, upper) = sample.to_working(np.array([spike], np.float64))[0], sample.bounds
    if not (math.isfinite(place) and lower <= place <= upper):
        raise ValueError(
            f"spike={shown(spike)} is not a value that X can take. Give it in the units of the "
            "observations, within the bounds and where any transform is finite."
        )
    return float(spike)

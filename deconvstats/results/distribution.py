"""What the results of every estimator of a distribution offer."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Seed, read_only
from deconvstats._data.checks import as_floats, point_labels, whole
from deconvstats._io.chart import Chart, Layer
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats.errors.base import ErrorModel, Shape
from deconvstats.errors.unknown import UnknownError
from deconvstats.results import description, framing, handover, moments, naive, probability
from deconvstats.results.base import MAX_POINTS, Results, at_points
from deconvstats.results.density import derivative, on_own_scale, uncertainty_on_own_scale
from deconvstats.results.first_release import FIRST_RELEASE, FirstPosterior
from deconvstats.results.fitted import FittedDistribution
from deconvstats.results.likelihood import LikelihoodDensity, likelihood_density
from deconvstats.results.null import Null
from deconvstats.results.posterior import Posterior
from deconvstats.results.prediction import Prediction, Uncertainty
from deconvstats.results.readings import fitted_units, new_units, own_units
from deconvstats.results.unit_table import UnitPosteriors
from deconvstats.results.units import Units
from deconvstats.sample import Sample

# A plotted band is smoothed over this many standard errors of the mean, which no draw resolves.
_BAND_BLUR = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class DistributionResults(Results):
    """An estimated distribution of X. What it evaluates and plots is the density.

    Attributes
    ----------
    fitted : FittedDistribution
        The estimate on the working scale, from which every answer is read.
    """

    fitted: FittedDistribution
    _quantity = "density"

    @cached_property
    def support(self) -> Floats:
        """512 increasing points that cover the estimate, apart from far outliers."""
        return read_only(self._sample.scale.inverse(self.fitted.density.value.support()))

    @cached_property
    def density(self) -> Floats:
        """The density on `support`."""
        return read_only(on_own_scale(self.fitted.density.value, self._sample.scale, self.support))

    @cached_property
    def cdf(self) -> Floats:
        """The distribution function on `support`."""
        return read_only(self.fitted.cdf.value(self._sample.to_working(self.support)))

    @cached_property
    def sf(self) -> Floats:
        """One minus `cdf`."""
        return read_only(1 - self.cdf)

    @cached_property
    def icdf(self) -> Floats:
        """The quantiles at as many even probabilities from 0 to 1 as `support` has points."""
        return read_only(self.quantile(np.linspace(0, 1, len(self.support))))

    def evaluate(self, x: ArrayLike, raw: bool = False, deriv: int = 0) -> Floats:
        """The density at `x`: non-negative, with mass one, less that of any atoms.

        Parameters
        ----------
        x : array-like
            Values of X.
        raw : bool
            For a kernel estimate, give Stefanski and Carroll's (1990) formula untouched: it can
            be negative, and ignores any bounds.
        deriv : int
            The order of the derivative, up to 4.

        Returns
        -------
        ndarray
            Shaped like `x`.
        """
        order, fitted, scale = whole(deriv, "deriv", 0, 4), self.fitted, self._sample.scale
        curve = fitted.raw.value if raw else fitted.density.value
        return at_points(lambda x: derivative(curve, scale, x, order, fitted.scale), x)

    def prob(
        self, lower: ArrayLike | None = -math.inf, upper: ArrayLike | None = math.inf
    ) -> Floats:
        """P(lower < X <= upper).

        Parameters
        ----------
        lower, upper : float, array-like or None
            The ends. None is an open end, and arrays give one probability each.

        Returns
        -------
        float or ndarray
            Shaped like the ends.
        """
        low, high = probability.working_range(self._sample, lower, upper)
        cdf = self.fitted.cdf.value
        return (cdf(high) - cdf(low))[()]

    def get_prob(
        self, lower: ArrayLike | None = -math.inf, upper: ArrayLike | None = math.inf
    ) -> Prediction:
        """`prob`, with standard errors and intervals.

        Parameters
        ----------
        lower, upper : float, array-like or None
            The ends. None is an open end, and arrays give one probability each.

        Returns
        -------
        Prediction
            One row per probability.
        """
        return probability.shares(self.fitted.cdf.value, self._sample, lower, upper)

    def quantile(self, q: ArrayLike) -> Floats:
        """The smallest x at which the CDF reaches `q`.

        Parameters
        ----------
        q : float or array-like
            Probabilities from 0 to 1.

        Returns
        -------
        float or ndarray
            Shaped like `q`.
        """
        if ((q := as_floats(q, "q")) < 0).any() or (q > 1).any():
            raise ValueError("q must be between 0 and 1. For the 90th percentile, pass 0.9.")
        cdf, inverse = self.fitted.cdf.value, self._sample.scale.inverse
        return at_points(lambda q: inverse(cdf.quantile(q)), q, name="q")

    def get_quantile(self, q: ArrayLike) -> Prediction:
        """`quantile`, with standard errors and intervals.

        An interval holds every x whose CDF interval holds q. It is unbounded for a q too extreme
        for the sample.

        Parameters
        ----------
        q : float or array-like
            Probabilities from 0 to 1.

        Returns
        -------
        Prediction
            One row per quantile.
        """
        estimate = np.ravel(self.quantile(q))
        return probability.quantiles(self.fitted.cdf.value, self._sample, q, estimate)

    def mean(self) -> float:
        """The mean of X. Kernel models take it from the likelihood, as they do `std`.

        Returns
        -------
        float
            In the units of `endog`.
        """
        return float(self.get_mean().predicted_mean[0])

    def get_mean(self) -> Prediction:
        """`mean`, with its standard error and interval.

        Returns
        -------
        Prediction
            It has one row.
        """
        return moments.mean(self._fit, self._sample)

    def std(self) -> float:
        """The sd of X: its posterior median, under the likelihood.

        The density's own sd is larger, since it also holds a kernel's smoothing or the doubt about
        the mean.

        Returns
        -------
        float
            In the units of `endog`.
        """
        return float(self.get_std().predicted_mean[0])

    def get_std(self) -> Prediction:
        """`std`, with its standard error and interval, which reaches zero if X may be constant.

        Returns
        -------
        Prediction
            It has one row.
        """
        return moments.std(self._fit, self._sample.scale)

    def rvs(self, size: Shape = 1, rng: Seed = None) -> Floats:
        """Random draws from the estimated distribution.

        Parameters
        ----------
        size : int or tuple of int
            How many.
        rng : int or numpy.random.Generator, optional
            The source of randomness.

        Returns
        -------
        ndarray
            Values of X, of shape `size`.
        """
        shape = [whole(length, "size", 0, MAX_POINTS) for length in np.ravel(size)]
        whole(np.prod(shape, dtype=float), "size", 0, MAX_POINTS)
        return self._sample.scale.inverse(self._draws(np.random.default_rng(rng).random(shape)))

    def posterior(
        self,
        w: ArrayLike,
        x: ArrayLike | None = None,
        sd: ArrayLike | None = None,
        raw: bool = False,
        **parameters: ArrayLike,
    ) -> Floats:
        """The density of X given the observation W = w.

        Parameters
        ----------
        w : float or array-like
            One observation, or several.
        x : array-like, optional
            Where to evaluate the density. The default is `support`.
        sd : float or array-like, optional
            The error sd of `w`. It is needed when the model has one sd per observation.
        raw : bool
            For a kernel model, take its own density as the prior, not the likelihood's.
        **parameters
            In place of `sd`: the `exposure` or `trials` of new counts, or the `scale` and `df` of
            a `StudentT`.

        Returns
        -------
        ndarray
            Observations by points: the shape of `w`, and then that of `x`.
        """
        units, shape = new_units(self._sample, w, sd, parameters)
        if ((units.sd == 0) & (units.low == units.high)).any():
            raise ValueError("With an error sd of 0, X equals w and has no posterior density.")
        points, scale = self.support if x is None else as_floats(x, "x"), self._sample.scale
        whole(len(units) * points.size, "The number of observations times points", 0, MAX_POINTS)
        at = scale.forward(points.ravel())
        values, valid = np.zeros((len(units), len(at))), np.isfinite(at)
        values[:, valid] = self._posterior(raw).density(at[valid], units) / scale.slope(at[valid])
        values[:, np.isnan(at)] = np.nan
        return values.reshape(shape + points.shape)[()]

    def posterior_mean(
        self,
        w: ArrayLike | None = None,
        sd: ArrayLike | None = None,
        raw: bool = False,
        **parameters: ArrayLike,
    ) -> "Floats | pd.Series[float]":
        """E[X | W]: each subject's corrected value.

        Parameters
        ----------
        w : float or array-like, optional
            New observations to correct. The default is the model's own.
        sd : float or array-like, optional
            The error sd of `w`. It is needed when the model has one sd per observation.
        raw : bool
            For a kernel model, take its own density as the prior, not the likelihood's.
        **parameters
            In place of `sd`: the `exposure` or `trials` of new counts, or the `scale` and `df` of
            a `StudentT`.

        Returns
        -------
        Series or ndarray
            One value per observation, with their index if they had one.
        """
        sample, inverse = self._sample, self._sample.scale.inverse
        _only_with_w(w, None, parameters)
        if w is None:
            means = self._posterior(raw).mean(inverse, self._own_units(), own=True)
            return sample.labelled(means, "posterior_mean")
        units, shape = new_units(sample, w, sd, parameters)
        means = self._posterior(raw).mean(inverse, units).reshape(shape)[()]
        index = point_labels(w) if len(shape) == 1 else None
        return means if index is None else pd.Series(means, index, name="posterior_mean")

    def get_posterior(
        self, w: ArrayLike | None = None, sd: ArrayLike | None = None, **parameters: ArrayLike
    ) -> UnitPosteriors:
        """Each unit's corrected value, with its sd, interval, probabilities and rank.

        Parameters
        ----------
        w : float or array-like, optional
            New observations. The default is the model's own.
        sd : float or array-like, optional
            The error sd of `w`. It is needed when the model has one sd per observation.
        **parameters
            In place of `sd`: the `exposure` or `trials` of new counts, or the `scale` and `df` of
            a `StudentT`.

        Returns
        -------
        UnitPosteriors
            One row per observation, with their index if they had one.
        """
        sample, own = self._sample, w is None
        _only_with_w(w, sd, parameters)
        if np.ndim(w) > 1:  # type: ignore[arg-type]
            raise ValueError("w must have one value per unit. Pass a single column.")
        units = self._own_units() if w is None else new_units(sample, w, sd, parameters)[0]
        index = sample.unit_index if own else point_labels(w)
        return UnitPosteriors(self._posterior(), units, sample, own, index, self._null)

    @property
    def error(self) -> ErrorModel:
        """The model's error, or what the fit has learnt of an `UnknownError`."""
        return self._sample.error

    @cached_property
    def _sample(self) -> Sample:
        sample: Sample = self.model.sample
        if not isinstance(sample.error, UnknownError):
            return sample
        prior = self.fitted.prior.value
        assert isinstance(prior, LikelihoodDensity)
        return sample.with_error(prior.fit.error or sample.error)

    @cached_property
    def _fit(self) -> LikelihoodFit:
        if isinstance(prior := self.fitted.prior.value, LikelihoodDensity):
            return prior.fit
        # Kernel fits of release 0.1.0 have their own density as the prior.
        return self.kept.get("likelihood") or likelihood_density(self._sample).fit

    def _to_keep(self) -> dict[str, Any]:
        return {"likelihood": self._fit} if self.version == FIRST_RELEASE else {}

    @property
    def _null(self) -> Null | None:
        return None

    def _own_units(self, blank: bool = True) -> Units:
        """With or without the blank rows."""
        return (own_units if blank else fitted_units)(self._sample)

    def _posterior(self, raw: bool = False) -> Posterior:
        prior = (self.fitted.raw_prior if raw else self.fitted.prior).value
        fit = prior.fit if isinstance(prior, LikelihoodDensity) else None
        sample = self._sample
        if self.version == FIRST_RELEASE:
            return FirstPosterior(prior, sample.error, sample.bounds)
        return Posterior(prior, sample.error, sample.bounds, fit, sample.recording.exact)

    def _draws(self, uniform: Floats) -> Floats:
        return self.fitted.density.value.quantile(uniform)

    def _is_uncertain(self, x: Floats) -> np.ndarray:
        z, (lower, upper) = self._sample.scale.forward(x), self._sample.bounds
        return np.isfinite(z) & (z >= lower) & (z <= upper)

    def _uncertainty(self, x: Floats) -> Uncertainty:
        return uncertainty_on_own_scale(self.fitted.density.value, self._sample.scale, x)

    def _summary_rows(self) -> dict[str, str]:
        return {"Variable": self._sample.variable} | self._leading_rows() | super()._summary_rows()

    def _leading_rows(self) -> dict[str, str]:
        low, high = self.quantile([0.025, 0.975])
        rows = {
            "Mean (95% interval)": description.with_interval(self.get_mean()),
            "Sd (95% interval)": description.with_interval(self.get_std()),
            "95% range for a new unit": f"{low:.4g} to {high:.4g}",
        }
        atoms = [f"{share:.1%} at {place:.4g}" for place, share in self._atoms]
        return rows | ({"Atoms, not in the density": ", ".join(atoms)} if atoms else {})

    @property
    def _atoms(self) -> list[tuple[float, float]]:
        """The places and shares of those that hold a row's worth of mass, in the user's units."""
        estimate = self._fit.estimate
        held = estimate.shares * self._fit.effective_rows > 1
        places = self._sample.scale.inverse(estimate.places[held])
        return sorted(zip(places.tolist(), estimate.shares[held].tolist(), strict=True))

    def _variance_rows(self) -> dict[str, str]:
        rows = {"Fitted variance": f"{self.fitted.density.value.variance():.4g}"}
        if handover.broken_assumption(self._sample):
            return rows
        return rows | {"var(W) - var(U)": f"{self._sample.observations.spread.variance:.4g}"}

    def _quartile_rows(self) -> dict[str, str]:
        return {"Quartiles": ", ".join(f"{x:.4g}" for x in self.quantile([0.25, 0.5, 0.75]))}

    def _framed(self, chart: Chart, band: Layer | None) -> Chart:
        if self._quantity != "density":
            return super()._framed(chart, band)
        if band is not None and isinstance(self.fitted.density.value, LikelihoodDensity):
            z, fit = self._sample.to_working(self.support), self._fit
            band = framing.smoothed(
                band, self.density, z, _BAND_BLUR * fit.scale / fit.effective_rows**0.5
            )
        return framing.framed_density(super()._framed(chart, band), self._atoms)

    def _estimate_chart(self) -> Chart:
        return naive.density_chart(self._sample, self.support, self.density)


def _only_with_w(
    w: ArrayLike | None, sd: ArrayLike | None, parameters: dict[str, ArrayLike]
) -> None:
    if w is None and (given := [*["sd"] * (sd is not None), *parameters]):
        name = given[0]
        raise ValueError(f"{name} is for new observations. Pass them as w, or leave {name} out.")

"""What an estimated distribution says of the population: its shape, shares and moments."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Seed, read_only
from deconvstats._data.checks import whole
from deconvstats._data.requests import (
    WITH_INTERVAL,
    at_points,
    check_size,
    checked_shape,
    in_blocks,
    requested,
    size_of,
)
from deconvstats._io.chart import Chart, Layer
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._wording import argument
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.law import Shape
from deconvstats.errors.unknown import UnknownError
from deconvstats.results import framing, log_axis, moments, naive, probability
from deconvstats.results.density import derivative, on_own_scale, uncertainty_on_own_scale
from deconvstats.results.estimate import Results
from deconvstats.results.first_release import FIRST_RELEASE
from deconvstats.results.fitted import FittedDistribution
from deconvstats.results.likelihood import LikelihoodDensity, likelihood_density
from deconvstats.results.prediction import Prediction, Uncertainty
from deconvstats.sample import Sample

# A plotted band is smoothed over this many standard errors of the mean, which no draw resolves.
_BAND_BLUR = 0.8
# On a log axis, over this many sds of log X: a likelihood has no finer detail in the tail.
_LOG_BLUR = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class PopulationResults(Results):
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
        values = self.fitted.cdf.value(self._sample.to_working(self.support))
        return read_only(np.maximum.accumulate(values))  # Where it is flat, a last bit may fall.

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
        if ((q := requested(q, name := argument("q"))) < 0).any() or (q > 1).any():
            raise ValueError(f"{name} must be between 0 and 1. For the 90th percentile, pass 0.9.")
        cdf, inverse = self.fitted.cdf.value, self._sample.scale.inverse
        return at_points(lambda q: inverse(cdf.quantile(q)), q, name=name)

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
        check_size(size_of(q), argument("q"), WITH_INTERVAL)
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
        uniform, scale = np.random.default_rng(rng).random(checked_shape(size)), self._sample.scale
        draws = in_blocks(lambda u: scale.inverse(self._draws(u)), uniform.ravel())
        return draws.reshape(uniform.shape)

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

    def _draws(self, uniform: Floats) -> Floats:
        return self.fitted.density.value.quantile(uniform)

    def _is_uncertain(self, x: Floats) -> np.ndarray:
        z, (lower, upper) = self._sample.scale.forward(x), self._sample.bounds
        return np.isfinite(z) & (z >= lower) & (z <= upper)

    def _uncertainty(self, x: Floats) -> Uncertainty:
        return uncertainty_on_own_scale(self.fitted.density.value, self._sample.scale, x)

    @property
    def _atoms(self) -> list[tuple[float, float]]:
        return self._fit.atoms(self._sample.scale)

    def _banded_chart(
        self, make: Callable[[], Chart], band: str | None, alpha: float, log_x: bool | None
    ) -> Chart:
        inverse = self._sample.scale.inverse
        quantiles = inverse(self._draws(log_axis.LEVELS))
        if not (log_axis.spans_magnitudes(quantiles) if log_x is None else log_x):
            return super()._banded_chart(make, band, alpha, False)
        x = log_axis.grid(quantiles, inverse(np.array(self._sample.bounds)), len(self.support))
        unit = log_axis.per_decade(x) if self._quantity == "density" else 1.0
        chart = self._chart_of(x, self.evaluate(x) * unit, log_axis.off_axis(quantiles), True)
        return self._framed(chart, self._band(x, band, alpha, unit))

    def _framed(self, chart: Chart, band: Layer | None) -> Chart:
        if self._quantity != "density":
            return super()._framed(chart, band)
        if isinstance(self.fitted.density.value, LikelihoodDensity):
            if band is not None:
                fit, line = self._fit, chart.layers[0]
                z, width = (
                    self._sample.to_working(band.x),
                    _BAND_BLUR * fit.scale / fit.effective_rows**0.5,
                )
                if chart.log_x:
                    z, width = np.log10(band.x), _LOG_BLUR * log_axis.spread(line)
                band = framing.smoothed(band, line.y, z, width)
        elif chart.log_x and self._sample.scale.name != "log":
            chart, band = framing.evened(chart, band)
        return framing.framed_density(super()._framed(chart, band), self._atoms)

    def _estimate_chart(self) -> Chart:
        y = self.density if self._quantity == "density" else self.cdf
        return self._chart_of(self.support, y, [], False)

    _bare_chart = _estimate_chart

    def _chart_of(self, x: Floats, y: Floats, notes: list[Layer], log_x: bool) -> Chart:
        name = self._sample.variable
        density = f"Density per unit of log10({name})" if log_x else "Density"
        layers = [Layer("line", x, y, self._label), *notes, *self._naive(x, log_x)]
        ylabel = density if self._quantity == "density" else "Cumulative probability"
        return Chart(name, ylabel, layers, log_x)

    @property
    def _label(self) -> str:
        return "Deconvolved"

    def _naive(self, x: Floats, log_x: bool) -> list[Layer]:
        return naive.layers(self._sample, self._quantity, x, log_x) if self._sample.has_rows else []

"""Additive errors from a named family."""

import math

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.keywords import by_name
from deconvstats.errors.scale_family import ScaleFamily, Width


class Normal(ScaleFamily, saved_as="Normal"):
    """Normal measurement error.

    Parameters
    ----------
    sd, var : float, array-like, str or callable
        The standard deviation or the variance: a number, one per observation, a column name for
        `from_formula`, or a function of the true level, such as ``lambda x: 0.1 * x``. Zero means
        no error, and gives the ordinary kernel estimate.

    Examples
    --------
    >>> ds.Normal(sd=2).variance
    4.0
    """

    frequency_limit = math.inf

    def cf_given(self, t: Floats, sd: float | Floats) -> Floats:
        # Stopping short of underflow, at 1e-152, avoids very slow subnormal arithmetic.
        return np.exp(np.maximum(-0.5 * (sd * t) ** 2, -350.0))

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return np.exp(-0.5 * (u / sd) ** 2) / (sd * math.sqrt(2 * math.pi))

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        from scipy.special import ndtr

        return np.asarray(ndtr(u / sd))

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        return sd * rng.standard_normal(sd.shape)


class Laplace(ScaleFamily, saved_as="Laplace"):
    """Laplace (double exponential) measurement error.

    Parameters
    ----------
    sd, var, scale : float, array-like, str or callable
        Exactly one of the three, where ``sd = scale * sqrt(2)``: a number, one per observation,
        a column name for `from_formula`, or a function of the true level.

    Examples
    --------
    >>> ds.Laplace(scale=1)
    Laplace(sd=1.414)
    """

    frequency_limit = math.inf
    _sd_per_width = math.sqrt(2)

    @by_name
    def __init__(
        self,
        *,
        sd: Width = None,
        var: Width = None,
        scale: Width = None,
    ) -> None:
        self._set_width(sd=sd, var=var, scale=scale)

    @property
    def scale(self) -> float | Floats:
        """The mean absolute error."""
        return self.sd / self._sd_per_width

    def cf_given(self, t: Floats, sd: float | Floats) -> Floats:
        return 1 / (1 + 0.5 * (sd * t) ** 2)

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        scale = sd / self._sd_per_width
        return np.exp(-np.abs(u) / scale) / (2 * scale)

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        tail = np.exp(-np.abs(u) * (self._sd_per_width / sd)) / 2
        return np.where(u < 0, tail, 1 - tail)

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        return sd * rng.laplace(scale=math.sqrt(0.5), size=sd.shape)


class Uniform(ScaleFamily, saved_as="Uniform"):
    """Measurement error that is uniform from ``-half_width`` to ``half_width``.

    Parameters
    ----------
    half_width, sd, var : float, array-like, str or callable
        Exactly one of the three, where ``half_width = sd * sqrt(3)``: a number, one per
        observation, a column name for `from_formula`, or a function of the true level.

    Examples
    --------
    >>> ds.Uniform(half_width=1)
    Uniform(sd=0.5774)
    """

    _sd_per_width = 1 / math.sqrt(3)

    @by_name
    def __init__(
        self,
        *,
        half_width: Width = None,
        sd: Width = None,
        var: Width = None,
    ) -> None:
        self._set_width(half_width=half_width, sd=sd, var=var)

    @property
    def half_width(self) -> float | Floats:
        """The largest size of an error."""
        return self.sd / self._sd_per_width

    def cf_given(self, t: Floats, sd: float | Floats) -> Floats:
        return np.sinc(t * (sd / self._sd_per_width / math.pi))

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        half_width = sd / self._sd_per_width
        return np.asarray((np.abs(u) <= half_width) / (2 * half_width))

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return np.clip(0.5 + u * (self._sd_per_width / 2 / sd), 0.0, 1.0)

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        return sd / self._sd_per_width * rng.uniform(-1, 1, sd.shape)

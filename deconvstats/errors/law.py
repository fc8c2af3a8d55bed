"""An error as a distribution: its characteristic function, density and draws."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Numbers, Seed
from deconvstats._data.checks import as_floats, positive
from deconvstats._data.requests import checked_shape, requested
from deconvstats._wording import say
from deconvstats.errors.inversion import Tables, first_zero
from deconvstats.errors.parameters import Parameter, parameter_text, span

Shape = int | tuple[int, ...]


class ErrorLaw(ABC):
    """The part of `ErrorModel` that knows nothing of data or models. It is immutable."""

    _sd: Parameter
    mean: float = 0.0

    def __init__(self, *, sd: float, mean: float = 0.0) -> None:
        self._set(_sd=positive(sd, f"The sd of a {type(self).__name__}"), mean=_finite(mean))

    @abstractmethod
    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        """The characteristic function of the centred error, U - mean.

        Parameters
        ----------
        t : ndarray
            Frequencies.
        sd : float or ndarray
            The error's sd. It broadcasts against `t`.

        Returns
        -------
        ndarray
            E exp(it(U - mean)), in the broadcast shape. It is complex if the error is skewed.
        """

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        """The density of the centred error.

        Parameters
        ----------
        u : ndarray
            Values of U - mean.
        sd : float or ndarray
            The error's sd, which is positive. It broadcasts against `u`.

        Returns
        -------
        ndarray
            The density, in the broadcast shape.
        """
        return self._tables.pdf(u, sd)

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        """The distribution function of the centred error.

        Parameters
        ----------
        u : ndarray
            Values of U - mean.
        sd : float or ndarray
            The error's sd, which is positive. It broadcasts against `u`.

        Returns
        -------
        ndarray
            P(U - mean <= u), in the broadcast shape.
        """
        return self._tables.cdf(u, sd)

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        """Random centred errors.

        Parameters
        ----------
        sd : ndarray
            The sd of each error to draw.
        rng : numpy.random.Generator
            The source of randomness.

        Returns
        -------
        ndarray
            Draws of U - mean, shaped like `sd`.
        """
        return self._tables.quantile(np.asarray(rng.random(sd.shape)), sd)

    @cached_property
    def _tables(self) -> Tables:
        return Tables(self.cf_given)

    @cached_property
    def frequency_limit(self) -> float:
        """Where the characteristic function first vanishes, for the largest sd; or infinity."""
        return first_zero(self.cf_given, span(self.sd)[1])

    @property
    def sd(self) -> float | Floats:
        """The standard deviation: a number, or one per observation."""
        if not hasattr(self, "_sd"):
            raise TypeError(
                f"{type(self).__name__} has no sd. Call super().__init__(sd=...) in its __init__."
            )
        if isinstance(self._sd, str):
            raise ValueError(
                f"The error sd is the text {self._sd!r}. A column name works only with "
                f"{say('from_formula')}; otherwise pass a number, or the column itself."
            )
        return self._sd

    @property
    def variance(self) -> float | Floats:
        """The variance: a number, or one per observation."""
        return self.sd**2

    def cf(self, t: ArrayLike) -> Numbers:
        """The characteristic function.

        Parameters
        ----------
        t : array-like
            Frequencies.

        Returns
        -------
        ndarray
            E exp(itU). With one sd per observation, the first axis runs over observations.
        """
        t = requested(t, "t", np.size(self.sd))
        centred = self.cf_given(t, self._sd_against(t))
        return centred * np.exp(1j * self.mean * t) if self.mean else centred

    def pdf(self, u: ArrayLike) -> Floats:
        """The density.

        Parameters
        ----------
        u : array-like
            Values of the error.

        Returns
        -------
        ndarray
            The density. With one sd per observation, the first axis runs over observations.
        """
        u = requested(u, "u", np.size(self.sd))
        if np.any(self.sd == 0):
            raise ValueError("An error with sd 0 has no density. Use cf() instead.")
        return self.pdf_given(u - self.mean, self._sd_against(u))

    def rvs(self, size: Shape | None = None, rng: Seed = None) -> Floats:
        """Random errors.

        Parameters
        ----------
        size : int or tuple, optional
            The shape of the result. The default is that of `sd`.
        rng : int or numpy.random.Generator, optional
            The source of randomness.

        Returns
        -------
        ndarray
            The errors. With one sd per observation, the last axis runs over observations.
        """
        sd = np.asarray(self.sd) if size is None else np.broadcast_to(self.sd, checked_shape(size))
        return self.mean + self.rvs_given(sd, np.random.default_rng(rng))

    def shifted(self, mean: float) -> Self:
        """The same error with another mean.

        Parameters
        ----------
        mean : float
            The bias of the measurements.

        Returns
        -------
        ErrorModel
            A copy that has this mean.
        """
        return self._replaced(mean=_finite(mean))

    def _sd_against(self, x: Floats) -> Floats:
        return np.reshape(self.sd, np.shape(self.sd) + (1,) * x.ndim)

    def _set(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def _replaced(self, **attributes: Any) -> Self:
        other = copy.copy(self)
        vars(other).pop("frequency_limit", None)
        vars(other).update(attributes)
        return other

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) or hasattr(type(self), name):
            raise AttributeError(
                f"Error models are immutable, so {name} cannot be set. Make a new "
                f"{type(self).__name__}; a subclass passes its sd and mean to super().__init__."
            )
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(sd={parameter_text(self._sd)})"


def _finite(mean: float) -> float:
    value = as_floats(mean, "The error's mean")
    if value.ndim or not np.isfinite(value):
        raise ValueError(
            "The error's mean must be one finite number. If it differs between rows, subtract it "
            "from the observations."
        )
    return float(value)

"""Errors that are known through their characteristic function alone."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from deconvstats._arrays import Complexes, Floats, Numbers
from deconvstats._data.checks import as_floats
from deconvstats._wording import say
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.checks import check_cf
from deconvstats.errors.keywords import by_name

# Frequencies times the sd: close together where estimators work, and reaching far beyond.
_TABLE = np.sinh(np.arange(8193) / 512)


class CustomError(ErrorModel, saved_as="CustomError"):
    """Measurement error with any characteristic function.

    Parameters
    ----------
    cf : callable
        Maps an array `t` to E exp(itU). It is complex for an asymmetric error, and its mean
        need not be zero.
    sd : float
        The error's standard deviation.
    rvs : callable, optional
        ``rvs(size, rng)`` draws errors with a NumPy generator. By default they are drawn from
        the numerical inverse of `cf`.

    Examples
    --------
    >>> skewed = ds.CustomError(lambda t: (1 - 0.5j * t) ** -4, sd=1.0)
    >>> round(skewed.mean, 6)
    2.0
    """

    _sd: float
    _cf: Callable[[Floats], Any]
    _rvs: Callable[[Any, np.random.Generator], Any] | None

    @by_name
    def __init__(
        self,
        cf: Callable[[Floats], Any],
        *,
        sd: float,
        rvs: Callable[[Any, np.random.Generator], Any] | None = None,
    ) -> None:
        if not callable(cf) or not (rvs is None or callable(rvs)):
            raise TypeError(
                f"cf must be a function cf(t), and rvs a function {say('rvs(size, rng)')}."
            )
        super().__init__(sd=sd)
        self._cf, self._rvs = cf, rvs
        self._cf_mean = check_cf(self._call, self._sd, "cf")
        self._set(mean=self._cf_mean)

    def _call(self, t: Floats) -> Complexes:
        flat = t.flatten()
        try:
            with np.errstate(all="ignore"):
                values = np.array(self._cf(flat.copy()), dtype=np.complex128)
        except TypeError as error:
            raise TypeError(
                f"cf must take an array of frequencies, but raised: {error}. "
                "Write it with NumPy functions."
            ) from error
        if values.shape != flat.shape:
            raise ValueError("cf must be vectorised: return one value for each value of t.")
        values[(flat == 0) & np.isnan(values)] = 1.0  # As in sin(t) / t.
        # Forms such as t / sinh(t) overflow where they tend to zero.
        values[(np.abs(flat) * self._sd > 20) & np.isnan(values)] = 0.0
        if not np.isfinite(values).all():
            bad = flat[~np.isfinite(values)][0]
            raise ValueError(f"cf is not finite at t = {bad:g}. It must be defined for every t.")
        return values.reshape(t.shape)

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        t = np.broadcast_arrays(t, sd)[0]
        return np.asarray(self._call(t) * np.exp(-1j * self._cf_mean * t))

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        if self._rvs is None:
            return super().rvs_given(sd, rng)
        draws = as_floats(self._rvs(sd.size, rng), "The output of rvs")
        if draws.size != sd.size or not np.isfinite(draws).all():
            raise ValueError(f"{say('rvs(size, rng)')} must return `size` finite numbers.")
        return draws.reshape(sd.shape) - self._cf_mean

    def saved_state(self) -> dict[str, Any]:
        t = _TABLE / self._sd
        return {"t": t, "centred_cf": self.cf_given(t, self._sd), "mean": self.mean, "sd": self._sd}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        return cls(TabulatedCF(state["t"], state["centred_cf"], state["mean"]), sd=state["sd"])


class TabulatedCF:
    """A characteristic function from its centred values at frequencies from zero up."""

    def __init__(self, t: Floats, centred: Numbers, mean: float) -> None:
        from scipy.interpolate import make_interp_spline

        self.mean, self.top = mean, t[-1]
        self.spline = make_interp_spline(t / self.top, centred, k=5)

    def __call__(self, t: Floats) -> Complexes:
        values = self.spline(np.minimum(np.abs(t) / self.top, 1.0))
        return np.asarray(np.where(t < 0, values.conj(), values) * np.exp(1j * self.mean * t))

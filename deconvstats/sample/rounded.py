"""A reading's error together with its rounding."""

import math

import numpy as np

from deconvstats._arrays import Floats, Numbers
from deconvstats.errors import ErrorModel, Normal

# Gauss and Legendre's rule over one step. It has the first five moments of the rounding.
_PLACES, _SHARES = (each / 2 for each in np.polynomial.legendre.leggauss(3))
# As a share of the step, the least sd that is not lost in their sum of squares.
_LEAST_SD = 1e-6


def rounded(error: ErrorModel, step: float) -> ErrorModel:
    """The chance of a rounded reading, F(high - x) - F(low - x), is this error's density there."""
    if not step:
        return error
    sd = np.hypot(error.sd, step / math.sqrt(12)) * (error.sd > 0)
    if isinstance(error, Normal) and error.additive:  # The sum is then as good as normal.
        return Normal(sd=sd).shifted(error.mean)
    return _Rounded(error, step, sd if sd.ndim else float(sd))


class _Rounded(ErrorModel):
    """The sum of any error and a uniform one. Its `sd` includes both."""

    def __init__(self, error: ErrorModel, step: float, sd: float | Floats) -> None:
        self._error, self._step = error, step
        self._set(_sd=sd, mean=error.mean, additive=error.additive, limits=error.limits)

    def _own(self, sd: float | Floats) -> Floats:
        """The first error's sd."""
        return np.sqrt(np.maximum(sd**2 - self._step**2 / 12, (_LEAST_SD * self._step) ** 2))

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        return self._error.cf_given(t, self._own(sd)) * np.sinc(t * self._step / (2 * np.pi))

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        own, moves = self._own(sd), self._step * _PLACES
        return np.tensordot(_SHARES, [self._error.cdf_given(u + move, own) for move in moves], 1)

    def cdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        own, moves = self._own(sd), self._step * _PLACES
        return np.tensordot(_SHARES, [self._error.cdf_at(w + move, x, own) for move in moves], 1)

    def pdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        low, high = (self._error.cdf_at(w + s * self._step / 2, x, self._own(sd)) for s in (-1, 1))
        return (high - low) / self._step

    def sd_at(self, x: Floats, sd: float | Floats) -> Floats:
        return np.hypot(self._error.sd_at(x, self._own(sd)), self._step / math.sqrt(12))

    def perturbations(self, t: Floats, sd: Floats) -> Numbers:
        return self._error.perturbations(t, self._own(sd))

    def variants(self) -> list[ErrorModel]:
        return [self._replaced(_error=each) for each in self._error.variants()]

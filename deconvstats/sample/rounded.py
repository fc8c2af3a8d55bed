"""A reading's error together with its rounding."""

import math

import numpy as np

from deconvstats._arrays import Floats, Numbers
from deconvstats._data.recording.lattice import Rounding
from deconvstats.errors import ErrorModel, Normal

# Gauss and Legendre's rule over one step. It has the first five moments of the rounding.
_PLACES, _SHARES = (each / 2 for each in np.polynomial.legendre.leggauss(3))
# As a share of the step, the least sd that is not lost in their sum of squares.
_LEAST_SD = 1e-6
# Rounding's sawtooth is summed over this many waves, or until the error damps them to this share.
_WAVES, _DAMPED = 6, 0.01
# The damping is judged at this quantile of the sds, since a few precise rows hardly move a slope.
_NARROWER = 0.1


def rounded(error: ErrorModel, step: float) -> ErrorModel:
    """The chance of a rounded reading, F(high - x) - F(low - x), is this error's density there."""
    if not step:
        return error
    sd = np.hypot(error.sd, step / math.sqrt(12)) * (error.sd > 0)
    if isinstance(error, Normal) and error.additive:  # The sum is then as good as normal.
        return Normal(sd=sd).shifted(error.mean)
    return _Rounded(error, step, sd if sd.ndim else float(sd))


def heaped_chances(
    rounding: Rounding, error: ErrorModel, held: Floats, w: Floats, x: Floats, sd: Floats
) -> Floats:
    """Rows by true values x: the mean density over the steps that may have been rounded to `w`.

    Those are the steps of the lattices on which the rows' entries of `held` lie.
    """
    chances = np.zeros(x.shape)
    for share, lattice in rounding.parts:
        rows = np.flatnonzero(lattice.holds(held))
        shifts = (lattice.cell(held[rows]) - held[rows])[..., None]
        low, high = (error.cdf_at(w[rows] + shift, x[rows], sd[rows]) for shift in shifts)
        chances[rows] += share * (high - low)
    return np.asarray(chances / (rounding.catchment(held)[:, None] + 1e-300))


def waves(rounding: Rounding, error: ErrorModel, x: Floats, sd: Floats) -> list[int]:
    """For each lattice, how many waves of its sawtooth outlast the narrower errors at these x."""
    least, counts = float(np.quantile(error.sd_at(x, sd), _NARROWER)), []
    for lattice in rounding.lattices:
        numbers = np.arange(1.0, _WAVES + 1)
        left = error.cf_given(2 * np.pi * numbers / lattice.steps(x).max(), max(least, 1e-300))
        counts.append(int(numbers[np.abs(left) > _DAMPED * numbers].max(initial=0)))
    return counts


def rounding_bias(
    rounding: Rounding, counts: list[int], error: ErrorModel, x: Floats, sd: Floats
) -> Floats:
    """What rounding adds on average to a reading of each x, from these `counts` of waves."""
    bias, sd = np.zeros(x.shape), error.sd_at(x, sd)
    for count, (share, lattice) in zip(counts, rounding.parts, strict=True):
        step = np.array([[lattice.step]]) if lattice.even else lattice.steps(x)
        start = lattice.nearest(x) if lattice.warped else lattice.origin
        for k in range(1, count + 1):
            t = 2 * np.pi * k / step
            wave = np.exp(1j * t * (x - start)) * error.cf_given(t, sd)
            bias += share * (-1) ** k * 2 / t * wave.imag
    return bias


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

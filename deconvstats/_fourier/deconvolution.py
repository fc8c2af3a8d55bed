"""A sample and its error model, seen through the Fourier transform."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Numbers, squared_modulus
from deconvstats._data.binning import Rows
from deconvstats._data.observations import Observations
from deconvstats._fourier.kernels import Kernel
from deconvstats._fourier.ridge import Ridge
from deconvstats._fourier.spectrum import Lattice, Spectrum
from deconvstats._wording import say
from deconvstats.errors.base import ErrorModel
from deconvstats.sample import Sample

#: The smallest bandwidth, as a share of the scale of X.
MIN_BANDWIDTH = 1e-5
# Keeps quotients finite where the characteristic function underflows.
_TINY = 1e-300


class Deconvolution:
    """Row j enters every estimate as weight_j * conj(phi_j) / sum_k weight_k |phi_k|^2.

    That is Delaigle and Meister's (2008) form; with one shared error it is weight_j / phi. Where
    phi has zeros, a ridge is added to the denominator.
    """

    def __init__(self, data: Observations, error: ErrorModel) -> None:
        self.data, self.error = data, error

    @classmethod
    def of(cls, values: Floats, error: ErrorModel, weights: Floats | None = None) -> Self:
        return cls(Observations(values, error.sd, weights, error.mean), error)

    @cached_property
    def ridge(self) -> Ridge | None:
        if (zero := self.error.frequency_limit) == math.inf:
            return None
        plain = self.with_ridge(None)
        return Ridge.of(self.data, zero, self._mean_power, plain.error_changes)

    @property
    def ringing(self) -> float:
        """How far along the line the ridge spreads each row."""
        return self.ridge.reach if self.ridge else 0.0

    def with_ridge(self, ridge: Ridge | None) -> Self:
        other = type(self)(self.data, self.error)
        other.ridge = ridge
        return other

    def at_bandwidth(self, kernel: Kernel, h: float) -> Self:
        """Without the ridge if the kernel stops short of the first zero, and so needs none."""
        # The sinc estimate reads a tenth past its cutoff.
        top = kernel.cutoff / h * (1.1 if kernel.sharp else 1.0)
        short = kernel.band_limited and top <= self.error.frequency_limit * (1 + 1e-9)
        return self.with_ridge(None) if short and self.error.frequency_limit < math.inf else self

    def level_cf(self, t: Floats) -> Numbers:
        """The centred error's characteristic function, strata by nodes by frequencies."""
        return self.error.cf_given(t, self.data.levels.sd[..., None])

    def _level_power(self, t: Floats) -> Floats:
        power = squared_modulus(self.error.cf_given(t.ravel(), self.data.levels.sd.reshape(-1, 1)))
        return np.maximum(power, _TINY, out=power)

    def _mean_power(self, t: Floats) -> Floats:
        return np.asarray(self.data.level_mass[0].ravel() @ self._level_power(t))

    def _denominator(self, t: Floats, level_power: Floats) -> Floats:
        """At flat frequencies."""
        power = np.asarray(self.data.level_mass[0].ravel() @ level_power)
        if self.ridge is None:
            return power
        return power + self.ridge.added(self._mean_power, t, power)

    def inverse(self, t: Floats) -> Numbers:
        """The filter that undoes the error, strata by nodes by frequencies."""
        cf = self.level_cf(t)
        power = np.maximum(squared_modulus(cf), _TINY)
        if self.ridge or not self.data.levels.shared:
            power = self._denominator(t, power.reshape(self.data.levels.sd.size, -1))
        return np.asarray(cf.conj() / power)

    def signal_share(self, t: Floats) -> Floats:
        """What each level's rows contribute on average, strata by nodes by frequencies."""
        return np.asarray((self.inverse(t) * self.level_cf(t)).real)

    def error_changes(self, t: Floats) -> Numbers:
        """An estimated error's perturbations, averaged over the levels: changes by frequencies."""
        changes = self.error.perturbations(t, self.data.levels.sd[..., None])
        share, mass = self.signal_share(t), self.data.level_mass[0]
        return np.asarray(np.einsum("kpnt,pnt,pn->kt", changes, share, mass))

    def noise(self, t: Floats) -> Floats:
        """The diagonal terms of |estimated cf of X|^2: 1 / (n |phi|^2) for a shared error."""
        if self.data.levels.shared and not self.ridge:
            power = squared_modulus(self.error.cf_given(t, self.data.levels.sd.item()))
            return 1 / self.data.effective_rows / np.maximum(power, _TINY)
        power = self._level_power(t)
        total, squared = (
            self._denominator(t.ravel(), power),
            self.data.level_mass[1].ravel() @ power,
        )
        return np.asarray(np.abs(squared / total / total)).reshape(t.shape)

    def diagonal_share(self, t: Floats) -> Floats:
        """The share of the signal that the diagonal terms carry: 1 / n for a shared error."""
        power = self._level_power(t)
        relative = power / self._denominator(t.ravel(), power)
        return np.asarray(self.data.level_mass[1].ravel() @ relative**2).reshape(t.shape)

    def spectrum(
        self, top: float, reach: float, *, precise: bool = True, rows: Rows | None = None
    ) -> Spectrum:
        """For filters that end at frequency `top` and are negligible at distance `reach`.

        Precise spectra are good to about 1e-7, and the others, for selectors, to about 1e-4.
        """
        lattice = Lattice(top, max(reach, self.ringing), 0.6 if precise else 1.2)
        points = (rows or self.data.rows).points((0.03 if precise else 0.2) / top)
        if self.data.levels.shared:
            return Spectrum(points, lattice, None)
        # Very noisy rows scatter over countless tiles, and say nothing at these frequencies.
        response = np.abs(self.level_cf(lattice.t[1:2])).max(axis=(1, 2))
        cut = 1e-9 * np.abs(points.weight).sum()
        return Spectrum(points, lattice, np.where(response < 0.01, cut / (response + 1e-30), 0.0))

    def squared_spectrum(self, top: float, reach: float) -> tuple[Spectrum, float]:
        """The spectrum with squared weights, and the factor that its sums lack."""
        rows, factor = self.data.squared_rows
        return self.spectrum(top, reach, precise=False, rows=rows), factor

    def top_frequency(self, kernel: Kernel, h: float, selecting: bool = False) -> float:
        """Where the deconvolution kernel's transform ends. Refuses what cannot be computed."""
        if h < (least := MIN_BANDWIDTH * self.data.spread.scale):
            raise ValueError(
                f"The bandwidth {h:.3g} is too small: the limit is {MIN_BANDWIDTH:g} times the "
                f"data's scale, here {least:.3g}. Use a larger one."
            )
        top = kernel.cutoff / h if kernel.band_limited else self._fade_frequency(kernel, h)
        if top == math.inf:
            where = "at the bandwidths that a selector tries" if selecting else f"at bw={h:.3g}"
            raise ValueError(
                f"The {kernel.name} kernel cannot undo the error {self.error!r} {where}: the "
                "integral diverges. Use kernel='fourier-triweight'."
            )
        if self.noise(np.array([top]))[0] > 1e250:
            raise ValueError(
                f"The bandwidth {h:.3g} is too small for the error {self.error!r}: dividing by "
                f"its characteristic function overflows. Use a larger one, or let {say('fit()')} "
                "choose."
            )
        return top

    def _fade_frequency(self, kernel: Kernel, h: float) -> float:
        """Where a kernel with no band limit has outrun the error; infinite if it never does."""
        u = kernel.cutoff * 1.1 ** np.arange(16)
        noise = self.noise(u / h) * self.data.effective_rows
        size = kernel.ft(u) * np.sqrt(noise) / (1 + (self.data.levels.sd.min() / h) ** 2)
        faded = np.flatnonzero((size < 1e-10) & (noise < 1e250))
        return float(u[faded[0]] / h) if len(faded) else math.inf


def fourier_view(sample: Sample) -> Deconvolution:
    return Deconvolution(sample.as_readings.observations, sample.as_readings.error)

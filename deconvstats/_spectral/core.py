"""A sample and its error model, seen through the Fourier transform."""

import math
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Numbers, squared_modulus
from deconvstats._data.errors import ErrorModel
from deconvstats._data.kernels import Kernel
from deconvstats._spectral.binning import Layout, Rows
from deconvstats._spectral.levels import Levels
from deconvstats._spectral.spectrum import Lattice, Spectrum
from deconvstats._spectral.spread import Spread, measure_spread, rounding_step

#: The smallest bandwidth, as a share of the scale of X.
MIN_BANDWIDTH = 1e-5
# Keeps quotients finite where the characteristic function underflows.
_TINY = 1e-300


class Core:
    """Row j enters every estimate as weight_j * conj(phi_j) / sum_k weight_k |phi_k|^2.

    That is Delaigle and Meister's (2008) form; with one shared error it is weight_j / phi.
    """

    def __init__(self, values: Floats, error: ErrorModel, weights: Floats | None = None) -> None:
        self.error, sd = error, error.sd
        #: The rows that carry weight.
        self.used: slice | np.ndarray = slice(None)
        share: float | Floats = 1 / len(values)
        if weights is not None:
            self.used = slice(None) if weights.all() else weights > 0
            values, share = values[self.used], weights[self.used] / np.float64(weights.max())
            share /= share.sum()
            sd = sd if isinstance(sd, float) else sd[self.used]
        #: Kish's effective sample size.
        self.effective_rows = (
            len(values) if isinstance(share, float) else float(1 / (share @ share))
        )
        self.levels = Levels(sd)
        self.layout = Layout(values)
        #: The value of X that position zero stands for.
        self.origin = self.layout.centre - error.mean
        self.rows = Rows(values, share, self.levels, self.layout)

    @cached_property
    def spread(self) -> Spread:
        return measure_spread(self.rows.points(), self.levels.sd, self.effective_rows)

    @cached_property
    def landmarks(self) -> Floats:
        """Sorted values of X near which an estimate can have mass: not those of very noisy rows."""
        points = self.rows.points()
        if self.levels.shared:
            return points.position + self.origin
        limit = 10 * math.hypot(self.spread.scale, math.sqrt(self.spread.error_variance))
        return np.asarray(points.position[self.levels.sd[points.panel, 0] <= limit] + self.origin)

    @cached_property
    def bulk(self) -> tuple[float, float]:
        """The smallest and largest landmarks that are not far outliers."""
        low, high = self.landmarks.searchsorted(np.add(self.spread.fences, self.origin))
        return float(self.landmarks[low]), float(self.landmarks[high - 1])

    @cached_property
    def rounding(self) -> float:
        return rounding_step(self.layout.subsample)

    @cached_property
    def squared_rows(self) -> tuple[Rows, float]:
        """Rows with squared weights, up to a factor. Equal weights need no second reading."""
        share = self.rows.multiplier
        return (self.rows, share) if isinstance(share, float) else (self.rows.times(share), 1.0)

    @cached_property
    def level_mass(self) -> tuple[Floats, Floats]:
        """The sums of weights and of squared weights at each level, panels by nodes."""
        if self.levels.shared:
            return np.ones((1, 1)), np.full((1, 1), 1 / self.effective_rows)
        rows, factor = self.squared_rows
        panels = len(self.levels.sd)
        return self.rows.points().level_sums(panels), rows.points().level_sums(panels) * factor

    def level_cf(self, t: Floats) -> Numbers:
        """The centred error's characteristic function, panels by nodes by frequencies."""
        return self.error.cf_given(t, self.levels.sd[..., None])

    def _level_power(self, t: Floats) -> Floats:
        power = squared_modulus(self.error.cf_given(t.ravel(), self.levels.sd.reshape(-1, 1)))
        return np.maximum(power, _TINY, out=power)

    def inverse(self, t: Floats) -> Numbers:
        """The filter that undoes the error, panels by nodes by frequencies."""
        cf = self.level_cf(t)
        if self.levels.shared:
            return np.asarray(cf.conj() / np.maximum(squared_modulus(cf), _TINY))
        power = np.maximum(squared_modulus(cf), _TINY).reshape(self.levels.sd.size, -1)
        return np.asarray(cf.conj() / (self.level_mass[0].ravel() @ power))

    def signal_share(self, t: Floats) -> Floats:
        """What each level's rows contribute on average, panels by nodes by frequencies."""
        return np.asarray((self.inverse(t) * self.level_cf(t)).real)

    def error_changes(self, t: Floats) -> Numbers:
        """An estimated error's perturbations, averaged over the levels: changes by frequencies."""
        changes = self.error.perturbations(t, self.levels.sd[..., None])
        share, mass = self.signal_share(t), self.level_mass[0]
        return np.asarray(np.einsum("kpnt,pnt,pn->kt", changes, share, mass))

    def noise(self, t: Floats) -> Floats:
        """The diagonal terms of |estimated cf of X|^2: 1 / (n |phi|^2) for a shared error."""
        if self.levels.shared:
            power = squared_modulus(self.error.cf_given(t, self.levels.sd.item()))
            return 1 / self.effective_rows / np.maximum(power, _TINY)
        power = self._level_power(t)
        total, squared = (mass.ravel() @ power for mass in self.level_mass)
        return np.asarray(np.abs(squared / total / total)).reshape(t.shape)

    def diagonal_share(self, t: Floats) -> Floats:
        """The share of the signal that the diagonal terms carry: 1 / n for a shared error."""
        power = self._level_power(t)
        relative = power / (self.level_mass[0].ravel() @ power)
        return np.asarray(self.level_mass[1].ravel() @ relative**2).reshape(t.shape)

    def spectrum(
        self, top: float, reach: float, *, precise: bool = True, rows: Rows | None = None
    ) -> Spectrum:
        """For filters that end at frequency `top` and are negligible at distance `reach`.

        Precise spectra are good to about 1e-7, and the others, for selectors, to about 1e-4.
        """
        lattice = Lattice(top, reach, 0.6 if precise else 1.2)
        points = (rows or self.rows).points((0.03 if precise else 0.2) / top)
        if self.levels.shared:
            return Spectrum(points, lattice, None)
        # Very noisy rows scatter over countless tiles, and say nothing at these frequencies.
        response = np.abs(self.level_cf(lattice.t[1:2])).max(axis=(1, 2))
        cut = 1e-9 * np.abs(points.weight).sum()
        return Spectrum(points, lattice, np.where(response < 0.01, cut / (response + 1e-30), 0.0))

    def squared_spectrum(self, top: float, reach: float) -> tuple[Spectrum, float]:
        """The spectrum with squared weights, and the factor that its sums lack."""
        rows, factor = self.squared_rows
        return self.spectrum(top, reach, precise=False, rows=rows), factor

    def top_frequency(self, kernel: Kernel, h: float, selecting: bool = False) -> float:
        """Where the deconvolution kernel's transform ends. Refuses what cannot be computed."""
        if h < MIN_BANDWIDTH * self.spread.scale:
            raise ValueError(
                f"The bandwidth {h:.3g} is too small: the limit is {MIN_BANDWIDTH:g} times the "
                f"data's scale, here {MIN_BANDWIDTH * self.spread.scale:.3g}. Use a larger one."
            )
        top = kernel.cutoff / h if kernel.band_limited else self._fade_frequency(kernel, h)
        if top == math.inf:
            where = "at the bandwidths that a selector tries" if selecting else f"at bw={h:.3g}"
            raise ValueError(
                f"The {kernel.name} kernel cannot undo the error {self.error!r} {where}: the "
                "integral diverges. Use kernel='fourier-triweight'."
            )
        if top > self.error.frequency_limit * (1 + 1e-9):
            raise ValueError(
                f"The bandwidth {h:.3g} is too small: the error's characteristic function has a "
                f"zero. Use a bandwidth of at least {h * top / self.error.frequency_limit:.4g}."
            )
        if self.noise(np.array([top]))[0] > 1e250:
            raise ValueError(
                f"The bandwidth {h:.3g} is too small for the error {self.error!r}: dividing by "
                "its characteristic function overflows. Use a larger one, or let fit() choose."
            )
        return top

    def _fade_frequency(self, kernel: Kernel, h: float) -> float:
        """Where a kernel with no band limit has outrun the error; infinite if it never does."""
        u = kernel.cutoff * 1.1 ** np.arange(16)
        noise = self.noise(u / h) * self.effective_rows
        size = kernel.ft(u) * np.sqrt(noise) / (1 + (self.levels.sd.min() / h) ** 2)
        faded = np.flatnonzero((size < 1e-10) & (noise < 1e250))
        if self.error.frequency_limit < math.inf or not len(faded):
            return math.inf
        return float(u[faded[0]] / h)

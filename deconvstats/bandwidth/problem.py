"""The integrals that selectors are made of, for one sample and one kernel."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Seed, chunks, even, read_only
from deconvstats._fourier.deconvolution import MIN_BANDWIDTH, Deconvolution
from deconvstats._fourier.kernels import Kernel
from deconvstats._fourier.pointwise import batches, extent
from deconvstats.bandwidth.search import rungs
from deconvstats.errors import ErrorModel

# Even nodes that resolve the notches of a ridge, up to several zeros out.
_RIDGE_NODES = 400


class Problem:
    """What a selector is given: one sample with its error, and one kernel.

    A kernel model's `problem` method makes one. Bandwidths, points and frequencies are on the scale
    on which the error is additive. Integrals are in units of `scale`, so that high powers of the
    data's unit never arise. Small bandwidths overflow to infinity by design; `fit` runs selectors
    with that silenced.

    Parameters
    ----------
    fourier : Deconvolution
        The observations and their error, seen through the Fourier transform.
    kernel : Kernel
        The kernel that the bandwidth is for.
    rng : int or numpy.random.Generator, optional
        The source of randomness for selectors that simulate.

    Attributes
    ----------
    scale : float
        The sd of X, safe from outliers and distant groups.
    """

    def __init__(self, fourier: Deconvolution, kernel: Kernel, rng: Seed = None) -> None:
        self.fourier, self.kernel, self._seed = fourier, kernel, rng
        self.scale = fourier.data.spread.scale
        self._power: tuple[float, float, Floats, Floats] | None = None

    @property
    def error(self) -> ErrorModel:
        """The error model."""
        return self.fourier.error

    @property
    def nobs(self) -> float:
        """The number of observations; with weights, Kish's effective number."""
        return self.fourier.data.effective_rows

    @property
    def bulk(self) -> tuple[float, float]:
        """The smallest and largest observations that are not far outliers."""
        return self.fourier.data.bulk

    @cached_property
    def rng(self) -> np.random.Generator:
        """The source of randomness. Simulation only approximates an average, so by default its
        seed is fixed, and the same data give the same bandwidth.
        """
        return np.random.default_rng(0 if self._seed is None else self._seed)

    @cached_property
    def smallest(self) -> float:
        """No selector goes below this bandwidth."""
        fourier, kernel = self.fourier, self.kernel
        if not kernel.band_limited:
            probe = fourier.data.levels.sd.max() / 50 or self.scale
            fourier.top_frequency(kernel, max(probe, MIN_BANDWIDTH * self.scale), selecting=True)
        return max(2 * MIN_BANDWIDTH * self.scale, self._rounding_floor())

    @property
    def largest(self) -> float:
        """No selector need look above this bandwidth."""
        return 10 * max(
            self.scale + math.sqrt(self.fourier.data.spread.error_variance), self.smallest
        )

    @cached_property
    def ladder(self) -> Floats:
        """Bandwidths from `smallest` to `largest`, at most twofold apart. Searches start here."""
        return read_only(rungs(self.smallest, self.largest))

    def _rounding_floor(self) -> float:
        """The least bandwidth that does not resolve the lattice of rounded data.

        Rounding repeats the spectrum at 2 pi / step. For normal data, that echo must add under
        1% of the peak to the estimate.
        """
        step = self.fourier.data.rounding
        if not step:
            return 0.0
        nodes, weights = self.kernel.quadrature
        h = step / (2 * math.pi) * np.exp(even(0.0, 2.5, 101))
        t = nodes / h[:, None]
        sd = math.hypot(self.scale, math.sqrt(self.fourier.data.spread.error_variance))
        echo = np.exp(-0.5 * (sd * (2 * math.pi / step - t)) ** 2) * (t > math.pi / step)
        gain = np.sqrt(self.fourier.noise(t) * self.fourier.data.effective_rows)
        added = (echo * gain) @ (weights * self.kernel.ft(nodes)) * (self.scale / h / math.pi)
        return float(h[np.flatnonzero(np.append(True, added[:-1] > 0.004))[-1]])

    def estimates(self, h: ArrayLike, x: ArrayLike) -> Floats:
        """The raw density estimate at many bandwidths, to about 1e-4 of its peak.

        Parameters
        ----------
        h, x : array-like
            Bandwidths, and points.

        Returns
        -------
        ndarray
            Bandwidths by points.
        """
        h, x = np.ravel(h).astype(np.float64), np.ravel(x).astype(np.float64)
        fourier, order, values = self.fourier, np.argsort(h), np.empty((len(h), len(x)))
        for batch in batches(h[order]):
            part = h[order[batch]]
            spectrum = fourier.spectrum(
                *extent(fourier, self.kernel, part[0], part[-1]), precise=False
            )
            filters = fourier.inverse(spectrum.t) * self.kernel.ft(
                part[:, None, None, None] * spectrum.t
            )
            values[order[batch]] = spectrum.at(x - fourier.data.origin, filters)
        return values

    def variance(self, h: Floats, order: int = 0) -> Floats:
        """The integrated variance of the estimate, or of a derivative of it.

        Parameters
        ----------
        h : ndarray
            Bandwidths.
        order : int
            The order of the derivative.

        Returns
        -------
        ndarray
            One value for each bandwidth, times ``scale ** (2 * order + 1)``.
        """
        nodes, weights = self._quadrature
        noise = self._ladder_noise if h is self.ladder else self.fourier.noise(nodes / h[:, None])
        if order:
            weights = weights * nodes ** (2 * order)
        return np.asarray(noise @ weights * (self.scale / h) ** (2 * order + 1))

    @cached_property
    def _quadrature(self) -> tuple[Floats, Floats]:
        """Nodes, and weights that hold the kernel's squared transform."""
        nodes, weights = self.kernel.quadrature
        if self.fourier.ridge:
            weights = np.full(_RIDGE_NODES, self.kernel.cutoff / _RIDGE_NODES)
            nodes = weights.cumsum() - weights / 2
        return nodes, weights * self.kernel.ft(nodes) ** 2 / math.pi

    @cached_property
    def _ladder_noise(self) -> Floats:
        return self.fourier.noise(self._quadrature[0] / self.ladder[:, None])

    def power(self, low: float, high: float) -> tuple[Floats, Floats]:
        """The squared modulus of the estimated characteristic function of X.

        Parameters
        ----------
        low, high : float
            The range of the bandwidths that it must serve.

        Returns
        -------
        t, power : ndarray
            Even frequencies from zero, and the values there.
        """
        top = self.kernel.cutoff / low
        # A jump in the kernel's transform needs closely spaced frequencies.
        reach = high / self.kernel.cutoff * (3000 if self.kernel.sharp else 120)
        if self._power is None or top > self._power[0] or reach > self._power[1]:
            # The next request is usually for a somewhat smaller bandwidth.
            covered = top * (1.5 if low == high else 1.0)
            spectrum = self.fourier.spectrum(covered, reach, precise=False)
            self._power = (
                covered,
                reach,
                spectrum.t,
                spectrum.power(self.fourier.inverse(spectrum.t)),
            )
        t, power = self._power[2:]
        count = t.searchsorted(top, side="right")
        return t[:count], power[:count]

    def integral(self, t: Floats, values: Floats) -> Floats:
        """The integral of an even function over all frequencies, over 2 pi.

        Parameters
        ----------
        t : ndarray
            The frequencies that `power` gave.
        values : ndarray
            The function at `t`, along the last axis.

        Returns
        -------
        ndarray
            The integrals, times `scale`.
        """
        return np.asarray(
            (values.sum(axis=-1) - values[..., 0] / 2) * (t[1] * self.scale / math.pi)
        )

    def kernel_integral(self, h: Floats, t: Floats, linear: Floats, square: Floats) -> Floats:
        """The `integral` of ``linear * ft(ht) + square * ft(ht) ** 2``.

        Parameters
        ----------
        h : ndarray
            Bandwidths.
        t, linear, square : ndarray
            The frequencies that `power` gave, and the two factors there.

        Returns
        -------
        ndarray
            One value for each bandwidth.
        """
        result = np.empty(len(h))
        for part in chunks(len(h), len(t)):
            used = slice(t.searchsorted(self.kernel.cutoff / h[part].min(), side="right") + 1)
            ft = self.kernel.ft(h[part, None] * t[used])
            result[part] = self.integral(t, ft * (linear[used] + ft * square[used]))
        return result

    def unbiased_power(self, t: Floats, power: Floats) -> Floats:
        """The power without each observation's product with itself.

        Parameters
        ----------
        t, power : ndarray
            What `power` gave.

        Returns
        -------
        ndarray
            An unbiased estimate of the squared modulus of the characteristic function of X.
        """
        return (power - self.fourier.noise(t)) / np.maximum(1 - self.fourier.diagonal_share(t), 0.5)

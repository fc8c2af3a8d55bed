"""Error-free pilot estimates of the density of the observations themselves."""

import math
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, smooth_step
from deconvstats._data.spread import robust_sd
from deconvstats._fourier.deconvolution import Deconvolution
from deconvstats.bandwidth.search import root, rungs

# The Gaussian kernel and its sixth derivative are negligible beyond this, in x and in t.
_END = 7.0


class SheatherJones:
    """Sheather and Jones's (1991) estimates for the Gaussian kernel. The error is ignored.

    The normal reference's sd, `scale`, is at most `widest`, and integrals are in its units. Data
    that are rounded to `step` repeat their spectrum, and the repeats are left out.
    """

    def __init__(self, fourier: Deconvolution, step: float, widest: float) -> None:
        self._fourier, self._rows, self._step = fourier, fourier.data.effective_rows, step
        self.scale = max(min(_reference_sd(fourier), widest), step / 4)
        self._least = max(step / 5, widest / 3000) / self.scale
        self._covered = math.inf
        # The direct estimates of the integrals of the squared second and third derivatives.
        self._second_pilot = 1.24 * self._rows ** (-1 / 7)
        self._third_pilot = 1.23 * self._rows ** (-1 / 9)
        self._cover(self._second_pilot / 2.5)
        self._third = float(self._roughness(np.array([self._third_pilot]), 3)[0])

    def _cover(self, g: float) -> None:
        """Make sure that the spectrum serves bandwidths from `g` up."""
        if (g := max(g, self._least)) < self._covered:
            reach = 1.5 * _END * max(max(self._third_pilot, g) * self.scale, self._step)
            self._spectrum = self._fourier.spectrum(_END / g / self.scale, reach, precise=False)
            self._covered, self._t = g, self._spectrum.t * self.scale
            taper = smooth_step(2 - self._spectrum.t * (1.5 * self._step / math.pi))
            self._taper = np.broadcast_to(taper, (*self._fourier.data.levels.sd.shape, len(taper)))
            self._power = self._spectrum.power(self._taper)

    def _roughness(self, g: Floats, order: int) -> Floats:
        """The integral of the squared derivative of this order, with the diagonal terms in."""
        self._cover(float(g.min()))
        t, g = self._t, np.maximum(g, self._least)
        integral = np.exp(-0.5 * (g[:, None] * t) ** 2) @ (t ** (2 * order) * self._power)
        return np.asarray(integral * (t[1] / math.pi * self._rows / (self._rows - 1)))

    def roughness(self, unit: float) -> float:
        """Jones and Sheather's (1991) integral of the squared second derivative, in this unit."""
        pilot = np.array([(2.394 / (self._rows * self._third)) ** (1 / 7)])
        return float(self._roughness(pilot, 2)[0]) * (unit / self.scale) ** 5

    @cached_property
    def bandwidth(self) -> float:
        """The solve-the-equation bandwidth."""
        second = self._roughness(np.array([self._second_pilot]), 2)[0]
        factor = 1.357 * (second / self._third) ** (1 / 7)

        def excess(g: Floats) -> Floats:
            roughness = self._roughness(factor * g ** (5 / 7), 2)
            return -np.log(2 * math.sqrt(math.pi) * self._rows * roughness * g**5)

        # Look below the normal reference's neighbourhood only when the root lies there.
        high = 2.5 * self._rows ** (-1 / 5)
        if (g := root(excess, rungs(high / 7, high))) < high / 6.99:
            g = root(excess, rungs(high / 70, high / 6.99))
        return max(g, self._least) * self.scale

    def density(self, x: Floats) -> Floats:
        """The kernel estimate of the density of W, less the error's mean."""
        self._cover(1.3 * self.bandwidth / self.scale)
        gaussian = np.exp(-0.5 * (self.bandwidth * self._spectrum.t) ** 2)
        return self._spectrum.at(x - self._fourier.data.origin, self._taper * gaussian)


def _reference_sd(fourier: Deconvolution) -> float:
    points = fourier.data.rows.points()
    mass = points.weight.sum(axis=0)
    lower, upper = fourier.data.quantiles(np.array([0.25, 0.75]))
    unit = upper - lower if upper - lower > 4 * points.step else 0.0
    size = unit or points.position[-1] - points.position[0]
    z = np.clip(points.position, -1e100 * size, 1e100 * size) / size
    z -= mass @ z
    sd = size * math.sqrt(
        abs(mass * z @ z) * fourier.data.effective_rows / (fourier.data.effective_rows - 1)
    )
    return robust_sd(sd, unit)

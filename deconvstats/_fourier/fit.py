"""A kernel, a bandwidth and bounds, applied to the data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, chunks, even, interpolated
from deconvstats._fourier.bounded import UNBOUNDED, at_jumps, edge_heights, within
from deconvstats._fourier.curves import Curve
from deconvstats._fourier.deconvolution import MIN_BANDWIDTH, fourier_view
from deconvstats._fourier.estimate import LocalEstimate, Varying, bandwidth_at, kernel_estimate
from deconvstats._fourier.influence import Influence
from deconvstats._fourier.kernels import Kernel
from deconvstats._fourier.proper import Region
from deconvstats._fourier.tabulated import tabulated
from deconvstats._io.storage import Savable
from deconvstats._progress import with_progress
from deconvstats.sample import Sample

# A flat kernel's correction may multiply the integrated variance by this much. With a normal
# error and many rows, a fixed widening would multiply it by thousands.
_MOST_VARIANCE = 5.0
# Its bandwidth over the estimate's, by the order of the derivative. A CDF's noise grows slowly at
# first, so it can afford to look for structure that its own bandwidth hides.
_STRETCHES = {0: np.geomspace(1.0, 1.35, 6), -1: np.geomspace(0.75, 1.35, 10)}


class KernelFit:
    """Makes the parts that results keep. Those are plain arrays, which do not refer back to it."""

    def __init__(self, sample: Sample, kernel: Kernel, bandwidth: float | Varying) -> None:
        sample = sample.as_readings
        self.sample, self.kernel, self.bandwidth = sample, kernel, bandwidth
        self.fourier, self.bounds, data = fourier_view(sample), sample.bounds, sample.observations
        if isinstance(bandwidth, float):
            self.low = self.high = bandwidth
        else:
            bulk = bandwidth.bw_at(np.linspace(*data.bulk, 200))
            self.low = float(min(bandwidth.bw_at(data.locations).min(), bulk.min()))
            self.high = float(bulk.max())
            self.fourier.top_frequency(kernel, self.low)
        self.fourier = self.fourier.at_bandwidth(kernel, self.low)
        #: The estimate has no mass farther than this from the data.
        self.margin = 30 * self.high + 3 * math.sqrt(data.spread.error_variance)

    @cached_property
    def raw(self) -> Curve:
        """Stefanski and Carroll's (1990) formula."""
        if isinstance(self.bandwidth, float):
            return kernel_estimate(self.fourier, self.kernel, self.bandwidth)
        return LocalEstimate(self.sample, self.kernel, self.bandwidth, self.low)

    def jumps(self) -> tuple[float, float]:
        """The bounds at which the density jumps, with the others left open."""
        if self.bounds == UNBOUNDED:
            return UNBOUNDED
        h = bandwidth_at(self.bandwidth, np.clip(self.bounds, *self.fourier.data.bulk))
        return at_jumps(self.bounds, edge_heights(self.raw, self.bounds, self.kernel, h))

    def curve(self, mirrors: tuple[float, float]) -> Curve:
        """The formula, reflected at those of `mirrors` that are finite."""
        return within(self.raw, mirrors, self.margin)

    def region(self, nodes_per_bandwidth: int) -> Region:
        return Region(
            self.fourier.data.locations, self.margin, self.low / nodes_per_bandwidth, self.bounds
        )

    @property
    def window(self) -> tuple[float, float]:
        """The bulk of the data, and as far beyond as the estimate carries its mass."""
        low, high = (
            min(max(end, self.bounds[0]), self.bounds[1]) for end in self.fourier.data.bulk
        )
        return low - 20 * self.high, high + 20 * self.high

    def corrected(self, deriv: int | None) -> "KernelFit":
        """The same fit with less bias and more variance, on which intervals are centred.

        The variance that it may add is that of the density (0), of the CDF (-1), or any (None).
        """
        kernel, h = self.kernel.corrected, self.bandwidth
        if not isinstance(h, float):  # Such an estimate keeps its kernel.
            kernel = tabulated(kernel)
        elif not self.kernel.mu2 and deriv is not None:
            h = self._affordable(h, deriv)
        return KernelFit(self.sample, kernel, h)

    def _affordable(self, h: float, deriv: int) -> float:
        """The least bandwidth at which the corrected kernel keeps to its share of variance."""
        fourier, kernel = fourier_view(self.sample), self.kernel.corrected
        scale = fourier.data.spread.scale
        candidates = np.maximum(h * _STRETCHES[deriv], min(h, MIN_BANDWIDTH * scale))
        t = even(0.005, 0.995, 100) * (kernel.cutoff / candidates[0])
        with np.errstate(over="ignore"):
            noise = np.minimum(fourier.noise(t) * fourier.data.effective_rows, 1e250)
        # A normal X stands in for the signal, which matters only at low frequencies.
        variance = np.maximum(noise - np.exp(-((t * scale) ** 2)), 0.0) * (t * h) ** (2 * deriv)
        own, wider = (
            ft**2 @ variance for ft in (self.kernel.ft(h * t), kernel.ft(candidates[:, None] * t))
        )
        return float(np.interp(-math.log(_MOST_VARIANCE * own), -np.log(wider), candidates))

    def noise(self, mirrors: tuple[float, float]) -> "Noise":
        influence = Influence(self.fourier, self.kernel, self.bandwidth, self.low, self.high)
        return Noise(influence, mirrors, self.margin, self.low)


@dataclass(frozen=True, eq=False, repr=False)
class Noise(Savable, saved_as="KernelNoise"):
    """The sampling error of a fit's `curve`."""

    unbounded: Influence
    mirrors: tuple[float, float]
    margin: float
    least_bandwidth: float

    def influence(self, x: Floats, deriv: int) -> Floats:
        return within(self.unbounded, self.mirrors, self.margin)(x, deriv)

    def se(self, x: Floats, deriv: int) -> Floats:
        """At sorted points."""

        def exact(x: Floats) -> Floats:
            return self.standard_errors(lambda part: self.influence(x[part], deriv), len(x))

        return interpolated(exact, x, self.least_bandwidth / 8)

    def standard_errors(self, influence: Callable[[slice], Floats], count: int) -> Floats:
        """For `count` estimates, from the rows of their influence matrix."""
        weight, variance = self.unbounded.weight, np.empty(count)
        for part in with_progress(list(chunks(count, len(weight) // 64)), "Standard errors"):
            variance[part] = influence(part) ** 2 @ weight
        return np.sqrt(np.maximum(variance, 0.0))

    def covariance(self, influence: Floats) -> Floats:
        return np.asarray((influence * self.unbounded.weight) @ influence.T)

"""The Fourier engine's density and CDF, as results hold them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._fourier.bounded import UNBOUNDED
from deconvstats._fourier.curves import Curve
from deconvstats._fourier.deconvolution import fourier_view
from deconvstats._fourier.estimate import Varying, bandwidth_at
from deconvstats._fourier.fit import KernelFit, Noise
from deconvstats._fourier.kernels import KERNELS, Kernel
from deconvstats._fourier.proper import ProperCDF, ProperDensity
from deconvstats._io.lazy import Lazy, ready, recipe
from deconvstats._io.storage import Savable
from deconvstats.bandwidth.base import Selection, VaryingSelection, selected
from deconvstats.bandwidth.distribution import ForCDF
from deconvstats.bandwidth.local import LocalSelection
from deconvstats.bandwidth.plug_in import PlugIn
from deconvstats.bandwidth.problem import Problem
from deconvstats.results.difference import Errors
from deconvstats.results.fitted import CDF, Density, FittedDistribution
from deconvstats.results.prediction import Uncertainty, score_limits
from deconvstats.sample import Sample

DENSITY_KERNEL, CDF_KERNEL = "fourier-triweight", "flat-top"


@dataclass(frozen=True, eq=False, repr=False)
class Intervals(Savable, saved_as="KernelIntervals"):
    """Intervals are centred on a fit with less bias than the estimate, and so more noise."""

    own: Noise
    centre: Curve
    corrected: Noise
    #: The corrected fit's bandwidth, and the integral of its squared kernel.
    bandwidth: float | Varying
    roughness: float
    effective_rows: float


@dataclass(frozen=True, eq=False, repr=False)
class KernelDensity(Savable, saved_as="KernelDensity"):
    estimate: ProperDensity
    window: tuple[float, float]
    intervals: Lazy[Intervals]
    #: A fit whose limits stand in, where X has detail that no correction of the kernel can reach.
    sharper: Lazy[Density | None] | None = None

    def __call__(self, z: Floats, deriv: int = 0) -> Floats:
        return self.estimate(z, deriv)

    def support(self) -> Floats:
        return self.estimate.support(self.window)

    def quantile(self, q: Floats) -> Floats:
        return self.estimate.quantile(q)

    def variance(self) -> float:
        return self.estimate.variance(self.window)

    def uncertainty(self, z: Floats) -> Uncertainty:
        parts = self.intervals.value
        own, corrected = parts.own, parts.corrected
        if self.sharper and (sharper := self.sharper.value):
            return replace(sharper.uncertainty(z), se=own.se(z, 0))
        centre, spread = np.maximum(parts.centre(z), 0.0), corrected.se(z, 0)
        growth = parts.roughness / (parts.effective_rows * bandwidth_at(parts.bandwidth, z))
        return Uncertainty(
            own.se(z, 0),
            lambda critical: score_limits(centre, spread, growth, critical),
            lambda rows: corrected.covariance(corrected.influence(z[rows], 0)),
            _errors(parts, lambda fit, rows: fit.influence(z[rows], 0)),
        )


@dataclass(frozen=True, eq=False, repr=False)
class KernelCDF(Savable, saved_as="KernelCDF"):
    estimate: ProperCDF
    window: tuple[float, float]
    intervals: Lazy[Intervals]

    def __call__(self, z: Floats) -> Floats:
        return self.estimate(z)

    def support(self, outliers: bool = False) -> Floats:
        return self.estimate.support((-math.inf, math.inf) if outliers else self.window)

    def quantile(self, q: Floats) -> Floats:
        return self.estimate.quantile(q)

    def uncertainty(self, lower: Floats | None, upper: Floats) -> Uncertainty:
        parts = self.intervals.value
        own, corrected = parts.own, parts.corrected

        def influence(fit: Noise, rows: slice | np.ndarray) -> Floats:
            matrix = fit.influence(upper[rows], -1)
            return matrix if lower is None else matrix - fit.influence(lower[rows], -1)

        def se(fit: Noise) -> Floats:
            if lower is None:
                return fit.se(upper, -1)
            return fit.standard_errors(lambda rows: influence(fit, rows), len(upper))

        centre = parts.centre(upper, -1) - (0 if lower is None else parts.centre(lower, -1))
        centre, spread = np.clip(centre, 0.0, 1.0), se(corrected)
        growth = (1 - 2 * centre) / parts.effective_rows

        def limits(critical: float) -> tuple[Floats, Floats]:
            low, high = np.clip(score_limits(centre, spread, growth, critical), 0.0, 1.0)
            return low, high

        errors = _errors(parts, influence)
        return Uncertainty(
            se(own), limits, lambda i: corrected.covariance(influence(corrected, i)), errors
        )


def _errors(parts: Intervals, influence: Callable[[Noise, Indices], Floats]) -> tuple[Errors, ...]:
    def columns(fit: Noise, rows: Indices) -> Floats:
        return np.asarray(influence(fit, rows) * np.emath.sqrt(fit.unbounded.weight))

    return (
        Errors((parts, "own"), partial(columns, parts.own), set_limits=False),
        Errors((parts, "corrected"), partial(columns, parts.corrected), set_se=False),
    )


def fitted_density(
    sample: Sample, kernel: Kernel, selection: Selection, format_1: bool = False
) -> tuple[FittedDistribution, float]:
    """The kernel density at this bandwidth, and the negative mass that was removed from it.

    Fits of `format_1` were reflected at every bound, and had no limit on their intervals' noise.
    """
    fit = _fit(sample, kernel, selection)
    mirrors = sample.bounds if format_1 else fit.jumps()
    estimate = ProperDensity(fit.curve(mirrors), fit.region(4))
    intervals = Lazy(kernel_intervals, sample, kernel, selection, mirrors, None if format_1 else 0)
    density = ready(KernelDensity(estimate, fit.window, intervals))
    cdf, scale = Lazy(default_cdf, sample, format_1), sample.observations.spread.scale
    fitted = FittedDistribution(ready(fit.raw), density, cdf, density, density, scale)
    return fitted, estimate.negative_mass


def fitted_cdf(
    sample: Sample, kernel: Kernel, selection: Selection, format_1: bool = False
) -> FittedDistribution:
    """The kernel CDF at this bandwidth. It is cut off at bounds, which can only bring it closer."""
    fit = _fit(sample, kernel, selection)
    mirrors = sample.bounds if format_1 else UNBOUNDED
    estimate = ProperCDF(fit.curve(mirrors), fit.region(16))
    intervals = Lazy(kernel_intervals, sample, kernel, selection, mirrors, None if format_1 else -1)
    cdf = ready(KernelCDF(estimate, fit.window, intervals))
    density, scale = Lazy(default_density, sample, format_1), sample.observations.spread.scale
    return FittedDistribution(ready(fit.raw), density, cdf, density, density, scale)


@recipe
def default_density(sample: Sample, format_1: bool) -> Density:
    problem = Problem(fourier_view(sample), KERNELS[DENSITY_KERNEL])
    selection = selected(PlugIn(), problem)
    return fitted_density(sample, problem.kernel, selection, format_1)[0].density.value


@recipe
def default_cdf(sample: Sample, format_1: bool) -> CDF:
    problem = Problem(fourier_view(sample), KERNELS[CDF_KERNEL])
    selection = selected(ForCDF(PlugIn()), problem)
    return fitted_cdf(sample, problem.kernel, selection, format_1).cdf.value


@recipe
def kernel_intervals(
    sample: Sample,
    kernel: Kernel,
    selection: Selection,
    mirrors: tuple[float, float],
    deriv: int | None,
) -> Intervals:
    own = _fit(sample, kernel, selection)
    # A local choice follows the noise, so intervals at it would be ragged and cover unevenly.
    if isinstance(selection, LocalSelection):
        fit = KernelFit(sample, kernel, float(selection.pilot_bw)).corrected(deriv)
    else:
        fit = own.corrected(deriv)
    nodes, weights = fit.kernel.quadrature
    roughness = float(weights @ fit.kernel.ft(nodes) ** 2 / np.pi)
    noises, rows = (own.noise(mirrors), fit.noise(mirrors)), sample.observations.effective_rows
    return Intervals(noises[0], fit.curve(mirrors), noises[1], fit.bandwidth, roughness, rows)


def _fit(sample: Sample, kernel: Kernel, selection: Selection) -> KernelFit:
    local = isinstance(selection, VaryingSelection)
    return KernelFit(sample, kernel, selection if local else float(selection.bw))

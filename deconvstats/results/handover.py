"""Where the kernel formula would mislead, kernel models give the likelihood engine's answer."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._fourier.deconvolution import fourier_view
from deconvstats._fourier.kernels import KERNELS
from deconvstats._io.lazy import Lazy, ready, recipe
from deconvstats._io.storage import Savable
from deconvstats.bandwidth.base import Selection, Selector, selected
from deconvstats.bandwidth.distribution import ForCDF
from deconvstats.bandwidth.plug_in import PlugIn
from deconvstats.bandwidth.problem import Problem
from deconvstats.errors.families import Normal
from deconvstats.errors.unknown import LearntError, UnknownError
from deconvstats.results import fourier, resolution
from deconvstats.results.fitted import CDF, Density, FittedDistribution
from deconvstats.results.likelihood import LikelihoodCDF, LikelihoodDensity, likelihood_density
from deconvstats.results.prediction import Uncertainty
from deconvstats.sample import Sample

# Below this many rows, or this reliability, smoothing adds more spread than the error does.
_FEW_ROWS, _LEAST_RELIABILITY = 29.5, 0.3
# Rows times the squared reliability: below this, var(X) is under three of its standard errors.
_LEAST_SIGNAL = 18.0
# This many even quantiles stand for a fitted distribution when it is smoothed.
_STAND_INS = 20_000
GIVEN = ("fixed", "function")
_DEFAULT = PlugIn()


def broken_assumption(sample: Sample) -> str | None:
    """Why the formula is wrong for these data at any bandwidth, if it is."""
    if isinstance(sample.error, UnknownError | LearntError):
        return "the error is not known"
    if not sample.error.additive:
        return "the error depends on the level"
    if sample.recording.material:
        return "of how the values were recorded"
    if sample.design:
        return "of the survey's design"
    return "the sds are related to the true values" if sample.dependent else None


def reason(sample: Sample, selector: Selector) -> str | None:
    """Why the likelihood is to answer. Only the default gives way where the formula holds."""
    if (broken := broken_assumption(sample)) or selector != _DEFAULT:
        return broken
    data = sample.observations
    if data.effective_rows < _FEW_ROWS:
        return "there are few rows"
    least = max(_LEAST_RELIABILITY, math.sqrt(_LEAST_SIGNAL / data.effective_rows))
    return "there is little signal" if data.spread.reliability < least else None


@dataclass(frozen=True, eq=False, repr=False)
class Smoothed(Savable, saved_as="Smoothed"):
    """The likelihood's density or CDF, smoothed by a kernel. Intervals are for the true one."""

    estimate: Any
    unsmoothed: Any

    def __call__(self, z: Floats, *deriv: int) -> Floats:
        return np.asarray(self.estimate(z, *deriv))

    def support(self, **options: bool) -> Floats:
        return np.asarray(self.estimate.support(**options))

    def quantile(self, q: Floats) -> Floats:
        return np.asarray(self.estimate.quantile(q))

    def variance(self) -> float:
        return float(self.estimate.variance())

    def uncertainty(self, *where: Floats | None) -> Uncertainty:
        uncertainty: Uncertainty = self.unsmoothed.uncertainty(*where)
        return uncertainty


def for_density(
    sample: Sample, problem: Problem, selector: Selector, selection: Selection
) -> tuple[FittedDistribution, float, str | None]:
    """The parts of a `DeconvKDE`'s results, its formula's negative mass, and why it gave way."""
    kernel, why = problem.kernel, reason(sample, selector)
    formula, negative_mass = fourier.fitted_density(sample, kernel, selection)
    prior = Lazy(likelihood_density, sample)
    density: Lazy[Any] = formula.density
    if not why and selector == _DEFAULT and kernel is KERNELS[fourier.DENSITY_KERNEL]:
        why = resolution.of_density(problem, selection, formula.raw.value, sample.bounds)
        density = ready(replace(density.value, sharper=Lazy(sharper_density, sample, prior)))
    if why:
        density = ready(prior.value)
    if why and selection.method in GIVEN:
        smooth = fourier.fitted_density(_stand_ins(sample, prior.value), kernel, selection)[0]
        density = ready(Smoothed(smooth.density.value, prior.value))
    cdf = Lazy(cdf_by_default, sample, prior)
    return replace(formula, density=density, cdf=cdf, prior=prior), negative_mass, why


def for_cdf(
    sample: Sample, problem: Problem, selector: Selector, selection: Selection
) -> tuple[FittedDistribution, str | None]:
    """The parts of a `DeconvCDF`'s results, and why its formula gave way."""
    kernel, why = problem.kernel, reason(sample, selector)
    formula, prior = fourier.fitted_cdf(sample, kernel, selection), Lazy(likelihood_density, sample)
    if not why and selector == _DEFAULT and kernel is KERNELS[fourier.CDF_KERNEL]:
        why = resolution.of_cdf(problem, selection, formula.raw.value, sample.bounds)
    cdf: Lazy[Any] = formula.cdf
    if why:
        cdf = ready(LikelihoodCDF(prior.value.fit))
    if why and selection.method in GIVEN:
        smooth = fourier.fitted_cdf(_stand_ins(sample, prior.value), kernel, selection)
        cdf = ready(Smoothed(smooth.cdf.value, cdf.value))
    density = Lazy(density_by_default, sample, prior)
    return replace(formula, density=density, cdf=cdf, prior=prior), why


@recipe
def cdf_by_default(sample: Sample, prior: Lazy[LikelihoodDensity]) -> CDF:
    if not reason(sample, _DEFAULT):
        problem = Problem(fourier_view(sample), KERNELS[fourier.CDF_KERNEL])
        selection = selected(ForCDF(_DEFAULT), problem)
        formula = fourier.fitted_cdf(sample, problem.kernel, selection)
        if not resolution.of_cdf(problem, selection, formula.raw.value, sample.bounds):
            return formula.cdf.value
    return LikelihoodCDF(prior.value.fit)


@recipe
def density_by_default(sample: Sample, prior: Lazy[LikelihoodDensity]) -> Density:
    if not reason(sample, _DEFAULT):
        problem = Problem(fourier_view(sample), KERNELS[fourier.DENSITY_KERNEL])
        selection = selected(_DEFAULT, problem)
        formula = fourier.fitted_density(sample, problem.kernel, selection)[0]
        if not resolution.of_density(problem, selection, formula.raw.value, sample.bounds):
            return formula.density.value
    return prior.value


@recipe
def sharper_density(sample: Sample, prior: Lazy[LikelihoodDensity]) -> Density | None:
    problem = Problem(fourier_view(sample), KERNELS[fourier.CDF_KERNEL])
    return prior.value if resolution.leaves_detail(selected(ForCDF(_DEFAULT), problem)) else None


def _stand_ins(sample: Sample, density: Density) -> Sample:
    """Values without error that have the fitted distribution."""
    values = density.quantile((np.arange(_STAND_INS) + 0.5) / _STAND_INS)
    return Sample(values, Normal(sd=0), given_bounds=sample.bounds)

"""The likelihood engine's density and CDF, as results hold them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from deconvstats._arrays import Floats, chunks, in_chunks
from deconvstats._io.lazy import ready, recipe
from deconvstats._io.storage import Savable
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats.results.difference import Errors
from deconvstats.results.fitted import FittedDistribution
from deconvstats.results.prediction import Uncertainty
from deconvstats.sample import Sample

# The draws are too few to give quantiles further out than this many normal sds.
_FARTHEST_QUANTILE = 2.0


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodDensity(Savable, saved_as="LikelihoodDensity"):
    """Of the continuous part. Order -1 gives the CDF."""

    fit: LikelihoodFit

    def __call__(self, z: Floats, deriv: int = 0) -> Floats:
        estimate = self.fit.estimate
        if deriv > 0:
            return in_chunks(lambda z: estimate.derivative(z, deriv), z)
        return in_chunks(lambda z: (estimate.cdf if deriv else estimate.density)(z)[:, 0], z)

    def support(self) -> Floats:
        return self.fit.estimate.support(self.fit.window)

    def quantile(self, q: Floats) -> Floats:
        return in_chunks(self.fit.estimate.quantile, q.ravel()).reshape(q.shape)

    def variance(self) -> float:
        estimate, (low, high) = self.fit.estimate, self.fit.window
        x = np.append(estimate.centres, estimate.places[0])
        mass = np.append(estimate.cells[0], estimate.shares[0]) * ((x >= low) & (x <= high))
        return float(np.cov(x[mass > 0], aweights=mass[mass > 0], ddof=0))

    def uncertainty(self, z: Floats) -> Uncertainty:
        posterior = from_draws(
            lambda rows: self.fit.draws.density(z[rows]), len(z), self.fit.identity
        )

        def limits(critical: float) -> tuple[Floats, Floats]:
            # No model can rule out a mass too light to show in the sample.
            unseen = wilson(np.zeros(1), self.fit.effective_rows, critical)[1]
            low, high = posterior.limits(critical)
            return low, np.maximum(high, unseen / (4 * self.fit.scale))

        return replace(posterior, limits=limits)


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodCDF(Savable, saved_as="LikelihoodCDF"):
    fit: LikelihoodFit

    def __call__(self, z: Floats) -> Floats:
        estimate, flat = self.fit.estimate, np.ravel(z)
        values = in_chunks(lambda z: estimate.cdf(z)[:, 0], flat)
        last = max(estimate.edges[-1], estimate.places.max(initial=-np.inf))
        return np.where(flat >= last, 1.0, values).reshape(np.shape(z))

    def support(self, outliers: bool = False) -> Floats:
        estimate = self.fit.estimate
        return estimate.support() if outliers else estimate.support(self.fit.window)

    def quantile(self, q: Floats) -> Floats:
        return LikelihoodDensity(self.fit).quantile(q)

    def uncertainty(self, lower: Floats | None, upper: Floats) -> Uncertainty:
        def draws(rows: slice | np.ndarray) -> Floats:
            below = self.fit.draws.cdf(upper[rows])
            return below if lower is None else below - self.fit.draws.cdf(lower[rows])

        posterior = from_draws(draws, len(upper), self.fit.identity)
        share = self(upper) - (0.0 if lower is None else self(lower))

        def limits(critical: float) -> tuple[Floats, Floats]:
            # No shape may claim more than would exact values that fix the mean equally well.
            rows, reliability = self.fit.effective_rows, self.fit.reliability
            least, most = wilson(share.clip(0.0, 1.0), rows, critical, reliability)
            low, high = posterior.limits(critical)
            return np.clip(low, 0.0, least), np.clip(high, most, 1.0)

        return replace(posterior, limits=limits)


def fitted_distribution(fit: LikelihoodFit) -> FittedDistribution:
    held = ready(LikelihoodDensity(fit))
    return FittedDistribution(held, held, ready(LikelihoodCDF(fit)), held, held, fit.scale)


@recipe
def likelihood_density(sample: Sample) -> LikelihoodDensity:
    from deconvstats._likelihood.engine import fit_distribution

    return LikelihoodDensity(fit_distribution(sample, for_shares=True))


def wilson(
    share: Floats, rows: float | Floats, critical: float, reliability: float = 1.0
) -> tuple[Floats, Floats]:
    """Wilson's (1927) limits for a share of this many rows, its variance over the `reliability`.

    A share of zero keeps its limit, since a row far from all the others shows under any error.
    """
    pull = critical**2 / rows
    half = np.sqrt(pull * (share * (1 - share) / reliability + pull / 4))
    low, high = np.clip([share + pull / 2 - half, share + pull / 2 + half], 0, 1 + pull) / (
        1 + pull
    )
    return low, high


def from_draws(
    draws: Callable[[slice | np.ndarray], Floats], count: int, source: Hashable = None
) -> Uncertainty:
    """`draws` gives the chosen targets by posterior draws, which those of one `source` share."""
    parts, se = list(chunks(count, 32)), np.empty(count)
    for part in parts:
        # A transform can take a draw so far that its square would overflow.
        unit = np.ldexp(1.0, np.frexp(np.abs(values := draws(part)).max(axis=1))[1] - 1)
        se[part] = unit * (values / unit[:, None]).std(axis=1)

    def limits(critical: float) -> tuple[Floats, Floats]:
        tail = NormalDist().cdf(-min(critical, _FARTHEST_QUANTILE))
        marks = np.empty((3, count))
        for part in parts:
            marks[:, part] = np.quantile(draws(part), [tail, 0.5, 1 - tail], axis=1)
        low, high = marks[1] + (marks[::2] - marks[1]) * max(critical / _FARTHEST_QUANTILE, 1)
        return low, high

    errors = () if source is None else (Errors(source, draws, are_draws=True),)
    return Uncertainty(se, limits, lambda rows: np.atleast_2d(np.cov(draws(rows))), errors)

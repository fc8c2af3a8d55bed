"""What counts as null: a spike, and the effects that are too small to be told from it."""

from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats.results.likelihood import from_draws
from deconvstats.results.moments import single
from deconvstats.results.prediction import Prediction
from deconvstats.sample import Sample

# Effects of this many error sds, over the fourth root of the number of rows, raise the variance of
# the readings by about three standard errors. Smaller ones pass for nulls.
_RESOLUTION = 2.0


@dataclass(frozen=True)
class Null:
    """On the working scale."""

    place: float
    #: The error sd of a typical row that is null.
    sd: float
    #: The size of the effects that pass for nulls, in error sds.
    resolution: float

    @classmethod
    def of(cls, sample: Sample, spike: float, rows: float) -> "Null":
        return cls.at(sample, float(sample.to_working(np.array([spike]))[0]), rows)

    @classmethod
    def at(cls, sample: Sample, place: float, rows: float) -> "Null":
        sd = sample.error.sd_at(np.array([place]), sample.sds.median)
        return cls(place, float(sd[0]), min(_RESOLUTION / rows**0.25, 1.0))

    def reach(self, sd: float | Floats) -> Floats:
        """The size of the effects that pass for nulls. A row with a small `sd` tells more apart."""
        return np.asarray(self.resolution * np.fmin(sd, self.sd))

    def nullness(self, x: Floats, sd: float | Floats) -> Floats:
        """From one at the spike down to zero."""
        reach = self.reach(sd) + 1e-300
        return np.asarray(
            np.exp(-((np.minimum(np.abs(x - self.place), 20 * reach) / reach) ** 2) / 2)
        )

    def share(self, fit: LikelihoodFit) -> Prediction:
        masses = fit.masses
        shares = masses.cells @ self.nullness(masses.centres, self.sd)
        shares += np.vecdot(masses.shares, self.nullness(masses.places, self.sd))
        posterior = from_draws(lambda rows: shares[None, 1:][rows], 1, fit.identity)
        exact = (masses.shares * (masses.places == self.place)).sum(axis=1)
        strict = from_draws(lambda rows: exact[None, 1:][rows], 1)

        def limits(critical: float) -> tuple[Floats, Floats]:
            # Any of the tiny effects may be real, and no sample rules out a row more or less.
            slack = 1 / fit.effective_rows
            low, high = strict.limits(critical)[0] - slack, posterior.limits(critical)[1] + slack
            return low.clip(0.0, 1.0), high.clip(0.0, 1.0)

        return single(min(shares[0], 1.0), replace(posterior, limits=limits))

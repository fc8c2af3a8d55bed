"""The rows' mean log likelihood under a fitted distribution."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.blocks import summed
from deconvstats._data.scale import Scale
from deconvstats._io.withheld import stripped
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats.results.likelihood import LikelihoodDensity
from deconvstats.results.posterior import Posterior
from deconvstats.results.readings import fitted_units
from deconvstats.results.units import Units
from deconvstats.sample import Sample


def log_terms(posterior: Posterior, units: Units, scale: Scale) -> Floats:
    """One for each unit, on the user's scale."""
    terms = posterior.log_marginal(units)
    if scale.name:
        terms -= np.log(scale.slope(units.middle)) * (units.low == units.high)
    return terms


def mean_over_partitions(fit: LikelihoodFit, sample: Sample) -> float:
    """Of the terms of rows that Dask holds. Its workers are sent a sample without them."""
    bare = stripped(sample)

    def of_block(
        number: int, observed: Floats, sd: float | Floats, weights: Floats | None
    ) -> Floats:
        rows = bare.with_rows(observed, sd)
        posterior = Posterior(
            LikelihoodDensity(fit), rows.error, rows.bounds, fit, rows.recording.exact
        )
        terms = log_terms(posterior, fitted_units(rows), rows.scale)
        weights = np.ones(len(terms)) if weights is None else weights
        return np.array([terms @ weights, weights.sum()])

    total, weight = summed(of_block, sample.observed, sample.error.sd, sample.weights)
    return float(total / weight)

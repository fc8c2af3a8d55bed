"""The default regression curve: the distribution of X, each row's posterior, and then the curve."""

from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._likelihood.curve.basis import on_nodes
from deconvstats._likelihood.curve.engine import fit_curve
from deconvstats._likelihood.curve.fit import CurveFit
from deconvstats._likelihood.engine import fit_distribution
from deconvstats.errors.families import Normal
from deconvstats.results.likelihood import LikelihoodDensity
from deconvstats.results.posterior import Posterior
from deconvstats.results.readings import fitted_units
from deconvstats.sample import Sample


def fitted_spline(sample: Sample, link: str) -> CurveFit:
    distribution, units = fit_distribution(sample), fitted_units(sample)
    prior, exact = LikelihoodDensity(distribution), sample.recording.exact
    posterior = Posterior(prior, sample.error, sample.bounds, distribution, exact)

    def posteriors(nodes: Floats, rows: Indices) -> Floats:
        masses = posterior.summarise(
            lambda cells, _: on_nodes(nodes, cells.centres, cells.widths, cells.masses),
            units.select(rows),
        )
        return np.ascontiguousarray(masses)

    return fit_curve(sample, link, distribution, posteriors)


def naive_spline(sample: Sample, link: str) -> CurveFit:
    """The same fit if the readings are taken for X."""
    readings = sample.scale.inverse(sample.values)
    unbounded = (-np.inf, np.inf)
    return fitted_spline(
        replace(sample, observed=readings, error=Normal(sd=0), given_bounds=unbounded), link
    )

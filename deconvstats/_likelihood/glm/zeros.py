"""How many rounded zeros are exact. Their neighbours alone give only a rough share."""

from dataclasses import replace

import numpy as np

from deconvstats._likelihood.engine import fit_distribution
from deconvstats.sample import Sample
from deconvstats.sample.mismeasured import Mismeasured


def with_fitted_zeros(covariate: Mismeasured) -> Mismeasured:
    """With the share that X's distribution gives them, and the doubt about it."""
    if not 0 < covariate.exact_share < 1:
        return covariate
    sample, zeros = covariate.sample, covariate.exact_zeros
    assert zeros is not None
    own = Sample(
        sample.observed,
        sample.error,
        sample.weights,
        censoring=sample.censoring,
        design=sample.design,
    )
    masses = fit_distribution(own).masses
    atom, *draws = (masses.shares * (masses.places == 0)).sum(axis=1).tolist()
    share = min(atom / float(np.average(zeros > 0, weights=sample.weights)), 1.0)
    return replace(covariate, exact_share=share, zeros_doubt=float(np.std(draws)) / (1 - atom))

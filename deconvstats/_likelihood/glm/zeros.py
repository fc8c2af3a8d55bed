"""How many rounded or censored zeros are exact. Their neighbours alone give only a rough share."""

from dataclasses import replace

import numpy as np

from deconvstats._likelihood.engine import fit_distribution
from deconvstats.sample import Sample
from deconvstats.sample.mismeasured import Mismeasured

#: Zeros at the lower end count as exact if this share of them is, in all but so many of the draws.
#: They count as censored if it is in only so many. Between the two, the readings cannot tell.
_MOST, _FEW_DRAWS = 0.5, 0.1


def with_fitted_zeros(covariate: Mismeasured) -> list[Mismeasured]:
    """With the share that X's distribution gives them, and then with any that may be as true."""
    sample, recording = covariate.sample, covariate.sample.recording
    learnt = covariate.truth is not None or covariate.deviations is not None
    if learnt or recording.own_zeros or covariate.exact_share == 1 or not recording.zeros_in_doubt:
        return [covariate]
    given = sample.observed, sample.error, sample.weights
    own = Sample(*given, censoring=sample.censoring, design=sample.design)
    masses = fit_distribution(own, floored=False).masses
    atoms = (masses.shares * (masses.places == 0)).sum(axis=1)
    zeros = np.average(np.abs(sample.values) <= recording.margin, weights=sample.weights)
    shares = np.minimum(atoms / zeros, 1.0)
    low, high = np.quantile(shares[1:], [_FEW_DRAWS, 1 - _FEW_DRAWS]).tolist()
    if covariate.exact_share or low > _MOST:
        doubt = float(atoms[1:].std() / (1 - atoms[0]))
        return [replace(covariate, exact_share=float(shares[0]), zeros_doubt=doubt)]
    return [covariate, replace(covariate, exact_share=high)] if high > _MOST else [covariate]

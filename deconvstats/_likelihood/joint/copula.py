"""Normal mixtures as copulas: they give only the ranks of a variable that has its own fit."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.joint.constants import HERMITE_TERMS, LEAST_DENSITY, UNKNOWN
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.rows import Rows


def marginal_llf(mixture: Mixtures, rows: Rows, scored: Sequence[int]) -> float:
    """The sum of these variables' log likelihoods, each taken alone, in standard units."""
    llf = 0.0
    for part in rows.parts(len(mixture.weights)) if scored else ():
        for k in scored:
            variance = mixture.covs[:, k, k, None] + part.variances[k]
            squares = (part.values[k] - mixture.means[:, k, None]) ** 2 / variance
            heights = mixture.weights @ (np.exp(-squares / 2) / np.sqrt(2 * math.pi * variance))
            llf += (part.weights * (part.variances[k] < UNKNOWN)) @ np.log(heights + LEAST_DENSITY)
    return float(llf)


def probits(mixtures: Mixtures, k: int, z: Floats) -> Floats:
    """The normal scores of a variable's CDF, for each mixture at these points."""
    from scipy.special import ndtr, ndtri

    apart = (z - mixtures.means[..., k, None]) / np.sqrt(mixtures.covs[..., k, k, None])
    # Each tail is measured from its own end, where nothing cancels.
    below, above = (
        np.einsum("...c,...cz->...z", mixtures.weights, ndtr(u)) for u in (apart, -apart)
    )
    return np.asarray(np.copysign(ndtri(np.minimum(below, above).clip(1e-300)), below - above))


def stepped_cov(mixtures: Mixtures, steps: Mapping[int, tuple[Floats, Floats]]) -> Floats:
    """The covariance, once some variables are replaced by step functions of themselves.

    `steps` has their places and their rises. By Mehler's formula, the covariance of two functions
    is the sum of the products of their Hermite coefficients and the correlation's powers.
    """
    from scipy.special import ndtr

    sds = np.sqrt(mixtures.covs.diagonal(axis1=-2, axis2=-1))
    terms = np.zeros((HERMITE_TERMS + 1, *sds.shape))
    terms[0], terms[1] = mixtures.means, sds
    for k, (places, rises) in steps.items():
        u = (places[..., None, :] - mixtures.means[..., k, None]) / sds[..., k, None]
        rises = rises[..., None, :]
        terms[0, ..., k] = np.vecdot(ndtr(-u), rises)
        before, wave = 0 * u, np.exp(-u * u / 2) / math.sqrt(2 * math.pi)
        for n in range(1, len(terms)):
            terms[n, ..., k] = np.vecdot(wave, rises) / math.sqrt(n)
            before, wave = wave, (u * wave - math.sqrt(n - 1) * before) / math.sqrt(n)
    corr, covs = mixtures.covs / sds[..., None] / sds[..., None, :], 0 * mixtures.covs
    for term in terms[:0:-1]:
        covs = (covs + term[..., None] * term[..., None, :]) * corr
    return Mixtures(mixtures.weights, terms[0], covs).cov()

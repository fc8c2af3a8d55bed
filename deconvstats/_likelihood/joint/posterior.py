"""Each row's X given its readings."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.joint.constants import UNKNOWN
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.normals import square
from deconvstats._likelihood.joint.rows import Rows


def row_moments(prior: Mixtures, rows: Rows, odds: float) -> tuple[Floats, Floats, Floats]:
    """Means, covariances, and the chances of being a stray, which stays where it was read."""
    seen, d = prior.explain(rows, odds), len(rows.values)
    shares, stray = seen.shares, np.exp(rows.stray + odds - seen.llf)
    places = prior.means[..., None] + prior.covs @ seen.pull.swapaxes(0, 1)
    mean = np.einsum("kn,kin->in", shares, places) + stray * rows.values
    apart, own = places - mean, rows.values - mean
    cov = np.einsum("kin,kjn->nij", apart * shares[:, None], apart)
    # Each component's covariance V, less V P V, in which the precision P is linear.
    unpack = np.eye(len(rows.errors))[:, square(d)]
    shrink = prior.covs @ unpack[:, None] @ prior.covs
    cov += np.tensordot(shares, prior.covs, (0, 0))
    cov -= np.tensordot(seen.precision * shares, shrink, ((0, 1), (0, 1)))
    missing = rows.variances.T == UNKNOWN
    error = np.where(missing[:, None] | missing[..., None], np.eye(d), rows.errors.T[:, square(d)])
    return mean.T, cov + stray[:, None, None] * (error + np.einsum("in,jn->nij", own, own)), stray

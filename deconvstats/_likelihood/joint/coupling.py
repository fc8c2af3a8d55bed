"""What the joint fit adds to a variable's own: the rows that lack it, and its draws' order."""

from dataclasses import replace

import numpy as np
from scipy import special

from deconvstats._arrays import Floats, even
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._likelihood.joint.companions import rows_of
from deconvstats._likelihood.joint.constants import MOST_ROWS, UNKNOWN
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats._likelihood.joint.posterior import row_moments
from deconvstats._likelihood.joint.rows import stray_odds
from deconvstats._likelihood.masses import Masses
from deconvstats.sample.joint import JointSample

# The normal scores at which distributions are compared.
_SCORES = even(-4.0, 4.0, 33)


def coupled(own: LikelihoodFit, fit: JointFit, scores: JointSample, k: int) -> LikelihoodFit:
    """Its draws pair with the joint fit's, so that the variables' sampling errors go together."""
    masses = own.masses
    if np.isnan(scores.observed[:, k]).any():
        masses = _relevelled(masses, *_read_and_all(fit, scores, k))
    height = -own.draws.cdf(own.estimate.quantile(special.ndtr(_SCORES))).sum(axis=0)
    wanted = fit.draws(lambda each: each.mean()[:, k])
    order = np.argsort(height, kind="stable")[np.argsort(wanted, kind="stable").argsort()]
    masses, weights = masses.rows(np.append(0, 1 + order)), own.draw_weights[order]
    return replace(own, masses=masses, draw_weights=weights, origin=fit.identity)


def _read_and_all(fit: JointFit, scores: JointSample, k: int) -> tuple[Floats, Floats]:
    """A variable's CDF among the rows that have it, and among all. Their other values tell."""
    rows = rows_of(scores, fit.companions, fit.centre, fit.unit).in_order()
    z = fit.estimate.mean()[k] + _SCORES * fit.estimate.cov()[k, k] ** 0.5
    sums = np.zeros((2, len(_SCORES) + 2))
    for part in rows.thinned(min(len(rows), MOST_ROWS)).parts(len(fit.prior.weights)):
        mean, cov, _ = row_moments(fit.prior, part, stray_odds(fit.effective_rows))
        apart = (z - mean[:, k, None]) / np.sqrt(cov[:, k, k, None].clip(1e-12))
        below = special.ndtr(np.pad(apart, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf)))
        sums += [part.weights * (part.variances[k] < UNKNOWN), part.weights] @ below
    # Where no row was read, the mixture's own tail keeps the two in step.
    sums += special.ndtr(np.r_[-np.inf, _SCORES, np.inf]) * rows.weights.mean()
    return sums[0] / sums[0, -1], sums[1] / sums[1, -1]


def _relevelled(masses: Masses, before: Floats, after: Floats) -> Masses:
    x, mass = masses.states()
    order = np.argsort(x, axis=1, kind="stable")
    below = np.interp(np.take_along_axis(mass, order, 1).cumsum(axis=1), before, after)
    np.put_along_axis(mass, order, np.diff(below, prepend=0.0).clip(0.0), 1)
    cells, shares = np.split(mass, [len(masses.widths)], axis=1)
    return replace(masses, cells=cells, shares=shares)

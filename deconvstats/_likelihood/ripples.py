"""Detail within a mixture's peaks, which the data may neither show nor rule out."""

import math

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood import constants as tuned
from deconvstats._likelihood.candidate import Candidate, Candidates
from deconvstats.priors.base import Cells, Prior
from deconvstats.priors.constants import RIPPLE_ROWS
from deconvstats.priors.mixtures import Mixture


class _Rippled(Prior):
    """A mixture's log density gains cosines in the quantiles of its fitted `mass`."""

    def __init__(self, mixture: Mixture, mass: Floats) -> None:
        orders = np.arange(1, tuned.RIPPLES_PER_PEAK * mixture.count + 1)[:, None]
        # Those that are shorter than a peak fade.
        sds = tuned.PEAK_RIPPLE_SD * np.minimum(2 * mixture.count / orders, 1) / mixture.count**0.5
        self._terms = sds * np.cos(np.pi * orders * (mass.cumsum() - mass / 2))
        self._mixture, self.size = mixture, mixture.size + len(orders)
        self.name = f"{mixture.name}, ripples"

    def mass(self, theta: Floats, cells: Cells) -> Floats:
        own, ripples = np.hsplit(theta, [self._mixture.size])
        mass = self._mixture.mass(own, cells) * np.exp(ripples @ self._terms)
        return np.asarray(mass / mass.sum(axis=1, keepdims=True))

    def jacobian(self, theta: Floats, cells: Cells) -> tuple[Floats, Floats]:
        own, ripples = np.hsplit(theta, [self._mixture.size])
        (mass, slope), factor = self._mixture.jacobian(own, cells), np.exp(ripples @ self._terms)
        factor /= mass @ factor
        slope = np.vstack([slope, self._terms * mass]) * factor
        return mass * factor, slope - np.outer(slope.sum(axis=1), mass * factor)


def rippled(fits: list[Candidate]) -> list[Candidate]:
    """The estimate's leader with ripples, for the intervals only, if it is a mixture of many rows.

    Its peaks are otherwise taken to be bells, and those rows would fix every share within them.
    """
    leader = max(fits, key=lambda fit: (not fit.tentative, fit.score))
    if not isinstance(leader.prior, Mixture) or leader.likelihood.nobs < RIPPLE_ROWS:
        return []
    prior, own = _Rippled(leader.prior, leader.mass), leader.prior.size
    start = np.insert(leader.mode.theta, own, np.zeros(prior.size - own))
    fit = Candidate(Candidates(leader.likelihood, leader.cells, leader.layers), prior, start)
    gain = fit.mode.log_evidence - leader.mode.log_evidence
    fit.score, fit.tentative = leader.score + gain + math.log(tuned.RIPPLE_ODDS), True
    return [fit] if fit.mode.converged else []

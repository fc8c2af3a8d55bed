"""From fitted candidates to one set of masses, with draws from their pooled posterior."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.candidate import REACH, Candidate, Points
from deconvstats._likelihood.constants import (
    BLUR,
    DRAWS,
    INTERVAL_TEMPERATURE,
    SPIKE_MOST_ODDS,
    TEMPERATURE,
    WIDTH_POWER,
)
from deconvstats._optimiser import FIRST_STEP
from deconvstats.priors.base import softmax

_COOLER = TEMPERATURE / INTERVAL_TEMPERATURE
LEVELS = (np.arange(DRAWS) + 0.5) / DRAWS


@dataclass(frozen=True, eq=False)
class Average:
    """Bayesian model averaging with tempered marginal likelihoods."""

    fits: list[Candidate]
    points: list[Points]
    #: Each fit's weight in the estimate, and in the draws.
    weights: Floats
    draw_weights: Floats

    @classmethod
    def of(
        cls, fits: list[Candidate], leanings: float | Floats = 0.0, spike_odds: float = 1.0
    ) -> "Average":
        """`leanings` add to the fits' scores in the estimate, but not in the intervals.

        In those alone, `spike_odds` raise a slight weight of fits with a spike at an unknown place.
        """
        scores, tentative = np.array([(fit.score, fit.tentative) for fit in fits]).T
        settled = np.where(tentative, -np.inf, scores + leanings)
        # A fit that was given up as hopeless stays out.
        spiked = np.array([fit.free_spike and fit.mode.converged for fit in fits])
        share = float(model_weights(scores)[1] @ spiked)
        raised = min(spike_odds, SPIKE_MOST_ODDS * (1 - share) / (share + 1e-100))
        scores += INTERVAL_TEMPERATURE * np.log(max(raised, 1.0)) * spiked
        kept = (scores > scores.max() - REACH) | (settled > settled.max() - REACH * _COOLER)
        fits = [fit for fit, keep in zip(fits, kept, strict=True) if keep]
        weights, draw_weights = model_weights(settled[kept])[0], model_weights(scores[kept])[1]
        # Points go where the weight is, in a few sizes so that they can be cached.
        wanted = np.clip(DRAWS * (weights + draw_weights), 16, DRAWS)
        counts = 2 ** np.round(np.log2(wanted)).astype(int)
        points = [fit.points(count) for fit, count in zip(fits, counts.tolist(), strict=True)]
        return cls(fits, points, weights, draw_weights)

    @cached_property
    def estimate(self) -> Floats:
        """The posterior mean of the masses, strata by cells."""
        means = [_mean(fit, each) for fit, each in zip(self.fits, self.points, strict=True)]
        return np.tensordot(self.weights, means, 1)

    def draws(self, changes: Floats) -> Iterator[tuple[int, Floats, Floats]]:
        """Equally likely draws, by fit: its number, their parameters, and their cells' masses.

        `changes` holds independent changes of the columns' probabilities that the likelihood took
        to be zero, such as the noise in an estimated error. Each draw moves as its model would.
        """
        sizes = np.array([len(each.weights) for each in self.points])
        pooled = np.concatenate([each.weights for each in self.points])
        picks = (pooled * self.draw_weights.repeat(sizes)).cumsum().searchsorted(LEVELS)
        owner = sizes.cumsum().searchsorted(picks, "right")
        picks -= (sizes.cumsum() - sizes)[owner]
        noise = np.random.default_rng(0).standard_normal((len(changes), DRAWS // 2)).T @ changes
        noise = np.stack([noise, -noise], axis=1).reshape(DRAWS, -1)
        for k in np.unique(owner).tolist():
            fit, points, own = self.fits[k], self.points[k], picks[owner == k]
            theta, masses = points.theta[own], points.masses[own]
            if len(changes):
                step = fit.response(noise[owner == k])
                # Where a model fits badly its linear response can be absurdly long.
                length = np.abs(step).max(axis=1, keepdims=True)
                theta = theta + step / np.maximum(length / FIRST_STEP, 1.0)
                masses = fit.masses(theta)
            yield k, theta, fit.likelihood.by_stratum(masses).sum(axis=1)


def _mean(fit: Candidate, points: Points) -> Floats:
    """Strata by cells."""
    weights, cells, vague = points.weights, fit.cells, fit.prior.skewed and fit.prior.size > 1
    if vague:
        own = fit.prior.mass(points.theta[:, : fit.prior.size], cells)
        weights = _by_width(weights, own**2 @ (1 / cells.widths), own @ cells.centres)
    mean = fit.likelihood.by_stratum(weights[None] @ points.masses)[0]
    if vague:  # Points that are narrower than they are apart would leave it jagged.
        width = BLUR * np.hypot(1, cells.noise) / np.sqrt(fit.likelihood.nobs)
        distance = np.minimum(np.abs(cells.centres - cells.centres[:, None]) / width, 9.0)
        kernel, size = np.exp(-(distance**2) / 2) * (distance < 9) * cells.widths, len(cells.widths)
        mean[:, :size] = mean[:, :size] / kernel.sum(axis=1) @ kernel
    return np.asarray(mean)


def _by_width(weights: Floats, roughness: Floats, means: Floats) -> Floats:
    """Wider shapes weigh more, but may not move the mean, as they would away from a bound."""
    logs, offsets = (
        np.log(weights + 1e-300) - WIDTH_POWER * np.log(roughness),
        means - weights @ means,
    )
    for _ in range(4):  # Newton's steps for an exponential tilt.
        weights = softmax(logs)
        logs -= offsets * (weights @ offsets) / (weights @ offsets**2 + 1e-12)
    return softmax(logs)


def model_weights(scores: Floats) -> tuple[Floats, Floats]:
    """For the estimate and for intervals, from logs of marginal likelihood times prior weight."""
    return softmax(scores / TEMPERATURE), softmax(scores / INTERVAL_TEMPERATURE)

"""How often amounts are paid back and how much, by the level of a subject's other readings."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices, even
from deconvstats._io.storage import Savable
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.patterns import Patterns, mode
from deconvstats.errors.reading_laws.shapes import GeneralisedGamma

#: The grid of log levels reaches this far below the knots and above them, and has this many points.
_BELOW, _ABOVE, _LEVELS = 1.5, 0.7, 30
#: Steps of EM for the levels' distribution. More would only fit its noise.
_STEPS = 50
#: This many refunds fix their size well beside the amounts' own error.
_MOST_REFUNDS = 1500
#: Prior means and sds. The chance's log odds are a parabola in the log level.
_CHANCE = np.array([[-3.0, 0.3, 0.0], [3.0, 0.5, 0.15]])
#: The log size is a line, and then come the logs of its spread and of its power.
_SIZE = np.array([[0.0, 0.3, -0.5, -0.5], [3.0, 0.4, 1.0, 1.0]])
#: Refunds are made rarer at levels where they would leave less than this share of the amounts.
_NET_FLOOR = 0.05
_SHAPE = GeneralisedGamma()


@dataclass(frozen=True, eq=False)
class Refunds(Savable, saved_as="Refunds"):
    """A reading may be a refund in place of an amount. Its size is generalised gamma."""

    #: Logs of the amounts' level, with the chance of a refund and its mean over the level there.
    levels: Floats
    chances: Floats
    sizes: Floats
    #: The logs of the size's spread and of its power.
    form: Floats

    @classmethod
    def of(cls, table: Floats, weights: Floats, amounts: ReadingLaw) -> Self:
        """`amounts` is the law of the readings that are not negative."""
        from scipy.special import expit, log_expit

        levels = even(amounts.knots[0] - _BELOW, amounts.knots[-1] + _ABOVE, _LEVELS)
        centred, back = levels - amounts.knots[len(amounts.knots) // 2], table < 0
        patterns = Patterns.of(table, table >= 0, weights)
        posterior = patterns.posterior(patterns.chances(amounts, np.exp(levels)), _STEPS)
        powers, refunds = np.vander(centred, 3, increasing=True), patterns.count - patterns.used

        def by_chance(theta: Floats) -> Floats:
            odds = powers @ theta
            logs = np.outer(refunds, odds) + np.outer(patterns.count, log_expit(-odds))
            return np.asarray(posterior * np.exp(logs))

        theta = mode(
            lambda t: patterns.weights @ np.log(by_chance(t).sum(axis=1) + 1e-300), _CHANCE
        )
        chances, posterior = expit(powers @ theta), by_chance(theta) + 1e-300
        posterior /= posterior.sum(axis=1, keepdims=True)
        subject, values = back.nonzero()[0], -table[back]
        given = patterns.which[subject], weights[subject]
        sizes, form = _sizes(values, *given, posterior, centred)
        # What large refunds leave is a small difference of two curves. So as they grow, they are
        # drawn towards one share of the amounts at every level.
        lost, net = given[1] @ values, weights @ np.nansum(table, axis=1)
        sizes *= (chances / (1 - chances) * sizes / np.exp(levels)) ** -(
            1 / (1 + (net / lost) ** 2)
        )
        # The refunds' total is kept, and so the mean of X.
        sizes *= lost / (given[1] @ (posterior @ sizes)[given[0]])
        sizes /= np.exp(levels)
        # The mean reading must rise with the level, if only as its root does.
        root, nets = np.exp(centred / 2), np.maximum(1 - chances * (1 + sizes), _NET_FLOOR)
        nets = np.maximum.accumulate(nets * root) / root
        return cls(levels, (1 - nets) / (1 + sizes), sizes, form)

    def at(self, level: Floats) -> tuple[Floats, Floats]:
        """The chance of a refund, and its mean over the level."""
        logs = np.log(np.maximum(level, 1e-300))
        return np.interp(logs, self.levels, self.chances), np.interp(logs, self.levels, self.sizes)

    def level(self, x: Floats) -> Floats:
        """That of the amounts, where the mean reading is x."""
        logs, nets = np.log(np.maximum(x, 1e-300)), 1 - self.chances * (1 + self.sizes)
        return np.asarray(x / np.interp(logs, self.levels + np.log(nets), nets))

    def below(self, ratio: Floats) -> Floats:
        """The CDF of a refund over its mean."""
        return _SHAPE.cdf(ratio, np.ones(()), np.exp(self.form[0]), self.form[1:], 1.0)

    @cached_property
    def cv(self) -> float:
        return float(_SHAPE.sd(np.ones(()), np.exp(self.form[0]), self.form[1:]))


def _sizes(
    values: Floats, pattern: Indices, weights: Floats, posterior: Floats, centred: Floats
) -> tuple[Floats, Floats]:
    """The mean refund at each level, and the form."""
    from scipy.special import logsumexp

    stride = math.ceil(len(values) / _MOST_REFUNDS)
    rows = np.lexsort([weights, pattern, values])[stride // 2 :: stride]
    unit, which = float(values.mean()), np.zeros(1, np.intp)
    logs, prior = np.log(values[rows, None] / unit), np.log(posterior[pattern[rows]])

    def llf(theta: Floats) -> float:
        spread, power = np.exp(theta[2:3].clip(-3.0, 1.0)), theta[3:].clip(-5.0, 2.0)
        each = _SHAPE.log_density(logs - theta[0] - theta[1] * centred, spread, which, power)
        return float(weights[rows] @ logsumexp(prior + each, axis=1))

    theta = mode(llf, _SIZE)
    return unit * np.exp(theta[0] + theta[1] * centred), theta[2:].clip([-3.0, -5.0], [1.0, 2.0])

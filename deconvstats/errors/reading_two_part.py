"""Readings with days of zero: how often a subject has any, and how much when they do.

As in the two-part model of usual intake (Tooze and others, 2006), a subject has a frequency and an
amount, which may be related. Here the pair is told by its product X, and by how far the frequency
lies from the usual one at that X. So X itself may have any distribution.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._io.storage import State
from deconvstats.errors.reading_law import ReadingLaw
from deconvstats.errors.reading_shapes import LEAST_POWER, Amounts, Counts, by_count

#: Gauss and Hermite's three shares and scores stand for the normal scatter of the frequency.
_KINDS = ((1 / 6, -math.sqrt(3)), (2 / 3, 0.0), (1 / 6, math.sqrt(3)))
#: A mean of this many positive readings, or fewer, has its own lump. More blend into one.
_LUMPS = 2
#: Lognormal amounts are common. A shape with a shorter tail would put some of their spread in X.
_NEARLY_LOGNORMAL = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class TwoPartLaw(ReadingLaw, saved_as="TwoPartLaw"):
    """The shape and the spread are those of the positive readings.

    A reading is positive as often as a Poisson count is. The log of that count's mean is a line in
    the log of X, plus the subject's own scatter. After the power, the form has the line's height
    at the middle knot, the log odds of its slope, and the scatter's sd.
    """

    #: If given, the law is that of the subjects with this score of the scatter.
    score: float | None = None
    #: The amounts' power is above this.
    least_power: float = _NEARLY_LOGNORMAL

    @classmethod
    def restored(cls, state: State) -> Self:
        # Formats before the sixth had the hurdle's.
        return super().restored({"least_power": LEAST_POWER} | state)

    @property
    def kinds(self) -> list[tuple[float, ReadingLaw]]:
        return [(share, replace(self, score=score)) for share, score in self._scores]

    @property
    def _scores(self) -> tuple[tuple[float, float], ...]:
        return _KINDS if self.score is None else ((1.0, self.score),)

    def _chances(self, levels: Floats) -> list[tuple[float, Floats]]:
        """Each kind's share, and its chance of a positive reading at these logs of X."""
        _, height, log_odds, scatter = self.form
        line = height + (levels - self.knots[len(self.knots) // 2]) / (1 + math.exp(-log_odds))
        return [
            (share, -np.expm1(-np.exp(np.clip(line + scatter * score, -25.0, 3.5))))
            for share, score in self._scores
        ]

    @property
    def _power(self) -> Floats:
        """The form of the amounts' shape."""
        return np.log(self.least_power + np.exp(self.form[:1]))

    def log_density(self, offset: Floats, levels: Floats, which: Indices) -> Floats:
        [(_, chance)] = self._chances(levels)
        log_chance, spread = np.log(chance)[which], self.spread(levels)
        return self.shape.log_density(offset + log_chance, spread, which, self._power) + log_chance

    def _cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        def of(w: Floats, x: Floats, count: int) -> Floats:
            above = sum(
                chance * (1 - self.shape.cdf(w, mean, spread, self._power, 1.0))
                for chance, mean, spread in self._lumps(x, count)
            )
            return np.asarray((1 - above) * (w >= 0))

        return by_count(of, w, x, count)

    def _pdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        """At zero, its probability."""

        def of(w: Floats, x: Floats, count: int) -> Floats:
            density = sum(
                chance * self.shape.pdf(w, mean, spread, self._power, 1.0)
                for chance, mean, spread in self._lumps(x, count)
            )
            chances = self._chances(self.shape.scale.forward(x))
            return np.where(w == 0, sum(share * (1 - p) ** count for share, p in chances), density)

        return by_count(of, w, x, count)

    def _sd(self, x: Floats) -> Floats:
        rarity = sum(share / p for share, p in self._chances(self.shape.scale.forward(x)))
        return np.asarray(np.maximum(x, 0.0) * np.sqrt((1 + self._squared_cv(x)) * rarity - 1))

    def _squared_cv(self, x: Floats) -> Floats:
        return np.asarray(self.shape.sd(np.ones(()), self._spread_at(x), self._power) ** 2)

    def _lumps(self, x: Floats, count: int) -> Iterator[tuple[Floats, Floats, Floats]]:
        """The chance, the mean and the spread of the mean reading, by its positive readings."""
        chances = self._chances(self.shape.scale.forward(x))
        if count == len(chances) == 1:
            yield chances[0][1], x / chances[0][1], self._spread_at(x)
            return
        squared_cv = self._squared_cv(x)
        for number in range(1, min(_LUMPS + 1, count) + 1):
            moments = np.full((3, *np.shape(x)), 1e-100)
            for share, p in chances:
                chance, first, second = _factorial_moments(count, p, number)
                square = (second + first * (1 + squared_cv)) / (count * p) ** 2
                moments += share * np.array([chance, first / (count * p), square])
            chance, first, second = moments
            own = np.maximum(second / first * chance / first - 1, 1e-12)
            yield chance, x * first / chance, Amounts().spread_for(np.log(own) / 2, self._power)


def _factorial_moments(trials: int, p: Floats, number: int) -> list[Floats]:
    """The sums of P(j), j P(j) and j (j - 1) P(j) over one lump of a binomial count j."""
    from scipy.special import bdtrc

    if number <= _LUMPS:
        chance = math.comb(trials, number) * p**number * (1 - p) ** (trials - number)
        return [math.perm(number, k) * chance for k in range(3)]
    return [math.perm(trials, k) * p**k * bdtrc(_LUMPS - k, trials - k, p) for k in range(3)]

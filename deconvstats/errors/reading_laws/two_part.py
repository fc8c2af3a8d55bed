"""Readings with days of zero: how often a subject has any, and how much when they do.

As in the two-part model of usual intake (Tooze and others, 2006), a subject has a frequency and an
amount, which may be related. Here the pair is told by its product X, and by how far the frequency
lies from the usual one at that X. So X itself may have any distribution.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._io.storage import State
from deconvstats.errors.reading_laws.convolution import ConvolvedMean, ConvolvedMeans
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.often_zero import OftenZero
from deconvstats.errors.reading_laws.shapes import LEAST_POWER, Amounts

#: Gauss and Hermite's three shares and scores stand for the normal scatter of the frequency.
_KINDS = ((1 / 6, -math.sqrt(3)), (2 / 3, 0.0), (1 / 6, math.sqrt(3)))
#: A mean of this many positive readings, or fewer, has its own lump. More blend into one.
_LUMPS = 2
#: So has a sum of this many events' amounts, or of this many portions, which blend less.
_EVENT_LUMPS, _PORTION_LUMPS = 5, 12
#: How sharply the chance of a portion levels off. At one, it would do so as a Poisson count's.
_SHARPNESS = 16
#: Amounts of one size for all give a slope of one, which a fit would fall short of at a bound. Much
#: steeper, subjects with an X near zero would have huge amounts.
_STEEPEST = 1.04
#: The log of the Poisson mean counts within this range.
_LOG_RATES = (-25.0, 15.0)
#: Amounts of a smaller spread give a mean sharp peaks, which only its lumps follow.
_LEAST_CONVOLVED = 0.2
#: Lognormal amounts are common. A shape with a shorter tail would put some of their spread in X.
_NEARLY_LOGNORMAL = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class TwoPartLaw(OftenZero, saved_as="TwoPartLaw"):
    """The shape and the spread are those of the positive readings.

    A reading is positive as often as a Poisson count is. The log of that count's mean is a line in
    the log of X, plus the subject's own scatter. After the power, the form has the line's height
    at the middle knot, the log odds of its slope, and the scatter's sd.
    """

    #: If given, the law is that of the subjects with this score of the scatter.
    score: float | None = None
    #: The amounts' power is above this.
    least_power: float = _NEARLY_LOGNORMAL
    #: The line's slope is under this.
    steepest: float = _STEEPEST

    @classmethod
    def restored(cls, state: State) -> Self:
        # What formats before the sixth and the seventh had.
        return super().restored({"least_power": LEAST_POWER, "steepest": 1.0} | state)

    @property
    def kinds(self) -> list[tuple[float, ReadingLaw]]:
        return [(share, replace(self, score=score)) for share, score in self._scores]

    @property
    def _scores(self) -> tuple[tuple[float, float], ...]:
        return _KINDS if self.score is None else ((1.0, self.score),)

    def _rates(self, x: Floats) -> list[tuple[float, Floats]]:
        """Each kind's share, and the mean of its Poisson count."""
        level = self.shape.scale.forward(x).clip(-700.0) - self.knots[len(self.knots) // 2]
        line = self.form[1] + level * self.steepest / (1 + math.exp(-self.form[2]))
        return [
            (share, np.exp(np.clip(line + self.form[3] * score, *_LOG_RATES)))
            for share, score in self._scores
        ]

    @property
    def _power(self) -> Floats:
        """The form of the amounts' shape."""
        return np.log(self.least_power + np.exp(self.form[:1]))

    def log_density(self, offset: Floats, levels: Floats, which: Indices) -> Floats:
        chance, ratio, spread = self._lumps(self.shape.scale.inverse(levels), 1)
        which = np.add.outer(len(levels) * np.arange(len(chance)), which)
        offset = offset - np.log(ratio).take(which)
        each = self.shape.log_density(offset, spread.ravel(), which, self._power)
        return np.asarray(np.log((chance.take(which) * np.exp(each)).sum(axis=0) + 1e-300))

    def idle(self, x: Floats, count: int) -> Floats:
        return np.asarray(sum(share * np.exp(-count * rate) for share, rate in self._rates(x)))

    def _active_cdf(self, w: Floats, x: Floats, count: int, active: Floats) -> Floats:
        mean = self._convolution(count)
        return active * (mean.cdf(w, x) if mean else self._mixed(self.shape.cdf, w, x, count))

    def _active_pdf(self, w: Floats, x: Floats, count: int, active: Floats) -> Floats:
        mean = self._convolution(count)
        return active * (mean.pdf(w, x) if mean else self._mixed(self.shape.pdf, w, x, count))

    def _mixed(self, function: Callable[..., Floats], w: Floats, x: Floats, count: int) -> Floats:
        """The average of a shape's function over the lumps."""
        x = x.reshape((1,) * (w.ndim - x.ndim) + x.shape)
        chance, ratio, spread = self._lumps(x, count)
        each = function(w, x * ratio, spread, self._power, 1.0)
        return np.asarray((chance / chance.sum(axis=0) * each).sum(axis=0))

    @cached_property
    def _means(self) -> ConvolvedMeans:
        return ConvolvedMeans(self, None)

    def _convolution(self, count: int) -> ConvolvedMean | None:
        """None where the lumps will do."""
        wide = self.theta[: len(self.knots)].mean() > math.log(_LEAST_CONVOLVED)
        return self._means[count] if self.convolved and wide and count > 1 else None

    def _sd(self, x: Floats) -> Floats:
        return np.asarray(np.maximum(x, 0.0) * np.sqrt(self._moments(x, 1, 1)[2, 0] - 1))

    def _squared_cv(self, x: Floats) -> Floats:
        return np.asarray(self.shape.sd(np.ones(()), self._spread_at(x), self._power) ** 2)

    def _last_lump(self, count: int) -> int:
        return min(_LUMPS + 1, count)

    def _lumps(self, x: Floats, count: int) -> tuple[Floats, Floats, Floats]:
        """By its number of amounts: the mean reading's chance, mean over X, and spread."""
        if self._last_lump(count) == len(self._scores) == 1:
            chance = -np.expm1(-self._rates(x)[0][1])[None]
            return chance, 1 / chance, self._spread_at(x)[None]
        chance, first, second = self._moments(x, count, self._last_lump(count)) + 1e-100
        own = np.maximum(second / first * chance / first - 1, 1e-12)
        return chance, first / chance, Amounts().spread_for(np.log(own) / 2, self._power)

    def _moments(self, x: Floats, count: int, last: int) -> Floats:
        """The 0th to 2nd of the mean reading over X, by lumps. The `last` has all the rest."""
        squared_cv, total = self._squared_cv(x), np.zeros(())
        number = np.arange(1, last).reshape(-1, *[1] * np.ndim(x))
        for share, rate in self._rates(x):
            mean, chance, beyond = self._amounts(count, rate, number, last)
            # Factorial moments of the number of amounts.
            chance, first, second = (
                np.concatenate([falling * chance, [rest]])
                for falling, rest in zip(
                    (number**0, number, number * (number - 1)), beyond, strict=True
                )
            )
            square = second * (1 + self._shared(squared_cv) / count) + first * (1 + squared_cv)
            total = total + share * np.array([chance, first / mean, square / mean**2])
        return total

    def _amounts(
        self, count: int, rate: Floats, number: Indices, last: int
    ) -> tuple[Floats, Floats, list[Floats]]:
        """Their number's mean, its chances, and its factorial moments summed from `last` on."""
        from scipy.special import bdtrc, binom

        p = -np.expm1(-rate)
        beyond = [
            math.perm(count, k) * p**k * bdtrc(last - 1 - k, max(count - k, 0), p) for k in range(3)
        ]
        return count * p, binom(count, number) * p**number * (1 - p) ** (count - number), beyond

    def _shared(self, squared_cv: Floats) -> Floats:
        """The part that is common to the amounts of one reading."""
        return np.zeros(())


@dataclass(frozen=True, eq=False, repr=False)
class CompoundLaw(TwoPartLaw, saved_as="CompoundLaw"):
    """A reading is the sum of as many amounts as the Poisson count has events.

    The shape and the spread are those of one amount. The form ends with the log odds of the part
    of an amount's log variance that is common to those of one reading.
    """

    def _last_lump(self, count: int) -> int:
        return _EVENT_LUMPS + 1

    def _amounts(
        self, count: int, rate: Floats, number: Indices, last: int
    ) -> tuple[Floats, Floats, list[Floats]]:
        from scipy.special import gamma, gammainc

        mean = count * rate
        beyond = [mean**k * (gammainc(last - k, mean) if last > k else 1.0) for k in range(3)]
        return mean, mean**number * np.exp(-mean) / gamma(number + 1), beyond

    def _shared(self, squared_cv: Floats) -> Floats:
        from scipy.special import expit

        return np.asarray((1 + squared_cv) ** expit(self.form[4]) - 1)


@dataclass(frozen=True, eq=False, repr=False)
class PortionLaw(TwoPartLaw, saved_as="PortionLaw"):
    """The line gives the chance of an amount itself, until that is nearly one.

    So subjects may differ only in how often they have the same amount, which under a Poisson count
    would grow with that chance.
    """

    def _rates(self, x: Floats) -> list[tuple[float, Floats]]:
        chances = (
            (share, (-np.expm1(-(line**_SHARPNESS))) ** (1 / _SHARPNESS))
            for share, line in super()._rates(x)
        )
        return [(share, -np.log1p(-chance * (1 - 1e-12))) for share, chance in chances]

    def _last_lump(self, count: int) -> int:
        return min(_PORTION_LUMPS + 1, count)

"""Distributions of a reading whose mean is the level, and of the mean of several such readings.

`spread` sets a distribution's width at one level, and `form` its shape at every level.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Indices, even
from deconvstats._data.scale import Log, Scale

Counts = float | Floats
#: The prior means and sds of a form.
FormPrior = tuple[tuple[float, ...], tuple[float, ...]]

# In sds: even for a direct look-up, and close together at the peak for a long reach.
_EVEN_REACH, _EVEN_NODES = 20.0, 2001
_FAR_NODES = np.sinh(even(-4.85, 4.85, 2049))
_LOG_SPREADS = even(-16.0, 2.5, 371)
#: Logs of readings and levels are kept in this range, so that zero has one.
_LOG_RANGE = (-700.0, 700.0)
#: The log of the excess kurtosis counts within this range, which an optimiser's step may leave.
_LOG_KURTOSIS = (-15.0, 15.0)
#: Midway between gamma and lognormal. In errors wide enough to give zeros, a longer tail would
#: take over that of X, and lower its mean.
LEAST_POWER = 0.5
#: The prior under which subjects have much the same chance of a zero, and none has an X of zero.
AT_RANDOM = "zeros at random"


def by_count(
    function: Callable[[Floats, Floats, int], Floats], w: Floats, x: Floats, count: Counts
) -> Floats:
    """A function of w, x and one whole number of readings, for the subjects with each number."""
    counts = np.maximum(np.rint(count), 1).astype(np.intp)
    result = np.empty(np.broadcast_shapes(np.shape(w), np.shape(x), counts.shape))
    if len(numbers := np.unique(counts).tolist()) == 1:
        result[...] = function(np.asarray(w), np.asarray(x), numbers[0])
        return result
    # Subjects lie along the first axis. Levels that they share stay shared.
    columns: list[Any] = [np.array(each, ndmin=result.ndim) for each in (w, x, counts)]
    for number in numbers:
        rows = (columns[2] == number).reshape(len(columns[2]), -1).any(axis=1)
        rows = np.broadcast_to(rows, len(result))
        own_w, own_x, own = (each[rows] if len(each) > 1 else each for each in columns)
        result[rows] = np.where(own == number, function(own_w, own_x, number), result[rows])
    return result


class Shape(ABC):
    """A family of distributions with mean `x`."""

    name: str
    #: The scale of the levels and readings that `log_density` takes, and of the spread.
    scale: Scale
    #: By the family that the user names, or None.
    form_priors: dict[str | None, FormPrior]

    @abstractmethod
    def log_density(self, offset: Floats, spreads: Floats, which: Indices, form: Floats) -> Floats:
        """Of readings on `scale` that lie `offset` above their levels, with `spreads[which]`."""

    @abstractmethod
    def cdf(self, w: Floats, x: Floats, spread: Floats, form: Floats, count: Counts) -> Floats:
        """Of the mean of `count` readings, in their own units."""

    @abstractmethod
    def pdf(self, w: Floats, x: Floats, spread: Floats, form: Floats, count: Counts) -> Floats:
        """Of the mean of `count` readings, in their own units."""

    @abstractmethod
    def sd(self, x: Floats, spread: Floats, form: Floats) -> Floats:
        """Of one reading, in its own units."""


class NormalInverseGaussian(Shape):
    """Any skewness and heavy tails, down to the normal's. A mean of readings stays in the family.

    The spread is the sd. The form is the skewness, and the log of the kurtosis beyond the least
    that this skewness allows.
    """

    name, scale = "normal-inverse Gaussian", Scale()
    form_priors = {  # noqa: RUF012 - never changed
        None: ((0.0, -1.5), (0.7, 1.5)),
        "normal": ((0.0, -10.0), (1e-6, 1e-6)),
        "laplace": ((0.0, math.log(3)), (1e-6, 1e-6)),
    }

    def log_density(self, offset: Floats, spreads: Floats, which: Indices, form: Floats) -> Floats:
        table = self._standard(even(-_EVEN_REACH, _EVEN_REACH, _EVEN_NODES), form, 1.0)
        last = _EVEN_NODES - 1
        place = offset * (last / 2 / _EVEN_REACH / spreads)[which]
        place += last / 2
        below = place.clip(0, last - 1e-6, out=place).astype(np.intp)
        slopes = np.diff(table)
        place *= slopes.take(below)
        place += (table[:-1] - slopes * np.arange(last)).take(below)
        place -= np.log(spreads)[which]
        return place

    def cdf(self, w: Floats, x: Floats, spread: Floats, form: Floats, count: Counts) -> Floats:
        z, each = np.broadcast_arrays((w - x) / spread * np.sqrt(count), count)
        values = np.empty(z.shape)
        for number in np.unique(count):
            density = np.exp(self._standard(_FAR_NODES, form, number))
            below = np.append(0.0, ((density[1:] + density[:-1]) * np.diff(_FAR_NODES)).cumsum())
            rows = each == number
            values[rows] = np.interp(z[rows], _FAR_NODES, below / below[-1])
        return values

    def pdf(self, w: Floats, x: Floats, spread: Floats, form: Floats, count: Counts) -> Floats:
        sd = spread / np.sqrt(count)
        return np.asarray(np.exp(self._standard((w - x) / sd, form, count)) / sd)

    def sd(self, x: Floats, spread: Floats, form: Floats) -> Floats:
        return spread

    @staticmethod
    def _standard(z: Floats, form: Floats, count: Counts) -> Floats:
        """The log density of the standardised mean, in Barndorff-Nielsen's notation."""
        from scipy.special import k1e

        excess = math.exp(np.clip(form[1], *_LOG_KURTOSIS))
        steepness = 3 / (form[0] ** 2 / 3 + excess)
        lean = form[0] * math.sqrt(steepness) / 3
        upright = excess * steepness / 3  # 1 - lean**2, which as a difference can fall to zero.
        gamma = np.sqrt(steepness * count / upright)
        alpha, delta = gamma / math.sqrt(upright), steepness * count / gamma
        y = np.clip(z, -1e8, 1e8) + delta * lean * alpha / gamma
        q = np.hypot(delta, y)
        exponent = delta * gamma + alpha * (lean * y - q)
        return np.asarray(exponent + np.log(alpha * delta * k1e(alpha * q) / (math.pi * q)))


class GeneralisedGamma(Shape):
    """Positive readings of which some power is gamma: 0 is lognormal, 1 gamma and 3 near normal.

    The spread is about the sd of the log, and the form is the log of the power. A mean of readings
    is given the same power, which is exact for the gamma and Fenton's rule for the lognormal.
    """

    name, scale = "generalised gamma", Log()
    form_priors = {  # noqa: RUF012 - never changed
        None: ((-0.5,), (1.5,)),
        "normal": ((-5.0,), (1e-6,)),
        "laplace": ((-5.0,), (1e-6,)),
    }

    def log_density(self, offset: Floats, spreads: Floats, which: Indices, form: Floats) -> Floats:
        size, at_level = self._gamma(np.zeros(1), spreads, form)
        values = offset * math.exp(form[0])
        values += at_level[which]
        values -= np.expm1(np.minimum(values, 300.0))
        values *= size[which]
        values -= (np.log(spreads * math.sqrt(2 * math.pi)) + _stirling(size))[which]
        return values

    def cdf(self, w: Floats, x: Floats, spread: Floats, form: Floats, count: Counts) -> Floats:
        from scipy.special import gammainc

        size, log_ratio = self._gamma(self._offset(w, x), self._of_mean(spread, form, count), form)
        return np.asarray(gammainc(size, size * np.exp(np.minimum(log_ratio, 300.0))) * (w > 0))

    def pdf(self, w: Floats, x: Floats, spread: Floats, form: Floats, count: Counts) -> Floats:
        spreads = self._of_mean(spread, form, count)
        which = np.arange(spreads.size).reshape(spreads.shape)
        offset = np.atleast_1d(self._offset(w, x) + np.zeros(which.shape))
        of_log = self.log_density(offset, spreads.ravel(), which, form)
        return np.asarray(np.exp(of_log) / np.where(w > 0, w, np.inf))

    def sd(self, x: Floats, spread: Floats, form: Floats) -> Floats:
        return np.asarray(np.maximum(x, 0.0) * np.exp(self._log_cv(spread, form)))

    def _offset(self, w: Floats, x: Floats) -> Floats:
        top, bottom = (np.clip(self.scale.forward(v), *_LOG_RANGE) for v in (w, x))
        return np.asarray(top - bottom)

    @staticmethod
    def _gamma(offset: Floats, spread: Floats, form: Floats) -> tuple[Floats, Floats]:
        """The gamma variate's shape, and the log of its ratio to its mean."""
        power = math.exp(form[0])
        size = (power * spread) ** -2
        return size, power * (offset + _log_moment(size, 1 / power))

    @staticmethod
    def _log_cv(spread: Floats, form: Floats) -> Floats:
        power = math.exp(form[0])
        size = (power * spread) ** -2
        log_square = _log_moment(size, 2 / power) - 2 * _log_moment(size, 1 / power)
        # Below this the difference is lost to rounding, and the spread is the cv.
        return np.log(np.where(spread < 1e-3, spread**2, np.expm1(log_square.clip(max=600)))) / 2

    def _of_mean(self, spread: Floats, form: Floats, count: Counts) -> Floats:
        if np.ndim(count) == 0 and count == 1:
            return np.asarray(spread)
        return self.spread_for(self._log_cv(spread, form) - np.log(count) / 2, form)

    def spread_for(self, log_cv: Floats, form: Floats) -> Floats:
        return np.asarray(np.exp(np.interp(log_cv, self._log_cvs(float(form[0])), _LOG_SPREADS)))

    @classmethod
    @lru_cache(maxsize=64)
    def _log_cvs(cls, log_power: float) -> Floats:
        return cls._log_cv(np.exp(_LOG_SPREADS), np.array([log_power]))


class Amounts(GeneralisedGamma):
    """The positive readings of a two-part law, which has the rest of the form."""

    name = "two-part"
    form_priors = dict.fromkeys(
        (None, "normal", "laplace"), ((-0.7, 0.3, 1.1, 0.3), (1.5, 1.5, 1.2, 0.3))
    ) | {AT_RANDOM: ((-0.7, 0.3, -2.5, 0.1), (1.5, 1.5, 1.0, 0.1))}


class SummedAmounts(Amounts):
    """Those of a compound law."""

    name = "compound Poisson"
    form_priors = dict.fromkeys(
        (None, "normal", "laplace"), ((-0.7, 0.3, 2.0, 0.15, 0.0), (1.5, 1.5, 1.0, 0.3, 2.0))
    )


class Portions(Amounts):
    """Those of a portion law."""

    name = "two-part with steady portions"
    form_priors = dict.fromkeys(
        (None, "normal", "laplace"), ((-0.7, -0.5, 3.0, 0.05), (1.5, 1.5, 1.0, 0.15))
    )


class Hurdle(Shape):
    """A reading is zero as often as in a Poisson sum of gamma amounts, else generalised gamma.

    The spread is the cv. The form is the log of one amount's squared cv, and that of how far the
    power is above its least.
    """

    name, scale = "zero or generalised gamma", Log()
    form_priors = dict.fromkeys((None, "normal", "laplace"), ((0.0, -0.7), (2.0, 1.5)))
    _positive = GeneralisedGamma()

    def log_density(self, offset: Floats, spreads: Floats, which: Indices, form: Floats) -> Floats:
        chance, own = self._parts(spreads, form, 1.0)
        log_chance = np.log(chance)[which]
        return (
            self._positive.log_density(offset + log_chance, own, which, self._power(form))
            + log_chance
        )

    def cdf(self, w: Floats, x: Floats, spread: Floats, form: Floats, count: Counts) -> Floats:
        chance, own = self._parts(spread, form, count)
        below = self._positive.cdf(w, x / chance, own, self._power(form), 1.0)
        return np.asarray((1 - chance + chance * below) * (w >= 0))

    def pdf(self, w: Floats, x: Floats, spread: Floats, form: Floats, count: Counts) -> Floats:
        """At zero, its probability."""
        chance, own = self._parts(spread, form, count)
        density = chance * self._positive.pdf(w, x / chance, own, self._power(form), 1.0)
        return np.where(w == 0, 1 - chance, density)

    def sd(self, x: Floats, spread: Floats, form: Floats) -> Floats:
        return np.asarray(np.maximum(x, 0.0) * spread)

    @staticmethod
    def _power(form: Floats) -> Floats:
        return np.log(LEAST_POWER + np.exp(form[1:]))

    def _parts(self, cv: Floats, form: Floats, count: Counts) -> tuple[Floats, Floats]:
        """The chance that the mean is positive, and its spread if it is."""
        square = cv**2 / count
        chance = -np.expm1(-(1 + math.exp(form[0])) / square)
        own = np.maximum(square * chance - (1 - chance), 1e-6 * square * chance)
        return chance, self._positive.spread_for(np.log(own) / 2, self._power(form))


def _stirling(k: Floats) -> Floats:
    """What Stirling's formula leaves of the log gamma function."""
    from scipy.special import gammaln

    small = np.minimum(k, 1e3)
    exact = gammaln(small) - (small - 0.5) * np.log(small) + small - math.log(2 * math.pi) / 2
    return np.where(k < 1e3, exact, 1 / (12 * k))


def _log_moment(k: Floats, order: float) -> Floats:
    """log E (G / k)^order for a gamma variate of shape k, without cancellation at a huge k."""
    leading = (k + order - 0.5) * np.log1p(order / k) - order
    return np.asarray(leading + _stirling(k + order) - _stirling(k))


_FAMILIES = NormalInverseGaussian, GeneralisedGamma, Amounts, SummedAmounts, Portions, Hurdle
SHAPES = {family.name: family() for family in _FAMILIES}

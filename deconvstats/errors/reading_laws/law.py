"""The distribution of a subject's readings given their level, as plain arrays."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from deconvstats._arrays import Floats, Indices, even
from deconvstats._io.storage import Savable
from deconvstats._wording import say
from deconvstats.errors.reading_laws.rounding import Grain
from deconvstats.errors.reading_laws.shapes import SHAPES, Amounts, Counts, Hurdle, Shape, by_count
from deconvstats.errors.reading_laws.sums import corrected

# Past the end knots, a falling spread stops at this share of its last value.
_LEAST_SHARE = 0.3
#: Standard errors that make a skewness clear.
_CLEAR = 2.0


@dataclass(frozen=True, eq=False, repr=False)
class ReadingLaw(Savable, saved_as="ReadingLaw"):
    """A shape whose spread is interpolated between knots of the level."""

    name: str
    #: Increasing levels, on the shape's scale.
    knots: Floats
    #: The log of the spread at each knot, and then the shape's form.
    theta: Floats
    #: Independent changes of `theta`, one a row, that sum to its sampling error.
    changes: Floats
    #: A Box-Cox power that makes both readings and levels normal, and its standard error.
    power: Floats | None = None
    #: How each reading was rounded, if that is coarse. The rest describes it before that.
    grain: Grain | None = None
    #: Whether a mean of positive readings is convolved. Otherwise only its variance is matched.
    convolved: bool = False
    #: Whether the readings are counts. X is then their own mean, not that before any rounding.
    counts: bool = False

    #: Whether the error has a size that was learnt, and whether zero is the largest amount.
    sized: ClassVar = True
    mirrored: ClassVar = False

    @property
    def shape(self) -> Shape:
        return SHAPES[self.name]

    @property
    def label(self) -> str:
        return self.name

    @property
    def widening(self) -> Floats:
        """The change of `theta` that adds one to the log spread at every level."""
        return np.where(np.arange(len(self.theta)) < len(self.knots), 1.0, 0.0)

    @property
    def form(self) -> Floats:
        return self.theta[len(self.knots) :]

    @property
    def positive(self) -> bool:
        """Whether only positive levels are possible."""
        return self.shape.scale.name == "log"

    @property
    def gives_zeros(self) -> bool:
        """Whether a reading may be zero before any rounding."""
        return isinstance(self.shape, Amounts | Hurdle)

    @property
    def constant(self) -> bool:
        """Whether the error has one size, and is not clearly skewed."""
        skewness, se = self.form[0], np.linalg.norm(self.changes[:, len(self.knots)])
        steady = not np.ptp(self.theta[: len(self.knots)])
        return bool(steady and not self.positive and abs(skewness) < _CLEAR * se)

    @property
    def note(self) -> str:
        """For the summary."""
        rounded = self.grain and self.constant
        cause = "rounding is coarse" if rounded else "error is skewed or changes with the level"
        see = say("plot(kind='error')")
        return f"The {cause}, so the readings' distribution is modelled at each level. See {see}."

    def spread(self, level: Floats) -> Floats:
        """At levels on the shape's scale."""
        knots, at_knots = self.knots, np.exp(self.theta[: len(self.knots)])
        if self.positive:  # The sd is then a power of the level, and past the ends in proportion.
            return np.asarray(np.exp(np.interp(level, knots, np.log(at_knots))))
        spread = np.interp(level, knots, at_knots)
        first, last = (np.diff(at_knots) / np.diff(knots))[[0, -1]]
        beyond = first * np.minimum(level - knots[0], 0) + last * np.maximum(level - knots[-1], 0)
        return np.asarray(np.maximum(spread + beyond, _LEAST_SHARE * spread))

    @property
    def kinds(self) -> list[tuple[float, "ReadingLaw"]]:
        """Shares of the subjects at a level, and laws under which readings are independent."""
        return [(1.0, self)]

    @cached_property
    def unrounded(self) -> Self:
        return replace(self, grain=None)

    def log_density(self, offset: Floats, levels: Floats, which: Indices) -> Floats:
        """For one kind, of unrounded readings that lie `offset` above `levels[which]`."""
        return self.shape.log_density(offset, self.spread(levels), which, self.form)

    def below(self, w: Floats, x: Floats) -> Floats:
        """The CDF of one reading."""
        return self.grain.below(self.unrounded, w, x) if self.grain else self._cdf(w, x, 1.0)

    def idle(self, x: Floats, count: int) -> Floats:
        """The chance that so many amounts are all zero."""
        return np.asarray(sum(share * law.below(0 * x, x) ** count for share, law in self.kinds))

    def past(self, limits: Floats, x: Floats, upper: bool) -> Floats:
        """Limits by levels: the chance that one reading lies past them. None passes an open end."""
        chances, finite = np.zeros((len(limits), len(x))), np.isfinite(limits)
        if finite.any():
            below = self.below(limits[finite, None], x)
            chances[finite] = 1 - below if upper else below
        return chances

    def cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        """Of the mean of `count` readings at the level `x`, in the readings' units."""
        return (
            self.grain.cdf(self.unrounded, w, self._level(x), count)
            if self.grain
            else self._cdf(w, x, count)
        )

    def pdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        """If rounded: the chance of the nearest possible mean, over the gap between such means."""
        if not self.grain:
            return self._pdf(w, x, count)
        gap = self.grain.step / np.maximum(np.rint(count), 1)
        chance = self.cdf(w + gap / 2, x, count) - self.cdf(w - gap / 2, x, count)
        return np.asarray(np.maximum(chance, 1e-300) / gap)

    def sd(self, x: Floats) -> Floats:
        """Of one reading."""
        return (
            np.hypot(self._sd(self._level(x)), math.sqrt(self.grain.variance))
            if self.grain
            else self._sd(x)
        )

    def _level(self, x: Floats) -> Floats:
        """The mean before rounding that gives this X."""
        if not self.counts:
            return x
        means, levels = self._count_means
        return np.asarray(np.interp(x, means, levels) + np.maximum(x - means[-1], 0.0))

    @cached_property
    def _count_means(self) -> tuple[Floats, Floats]:
        """Mean counts, and the levels that give them. Above those, rounding has no bias."""
        levels = np.append(0.0, np.geomspace(1e-4, 4, 120))
        means = (1 - self._cdf(even(0.5, 199.5, 200), levels[:, None], 1.0)).sum(axis=1)
        return np.maximum.accumulate(means), levels

    def moved(self, change: Floats) -> Self:
        return replace(self, theta=self.theta + change)

    def _cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        def of(w: Floats, x: Floats, count: int) -> Floats:
            spread = self._spread_at(x)
            chance = self.shape.cdf(w, x, spread, self.form, count)
            return corrected(chance, spread, self.form, count)[0]

        if self.convolved:
            return by_count(of, w, x, count)
        return self.shape.cdf(w, x, self._spread_at(x), self.form, count)

    def _pdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        def factor(w: Floats, x: Floats, count: int) -> Floats:
            spread = self._spread_at(x)
            chance = self.shape.cdf(w, x, spread, self.form, count)
            return corrected(chance, spread, self.form, count)[1]

        density = self.shape.pdf(w, x, self._spread_at(x), self.form, count)
        return density * by_count(factor, w, x, count) if self.convolved else density

    def _sd(self, x: Floats) -> Floats:
        return self.shape.sd(x, self._spread_at(x), self.form)

    def _spread_at(self, x: Floats) -> Floats:
        return self.spread(self.shape.scale.forward(x))

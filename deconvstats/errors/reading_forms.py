"""Laws of readings that are not one shape: yes or no, or another law mirrored or interrupted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.reading_law import ReadingLaw
from deconvstats.errors.reading_rounding import Grain
from deconvstats.errors.reading_shapes import Counts, by_count


@dataclass(frozen=True, eq=False, repr=False)
class _Shapeless(ReadingLaw):
    @property
    def positive(self) -> bool:
        return False

    gives_zeros = constant = positive


@dataclass(frozen=True, eq=False, repr=False)
class YesNoLaw(_Shapeless, saved_as="YesNoLaw"):
    """A reading is one of the two `knots`, as often as gives it the mean X."""

    @classmethod
    def between(cls, low: float, high: float) -> Self:
        grain = Grain(high - low, low, np.ones(1, np.intp), np.zeros(1, np.intp), np.ones(1))
        return cls("yes or no", np.array([low, high]), np.empty(0), np.empty((0, 0)), grain=grain)

    def cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        from scipy.special import bdtr

        trials = np.maximum(np.rint(count), 1).astype(np.intp)
        most = np.floor(self._share(w).clip(-1.0, 1.0) * trials + 1e-4)
        return np.asarray(bdtr(most.clip(0), trials, self._share(x).clip(0.0, 1.0)) * (most >= 0))

    def pdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        """The chance of the nearest possible mean, over the distance between such means."""
        gap = np.ptp(self.knots) / np.maximum(np.rint(count), 1)
        return np.asarray((self.cdf(w + gap / 2, x, count) - self.cdf(w - gap / 2, x, count)) / gap)

    def sd(self, x: Floats) -> Floats:
        # A certain answer keeps a trace of error, by which others may divide.
        chance = self._share(x).clip(1e-9, 1 - 1e-9)
        return np.asarray(np.ptp(self.knots) * np.sqrt(chance * (1 - chance)))

    def _share(self, values: Floats) -> Floats:
        return np.asarray((values - self.knots[0]) / np.ptp(self.knots))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MirroredLaw(_Shapeless, saved_as="MirroredLaw"):
    """That of amounts which are recorded as negative, as debits are."""

    original: ReadingLaw

    @classmethod
    def of(cls, law: ReadingLaw) -> Self:
        grain = law.grain and replace(
            law.grain, origin=-law.grain.origin, residues=-law.grain.residues % law.grain.multiples
        )
        return cls(law.name, law.knots, law.theta, law.changes, grain=grain, original=law)

    @property
    def gives_zeros(self) -> bool:
        return self.original.gives_zeros

    def cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        return 1 - self.original.cdf(-w, -x, count)

    def pdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        return self.original.pdf(-w, -x, count)

    def sd(self, x: Floats) -> Floats:
        return self.original.sd(-x)

    def moved(self, change: Floats) -> Self:
        return self.of(self.original.moved(change))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IdleLaw(_Shapeless, saved_as="IdleLaw"):
    """That of gains and losses, with days on which there is neither."""

    #: Of the other days, whose mean is X over their `chance`.
    active: ReadingLaw
    chance: float

    @classmethod
    def of(cls, law: ReadingLaw, chance: float) -> Self:
        name = f"zero or {law.name}"
        return cls(name, law.knots, law.theta, law.changes, active=law, chance=chance)

    @property
    def gives_zeros(self) -> bool:
        return True

    def cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        def of(w: Floats, x: Floats, count: int) -> Floats:
            total = (1 - self.chance) ** count * (w >= 0)
            for days, share in self._active_days(count):
                total = total + share * self.active.cdf(w * count / days, x / self.chance, days)
            return np.asarray(total)

        return by_count(of, w, x, count)

    def pdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        """At zero, its probability."""

        def of(w: Floats, x: Floats, count: int) -> Floats:
            density = sum(
                share * count / days * self.active.pdf(w * count / days, x / self.chance, days)
                for days, share in self._active_days(count)
            )
            return np.where(w == 0, (1 - self.chance) ** count, density)

        return by_count(of, w, x, count)

    def sd(self, x: Floats) -> Floats:
        level, chance = x / self.chance, self.chance
        return np.asarray(
            chance**0.5 * np.hypot(self.active.sd(level), (1 - chance) ** 0.5 * level)
        )

    def moved(self, change: Floats) -> Self:
        return self.of(self.active.moved(change), self.chance)

    def _active_days(self, count: int) -> Iterator[tuple[int, float]]:
        from scipy.stats import binom

        shares = binom.pmf(np.arange(1, count + 1), count, self.chance)
        return ((days, share) for days, share in enumerate(shares, 1) if share > 1e-6)

"""Laws of readings that are often zero, and otherwise may have either sign."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._io.storage import State
from deconvstats.errors.reading_laws.convolution import ConvolvedMeans
from deconvstats.errors.reading_laws.forms import Shapeless
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.often_zero import OftenZero
from deconvstats.errors.reading_laws.refunds import Refunds

#: Numbers of active days count as one if they are within this share of their binomial sd.
_SAME_DAYS = 0.5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RefundLaw(OftenZero, Shapeless, saved_as="RefundLaw"):
    """That of amounts, with refunds in the place of some."""

    amounts: ReadingLaw
    refunds: Refunds

    @classmethod
    def of(cls, law: ReadingLaw, refunds: Refunds) -> Self:
        name = f"{law.label} with refunds"
        return cls(name, law.knots, law.theta, law.changes, amounts=law, refunds=refunds)

    @property
    def positive(self) -> bool:
        return True

    @property
    def note(self) -> str:
        return (
            "Readings of the rarer sign are taken as refunds, which are alike for all subjects at "
            "a level. X is the mean net of those, and keeps the amounts' sign."
        )

    def _active_cdf(self, w: Floats, x: Floats, count: int, active: Floats) -> Floats:
        return active * self._means[count].cdf(w, self.refunds.level(x))

    def _active_pdf(self, w: Floats, x: Floats, count: int, active: Floats) -> Floats:
        return active * self._means[count].pdf(w, self.refunds.level(x))

    def sd(self, x: Floats) -> Floats:
        level = self.refunds.level(np.maximum(x, 0.0))
        chance, size = self.refunds.at(level)
        apart = chance * ((size * self.refunds.cv) ** 2 + (1 - chance) * (1 + size) ** 2)
        return np.asarray(
            np.hypot(np.sqrt(1 - chance) * self.amounts.sd(level), np.sqrt(apart) * level)
        )

    def moved(self, change: Floats) -> Self:
        return self.of(self.amounts.moved(change), self.refunds)

    @cached_property
    def _means(self) -> ConvolvedMeans:
        return ConvolvedMeans(self.amounts, self.refunds)

    def idle(self, x: Floats, count: int) -> Floats:
        level = self.refunds.level(x)
        return self.amounts.idle(level, count) * (1 - self.refunds.at(level)[0]) ** count


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IdleLaw(OftenZero, Shapeless, saved_as="IdleLaw"):
    """That of gains and losses, with days on which there is neither."""

    #: Of the active days, whose mean is X over their chance.
    active: ReadingLaw
    #: Increasing values of X, and that chance there for each of some equally common kinds.
    places: Floats
    chances: Floats

    @classmethod
    def of(cls, law: ReadingLaw, places: Floats, chances: Floats) -> Self:
        common = f"zero or {law.name}", law.knots, law.theta, law.changes
        return cls(*common, active=law, places=places, chances=chances)

    @classmethod
    def restored(cls, state: State) -> Self:
        if "chance" in state:  # Format 6 had one for all subjects.
            return cls.of(state["active"], np.zeros(1), np.full((1, 1), state["chance"]))
        return super().restored(state)

    def _active_cdf(self, w: Floats, x: Floats, count: int, active: Floats) -> Floats:
        return np.asarray(
            sum(
                share * self.active.cdf(w * count / days, level, days)
                for share, days, level in self._lumps(x, count)
            )
        )

    def _active_pdf(self, w: Floats, x: Floats, count: int, active: Floats) -> Floats:
        return np.asarray(
            sum(
                share * count / days * self.active.pdf(w * count / days, level, days)
                for share, days, level in self._lumps(x, count)
            )
        )

    def sd(self, x: Floats) -> Floats:
        variance = sum(
            share * p * (self.active.sd(x / p) ** 2 + (1 - p) * (x / p) ** 2)
            for share, p in self._chances(x)
        )
        return np.sqrt(variance)

    def moved(self, change: Floats) -> Self:
        return self.of(self.active.moved(change), self.places, self.chances)

    def _chances(self, x: Floats) -> list[tuple[float, Floats]]:
        """Each kind's share, and its chance of an active day."""
        return [(1 / len(self.chances), np.interp(x, self.places, p)) for p in self.chances]

    def idle(self, x: Floats, count: int) -> Floats:
        return np.asarray(sum(share * (1 - p) ** count for share, p in self._chances(x)))

    def _lumps(self, x: Floats, count: int) -> Iterator[tuple[Floats, float, Floats]]:
        """By kind and by number of active days: the chance, that number, and those days' level."""
        from scipy.special import bdtr

        for share, p in self._chances(x):
            below = (1 - p) ** count
            for first, last in _runs(count):
                chance = (upto := bdtr(last, count, p)) - below
                below = upto
                if np.max(chance, initial=0.0) > 1e-6:
                    yield share * chance, (first + last) / 2, x / p


def _runs(count: int) -> Iterator[tuple[int, int]]:
    """The first and last of numbers of active days that are too close to be told apart."""
    first = 1
    while first <= count:
        sd = (first * (count - first) / count) ** 0.5
        last = min(first + int(_SAME_DAYS * sd), count)
        yield first, last
        first = last + 1

"""Laws of readings that are not one shape: yes or no, or another law mirrored."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.rounding import Grain
from deconvstats.errors.reading_laws.shapes import Counts


@dataclass(frozen=True, eq=False, repr=False)
class Shapeless(ReadingLaw):
    @property
    def positive(self) -> bool:
        return False

    gives_zeros = constant = positive


@dataclass(frozen=True, eq=False, repr=False)
class YesNoLaw(Shapeless, saved_as="YesNoLaw"):
    """A reading is one of the two `knots`, as often as gives it the mean X."""

    sized: ClassVar = False

    @classmethod
    def between(cls, low: float, high: float) -> Self:
        grain = Grain(high - low, low, np.ones(1, np.intp), np.zeros(1, np.intp), np.ones(1))
        return cls("yes or no", np.array([low, high]), np.empty(0), np.empty((0, 0)), grain=grain)

    @property
    def note(self) -> str:
        low, high = self.knots
        return (
            f"The readings are {low:g} or {high:g}. X is a subject's long-run mean of them, "
            "and not any finer quantity that was rounded to them."
        )

    def cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        from scipy.special import bdtr

        trials = np.maximum(np.rint(count), 1).astype(np.intp)
        most = np.floor(self._share(w).clip(-1.0, 1.0) * trials + 1e-4)
        return np.asarray(bdtr(most.clip(0), trials, self._share(x).clip(0.0, 1.0)) * (most >= 0))

    def sd(self, x: Floats) -> Floats:
        # A certain answer keeps a trace of error, by which others may divide.
        chance = self._share(x).clip(1e-9, 1 - 1e-9)
        return np.asarray(np.ptp(self.knots) * np.sqrt(chance * (1 - chance)))

    def _share(self, values: Floats) -> Floats:
        return np.asarray((values - self.knots[0]) / np.ptp(self.knots))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MirroredLaw(Shapeless, saved_as="MirroredLaw"):
    """That of amounts which are recorded as negative, as debits are."""

    original: ReadingLaw

    mirrored: ClassVar = True

    @classmethod
    def of(cls, law: ReadingLaw) -> Self:
        grain = law.grain and replace(
            law.grain, origin=-law.grain.origin, residues=-law.grain.residues % law.grain.multiples
        )
        return cls(law.label, law.knots, law.theta, law.changes, grain=grain, original=law)

    @property
    def gives_zeros(self) -> bool:
        return self.original.gives_zeros

    @property
    def note(self) -> str:
        return self.original.note

    def cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        return 1 - self.original.cdf(-w, -x, count)

    def pdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        return self.original.pdf(-w, -x, count)

    def sd(self, x: Floats) -> Floats:
        return self.original.sd(-x)

    def moved(self, change: Floats) -> Self:
        return self.of(self.original.moved(change))

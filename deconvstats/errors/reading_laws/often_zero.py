"""What the laws of readings with days of zero share: a mean is zero, or has a density."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.shapes import Counts, by_count


@dataclass(frozen=True, eq=False, repr=False)
class OftenZero(ReadingLaw):
    @property
    def gives_zeros(self) -> bool:
        return True

    @abstractmethod
    def _active_cdf(self, w: Floats, x: Floats, count: int, active: Floats) -> Floats:
        """What the means that are not zero add to the CDF. Their chance is `active`."""

    @abstractmethod
    def _active_pdf(self, w: Floats, x: Floats, count: int, active: Floats) -> Floats:
        """What the same means add to the density."""

    def _cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        def of(w: Floats, x: Floats, count: int) -> Floats:
            idle = self.idle(x, count)
            return np.minimum(idle * (w >= 0) + self._active_cdf(w, x, count, 1 - idle), 1.0)

        return by_count(of, w, x, count)

    def _pdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        """At zero, its probability."""

        def of(w: Floats, x: Floats, count: int) -> Floats:
            idle = self.idle(x, count)
            return np.where(w == 0, idle, self._active_pdf(w, x, count, 1 - idle))

        return by_count(of, w, x, count)

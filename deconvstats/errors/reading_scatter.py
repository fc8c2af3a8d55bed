"""Readings whose error differs in size between the subjects at one level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.reading_law import KINDS, ReadingLaw
from deconvstats.errors.reading_shapes import Counts

#: The sd of the log spread counts up to this, which an optimiser's step may pass.
_MOST_SCATTER = 2.0


@dataclass(frozen=True, eq=False, repr=False)
class ScatteredLaw(ReadingLaw, saved_as="ScatteredLaw"):
    """The log of a subject's spread is normal around the law's. The form ends with that sd."""

    @cached_property
    def kinds(self) -> list[tuple[float, ReadingLaw]]:
        scatter = float(np.clip(self.form[-1], -_MOST_SCATTER, _MOST_SCATTER))
        spreads = np.arange(len(self.theta)) < len(self.knots)
        plain = ReadingLaw(**self.saved_state())
        return [(share, plain.moved(spreads * scatter * score)) for share, score in KINDS]

    def _cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        return np.asarray(sum(share * law.unrounded.cdf(w, x, count) for share, law in self.kinds))

    def _pdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        return np.asarray(sum(share * law.unrounded.pdf(w, x, count) for share, law in self.kinds))

    def _sd(self, x: Floats) -> Floats:
        return np.sqrt(sum(share * law.unrounded.sd(x) ** 2 for share, law in self.kinds))

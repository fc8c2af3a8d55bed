"""Readings whose error differs in size between the subjects at one level."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from deconvstats._arrays import Floats
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.shapes import Counts

#: The scatter counts up to this, which an optimiser's step may pass.
_MOST_SCATTER = 1.2
#: Gauss and Hermite's nodes stand for it. With three, their lumps can pass for peaks of X, unless
#: the law's own kinds blur them.
_NODES, _FEWER_NODES = 5, 3


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScatteredLaw(ReadingLaw, saved_as="ScatteredLaw"):
    """The log of a subject's spread is normal around a law's. The form ends with its sd."""

    #: It gives the type of that law, whose numbers are this one's.
    template: ReadingLaw

    @classmethod
    def of(cls, law: ReadingLaw, scatter: float) -> Self:
        theta, changes = np.append(law.theta, scatter), np.pad(law.changes, ((0, 0), (0, 1)))
        return cls(law.name, law.knots, theta, changes, grain=law.grain, template=law)

    @property
    def label(self) -> str:
        return f"scattered {self.name}"

    @property
    def kinds(self) -> list[tuple[float, ReadingLaw]]:
        return [
            (share * part, replace(kind, grain=self.grain))
            for share, law in self._by_spread
            for part, kind in law.kinds
        ]

    @cached_property
    def _by_spread(self) -> list[tuple[float, ReadingLaw]]:
        middle = replace(self.template, theta=self.theta[:-1], grain=None, convolved=self.convolved)
        step = np.clip(self.theta[-1], -_MOST_SCATTER, _MOST_SCATTER) * middle.widening
        scores, shares = hermegauss(_NODES if len(middle.kinds) == 1 else _FEWER_NODES)
        return [
            (p / shares.sum(), middle.moved(z * step)) for p, z in zip(shares, scores, strict=True)
        ]

    def idle(self, x: Floats, count: int) -> Floats:
        return self._by_spread[0][1].idle(x, count)

    def _cdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        return np.asarray(sum(share * law.cdf(w, x, count) for share, law in self._by_spread))

    def _pdf(self, w: Floats, x: Floats, count: Counts) -> Floats:
        return np.asarray(sum(share * law.pdf(w, x, count) for share, law in self._by_spread))

    def _sd(self, x: Floats) -> Floats:
        return np.sqrt(sum(share * law.sd(x) ** 2 for share, law in self._by_spread))

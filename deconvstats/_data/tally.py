"""Two summaries of any number of rows, each made block by block: a sketch, and counts in bins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Mask, chunks
from deconvstats._data.blocks import summed

# A block keeps this many even order statistics, as many at each end, and as many wide gaps.
_KEPT = 1024


@dataclass(frozen=True, eq=False)
class Sketch:
    """Some of the values, in order. Each carries the weight of the rows since the one before."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Floats, weights: float | Floats, rows: Mask | None = None) -> "Sketch":
        """Up to one block of rows, it does not depend on their order."""
        if rows is not None:
            values, weights = values[rows], weights if isinstance(weights, float) else weights[rows]
        return cls.merged(summed(lambda _, *block: [cls._thinned(*block)], values, weights))

    @classmethod
    def merged(cls, parts: "list[Sketch]") -> "Sketch":
        values, which = np.unique(np.concatenate([p.values for p in parts]), return_inverse=True)
        weights = np.concatenate([part.weights for part in parts])
        return cls(values, np.asarray(np.bincount(which, weights), np.float64))

    @classmethod
    def _thinned(cls, values: Floats, weights: float | Floats) -> "Sketch":
        order = None if isinstance(weights, float) else np.argsort(values)
        x = np.asarray(np.sort(values) if order is None else values[order], np.float64)
        kept = np.arange(len(x)) if len(x) <= 4 * _KEPT else _positions(x)
        # The last row of each tie, so that the order within it does not matter.
        after = np.unique(x.searchsorted(x[kept], "right"))
        below = (
            after * weights if isinstance(weights, float) else weights[order].cumsum()[after - 1]
        )
        return cls(x[after - 1], np.diff(below, prepend=0.0))

    @cached_property
    def total(self) -> float:
        return float(steadied(np.asarray(self.weights.sum())))

    def quantile(self, q: Floats) -> Floats:
        # The offset keeps rounding errors from choosing between two rows.
        place = self.weights.cumsum().searchsorted((q + 1e-7) * self.total)
        return self.values.take(place, mode="clip")

    def select(self, part: slice | Mask) -> "Sketch":
        return Sketch(self.values[part], self.weights[part])


def steadied(sums: Floats) -> Floats:
    """Without the last digits, in which sums of the same rows in another order differ."""
    fraction, exponent = np.frexp(sums)
    return np.asarray(np.ldexp(np.rint(fraction * 2.0**32), exponent - 32))


def _positions(x: Floats) -> np.ndarray:
    """Positions in sorted values: even ones, the extremes, and both sides of wide gaps."""
    even, ends = np.arange(_KEPT) * len(x) // _KEPT, np.arange(_KEPT)
    usual = np.median(np.diff(x[even]))
    wide = np.flatnonzero(x[1:] - x[:-1] > 16 * usual)
    wide = wide[:: len(wide) // (4 * _KEPT) + 1]
    return np.concatenate([even, ends, len(x) - 1 - ends, wide, wide + 1])


@dataclass(frozen=True, eq=False)
class Tally:
    """The rows' weight by stratum of their sd, and by bin of their value. Tallies add."""

    #: Strata by bins. A bin holds the values above one cut and up to the next.
    counts: Floats
    #: For each stratum, the weighted sums of the powers 0 to 3 of the squared relative sd.
    moments: Floats

    @classmethod
    def of(
        cls,
        values: Floats,
        weights: float | Floats,
        sd: float | Floats,
        cuts: Floats,
        strata: Floats,
    ) -> "Tally":
        """`strata` holds the edges of the strata. An sd is relative to its stratum's upper one."""
        return summed(lambda _, x, w, s: cls._of_block(x, w, s, cuts, strata), values, weights, sd)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.counts + other.counts, self.moments + other.moments)

    @classmethod
    def _of_block(
        cls,
        values: Floats,
        weights: float | Floats,
        sd: float | Floats,
        cuts: Floats,
        strata: Floats,
    ) -> "Tally":
        size, count = len(cuts) + 1, len(strata) - 1
        counts, moments = np.zeros(count * size), np.zeros((4, count))
        for part in chunks(len(values), 0.5):
            if isinstance(weights, float) and isinstance(sd, float):
                below = np.sort(values[part]).searchsorted(cuts, "right")
                counts += weights * np.diff(below, prepend=0, append=part.stop - part.start)
                continue
            place = cuts.searchsorted(values[part])
            term = np.full(len(place), weights) if isinstance(weights, float) else weights[part]
            if isinstance(sd, float):
                counts += np.bincount(place, term, size)
                continue
            stratum = strata[1:-1].searchsorted(sd[part])
            counts += np.bincount(stratum * size + place, term, len(counts))
            variance = (sd[part] / strata[1:][stratum]) ** 2
            for moment in moments:
                moment += np.bincount(stratum, term, count)
                term = term * variance
        if isinstance(sd, float):
            moments[:] = counts.sum()
        return cls(counts.reshape(count, size), moments.T)

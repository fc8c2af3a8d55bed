"""Finds piles of equal values that neither the error nor rounding explains."""

import math
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._data.recording import heaps
from deconvstats._data.recording.counts import Ties
from deconvstats._data.recording.lattice import Rounding

# Smaller piles do no harm.
_LEAST_SHARE = 0.001
# The log likelihood ratio that makes a pile: at an end or at zero, and at any other value.
_EXPECTED_PLACE, _ANY_PLACE = 7.0, 12.0
# On a single lattice, the only rival to exact zeros is a spike of X there, which is no likelier.
_ROUNDED_ZERO = 2.0
# Where no other value is tied, each repeat has a likelihood ratio of this times the number of
# values. A pair then makes a pile among eight values or more.
_LONE_TIE = 150.0
_MOST_PILES = 12
# In error sds. No row is expected so far from a spike.
_FARTHEST = 20.0
# The rows beside zero are split between a spike and a smooth shape in so many ways.
_SPLITS = 9
# They lie within this share of a step of their points, and each point gets so many for nothing.
_AT_POINT, _PRIOR_ROWS = 0.1, 0.5
# Rows that must be missing past an end to make it a limit: one clean sample in 200 then gets one,
# at little cost. Under an error with sharp edges, a spike of X ends in a cliff too.
_CLIFF, _EDGED_CLIFF = 5.0, 14.0


@dataclass(frozen=True, eq=False)
class PileSearch:
    ties: Ties
    rounding: Rounding
    #: The error's sd at each value, in the user's units.
    sds: Floats
    #: Whether the error's peak is as round as a normal's. If not, it is taken for a Laplace's.
    smooth: bool
    #: Whether the error ends abruptly, as a uniform one does.
    edged: bool
    #: Whether each value is zero.
    zero: Mask
    #: The ends, -1 and 1, at which an undeclared limit is possible.
    sides: tuple[int, ...]

    def surplus(self) -> Floats:
        """For each value, the rows of its pile beyond those that rounding gives it."""
        x, rows = self.ties.values, self.ties.rows
        surplus, least = np.zeros(len(rows)), self.ties.least_pile(_LEAST_SHARE)
        # A small pile matters if it is most of the rows off the lattices, which seem unrounded.
        loose = rows * (self.rounding.catchment(x) == 0)
        large = (rows >= least) | (loose > max(loose.sum() / 2, 2.5))
        # The last step before a declared limit has lost its neighbour, which may be far larger.
        for side in {-1, 1}.difference(self.sides):
            last = np.flatnonzero(loose == 0)[::-side][:1]
            large[last] &= self.zero[last]
        inner = np.flatnonzero(large)
        found = self._surplus(inner, 0, 0.75)
        # Many piles are a pattern of the values, as in ratios of small counts.
        if np.count_nonzero(found) <= _MOST_PILES:
            surplus[inner] = found
        for zero in 1 + np.flatnonzero((self.zero & large & (surplus == 0))[1:-1])[:, None]:
            surplus[zero] = self._on_a_slope(zero)
        for side in self.sides:
            outer = math.inf
            for end in np.arange(len(rows))[::-side][:_MOST_PILES, None]:
                # A second pile is at an end too only if a gap sets it apart from the first.
                if rows[end] < least or abs(outer - x[end]) <= 1.5 * self.rounding.finest(x[end]):
                    break
                piled = any(self._surplus(end, side, window) for window in (0.3, 1.5))
                piled = piled or bool(side < 0 and self.zero[end] and self._on_a_slope(end))
                if not (piled or (outer == math.inf and self._is_cliff(end, side))):
                    break
                surplus[end], outer = rows[end], x[end].item()
        # Without a lattice, the other values must be many for any to stand out from them.
        others = rows[surplus == 0]
        enough = (
            others.sum() >= 3 if self.rounding.lattices else len(others) >= 3 - (others == 1).all()
        )
        return surplus if enough else np.zeros(len(rows))

    def _neighbours(self, which: Indices, side: int, radius: Floats) -> tuple[Floats, Floats]:
        """The rows around each value, or inward from it, and how many it is due for each."""
        x, rounding = self.ties.values[which], self.rounding
        low = rounding.cleared(np.nextafter(x - radius * (side >= 0), -np.inf), -1)
        high, own = rounding.cleared(x + radius * (side <= 0)), rounding.catchment(x)
        theirs = np.maximum(rounding.catchment_between(low, high) - own, 0.1 * own + 1e-300)
        return self.ties.rows_between(low, high) - self.ties.rows[which], own / theirs

    def _fall(self, which: Indices) -> Floats:
        """The most that the log of the counts can bend in one step, under a normal error."""
        step = self.rounding.finest(self.ties.values[which])
        return np.asarray((step / np.hypot(self.sds[which], step / math.sqrt(12))) ** 2)

    def _is_cliff(self, end: Indices, side: int) -> bool:
        """Whether the error would have put rows on the next step out."""
        x, rows, fall = self.ties.values[end], self.ties.rows[end], self._fall(end)
        step, own = self.rounding.finest(x), self.rounding.catchment(x)
        if own > 2 * step and heaps.is_limit(self.rounding, self.ties, x, self.sds[end], side):
            return True
        # A heap at the end is no cliff, if it is no larger than its due.
        if own > 2 * step and rows < heaps.UNEVEN * heaps.due(self.rounding, self.ties, x):
            return False
        around, due = self._neighbours(end, side, 1.47 * step)
        trend = np.minimum(rows / np.maximum(due * around, 1), 1 + fall.clip(0, 1))
        # Next to a heap, few are due.
        missing = rows * trend * np.exp(-fall) * (step / np.maximum(own, step + 1e-300)) ** 2
        return bool(trend > 0.6 and missing > (_EDGED_CLIFF if self.edged else _CLIFF))

    def _surplus(self, which: Indices, side: int, window: float) -> Floats:
        """Against the rows within `window` error sds: on both sides, or inward from this `side`."""
        rows, sds = self.ties.rows[which], self.sds[which]
        radius = np.maximum(1.47 * self.rounding.finest(self.ties.values[which]), window * sds)
        around, due = self._neighbours(which, side, radius)
        allowed, steep = due, np.zeros(len(rows), bool)
        if not side:
            factor = self._tallest(radius / 1.47 / sds)
            # Beside a limit, half of the window is empty.
            sides = [np.multiply(*self._neighbours(which, inward, radius)) for inward in (-1, 1)]
            allowed, steep = due * factor, rows < 0.8 * factor * np.maximum(*sides)
        chance = np.clip(allowed / (1 + allowed), 1e-300, 1 - 1e-12)
        evidence = _deviance(rows, (rows + around) * chance)
        evidence += _deviance(around, (rows + around) * (1 - chance))
        heap = heaps.UNEVEN * heaps.due(self.rounding, self.ties, self.ties.values[which])
        evidence *= ~steep & (rows > heap + 3 * np.sqrt(heap))
        # Steps much wider than the error can end anywhere.
        evidence *= (rows > allowed * around) & ((side == 0) | (due == 0) | (self._fall(which) < 1))
        # Where no lattice is dense, ties may still be usual: rows can be repeated, or be ratios.
        for k in np.flatnonzero((evidence > _EXPECTED_PLACE) & (due < 0.05)):
            evidence[k] = min(evidence[k], self._unusual(int(which[k])))
        needed = np.where(self.zero[which] | bool(side), _EXPECTED_PLACE, _ANY_PLACE)
        if not side and len(self.rounding.lattices) == 1:
            needed[self.zero[which] & (due >= 0.05)] = _ROUNDED_ZERO
        return np.asarray((evidence > needed) * (rows - due * around))

    def _tallest(self, reach: Floats) -> Floats:
        """About the most that a spike of X can lead by, with a margin. `reach` is in error sds."""
        reach = np.minimum(reach, _FARTHEST)
        peak = np.minimum(reach**2 / 8 + 0.6 * reach, reach**2 / 2.2 if self.smooth else np.inf)
        return np.asarray(np.maximum(1.25 * np.exp(peak), heaps.UNEVEN))

    def _on_a_slope(self, zero: Indices) -> float:
        """The surplus of rounded zeros whose neighbour on one side may be as common.

        A spike of X there would give rows to both neighbours alike. A smooth X, which is at least
        as wide as the error, stands out from their geometric mean by the root of a spike's factor.
        """
        x, rows, rounding = self.ties.values[zero], self.ties.rows[zero].item(), self.rounding
        step, own = rounding.finest(x), rounding.catchment(x).item()
        beside = x + step * [-1, 1]
        counts = self.ties.rows_between(beside - _AT_POINT * step, beside + _AT_POINT * step)
        theirs = rounding.catchment(beside)
        # Unless zero is at an open end, a neighbour without rows may lie past a declared limit.
        if self.edged or not (own and step and theirs.all() and counts[int(not zero) :].all()):
            return 0.0
        counts += _PRIOR_ROWS
        if rows < heaps.UNEVEN * heaps.due(rounding, self.ties, x):
            return 0.0
        sd = np.minimum(self.sds[zero], np.maximum(self.ties.zero_sd, step / _FARTHEST))
        surplus, evident = _lead(rows, counts, own / theirs, self._tallest(step / sd).item())
        if not evident and self.ties.noisiest:
            # A spike of X would be blurred most in these rows, and exact zeros not at all.
            (values, wide), at = self.ties.noisiest, x + step * [0, -1, 1]
            low, high = values.searchsorted([at - _AT_POINT * step, at + _AT_POINT * step])
            few, factor = high - low, self._tallest(step / wide).item()
            evident = few[0] > 0 and _lead(few[0], few[1:] + _PRIOR_ROWS, own / theirs, factor)[1]
        return max(surplus, 0.0) * evident

    def _unusual(self, place: int) -> float:
        """The evidence against nearby values that are on a lattice, or off all, as this is."""
        rows, start = self.ties.rows, max(place - 30, 0)
        expected = self.zero.copy()
        expected[[0, -1]] = True
        if expected[place] and not self.rounding.lattices and (rows[~expected] == 1).all():
            return float(rows[place] - 1) * math.log(_LONE_TIE * len(rows))
        near = np.arange(start, min(start + 61, len(rows)))
        held = self.rounding.catchment(self.ties.values[near]) > 0
        others = np.sort(rows[near[(held == held[place - start]) & (near != place)]])[::-1]
        # The largest counts may be piles too.
        usual = float(others[min(len(others) // 4, 5)]) if len(others) else 1.0
        return float(rows[place] > 3 * usual and _deviance(rows[place], max(2 * (usual - 1), 0.1)))


def _lead(rows: float, beside: Floats, due: Floats, factor: float) -> tuple[float, bool]:
    """The rows beyond a smooth X's, and whether a spike that leads by `factor` leaves some too."""
    even = beside * due
    spiked = np.linspace(0, even.min(), _SPLITS)
    smooth = np.sqrt(factor * np.prod(even[:, None] - spiked, axis=0))
    excess = math.log(rows / (factor * spiked + smooth).max())
    noise = 1 / rows + (1 / beside).sum() / 4
    return float(rows - smooth[0]), excess > math.sqrt(2 * _ROUNDED_ZERO * noise)


def _deviance(count: Floats | float, mean: Floats | float) -> Floats:
    """Poisson's log likelihood ratio."""
    return np.asarray(count * np.log((count + 1e-9) / (mean + 1e-9)) - count + mean)

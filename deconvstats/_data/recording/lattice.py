"""The values that rounding can give, and mixtures of several precisions."""

import math
from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._io.storage import Savable

# It stands for zero, which has no log. Its square is still a number.
_TINY = 1e-100
# In steps. It clears float noise, and moves no share.
_PAST_HALF = 1e-5


@dataclass(frozen=True)
class Lattice(Savable, saved_as="RoundingLattice"):
    """`origin` plus the multiples of `step`, in the user's units."""

    step: float
    origin: float
    #: How far a value may lie from its point: by float noise, or by being rounded again.
    slack: float
    #: If not zero, the step grows so as to leave this many significant digits.
    digits: int = 0
    #: Whether the step, the origin and the slack are those of the values' logs.
    logs: bool = False
    #: If there are any, those three are in ranks among these uneven levels.
    levels: tuple[float, ...] = ()

    @property
    def even(self) -> bool:
        return not (self.digits or self.warped)

    @property
    def warped(self) -> bool:
        return self.logs or bool(self.levels)

    def steps(self, x: Floats) -> Floats:
        if self.warped:
            low, high = self.cell(x)
            return np.asarray(high - low)
        return self._steps(x)

    def nearest(self, x: Floats) -> Floats:
        point = self._unwarp(self._nearest(self._warp(x)))
        return np.where(x > 0, point, x) if self.logs else point

    def holds(self, x: Floats) -> Mask:
        u = self._warp(x)
        near = np.abs(u - self._nearest(u)) <= self.slack
        return np.asarray(near & (x > 0) if self.logs else near)

    def beside(self, x: Floats, side: int) -> Floats:
        """Just past all that the nearest point holds."""
        return self._unwarp(self._nearest(self._warp(x)) + side * 1.1 * self.slack)

    def cell(self, x: Floats) -> Floats:
        """The least and the greatest measurement that would be rounded to each x."""
        u = self._warp(x)
        return self._unwarp(u + np.multiply.outer([-0.5, 0.5], self._steps(u)))

    def boundary(self, x: Floats) -> Floats:
        """The measurement below which the rounded value is at most x."""
        steps = self._steps(u := self._warp(x))
        edge = self._unwarp(
            self.origin + (np.floor((u - self.origin) / steps + 1e-7) + 0.5) * steps
        )
        return np.where(x > 0, edge, x) if self.logs else edge

    def describe(self) -> str:
        if self.levels:
            return f"{len(self.levels)} uneven levels"
        if self.logs:
            # Levels that were printed briefly, as 0.12 for an eighth, fix fewer digits.
            return f"factors of {math.exp(self.step):.{2 if self.slack > self.step / 100 else 4}g}"
        if self.digits:
            return f"{self.digits} significant digit{'s' * (self.digits > 1)}"
        return f"steps of {self.step:.4g}"

    def _steps(self, u: Floats) -> Floats:
        if not self.digits:
            return np.full(u.shape, self.step)
        decade = np.floor(np.log10(np.maximum(np.abs(u), self.step)) + 1e-6)
        return np.asarray(np.maximum(10.0 ** (decade + 1 - self.digits), self.step))

    def _nearest(self, u: Floats) -> Floats:
        steps = self._steps(u)
        return np.asarray(self.origin + np.rint((u - self.origin) / steps) * steps)

    def _warp(self, x: Floats) -> Floats:
        if self.levels:
            return _joined_up(x, np.array(self.levels), np.arange(len(self.levels), dtype=float))
        return np.log(np.maximum(x, _TINY, dtype=np.float64)) if self.logs else x

    def _unwarp(self, u: Floats) -> Floats:
        if self.levels:
            return _joined_up(u, np.arange(len(self.levels), dtype=float), np.array(self.levels))
        return np.exp(u) if self.logs else u


def _joined_up(x: Floats, knots: Floats, values: Floats) -> Floats:
    """Straight lines between the knots, of which the outer two go on."""
    k = knots[1:-1].searchsorted(x)
    return np.asarray(values[k] + (x - knots[k]) * (np.diff(values) / np.diff(knots))[k])


@dataclass(frozen=True)
class Rounding(Savable, saved_as="Rounding"):
    """Each row is rounded to one of the lattices, at random, or is left exact."""

    #: From the finest to the coarsest.
    lattices: tuple[Lattice, ...] = ()
    shares: tuple[float, ...] = ()
    unrounded: float = 1.0

    @property
    def parts(self) -> list[tuple[float, Lattice]]:
        return list(zip(self.shares, self.lattices, strict=True))

    def boundaries(self, x: Floats) -> list[tuple[float, Floats]]:
        """Shares, and the measurements below which the recorded value is at most x."""
        rounded = [(share, lattice.boundary(x)) for share, lattice in self.parts]
        return rounded + [(self.unrounded, x)] * (self.unrounded > 0)

    def catchment(self, x: Floats) -> Floats:
        """The chance of recording exactly x, over the density of the measurements there."""
        total = np.zeros(len(x))
        for share, lattice in self.parts:
            total += share * lattice.steps(x) * lattice.holds(x)
        return total

    def catchment_between(self, low: Floats, high: Floats) -> Floats:
        ends = sum(share * ends for share, ends in self.boundaries(np.array([low, high])))
        return np.asarray(np.diff(ends, axis=0)[0])

    def finest(self, x: Floats) -> Floats:
        """The finest step that a tenth of the rows have."""
        common = [lattice.steps(x) for share, lattice in self.parts if share >= 0.1]
        return np.min(common, axis=0) if common and self.unrounded < 0.1 else np.zeros(len(x))

    def usual(self, x: Floats) -> Floats:
        """The median step."""
        total = self.unrounded
        for share, lattice in self.parts:
            if total <= 0.5 < (total := total + share):
                return lattice.steps(x)
        return np.zeros(len(x))

    def cells(self, x: Floats) -> Floats:
        """The ends of the step that each value most likely has: itself if it is on no lattice."""
        best, ends = np.zeros(len(x)), np.array([x, x], np.float64)
        for share, lattice in self.parts:
            chance = share * lattice.steps(x) * lattice.holds(x)
            best, ends = np.maximum(best, chance), np.where(chance > best, lattice.cell(x), ends)
        return ends

    def cleared(self, x: Floats, side: int = 1) -> Floats:
        """Moved to this side of any value that a lattice can give."""
        for lattice in self.lattices * 2:
            x = np.where(lattice.holds(x), lattice.beside(x, side), x)
        return x

    def cuts(self, wanted: Floats) -> Floats:
        """Between the values of the coarsest lattice that is as fine as the wanted bins.

        Such bins depend least on the shares, which in real files vary with the level.
        """
        if not self.lattices or len(wanted) < 2:
            return self.cleared(wanted)
        # Bins that are finer than every lattice are of use only to unrounded rows.
        cuts = self.lattices[0].boundary(wanted) if self.unrounded < 0.1 else wanted
        widths = np.gradient(wanted)
        for lattice in self.lattices:
            cuts = np.where(lattice.steps(wanted) <= widths, lattice.boundary(wanted), cuts)
        # Unrounded rows, such as means of two readings, may lie exactly half way between points.
        return self.cleared(cuts + _PAST_HALF * bool(self.unrounded) * self.lattices[0].steps(cuts))

    def with_lattice(self, lattice: Lattice) -> "Rounding":
        return replace(self, lattices=(*self.lattices, lattice))

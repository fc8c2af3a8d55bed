"""The values that rounding can give, and mixtures of several precisions."""

import math
from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._io.storage import Savable

# It stands for zero, which has no log. Its square is still a number.
_TINY = 1e-100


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

    @property
    def even(self) -> bool:
        return not (self.digits or self.logs)

    def steps(self, x: Floats) -> Floats:
        if self.logs:
            return 2 * math.sinh(self.step / 2) * np.maximum(x, _TINY)
        if not self.digits:
            return np.full(x.shape, self.step)
        decade = np.floor(np.log10(np.maximum(np.abs(x), self.step)) + 1e-6)
        return np.asarray(np.maximum(10.0 ** (decade + 1 - self.digits), self.step))

    def nearest(self, x: Floats) -> Floats:
        if self.logs:
            return np.exp(self._of_logs.nearest(_log(x)))
        steps = self.steps(x)
        return np.asarray(self.origin + np.rint((x - self.origin) / steps) * steps)

    def holds(self, x: Floats) -> Mask:
        if self.logs:
            return self._of_logs.holds(_log(x)) & (x > 0)
        return np.asarray(np.abs(x - self.nearest(x)) <= self.slack)

    def beside(self, x: Floats, side: int) -> Floats:
        """Just past all that the nearest point holds."""
        shift = side * 1.1 * self.slack
        return self.nearest(x) * math.exp(shift) if self.logs else self.nearest(x) + shift

    def cell(self, x: Floats) -> Floats:
        """The least and the greatest measurement that would be rounded to each x."""
        if self.logs:
            return np.multiply.outer(np.exp([-self.step / 2, self.step / 2]), x)
        return x + np.multiply.outer([-0.5, 0.5], self.steps(x))

    def boundary(self, x: Floats) -> Floats:
        """The measurement below which the rounded value is at most x."""
        if self.logs:
            return np.where(x > 0, np.exp(self._of_logs.boundary(_log(x))), x)
        steps = self.steps(x)
        return np.asarray(self.origin + (np.floor((x - self.origin) / steps + 1e-7) + 0.5) * steps)

    def describe(self) -> str:
        if self.logs:
            # Levels that were printed briefly, as 0.12 for an eighth, fix fewer digits.
            return f"factors of {math.exp(self.step):.{2 if self.slack > self.step / 100 else 4}g}"
        if self.digits:
            return f"{self.digits} significant digit{'s' * (self.digits > 1)}"
        return f"steps of {self.step:.4g}"

    @property
    def _of_logs(self) -> "Lattice":
        return replace(self, logs=False)


def _log(x: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(x, _TINY, dtype=np.float64)))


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
        return self.cleared(cuts)

    def with_lattice(self, lattice: Lattice) -> "Rounding":
        return replace(self, lattices=(*self.lattices, lattice))

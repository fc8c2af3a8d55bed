"""How fast doubt of the curve grows, past the ends of the data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._io.storage import Savable
from deconvstats._likelihood.curve.basis import Basis
from deconvstats._likelihood.masses import Masses

#: No bend can be seen past the point that leaves this many rows' worth of X beyond it.
_LAST_ROWS = 1.0
#: The sd of such a bend, one sd of X further on, in sds of the response or on a link's scale.
#: It grows with the distance as a cubic spline's prior does (Wahba, 1978).
_BEND, _POWER = 0.5, 1.5
#: The outward direction at the lower and the upper end.
_OUTWARDS = np.array([-1.0, 1.0])


@dataclass(frozen=True, eq=False, repr=False)
class UnseenBends(Savable, saved_as="UnseenBends"):
    """An independent error of the curve past each end of the data."""

    ends: Floats
    #: The distance from each end at which the error's sd is `size`.
    lengths: Floats
    size: float

    @classmethod
    def of(cls, estimate: Masses, rows: float, basis: Basis, spread: float, unit: float) -> Self:
        """`spread` is the sd of X in the basis's coordinate, and `unit` that of the response."""
        tail = _LAST_ROWS / (rows + 2 * _LAST_ROWS)
        ends = estimate.quantile(np.array([tail, 1 - tail]))
        return cls(ends, spread * np.hypot(basis.scale, ends - basis.centre), _BEND * unit)

    def errors(self, x: Floats) -> Floats:
        return np.asarray(self.size * self._distances(x) ** _POWER)

    def slope_errors(self, x: Floats) -> Floats:
        rates = self.size * _POWER * _OUTWARDS / self.lengths
        return np.asarray(rates * self._distances(x) ** (_POWER - 1))

    def _distances(self, x: Floats) -> Floats:
        return np.asarray(((x[:, None] - self.ends) * _OUTWARDS / self.lengths).clip(0.0))

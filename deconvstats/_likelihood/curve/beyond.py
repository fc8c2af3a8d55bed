"""The curve where the data end: how far it may pass the responses, and how fast doubt grows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._io.storage import Savable
from deconvstats._likelihood.curve.basis import Basis
from deconvstats._likelihood.masses import Masses

#: The curve levels off within this share of the responses' range past them, or this far on a log
#: link. A trend then goes on smoothly at first, but a noisy end slope cannot carry it off.
_ROOM, _LOG_ROOM = 0.5, 1.0
#: So many responses at an extreme show that their scale ends there.
_FEWEST_AT_END = 3
#: No bend can be seen past the point that leaves this many rows' worth of X beyond it.
_LAST_ROWS = 1.0
#: The sd of such a bend, one sd of X further on, in sds of the response or on a link's scale.
#: It grows with the distance as a cubic spline's prior does (Wahba, 1978).
_BEND, _POWER = 0.5, 1.5
#: The outward direction at the lower and the upper end.
_OUTWARDS = np.array([-1.0, 1.0])


def room(y: Floats, link: str) -> tuple[float, float]:
    """How far the curve may go below the responses, and above them."""
    if link != "identity":
        return 0.0, _LOG_ROOM
    low, high = float(y.min()), float(y.max())
    # Amounts keep their sign, and shares stay below one.
    below = low if low >= 0 else math.inf
    above = -high if high <= 0 else 1 - high if low >= 0 and high <= 1 else math.inf
    down, up = (
        min(_ROOM * (high - low), most) if np.count_nonzero(y == end) < _FEWEST_AT_END else 0.0
        for end, most in ((low, below), (high, above))
    )
    return down, up


def levelled(
    curve: Floats, limits: tuple[float, float], room: tuple[float, float]
) -> tuple[Floats, Floats]:
    """The curve as it is given, and its derivative in the one that was fitted."""
    inside = curve.clip(*limits)
    excess = curve - inside
    space = np.where(excess < 0, *room)
    used = np.tanh(np.divide(excess, space, out=np.sign(excess) * 30, where=space > 0))
    return inside + space * used, 1 - used**2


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

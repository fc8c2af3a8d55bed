"""A few error sds that stand in for one sd per observation.

Any smooth function of the sd is interpolated from its values at these levels, so each row becomes
a signed weight on the levels of one stratum, and all later work is per level rather than per row.
"""

import copy
import math

import numpy as np

from deconvstats._arrays import Floats, Indices, powers
from deconvstats._data.ties import JUST_OVER

# Eight nodes on strata this wide interpolate a characteristic function to about 1e-7.
_STRATUM_WIDTH = 1.2
_NODES = -np.cos(np.linspace(0, np.pi, 8))
_FROM_POWERS = np.linalg.inv(np.vander(_NODES, increasing=True)).T

#: Sets of nodes for rougher work, each with the matrix that interpolates all nodes from it.
SUBSETS = [
    (kept, np.vander(_NODES, len(kept)) @ np.linalg.inv(np.vander(_NODES[kept])))
    for kept in ([3], [1, 6], [1, 3, 6], [0, 2, 5, 7], [0, 1, 3, 5, 7], [0, 1, 3, 4, 6, 7])
]


class Levels:
    """Strata are even in log(sd^2 - smallest^2 + floor).

    Measuring from the smallest variance keeps the interpolation accurate relative to the
    characteristic function, which matters because the estimator divides by it.
    """

    #: The sds, strata by nodes. One shared sd is one stratum of one node.
    sd: Floats

    def __init__(self, row_sd: float | Floats) -> None:
        self.row_sd = row_sd
        if isinstance(row_sd, float) or (low := row_sd.min()) * JUST_OVER >= (high := row_sd.max()):
            self.sd = np.array([[row_sd if isinstance(row_sd, float) else low]])
            return
        least_positive = low or np.min(row_sd, where=row_sd > 0, initial=high)
        self._unit = max(least_positive / 16, high * 1e-30)
        self._base = (low / self._unit) ** 2
        extent = math.log1p((high / self._unit) ** 2 - self._base + 1e-9)
        strata = math.ceil(extent / _STRATUM_WIDTH)
        self._width = extent / strata
        z = (np.arange(strata)[:, None] + (_NODES + 1) / 2) * self._width
        self.sd = self._unit * np.sqrt(np.expm1(z) + self._base)

    def for_rows(self, row_sd: float | Floats) -> "Levels":
        """The same levels, for some of the rows."""
        other = copy.copy(self)
        other.row_sd = row_sd
        return other

    @property
    def shared(self) -> bool:
        return self.sd.size == 1

    def interpolate(self, rows: slice | Indices, weight: Floats) -> tuple[Indices, Floats]:
        """The rows' strata, and their weights on each node (nodes by rows)."""
        if isinstance(self.row_sd, float) or self.shared:
            return np.zeros(len(weight), np.intp), weight[None]
        z = np.log((self.row_sd[rows] / self._unit) ** 2 - self._base + 1) / self._width
        stratum = np.minimum(z.astype(np.intp), len(self.sd) - 1)
        return stratum, _FROM_POWERS @ powers(2 * (z - stratum) - 1, len(_NODES), weight)

"""What the answers need to know of the rows' sds, in a few numbers."""

from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, chunks, powers
from deconvstats._data.blocks import summed, thinned
from deconvstats._io.storage import Savable

# On each unit of the log sd, these nodes interpolate a row's precision to about 1e-9.
_NODES = -np.cos((np.arange(11) + 0.5) * np.pi / 11)
_FROM_POWERS = np.linalg.inv(np.vander(_NODES, increasing=True)).T
# Sds are taken to lie within this many units of the log of one, which is 1e-130 to 1e130.
_REACH = 300


@dataclass(frozen=True, eq=False)
class RowSds(Savable, saved_as="RowSds"):
    """Fixed sds, whose signed shares give the rows' mean of any function smooth in the log sd."""

    sds: Floats
    shares: Floats
    median: float

    @classmethod
    def of(cls, sd: float | Floats) -> "RowSds":
        if isinstance(sd, float):
            return cls(np.array([sd]), np.ones(1), sd)
        sums = summed(_power_sums, sd)
        held = np.flatnonzero(sums[0])
        sds = np.exp(held - _REACH + (_NODES[:, None] + 1) / 2)
        shares = _FROM_POWERS @ sums[:, held] / len(sd)
        return cls(sds.ravel(), shares.ravel(), float(np.median(thinned(sd))))


def _power_sums(block: int, sd: Floats) -> Floats:
    """Powers by units of the log sd, of the rows' places within their unit."""
    sums = np.zeros((len(_NODES), 2 * _REACH + 1))
    for part in chunks(len(sd), 2):
        z = np.log(sd[part].clip(np.exp(-_REACH), np.exp(_REACH))) + _REACH
        unit = z.astype(np.intp)
        for total, term in zip(sums, powers(2 * (z - unit) - 1, len(_NODES)), strict=True):
            total += np.bincount(unit, term, len(total))
    return sums

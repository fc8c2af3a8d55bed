"""A table of even bins, to which rows are added chunk by chunk."""

import copy
from collections.abc import Iterable
from itertools import chain, islice

import numpy as np

from deconvstats._arrays import CHUNK, Floats, Indices

# Bins beyond the reach, on each side. The first three are a dump, and the fourth takes spill.
_MARGIN = 4
# Pooling the rows of half a bin changes an estimate by about 1e-7 of its peak, or less.
_POOLS_PER_BIN = 2
# A pool's count and its sum of places share one integer. Places keep this many bits within their
# pool, which leaves room for 2 ** 21 pools and 2 ** 20 rows.
_PLACE_BITS, _ONE_ROW, _MOST_POOLED = 20, 1 << 42, 1 << 20
# From here to twice as much, floats are whole numbers, and their bits count up as integers do.
_WHOLE = np.float64(2**52)


class Bins:
    """Quadratic interpolation shares a row among the centres of its bin and the two beside it.

    The middle bin is centred on zero. Positions are within `reach` of it, or `nowhere`.
    """

    def __init__(self, step: float, each_side: int, strata: int, nodes: int) -> None:
        self.step, self.reach, self._middle = step, each_side * step, each_side + _MARGIN
        #: Rows that are given this position are left out.
        self.nowhere = (1 - self._middle) * step
        self._size = 2 * self._middle + 1
        self.table = np.zeros((strata * self._size, nodes))

    def add(self, position: Floats, stratum: Indices | int, terms: Floats) -> None:
        """`terms` are the rows' weights, nodes by rows."""
        u = position / self.step
        nearest = np.rint(u)
        before = nearest.astype(np.intp) + (stratum * self._size + (self._middle - 1))
        u -= nearest
        square = u * u
        left = (square - u) / 2
        shares = left, 1 - square, left + u
        if len(terms) == 1:
            for shift, share in enumerate(shares):
                np.add.at(self.table[shift:, 0], before, share * terms[0])
            return
        from scipy.sparse import csc_array

        # A sparse product adds all of a row's nodes at once, at half the cost of adding each.
        cells = np.column_stack([before, before + 1, before + 2]).ravel()
        entries = np.column_stack(shares).ravel(), cells, np.arange(0, len(cells) + 1, 3)
        self.table += np.asarray(csc_array(entries, (len(self.table), len(u))) @ terms.T)

    def add_equal(self, positions: Iterable[Floats], weight: float) -> None:
        """Chunks of rows of one weight and one level. Their positions are overwritten.

        Rows that lie together are pooled at their mean, by one scattered addition each.
        """
        positions, per_bin = iter(positions), _POOLS_PER_BIN << _PLACE_BITS
        for first in positions:
            sums = np.zeros(self._size * _POOLS_PER_BIN, np.int64)
            for position in chain([first], islice(positions, _MOST_POOLED // CHUNK - 1)):
                position *= per_bin / self.step
                position += per_bin * self._middle + _WHOLE
                place = position.view(np.int64)
                place -= _WHOLE.view(np.int64)
                pool = place >> _PLACE_BITS
                place += _ONE_ROW
                np.add.at(sums, pool, place)
            used = np.flatnonzero(sums != 0)
            start = used << _PLACE_BITS
            count, within = np.divmod(sums[used], _ONE_ROW + start)
            means = (start - per_bin * self._middle + within / count) * (self.step / per_bin)
            self.add(means, 0, weight * count[None])

    def __add__(self, other: "Bins") -> "Bins":
        total = copy.copy(self)
        total.table = self.table + other.table
        return total

    def held(self) -> tuple[Floats, Indices, Floats]:
        """The bins that hold weight, in order: their centres, strata, and weights by node."""
        sizes = np.einsum("ij->i", np.abs(self.table)).reshape(-1, self._size)
        sizes[:, : _MARGIN - 1] = 0.0
        # A value at a bin's centre, as the extremes are, leaves its neighbours only float noise.
        number, stratum = np.nonzero((sizes[:, 1:-1] > 1e-8 * (sizes[:, :-2] + sizes[:, 2:])).T)
        weight = self.table[1:].take(stratum * self._size + number, axis=0)
        centres = np.multiply(number + (1 - self._middle), self.step, dtype=np.float64)
        return centres, stratum, np.ascontiguousarray(weight.T)

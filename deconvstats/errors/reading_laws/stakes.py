"""Readings of any shape that are often zero, such as gains and losses or sums of common prices.

Subjects differ in their scale or *stake*, in their *edge*, and in how often they are active. An
active day's reading is the stake times a draw from one free shape, which the edge tilts towards
gains or losses. Subjects are of some types on a grid. The law at an X is that of the types near it.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats.errors.reading_laws.convolution import MOST_SUMMED
from deconvstats.errors.reading_laws.forms import Shapeless
from deconvstats.errors.reading_laws.often_zero import OftenZero
from deconvstats.errors.reading_laws.patterns import mid_ranks

#: The edges, as normal scores.
EDGES = even(-2.8, 2.8, 15)
#: The normal scores of X at which the law is kept, and how far around each types count.
_PLACES, _AROUND = even(-3.0, 3.0, 41), 0.12
#: A sum of readings is found on a lattice with this many cells on either side of zero.
_CELLS = 1024
#: The lattice reaches this many sds past the sum's mean, and a day that is this rare.
_SDS, _RARE = 6.0, 1e-4
#: Errors are tabulated at the sinh of these, in units of a small share of the least type's sd.
_STEPS, _SMALL = 301, 0.3


class _Types(NamedTuple):
    #: Edges by the shape's cells.
    shapes: Floats
    #: Values of X, and by those the shares of the types: stakes by edges by chances.
    places: Floats
    shares: Floats
    #: For each type: X, and the variance of one reading.
    means: Floats
    variances: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StakesLaw(OftenZero, Shapeless, saved_as="StakesLaw"):
    """The `knots` are the stakes. `theta` has each cell's log and tilt, and the types' logs."""

    #: Those of the shape's cells, for a stake of one.
    ends: Floats
    #: Those of an active day.
    chances: Floats

    def _active_cdf(self, w: Floats, x: Floats, count: int, active: Floats) -> Floats:
        left, rise, part, _ = self._cells(w, x, count, active)
        return np.asarray(active * (left + part * rise))

    def _active_pdf(self, w: Floats, x: Floats, count: int, active: Floats) -> Floats:
        _, rise, _, width = self._cells(w, x, count, active)
        return np.asarray(active * (rise + 1e-12) / width)

    def sd(self, x: Floats) -> Floats:
        types = self._types
        return np.interp(x, types.places, np.sqrt(np.tensordot(types.shares, types.variances, 3)))

    def idle(self, x: Floats, count: int) -> Floats:
        types = self._types
        chances = types.shares.sum(axis=(1, 2)) @ (1 - self.chances) ** count
        active = 1 - np.interp(x, types.places, chances)
        if types.places[0] > 0:  # Amounts of one sign become rarer, down to zero.
            active = active * (x / types.places[0]).clip(1e-12, 1.0)
        # Only those who are never active have an X of exactly zero.
        return 1 - np.where(x == 0, 1e-12, active)

    def _cells(self, w: Floats, x: Floats, count: int, active: Floats) -> tuple[Floats, ...]:
        """In the table: the CDF before each cell, its rise, how far along w is, and its width."""
        if count not in self._tables:
            self._tables[count] = self._table(count)
        (unit, gap, table), places = self._tables[count], self._types.places
        near = x.clip(places[0], places[-1])
        beyond = (x - near) * ((x > near) | (places[0] <= 0))
        error = (w - near - beyond / active) / unit
        column, row = (
            np.arcsinh(error) / gap + _STEPS // 2,
            np.interp(x, places, np.arange(len(places))),
        )
        i, j = (
            row.astype(np.intp).clip(0, len(places) - 2),
            column.clip(0, _STEPS - 2).astype(np.intp),
        )
        left, right = (
            table[i, k] + (row - i) * (table[i + 1, k] - table[i, k]) for k in (j, j + 1)
        )
        return left, right - left, (column - j).clip(0, 1), gap * unit * np.hypot(1, error)

    @cached_property
    def _tables(self) -> dict[int, tuple[float, float, Floats]]:
        return {}

    def _table(self, count: int) -> tuple[float, float, Floats]:
        """By the places, the CDF of a mean's error if it is not zero. First, its unit and gap."""
        types, summed, chances = self._types, min(count, MOST_SUMMED), self.chances[:, None]
        means, sds = types.means[0] / self.knots[0], np.sqrt(types.variances[0]) / self.knots[0]
        below = np.pad(types.shapes.cumsum(axis=1), ((0, 0), (1, 0)))
        rare = np.abs(np.interp([_RARE, 1 - _RARE], below.mean(axis=0), self.ends)).max()
        reach = rare + (summed * np.abs(means) + _SDS * math.sqrt(summed) * sds).max()
        cuts = (np.arange(-_CELLS, _CELLS) + 0.5) * reach / _CELLS
        day = np.diff([np.interp(cuts, self.ends, each) for each in below], prepend=0.0, append=1.0)
        day = np.fft.rfft(np.roll(np.pad(day, ((0, 0), (0, _CELLS - 1))), -_CELLS, axis=1))
        spectrum = (1 - chances + chances * day[:, None]) ** summed - (1 - chances) ** summed
        sums = np.roll(np.fft.irfft(spectrum), _CELLS, axis=2)[..., : 2 * _CELLS].clip(0).cumsum(2)
        sums *= (1 - (1 - chances) ** count) / sums[..., -1:]
        unit = _SMALL * self.knots[0] * sds.min() / count
        gap = math.asinh(self.knots[-1] * reach / math.sqrt(summed * count) / unit) / (_STEPS // 2)
        errors = unit * np.sinh(gap * (np.arange(_STEPS) - _STEPS // 2)) * math.sqrt(summed * count)
        table = np.zeros((len(_PLACES), _STEPS))
        for edge, chance in np.ndindex(means.shape):
            at = errors / self.knots[:, None] + summed * means[edge, chance]
            table += types.shares[..., edge, chance] @ np.interp(at, cuts, sums[edge, chance], 0.0)
        return unit, gap, table / table[:, -1:]

    @cached_property
    def _types(self) -> _Types:
        from scipy.special import ndtri, softmax

        cells = len(self.ends) - 1
        logs, tilt, mass = np.split(self.theta, [cells, 2 * cells])
        shapes, mass = softmax(logs + np.outer(EDGES, tilt), axis=1), softmax(mass)
        low, high = self.ends[:-1], self.ends[1:]
        first, second = shapes @ (low + high) / 2, shapes @ (low**2 + low * high + high**2) / 3
        means = np.multiply.outer(self.knots, np.outer(first, self.chances))
        variances = np.multiply.outer(self.knots**2, np.outer(second, self.chances)) - means**2
        scores = ndtri(mid_ranks(means.ravel(), mass).clip(1e-9, 1 - 1e-9))
        near = softmax(
            np.log(mass + 1e-300) - ((scores - _PLACES[:, None]) / _AROUND) ** 2 / 2, axis=1
        )
        places = np.maximum.accumulate(near @ means.ravel())
        return _Types(shapes, places, near.reshape(-1, *means.shape), means, variances)

"""The mean of readings that are often zero, and at times negative, by convolution.

Matching its moments misses its CDF by up to 0.01, which a deconvolution takes for detail of X.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.refunds import Refunds

if TYPE_CHECKING:
    from scipy.interpolate import BSpline

#: Levels are tabulated from this far below the knots to this far above, in logs.
_BELOW, _ABOVE, _LEVELS = 3.0, 2.0, 22
#: The upper edges of a lattice's cells, in steps. A reading's CDF is computed at the second.
_EDGES = np.arange(2048) + 0.5
_COMPUTED = np.geomspace(_EDGES[0], _EDGES[-1], 72)
#: The lattice reaches this many large amounts, and this many sds, past the mean of the sum.
_AMOUNTS, _SDS = 6.0, 5.0
#: Refunds stretch it by at most this factor, so that the amounts keep enough cells.
_FARTHEST = 16.0
#: More readings would leave each too few cells. Their mean has the shape of this many's.
MOST_SUMMED = 256
#: Logs of the mean are tabulated at these many sds from their centre.
_STANDARD = even(-8.0, 8.0, 257)
#: Smaller tails are lost in the transform's wrapping, and are continued as a lognormal's.
_LEAST_TAIL = 1e-6


@dataclass(frozen=True, eq=False)
class _Side:
    """The size of the means that have one sign."""

    #: By the log level: their share of all but zeros, and the centre and sd of their log over it.
    curves: "BSpline"
    #: Levels by `_STANDARD`: normal scores.
    scores: Floats

    @classmethod
    def of(cls, levels: Floats, sizes: Floats, masses: Floats, share: Floats) -> Self:
        """`masses` are those of cells that end at these `sizes`."""
        from scipy.interpolate import make_interp_spline
        from scipy.special import ndtri

        masses = masses / masses.sum(axis=1, keepdims=True)
        middles = (_EDGES - 0.5).clip(0.25)
        mean = masses @ middles
        variance = np.log((masses @ middles**2 + 1 / 12) / mean**2)
        centre, sd = np.log(mean * sizes[:, 0] / _EDGES[0]) - variance / 2, np.sqrt(variance)
        scores = []
        for below, at in zip(
            masses.cumsum(axis=1), (np.log(sizes).T - centre).T / sd[:, None], strict=True
        ):
            first, last = below.searchsorted([_LEAST_TAIL, 1 - _LEAST_TAIL])
            known = slice(first, max(last, first + 1))
            z = ndtri(below[known].clip(max=1 - _LEAST_TAIL))
            scores.append(_STANDARD + np.interp(_STANDARD, at[known], z - at[known]))
        curves = np.column_stack([share, centre, np.log(sd)])
        return cls(make_interp_spline(levels, curves), np.array(scores))

    def at(self, log_size: Floats, level: Floats, row: Floats) -> tuple[Floats, Floats, Floats]:
        """The share of this side, and within it the normal score and its slope in `log_size`."""
        share, centre, log_sd = np.moveaxis(self.curves(level), -1, 0)
        gap, sd = _STANDARD[1] - _STANDARD[0], np.exp(log_sd)
        column = ((log_size - centre) / sd - _STANDARD[0]) / gap
        i = row.astype(np.intp).clip(0, _LEVELS - 2)
        j = column.clip(0, len(_STANDARD) - 2).astype(np.intp)
        down, flat = row - i, i * len(_STANDARD) + j
        left, right = (
            (1 - down) * self.scores.take(k) + down * self.scores.take(k + len(_STANDARD))
            for k in (flat, flat + 1)
        )
        return share.clip(0.0, 1.0), left + (column - j) * (right - left), (right - left) / gap / sd


class ConvolvedMean:
    """That of `count` readings, given that it is not zero. `x` is the level of the amounts."""

    def __init__(self, law: ReadingLaw, count: int, refunds: Refunds | None) -> None:
        self._levels = levels = even(law.knots[0] - _BELOW, law.knots[-1] + _ABOVE, _LEVELS)
        summed, x, cells = min(count, MOST_SUMMED), np.exp(levels)[:, None], len(_EDGES)
        self._refunds, self._stretch = refunds, math.sqrt(count / summed)
        # Amounts and steps are over the level.
        cv, (chance, size) = law.sd(x) / x, refunds.at(x) if refunds else (0 * x, 0 * x)
        large = np.clip(
            size * (1 + refunds.cv**2) if refunds else 0.0, 1 + cv**2, _FARTHEST * (1 + cv**2)
        )
        step = (_AMOUNTS * large + summed + _SDS * math.sqrt(summed) * cv) / _EDGES[-1]
        paid_back = np.zeros((_LEVELS, cells * (4 if refunds else 2)))
        if refunds:
            paid_back[:, -np.arange(cells)] = chance * _masses(
                refunds.below(step / size * _COMPUTED)
            )
        spectrum = np.zeros((), complex)
        for share, kind in law.kinds:
            masses = paid_back.copy()
            masses[:, :cells] += (1 - chance) * _masses(kind.below(x * step * _COMPUTED, x))
            spectrum = spectrum + share * np.fft.rfft(masses) ** summed
        zero = (law.idle(x, summed) * (1 - chance) ** summed)[:, 0]
        masses = np.fft.irfft(spectrum)
        small, masses[:, 0] = masses[:, 0] - zero, 0.0
        sides = [masses[:, :cells], masses[:, -np.arange(cells)]][: 1 + bool(refunds)]
        totals = np.array([side.clip(1e-300, out=side).sum(axis=1) for side in sides])
        self._sides = []
        for side, share in zip(sides, totals / totals.sum(axis=0), strict=True):
            side[:, 0] = share * small.clip(0.0)
            self._sides.append(_Side.of(levels, step * _EDGES / summed, side, share))

    def cdf(self, w: Floats, x: Floats) -> Floats:
        from scipy.special import ndtr

        w = self._unstretched(w, x)
        # The chance of lying further from zero than w.
        beyond = sum(share * ndtr(-score) for share, score, _ in self._parts(w, x))
        return np.where(w < 0, beyond, 1 - beyond)

    def pdf(self, w: Floats, x: Floats) -> Floats:
        w = self._unstretched(w, x)
        density = sum(
            share * slope * np.exp(-(score**2) / 2) for share, score, slope in self._parts(w, x)
        )
        size = np.abs(w).clip(1e-300)
        return np.asarray(density * (self._stretch / math.sqrt(2 * math.pi)) / size)

    def _unstretched(self, w: Floats, x: Floats) -> Floats:
        if self._stretch == 1:
            return w
        chance, size = self._refunds.at(x) if self._refunds else (0.0, 0.0)
        return w + (w - (1 - chance * (1 + size)) * x) * (self._stretch - 1)

    def _parts(self, w: Floats, x: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
        """What each side has `at` w, with no share where w has the other sign."""
        levels = self._levels
        log_size, log_x = (np.log(np.maximum(each, 1e-300)) for each in (np.abs(w), x))
        level = log_x.clip(levels[0], levels[-1])
        row = (level - levels[0]) / (levels[1] - levels[0])
        # Below the table, amounts only become rarer. Above it they grow.
        relative = log_size - np.maximum(log_x, level)
        for side, here in zip(self._sides, (w >= 0, w < 0), strict=False):
            share, score, slope = side.at(relative, level, row)
            yield share * here, score.clip(-40.0, 40.0), slope


class ConvolvedMeans(dict[int, ConvolvedMean]):
    """By the number of readings, as they are needed."""

    def __init__(self, law: ReadingLaw, refunds: Refunds | None) -> None:
        self._law, self._refunds = law, refunds

    def __missing__(self, count: int) -> ConvolvedMean:
        return self.setdefault(count, ConvolvedMean(self._law, count, self._refunds))


def _masses(below: Floats) -> Floats:
    """Levels by cells, from a CDF at `_COMPUTED`. The last cell takes what lies past it."""
    return np.diff(below @ _to_edges()[:, :-1], prepend=0.0, append=1.0)


@cache
def _to_edges() -> Floats:
    from scipy.interpolate import make_interp_spline

    spline = make_interp_spline(np.log(_COMPUTED), np.eye(len(_COMPUTED)))
    return np.asarray(spline(np.log(_EDGES)).T)

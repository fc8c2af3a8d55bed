"""The distinct values and their counts, from which the recording is judged."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._data.blocks import summed
from deconvstats._data.observations import Observations
from deconvstats._data.recording.censoring import Censoring
from deconvstats._data.scale import Scale
from deconvstats._data.tally import Sketch

# Of more rows than this, even order statistics are counted. They give shares to 3e-5.
_COUNTED = 1 << 15
# Arithmetic leaves noise below this share of the values' size, or in float32 of the error's sd.
_LAST_DIGITS, _SINGLE_PRECISION = 1e-13, 1e-3
#: Values that are this many error sds apart are the same.
LEAST_MARGIN = 1e-7
#: Below this many rows, two equal values are a large enough share to count as a pile.
PAIR_ROWS = 40
# Gaps are noise only if all the others are this many times wider.
_NOISE_BREAK = 300.0
# Exact zeros are sought again at the sds of the noisiest so many of the zeros.
_NOISIEST = 1 / 3


def shows_ties(ordered: Floats, sd: float) -> bool:
    """Whether a sorted subsample has a pile. It is all that exact data pay for."""

    def narrowest(rows: int) -> float:
        return float((ordered[rows:] - ordered[:-rows]).min(initial=math.inf))

    count, noise = len(ordered), LEAST_MARGIN * sd + _LAST_DIGITS * _size(ordered)
    return (
        narrowest(1 if count < PAIR_ROWS else 2) <= noise
        or narrowest(4 + count // 100) <= _SINGLE_PRECISION * sd
    )


@dataclass(frozen=True, eq=False)
class Ties:
    """Sorted values that differ by more than float noise."""

    working: Floats
    #: In the user's units.
    values: Floats
    #: How many of the counted rows have each value. Tests use these.
    rows: Floats
    #: Their share of all the rows' weight. Estimates use these.
    shares: Floats
    #: On the working scale, a distance that clears the noise around a value.
    margin: float
    #: The median sd of the rows at zero, if rows have their own.
    zero_sd: float = math.inf
    #: The sorted values of the noisiest rows, and the median sd of those at zero, if any are.
    noisiest: tuple[Floats, float] | None = None

    @classmethod
    def of(
        cls, data: Observations, sd: float, scale: Scale, censoring: Censoring | None, count: int
    ) -> "Ties":
        """Of the `count` rows that are not censored."""
        stride = math.ceil(count / _COUNTED)
        z, shares = _counted(data, censoring, LEAST_MARGIN * sd, stride)
        noise = noise_gap(z, sd)
        starts = np.append(0, 1 + np.flatnonzero(np.diff(z) > noise))
        counts = np.diff(starts, append=len(z))
        middles = z[starts + counts // 2]
        margin = max(30 * noise, LEAST_MARGIN * sd, 1e-14 * _size(z))
        shares = np.add.reduceat(shares, starts) * stride
        ties = cls(middles, scale.inverse(middles), counts.astype(np.float64), shares, margin)
        sds, rows = data.levels.row_sd, data.rows
        if isinstance(sds, float) or scale.name or np.abs(middles).min() > margin:
            return ties
        own = Sketch.of(sds, rows.multiplier, np.abs(rows.values) <= margin)
        ties = replace(ties, zero_sd=own.quantile(np.array([0.5])).item())
        cut = own.quantile(np.array([1 - _NOISIEST])).item()
        if cut == own.values[0]:
            return ties
        z = _counted(data, censoring, LEAST_MARGIN * sd, stride, least_sd=cut)[0]
        noisy = Sketch(own.values[own.values >= cut], own.weights[own.values >= cut])
        return replace(ties, noisiest=(scale.inverse(z), noisy.quantile(np.array([0.5])).item()))

    def with_whole_ends(
        self, data: Observations, scale: Scale, censoring: Censoring | None, count: int, outer: int
    ) -> "Ties":
        """In rows of the whole `count`, with none skipped beyond the `outer` values at each end."""
        if (stride := math.ceil(count / _COUNTED)) == 1:
            return self
        inner = slice(outer, max(outer, len(self.rows) - outer))
        middle = np.array([self.working, self.rows * stride, self.shares])[:, inner]
        skipped = middle[0, [0, -1]] + [-self.margin, self.margin] if middle.size else None
        z, shares = _counted(data, censoring, self.margin, 1, skipped)
        starts = np.flatnonzero(np.diff(z, prepend=-np.inf) > self.margin)
        ends = [z[starts], np.diff(starts, append=len(z)), np.add.reduceat(shares, starts)]
        every = np.hstack([middle, ends])
        working, rows, shares = every[:, every[0].argsort()]
        return replace(
            self, working=working, values=scale.inverse(working), rows=rows, shares=shares
        )

    def least_pile(self, share: float) -> float:
        """The fewest rows that make a pile, if it must have this share."""
        total = self.rows.sum()
        return float(max(2 if total < PAIR_ROWS else 3, share * total))

    @cached_property
    def _cumulative(self) -> Floats:
        return np.append(0.0, self.rows.cumsum())

    def rows_between(self, low: Floats, high: Floats) -> Floats:
        below = self._cumulative[self.values.searchsorted([low, high], "right")]
        return np.asarray(below[1] - below[0])

    def with_rows(self, rows: Floats) -> "Ties":
        """With other counts. Values that are left with none go."""
        left, shares = rows > 0, self.shares * rows / self.rows
        return replace(
            self,
            working=self.working[left],
            values=self.values[left],
            rows=rows[left],
            shares=shares[left],
        )

    def quantile(self, q: float) -> float:
        """On the working scale."""
        place = self.shares.cumsum().searchsorted((q + 1e-7) * self.shares.sum())
        return float(self.working.take(place, mode="clip"))

    @cached_property
    def spread(self) -> float:
        """The sd on the working scale, with the outer hundredths drawn in."""
        z = self.working.clip(self.quantile(0.01), self.quantile(0.99))
        z -= np.average(z, weights=self.shares)
        unit = float(np.abs(z).max()) or 1.0
        return unit * math.sqrt(np.average((z / unit) ** 2, weights=self.shares))


def _counted(
    data: Observations,
    censoring: Censoring | None,
    margin: float,
    stride: int,
    skipped: Floats | None = None,
    least_sd: float = 0.0,
) -> Floats:
    """Even order statistics and their weights, but for censored rows and the `skipped` range."""
    limits = () if censoring is None else (censoring.lower, censoring.upper)

    def of_block(
        number: int, z: Floats, weights: float | Floats, sds: float | Floats, *limits: Any
    ) -> list[Floats]:
        left_out = [*Censoring(*limits).past(z, margin)] if limits else []
        left_out += [np.less(sds, least_sd)] if least_sd else []
        left_out += [] if skipped is None else [(z >= skipped[0]) & (z <= skipped[1])]
        chosen: slice | Mask = ~np.logical_or.reduce(left_out) if left_out else slice(None)
        own = weights if isinstance(weights, float) else weights[chosen]
        # Each block starts elsewhere, or their errors would add up.
        counted = slice(int((0.5 + 0.618 * number) % 1 * stride), None, stride)
        return [_order_statistics(z[chosen], own, counted)]

    parts = summed(of_block, data.rows.values, data.rows.multiplier, data.levels.row_sd, *limits)
    found = np.concatenate(parts, axis=1)
    return found[:, np.argsort(found[0])] if len(parts) > 1 else found


def _size(ordered: Floats) -> float:
    """The magnitude of the values, far outliers aside."""
    tail = len(ordered) // 20
    return float(max(abs(ordered[tail]), abs(ordered[-1 - tail])))


def _order_statistics(z: Floats, weights: float | Floats, counted: slice) -> Floats:
    """Values and weights. Tied rows share theirs, so that their order does not matter."""
    if isinstance(weights, float):
        z = np.sort(z)[counted]
        return np.array([z, np.full(len(z), weights)], np.float64)
    distinct, which, rows = np.unique(z, return_inverse=True, return_counts=True)
    place = np.repeat(np.arange(len(rows)), rows)[counted]
    return np.array([distinct[place], (np.bincount(which, weights) / rows)[place]], np.float64)


def noise_gap(ordered: Floats, sd: float) -> float:
    """The widest gap between sorted values that is float noise, if their error has this sd."""
    gaps = np.sort(np.diff(ordered))
    gaps, surely = gaps[gaps > 0], max(LEAST_MARGIN * sd, _LAST_DIGITS * _size(ordered))
    # Coarser noise leaves many gaps. One or two are values that happen to be close.
    limit = np.where(np.arange(len(gaps))[:-1] < 2, surely, max(surely, _SINGLE_PRECISION * sd))
    breaks = gaps[:-1][(gaps[:-1] <= limit) & (gaps[1:] > _NOISE_BREAK * gaps[:-1])]
    return float(breaks.max(initial=0.0))

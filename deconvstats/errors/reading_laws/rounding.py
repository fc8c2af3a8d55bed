"""Readings that were rounded one by one, and the distribution of their mean.

Where the error is small beside the step, rounding is no noise: every reading of a subject falls on
the same point. So the distribution of one rounded reading is convolved, level by level.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from deconvstats._arrays import Floats, Indices, even
from deconvstats._data.recording.lattice import Lattice, Rounding
from deconvstats._io.storage import Savable
from deconvstats.errors.reading_laws.shapes import by_count

#: The most steps after which the pattern of heaps repeats. Finer steps than that add nothing.
_LONGEST_PERIOD = 20
#: Unrounded readings are rounded too: to this part of the finest step if they exceed this share.
_FINER, _MANY_UNROUNDED = 10, 0.1
#: A reading is followed over this many periods, and this many steps at least.
_PERIODS, _STEPS = 16, 48
#: A reading leaves those steps less often than this, or it is wide enough to count as smooth.
_OUTSIDE = 3e-5
#: Longer sums are smooth too.
_LONGEST_SUM = 4096
#: Between more levels than this, the distribution is interpolated.
_MOST_LEVELS = 1000
#: Counts' variance within subjects is at least about their mean.
_COUNT_DISPERSION = 0.75
#: In standard errors.
_CLEAR = 3.0


def vary_as_counts(table: Floats, trials: float = math.inf) -> bool:
    """Whether whole readings vary at low levels as counts do. Rounded ones agree far more there."""
    count, total = np.count_nonzero(~np.isnan(table), axis=1), np.nansum(table, axis=1)
    # A total of one has the same variance in any case.
    low = table[(count > 1) & (total > 1.5) & (total < 1.6 * count)]
    variance = np.nanvar(low, axis=1, ddof=1).sum()
    means = np.nanmean(low, axis=1)
    return bool(variance > _COUNT_DISPERSION * (means * (1 - means / trials)).sum())


def vary_as_successes(table: Floats, trials: int) -> bool:
    """Counts whose top value stands for "or more" vary more than successes can."""
    repeated = table[np.count_nonzero(~np.isnan(table), axis=1) > 1]
    count, means = np.count_nonzero(~np.isnan(repeated), axis=1), np.nanmean(repeated, axis=1)
    expected = means * (trials - means) * count / (count * trials - 1)
    excess = np.nanvar(repeated, axis=1, ddof=1) - expected
    return vary_as_counts(table, trials) and excess.sum() < _CLEAR * np.linalg.norm(excess)


class Unrounded(Protocol):
    """The readings before they were rounded."""

    @property
    def positive(self) -> bool: ...

    @property
    def kinds(self) -> Sequence[tuple[float, "Unrounded"]]: ...

    def cdf(self, w: Floats, x: Floats, count: float | Floats) -> Floats: ...

    def sd(self, x: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Grain(Savable, saved_as="Grain"):
    """Each reading is rounded to one of some lattices, all within `origin` plus whole `step`s."""

    step: float
    origin: float
    #: For each lattice, in steps: its own step and one of its points. And its share of readings.
    multiples: Indices
    residues: Indices
    shares: Floats

    @classmethod
    def of(cls, rounding: Rounding) -> "Grain | None":
        parts = rounding.parts
        if not parts or not all(lattice.even for _, lattice in parts):
            return None
        loose, finest = rounding.unrounded, parts[0][1]
        if loose > _MANY_UNROUNDED:
            parts.insert(0, (0.0, Lattice(finest.step / _FINER, finest.origin, 0.0)))
        while True:
            shares, steps, origins = np.array([(p, k.step, k.origin) for p, k in parts]).T
            shares[0] += loose
            for step in steps[0] / np.arange(1, 6):
                numbers = np.array([steps, origins - origins[0]]) / step
                whole = np.rint(numbers).astype(np.intp)
                if np.abs(numbers - whole).max() < 0.02 and math.lcm(*whole[0]) <= _LONGEST_PERIOD:
                    # Zero stays exactly zero.
                    shift = round(origins[0] / step)
                    origin = origins[0] - shift * step
                    origin *= abs(origin) > 0.02 * step
                    return cls(step, origin, whole[0], (whole[1] + shift) % whole[0], shares)
            loose, parts = shares[0], parts[1:]

    @cached_property
    def period(self) -> int:
        return math.lcm(*self.multiples.tolist())

    @property
    def variance(self) -> float:
        """What it adds to that of a reading, as by Sheppard."""
        return float(self.shares @ (self.step * self.multiples) ** 2) / 12

    @property
    def rounding(self) -> Rounding:
        lattices = (
            Lattice(self.step * multiple, self.origin + self.step * residue, 1e-6 * self.step)
            for multiple, residue in zip(self.multiples, self.residues, strict=True)
        )
        return Rounding(tuple(lattices), tuple(self.shares.tolist()), 0.0)

    def snapped(self, readings: Floats) -> Floats:
        """Those on no lattice go to the finest."""
        number = np.rint((readings - self.origin) / self.step)
        held = np.any([number % m == r for m, r in self._lattices], axis=0)
        nearest = self.rounding.lattices[0].nearest(readings)
        number = np.where(held, number, np.rint((nearest - self.origin) / self.step))
        return np.asarray(self.origin + self.step * number)

    @property
    def _lattices(self) -> list[tuple[int, int]]:
        return list(zip(self.multiples.tolist(), self.residues.tolist(), strict=True))

    def below(self, law: Unrounded, values: Floats, x: Floats) -> Floats:
        """The chance that one rounded reading is at most these values."""
        return np.asarray(sum(p * law.cdf(w, x, 1.0) for p, w in self.rounding.boundaries(values)))

    def tabulated(
        self, law: Unrounded, values: Floats, x: Floats, shift: float | Floats = 0.0
    ) -> Floats:
        """The same for a column of levels by a row of values, which may `shift` by periods."""
        shares, edges = zip(*self.rounding.boundaries(values), strict=True)
        halves = np.rint(2 * (np.array(edges) - self.origin) / self.step)
        # Neighbours share their boundaries.
        halves, which = np.unique(halves, return_inverse=True)
        table = law.cdf(self.origin + self.step * halves / 2 + shift, x, 1.0)
        return np.asarray(np.array(shares) @ table[:, which.reshape(len(shares), -1)])

    def cdf(self, law: Unrounded, w: Floats, x: Floats, count: float | Floats) -> Floats:
        """Of the mean of `count` rounded readings. It is a step function."""
        return by_count(partial(self._of_mean, law), w, x, count)

    def _of_mean(self, law: Unrounded, w: Floats, x: Floats, count: int) -> Floats:
        # The most steps that the readings may sum to.
        total = np.floor(((w - self.origin) * (count / self.step)).clip(-1e15, 1e15) + 1e-4)
        smooth, width = self._smooth(law, total, x, count), max(_PERIODS * self.period, _STEPS)
        if count * width > _LONGEST_SUM:
            return smooth
        levels = np.unique(x)
        if many := len(levels) > _MOST_LEVELS:
            ranks = even(0, len(levels) - 1, _MOST_LEVELS // 2).astype(np.intp)
            levels = np.union1d(levels[ranks], even(levels[0], levels[-1], _MOST_LEVELS // 2))
        first, table, last = self._convolved(law, levels, count, width)
        # Past the last sum that is known, the smooth tail is scaled to join it.
        seam = np.where(np.isfinite(last), last, 0.0)
        at_seam = np.where(last < 0, 0.0, table[np.arange(len(levels)), seam.astype(np.intp) + 1])
        beyond = np.maximum(1 - self._smooth(law, first + seam, levels, count), 1e-12)
        ratio = np.where(last < 0, 1.0, (1 - at_seam) / beyond)

        def at(row: Indices) -> Floats:
            place = total - first[row]
            known = table[row, place.clip(-1, table.shape[1] - 2).astype(np.intp) + 1]
            return np.where(
                (place <= last[row]) & (last[row] >= 0), known, 1 - (1 - smooth) * ratio[row]
            )

        row = levels.searchsorted(x)
        if not many:
            return at(row).clip(0.0, 1.0)
        row = row.clip(1, len(levels) - 1)
        share = (levels[row] - x) / (levels[row] - levels[row - 1])
        return np.asarray(share * at(row - 1) + (1 - share) * at(row)).clip(0.0, 1.0)

    def _convolved(
        self, law: Unrounded, levels: Floats, count: int, width: int
    ) -> tuple[Floats, Floats, Floats]:
        """By level: the first sum, the CDF from just before it, and how far that holds, or -1."""
        period, x = self.period, levels[:, None]
        start = period * np.floor(((x - self.origin) / self.step - width / 2) / period + 0.5)
        ends = self.origin + self.step * (start + np.array([period / 2, width - 1 - period / 2]))
        lower, upper = law.cdf(ends, x, 1.0).T
        narrow = lower + 1 - upper < _OUTSIDE
        if law.positive:  # Small sums come from small readings alone, however wide those are.
            start = np.where(narrow[:, None], start, -period)
        rows = narrow | law.positive
        table = np.zeros((len(levels), count * width + 1))
        shift, points = self.step * start[rows], self.origin + self.step * np.arange(width - 1)
        for share, kind in law.kinds:
            below = self.tabulated(kind, points, x[rows], shift)
            spectrum = np.fft.rfft(np.diff(below, prepend=0, append=1), count * width) ** count
            table[rows, 1:] += share * np.fft.irfft(spectrum, count * width).clip(0.0).cumsum(
                axis=1
            )
        # Readings are not below zero, which is `period` steps into the window.
        last = np.where(
            narrow, np.inf, width - 2 + (count - 1) * (period - 1) if law.positive else -1
        )
        return count * start[:, 0], table, last

    def _smooth(self, law: Unrounded, total: Floats, x: Floats, count: int) -> Floats:
        """As if the unrounded sum, with a little more spread, were rounded once."""
        period, points = self.period, np.arange(self.period)
        heaps = self.shares @ [m * (points % m == r) / period for m, r in self._lattices]
        heaps = np.fft.ifft(np.fft.fft(heaps) ** count).real.clip(0.0)
        # Each point takes a stretch as long as its share, and on average lies in its middle.
        ends, lengths = period * heaps.cumsum(), period * heaps
        offsets = points - (ends - lengths / 2)
        ends, offsets = ends + heaps @ offsets, offsets - heaps @ offsets
        added = self.variance - self.step**2 * (heaps @ (offsets**2 + lengths**2 / 12)) / count
        whole, point = np.divmod(total, period)
        w = self.origin + self.step * (period * whole + ends[point.astype(np.intp)]) / count
        sd = law.sd(x) + 1e-9 * self.step
        return law.cdf(
            x + (w - x) * (sd / np.hypot(sd, math.sqrt(max(added, 0.0)))), x, float(count)
        )

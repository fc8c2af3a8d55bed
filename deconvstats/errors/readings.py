"""A table of repeated readings, and what its spread within subjects shows."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, read_only
from deconvstats._data.ties import JUST_OVER, rises
from deconvstats.errors.stable_cf import without_blunders

FEWEST_REPEATED = 3
#: This many subjects settle most questions about a larger table.
_SCREENED = 50_000
#: Weights that leave fewer repeated subjects in effect would add more noise than they remove bias.
_FEWEST_WEIGHTED = 9.5
# With many readings per subject, pairs this many columns apart add nothing.
_FARTHEST_PAIR = 8
#: Standard errors that make a change of the error clear. A false alarm costs only time.
_CLEAR = 3.0
#: Smaller changes move a share by well under 0.01: that of the log sd per sd of the level, and
#: that of the variance per squared sd of the level.
_NOTICEABLE_SLOPE, _NOTICEABLE_BEND = 0.04, 0.06
#: Past this many subjects a fit resolves more detail, which a slighter skew would distort.
_MANY_SUBJECTS = 20_000


def paired_products(one: Floats, other: Floats) -> tuple[Floats, Indices]:
    """Each subject's centred cross product of two tables, and the occasions that have both."""
    both = ~np.isnan(one + other)
    paired, a, b = both.sum(axis=1), np.where(both, one, 0.0), np.where(both, other, 0.0)
    a -= a.sum(axis=1, keepdims=True) / paired.clip(1)[:, None]
    return (a * b).sum(axis=1), paired


def effective(weights: Floats) -> Floats:
    """Scaled to sum to Kish's effective number, so that they count as frequencies do."""
    weights = weights / weights.max()
    return np.asarray(weights * (weights.sum() / (weights @ weights)))


def packed(table: Floats) -> Floats:
    """With each subject's missing cells last."""
    if not (missing := np.isnan(table)).any():
        return table
    return np.take_along_axis(table, np.argsort(missing, axis=1, kind="stable"), axis=1)


def steps(table: Floats) -> Floats:
    """The distances from each of a subject's readings to the next."""
    found = np.abs(np.diff(packed(table)))
    return found[~np.isnan(found)]


def tamed(sizes: Floats) -> Floats:
    """With the two largest at most twice the third, so that no blunder outweighs the rest."""
    return np.minimum(sizes, 2 * np.sort(sizes)[-3:][0]) if sizes.size else sizes


def some_subjects(table: Floats) -> Floats:
    """A few thousand at even places, which are enough to show any lattice."""
    return table[:: len(table) // 2000 | 1]


def distinct(table: Floats) -> tuple[Floats, Floats]:
    """The distinct readings, and how many there are of each."""
    values, counts = np.unique(table[~np.isnan(table)], return_counts=True)
    return values, counts.astype(np.float64)


def some_values(table: Floats) -> Floats:
    """The distinct readings of `some_subjects`."""
    some = some_subjects(table)
    return np.unique(some[~np.isnan(some)])


def _thin(chosen: Mask, share: float, count: Indices, weights: Floats | None) -> None:
    """Leaves this share of the chosen subjects, evenly by weight and number of readings."""
    rows = np.flatnonzero(chosen if weights is None else chosen & (weights > 0))
    rows = rows[np.lexsort([count[rows]] if weights is None else [weights[rows], count[rows]])]
    chosen[rows] = np.diff(np.floor(share * JUST_OVER * np.arange(len(rows) + 1))) > 0


class Readings:
    """Subjects by readings, on the working scale, with NaN for missing cells.

    Of the subjects whose readings are all zero, the share `exact_zeros` say nothing of the error.
    Nor do those whose sampling weight is zero.
    """

    def __init__(
        self, table: Floats, exact_zeros: float = 0.0, sampling_weights: Floats | None = None
    ) -> None:
        # Sums over a few columns are several times faster if each column is contiguous.
        table = np.asfortranarray(table)
        self.table, self.exact_zeros = read_only(table), exact_zeros
        missing, self.count = np.isnan(table), np.full(len(table), table.shape[1])
        if missing.any():
            self.count -= missing.sum(axis=1)
        # Averaging the offsets from one reading leaves equal readings exactly equal to their mean.
        largest = np.fmax.reduce(table, axis=1)
        work = table - largest[:, None]
        work[missing] = 0.0
        self.mean = work.sum(axis=1)
        np.divide(self.mean, self.count, out=self.mean, where=self.count > 0)
        self.mean += largest
        informative = self.count > 1
        #: The subjects that are taken for exact zeros.
        self.exact = np.zeros(len(table), bool)
        if exact_zeros:
            self.exact = (largest == 0) & (self.mean == 0)
            _thin(self.exact, exact_zeros, self.count, sampling_weights)
            informative &= ~self.exact
        #: None unless they differ among the repeated subjects, and leave enough of those.
        self.sampling_weights = _usable(sampling_weights, informative)
        if self.sampling_weights is not None:
            informative &= self.sampling_weights > 0
        #: The subjects that inform on the error.
        self.repeated = np.flatnonzero(informative)
        if len(self.repeated) < FEWEST_REPEATED:
            raise ValueError(
                f"Too few subjects have two or more readings ({len(self.repeated)}), so the error "
                "cannot be estimated. Rows must be subjects and columns readings, or, in a long "
                "table, subject= must repeat its labels."
            )
        np.abs(np.subtract(table, self.mean[:, None], out=work), out=work)
        work[missing] = 0.0
        usual = without_blunders(self.of_repeated(work.max(axis=1)), self._size)
        self.blunders = int(np.count_nonzero(~usual))
        if self.blunders:
            work[self.repeated[~usual]], self.repeated = 0.0, self.repeated[usual]
        #: Their sums of squares, degrees of freedom and effective weights.
        self.squares = self.of_repeated(np.square(work, out=work).sum(axis=1))
        self.freedom = self.of_repeated(self.count) - 1
        given = self.sampling_weights
        self.weights = (
            np.ones(len(self.repeated)) if given is None else effective(given[self.repeated])
        )
        #: The effective degrees of freedom, and the pooled sd of one reading.
        self.total_freedom = float(self.weights @ self.freedom)
        self.sd = math.sqrt(self.weights @ self.squares / self.total_freedom)

    def of_repeated(self, values: Any) -> Any:
        """From a row for each subject, those of the subjects that inform on the error."""
        return values if len(self.repeated) == len(values) else values[self.repeated]

    def with_table(self, table: Floats) -> "Readings":
        return Readings(table, self.exact_zeros, self.sampling_weights)

    @property
    def _size(self) -> float:
        """The magnitude of the readings, which sets their float noise."""
        return float(np.median(np.abs(self.mean[self.repeated[self._some]])))

    @property
    def _some(self) -> slice:
        return slice(None, None, len(self.repeated) // _SCREENED + 1)

    def differences(self) -> tuple[Floats, Floats | None]:
        """Between pairs of readings of one subject, with their weights if those differ."""
        rows = packed(self.of_repeated(self.table)).T
        lags = range(1, min(len(rows), _FARTHEST_PAIR + 1))
        pairs = np.concatenate([rows[lag:] - rows[:-lag] for lag in lags])
        seen = ~np.isnan(pairs)
        if self.sampling_weights is None:
            return pairs.ravel() if seen.all() else pairs[seen], None
        return pairs[seen], np.broadcast_to(self.weights, pairs.shape)[seen]

    @property
    def tied_share(self) -> float:
        """Of the pairs of a subject's neighbouring readings, the share that are equal."""
        gaps = np.abs(np.diff(packed(self.table[self.repeated[self._some]]), axis=1))
        pairs = int(np.count_nonzero(~np.isnan(gaps)))
        return int(np.count_nonzero(gaps <= 1e-6 * self.sd)) / max(pairs, 1)

    @cached_property
    def _level_runs(self) -> tuple[Indices, Indices]:
        return _runs(self.of_repeated(self.mean))

    def by_level(self, groups: int) -> tuple[Floats, Floats]:
        """The mean level and the pooled sd in equal groups of subjects, from low to high."""
        order, run = self._level_runs
        sizes = [len(part) for part in np.array_split(order, groups)]
        starts = np.cumsum([0, *sizes[:-1]])
        # Subjects who tie count alike, on whichever side of a group's edge they fall.
        edges = np.append(starts, len(order))
        around = np.union1d(run[run.searchsorted(edges)], run[run.searchsorted(edges, "right") - 1])
        squares, freedom = (
            np.diff(np.interp(edges, around, np.append(0.0, sums.cumsum())))
            for each in (self.squares, self.freedom)
            for sums in [np.add.reduceat((self.weights * each)[order], around[:-1])]
        )
        levels = np.add.reduceat(self.of_repeated(self.mean)[order], starts) / sizes
        return levels, np.sqrt(squares / freedom)

    @cached_property
    def trend(self) -> tuple[float, float]:
        """Spearman's correlation of a subject's spread with their level, and its p-value."""
        from scipy.special import stdtr

        level = _centred_ranks(*self._level_runs)
        # Spreads carry the float noise of the readings, which are far larger.
        spread = _centred_ranks(*_runs(np.sqrt(self.squares / self.freedom) + self._size))
        if not (scale := math.sqrt((level @ level) * (spread @ spread))):
            return 0.0, 1.0
        r, freedom = float(level @ spread) / scale, len(level) - 2
        return r, float(2 * stdtr(freedom, -abs(r) * math.sqrt(freedom / max(1 - r * r, 1e-300))))

    def varies_with_level(self) -> bool:
        """Whether the spread clearly and noticeably goes with the subjects' means.

        Either the error changes with the level, or it is skewed. A symmetric error of constant
        size has neither of these covariances, however heavy its tails.
        """
        if not self.sd:
            return False
        if len(self.repeated) > _SCREENED:
            screened = self._trends(self._some)
            if all(size + 2 * _CLEAR * se < noticeable for size, se, noticeable in screened):
                return False
        trends = self._trends(slice(None))
        return any(size > max(_CLEAR * se, noticeable) for size, se, noticeable in trends)

    def _trends(self, rows: slice) -> list[tuple[float, float, float]]:
        """The slope and the bend: their sizes, standard errors, and least sizes that matter."""
        level, freedom = self.mean[self.repeated[rows]], self.freedom[rows]
        # Levels are clipped well past their bulk, so that a wild one cannot hide a trend.
        rank = len(level) // 50 + 1
        low, high = np.partition(level, [rank, -1 - rank])[[rank, -1 - rank]]
        level = level.clip(low - (high - low) / 2, high + (high - low) / 2) / self.sd
        root_n = math.sqrt(self.weights[rows].sum())
        share = self.weights[rows] / root_n**2

        def centred(values: Floats) -> tuple[float, float]:
            """In place. The mean and the sd."""
            values -= (mean := float(share @ values))
            return mean, math.sqrt(share @ values**2)

        level_sd, variance = centred(level)[1], self.squares[rows] / freedom / self.sd**2
        usual, scatter = centred(spread := np.sqrt(variance))
        slope = float(share @ (level * spread)) / (level_sd or math.inf)
        # A valley has no slope. This estimates X squared, less the noise that shares the spread's.
        centred(square := level**2 - variance / (freedom + 1))
        bend, noise = centred((variance - 1) * square + 2 / ((freedom + 1) * freedom))
        finer = max(len(self.repeated) / _MANY_SUBJECTS, 1.0) ** 0.25
        return [
            (abs(slope), scatter / root_n, _NOTICEABLE_SLOPE * usual / finer),
            (abs(bend), noise / root_n, 2 * _NOTICEABLE_BEND * level_sd**2),
        ]


def _usable(weights: Floats | None, informative: Mask) -> Floats | None:
    if weights is None or not informative.any() or not np.ptp(weights[informative]):
        return None
    return weights if effective(weights[informative]).sum() > _FEWEST_WEIGHTED else None


def _runs(values: Floats) -> tuple[Indices, Indices]:
    """The order that sorts them, and the bounds of the runs of ties in that order."""
    order = np.argsort(values)
    return order, np.flatnonzero(np.concatenate([[True], rises(values[order]), [True]]))


def _centred_ranks(order: Indices, run: Indices) -> Floats:
    ranks = np.empty(len(order))
    ranks[order] = ((run[1:] + run[:-1] - len(order)) / 2).repeat(np.diff(run))
    return ranks

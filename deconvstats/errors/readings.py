"""A table of repeated readings, and what its spread within subjects shows."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, read_only
from deconvstats._data.ties import rises, run_means, run_numbers
from deconvstats.errors.stable_cf import without_blunders

FEWEST_REPEATED = 3
#: Weights that leave fewer repeated subjects in effect would add more noise than they remove bias.
_FEWEST_WEIGHTED = 9.5
# With many readings per subject, pairs this many columns apart add nothing.
_FARTHEST_PAIR = 8
#: Standard errors that make a change of the error clear. A false alarm costs only time.
_CLEAR = 3.0
#: Smaller changes move a share by well under 0.01: that of the log sd per sd of the level, and
#: that of the variance per squared sd of the level.
_NOTICEABLE_SLOPE, _NOTICEABLE_BEND = 0.04, 0.06


def effective(weights: Floats) -> Floats:
    """Scaled to sum to Kish's effective number, so that they count as frequencies do."""
    weights = weights / weights.max()
    return np.asarray(weights * (weights.sum() / (weights @ weights)))


def packed(table: Floats) -> Floats:
    """With each subject's missing cells last."""
    if not (missing := np.isnan(table)).any():
        return table
    return np.take_along_axis(table, np.argsort(missing, axis=1, kind="stable"), axis=1)


class Readings:
    """Subjects by readings, on the working scale, with NaN for missing cells.

    With `exact_zeros`, subjects whose readings are all zero say nothing of the error. Nor do those
    whose sampling weight is zero.
    """

    def __init__(
        self, table: Floats, exact_zeros: bool = False, sampling_weights: Floats | None = None
    ) -> None:
        # Sums over a few columns are several times faster if each column is contiguous.
        table = np.asfortranarray(table)
        self.table, self.exact_zeros = read_only(table), exact_zeros
        missing = np.isnan(table)
        self.count = table.shape[1] - missing.sum(axis=1)
        # Averaging the offsets from one reading leaves equal readings exactly equal to their mean.
        largest = np.fmax.reduce(table, axis=1)
        work = table - largest[:, None]
        work[missing] = 0.0
        self.mean = largest + work.sum(axis=1) / np.maximum(self.count, 1)
        informative = self.count > 1
        if exact_zeros:
            informative &= (largest != 0) | (self.mean != 0)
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
        some = self.repeated[:: len(self.repeated) // 10_000 + 1]
        return float(np.median(np.abs(self.mean[some])))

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
        gaps = np.abs(np.diff(packed(self.of_repeated(self.table)), axis=1))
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
        squares, freedom = (
            np.add.reduceat(run_means(run, (self.weights * each)[order]), starts)
            for each in (self.squares, self.freedom)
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
        # Levels are clipped well past their bulk, so that a wild one cannot hide a trend.
        level = np.array(self.of_repeated(self.mean))
        rank = len(level) // 50 + 1
        level.partition(rank)
        low = level[rank]
        level.partition(-1 - rank)
        high = level[-1 - rank]
        self.of_repeated(self.mean).clip(low - (high - low) / 2, high + (high - low) / 2, out=level)
        level /= self.sd
        root_n = math.sqrt(self.weights.sum())
        share = self.weights / root_n**2

        def centred(values: Floats) -> tuple[float, float]:
            """In place. The mean and the sd."""
            values -= (mean := float(share @ values))
            return mean, math.sqrt(np.einsum("i,i,i", share, values, values))

        level_sd, variance = centred(level)[1], self.squares / self.freedom
        variance /= self.sd**2
        usual, scatter = centred(spread := np.sqrt(variance))
        slope = float(np.einsum("i,i,i", share, level, spread)) / (level_sd or math.inf)
        if abs(slope) > max(_CLEAR * scatter / root_n, _NOTICEABLE_SLOPE * usual):
            return True
        # A valley has no slope. This estimates X squared, less the noise that shares the spread's.
        count = self.freedom + 1.0
        products = np.square(level, out=level)
        products -= np.divide(variance, count, out=spread)
        centred(products)
        products *= np.subtract(variance, 1, out=spread)
        products += np.divide(2, np.multiply(count, self.freedom, out=count), out=count)
        bend, scatter = centred(products)
        return abs(bend) > max(_CLEAR * scatter / root_n, 2 * _NOTICEABLE_BEND * level_sd**2)


def _usable(weights: Floats | None, informative: Mask) -> Floats | None:
    if weights is None or not informative.any() or not np.ptp(weights[informative]):
        return None
    return weights if effective(weights[informative]).sum() > _FEWEST_WEIGHTED else None


def _runs(values: Floats) -> tuple[Indices, Indices]:
    """The order that sorts them, and each sorted value's run of ties."""
    order = np.argsort(values)
    return order, run_numbers(rises(values[order]))


def _centred_ranks(order: Indices, run: Indices) -> Floats:
    ranks = np.empty(len(order))
    ranks[order] = run_means(run, np.arange(len(order), dtype=float) - (len(order) - 1) / 2)
    return ranks

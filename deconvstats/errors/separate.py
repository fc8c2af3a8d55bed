"""The errors of subjects' means where no one sd will do, as when their sds span many orders.

Two readings are enough. Whether a subject is noisy or one reading is wild, the mean is about as far
off as the readings are apart. But a noisy subject's may agree by chance, so each error stays a
mixture of normals. No t distribution has both its narrow middle and its far tail.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Indices, chunks, read_only
from deconvstats._data.ties import row_order
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.precision import NOTICEABLE, mixing_shares
from deconvstats.errors.readings import Readings

#: Fewer repeated subjects cannot show a distribution of sds. It is fitted to at most the second.
_FEWEST, _MOST = 20, 5000
#: One sd wastes much of the data if the subjects' variances vary by this many times their mean,
#: and it makes up this share of the variance of their means.
_UNEVEN, _LARGE = 1.0, 0.3
#: The first must be this large if the error may covary with another, which only one sd allows for.
_UNEVEN_IF_PAIRED = 2.0
#: The steps in log sd between a mixture's normals, and between the rows that share a mixture.
_RUNG, _POOLED = 0.5, 0.25
#: The least sd is this quantile of the subjects' own, since some readings agree by chance.
_LEAST = 0.1
#: The largest is this far above theirs, in logs.
_BEYOND = 4.0


class SeparateErrors(ErrorModel, saved_as="SeparateErrors"):
    """Mixtures of normals. A row's `sd` is the geometric mean of theirs.

    Rows whose log sds lie between the same two `cuts` have the same line of `shares`, for normals
    whose sds are their own times `ratios`.
    """

    frequency_limit = math.inf
    _cuts: Floats
    _ratios: Floats
    _shares: Floats

    def __init__(self, sd: Floats, cuts: Floats, ratios: Floats, shares: Floats) -> None:
        self._set(_sd=sd, _cuts=cuts, _ratios=ratios, _shares=shares)

    @property
    def variance(self) -> Floats:
        return self._mean(np.square, self.sd)

    def cf_given(self, t: Floats, sd: float | Floats) -> Floats:
        return self._mean(lambda s: np.exp(-((t * s) ** 2) / 2), sd)

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return self._mean(lambda s: np.exp(-((u / s) ** 2) / 2) / s, sd) / math.sqrt(2 * math.pi)

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        from scipy.special import ndtr

        return self._mean(lambda s: ndtr(u / s), sd)

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        below = self._shares.cumsum(axis=1)[self._line(sd), :-1]
        rung = (rng.random(sd.shape)[..., None] > below).sum(axis=-1)
        return np.asarray(rng.normal(0.0, sd * self._ratios[rung]))

    def _line(self, sd: float | Floats) -> Indices:
        return np.asarray(self._cuts.searchsorted(np.log(sd)))

    def _mean(self, function: Callable[[Floats], Floats], sd: float | Floats) -> Floats:
        line, rungs = self._line(sd), zip(self._ratios, self._shares.T, strict=True)
        return np.asarray(sum(shares[line] * function(sd * ratio) for ratio, shares in rungs))

    def rowless_state(self) -> dict[str, Any]:
        tables = {"_cuts": self._cuts, "_ratios": self._ratios, "_shares": self._shares}
        return super().rowless_state() | tables

    def saved_state(self) -> dict[str, Any]:
        return {"sd": self._sd, "cuts": self._cuts, "ratios": self._ratios, "shares": self._shares}


def separate_errors(
    readings: Readings, needed: bool, paired: bool = False
) -> SeparateErrors | None:
    """None if one sd will do, or if they are `needed` but hardly differ.

    The distribution of the subjects' sds is fitted freely. Readings are `paired` if another
    covariate's were taken on the same occasions.
    """
    freedom = (readings.count - 1).clip(0)
    squares = np.nansum((readings.table - readings.mean[:, None]) ** 2, axis=1)
    rows = np.flatnonzero(freedom)
    if len(rows) < _FEWEST or not (pooled := squares.sum() / freedom.sum()):
        return None
    squares /= pooled
    variation = squares @ squares / (freedom @ (freedom + 2)) - 1
    seen = readings.count > 0
    large = pooled * np.mean(1 / readings.count[seen]) > _LARGE * readings.mean[seen].var()
    uneven = _UNEVEN_IF_PAIRED if paired else _UNEVEN
    if variation < (NOTICEABLE if needed else uneven if large else math.inf) ** 2:
        return None
    spread = np.sqrt(squares[rows] / freedom[rows])
    # Rounded readings tie, which says only that the sd is below the step.
    step = np.min(spread, where=spread > 1e-12, initial=1.0)
    low = math.log(max(np.quantile(spread, _LEAST), step / 2))
    high = math.log(spread.max())
    ladder = np.arange(low, high + _BEYOND, _RUNG / 2)

    def likelihood(rows: slice | Indices) -> Floats:
        log = -squares[rows, None] * np.exp(-2 * ladder) / 2 - freedom[rows, None] * ladder
        return np.asarray(np.exp(log - log.max(axis=1, keepdims=True)))

    # The noisiest subject is among those that are fitted.
    order = rows[row_order(spread, freedom[rows].astype(np.float64))]
    prior = mixing_shares(likelihood(order[:: -(len(rows) // _MOST + 1)]))[0]
    # One more subject's worth lies beyond the noisiest, as a subject who was read once may.
    beyond = np.exp(high - ladder) * (ladder > high)
    prior += beyond / beyond.sum() / len(rows)

    def posterior(rows: slice) -> Floats:
        joint = likelihood(rows) * prior
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    parts = list(chunks(len(squares), len(ladder)))
    middle = np.concatenate([posterior(part) @ ladder for part in parts])
    log_sd = middle + np.log(pooled / (freedom + 1)) / 2
    levels, line = np.unique(np.floor((log_sd - log_sd.min()) / _POOLED), return_inverse=True)
    reach = math.ceil(np.ptp(ladder) / _RUNG) + 1
    ratios = np.exp(_RUNG * np.arange(-reach, reach + 1))
    shares = np.zeros(len(levels) * len(ratios))
    for part in parts:
        # Each sd is shared between two rungs, so as to keep its variance.
        place = np.interp(np.exp(2 * (ladder - middle[part, None])), ratios**2, range(len(ratios)))
        slots, mass = place.astype(np.intp) + len(ratios) * line[part, None], posterior(part)
        for slot, share in ((slots, 1 - place % 1), (slots + 1, place % 1)):
            shares += np.bincount(slot.ravel(), (mass * share).ravel(), len(shares))
    table = shares.reshape(len(levels), -1) / np.bincount(line)[:, None]
    used = table.max(axis=0) > 1e-12
    cuts = log_sd.min() + _POOLED * (levels[1:] + levels[:-1] + 1) / 2
    return SeparateErrors(read_only(np.exp(log_sd)), cuts, ratios[used], table[:, used])

"""Piles of equal values, and the limits that give some of them."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._io.storage import Savable

# X can lie this many error sds past a limit and still give values inside it.
TAIL_SDS = 4.0


@dataclass(frozen=True)
class Pile(Savable, saved_as="Pile"):
    """A working value, and the share of all rows that were set to it."""

    value: float
    share: float


@dataclass(frozen=True)
class Limit(Savable, saved_as="Limit"):
    """For a `share` of the rows, a value at or past `at` is replaced by that of the pile."""

    at: float
    share: float
    pile: Pile


def with_open_end(limits: tuple[Limit, ...], side: int) -> tuple[Limit, ...]:
    """With an open end for the rows that have none of these limits."""
    left, end = 1 - sum(limit.share for limit in limits), side * math.inf
    return limits if left < 1e-9 else (*limits, Limit(end, left, Pile(end, 0.0)))


def normal_tail(
    share: float, inside: float, reach: float, rows: float, sd: float
) -> tuple[Floats, Floats]:
    """Depths past a limit, and their shares of its pile, as a normal tail would give them.

    `inside` is the share of the rows that are not censored, and their median is `reach` away.
    """
    normal, share = NormalDist(), min(share, 1 - inside)
    start = normal.inv_cdf(share)
    unit = reach / (normal.inv_cdf(share + inside / 2) - start)
    scores = even(start, normal.inv_cdf(share / (2 + 2 * rows)), 65)
    parts = -np.diff([normal.cdf(score) for score in scores])
    depths = start - scores[1:]
    return depths * max(unit, TAIL_SDS * sd / depths[-1]), parts / parts.sum()

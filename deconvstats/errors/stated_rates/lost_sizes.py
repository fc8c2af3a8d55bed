"""The sizes behind rates of zero, or shares of one, whose sd of zero does not show them.

The other rows show which sizes there are, and how often each gives no event. So the lost ones are
estimated with the distribution of X, by expectation and maximisation. X may trend with the size.
"""

import math

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats.errors.count_base import Counts

#: X has so many levels, and sizes within this step in the log are alike.
_LEVELS, _RUNG = 30, 0.12
#: Larger rows count as having this many events at the mean rate, which the levels can resolve.
_MOST_EVENTS = 30.0
#: Events, or failures, are alike within this step in twice their root, whose sd is one.
_COUNT_STEP = 0.25
#: The trend is in the log rate, or the log odds, for each unit of log size. Its prior has this sd.
_TREND_SD, _STEEPEST = 0.3, 1.0
#: Stopping here keeps a free shape smooth, and shows the trend. A narrow normal takes longer.
_ROUNDS, _NORMAL_ROUNDS = 60, 200
#: X is normal in the log, or the log odds, unless a free shape gains this log likelihood. That
#: would put a chance excess of the lost rows into an atom, and give them too large sizes.
_FREE_GAIN = 7.0
#: The start comes from so many rounds without the lost rows, and no level has less mass than this.
_FIRST_ROUNDS, _LEAST_START = 3, 1e-4


def lost_sizes(
    error: Counts, rates: Floats, size: Floats, weights: Floats, lost: Floats
) -> tuple[Floats, Floats]:
    """Sizes in order, and their shares among the rows at each limit.

    The known rows have `rates`, `size` and `weights`. The others weigh `lost` at each limit.
    """
    from scipy.optimize import fminbound

    top, mean = error.limits[1], float(np.average(rates, weights=weights))
    largest, unit = _MOST_EVENTS / min(mean, top - mean), weights.sum() / (weights @ weights)
    # Halfway between rungs lie no ratios of whole numbers, which float noise could move.
    rung = np.unique(np.rint(np.log(size / size.min()) / _RUNG), return_inverse=True)[1]
    roots = np.rint(2 * np.sqrt(error.room(rates) * np.minimum(size, largest)) / _COUNT_STEP)
    roots *= np.where(rates > 0.5001 * top, -1, 1)
    cell = np.unique(rung + (rung.max() + 1) * roots, return_inverse=True)[1]
    rungs = np.rint(_means(cell, rung, weights)).astype(np.intp)
    rates, rows = _means(cell, rates, weights), unit * np.bincount(cell, weights)
    own_size, sizes = _means(cell, size, weights), error.usual_size(_means(rung, size, weights))
    seen = start = np.asarray(np.bincount(rungs, rows), np.float64)
    if top < math.inf:
        # A single trial is always at a limit, so no known row has that size. Pairs often are too.
        start = np.append(1 + 2 * seen[sizes * top < 2.5].sum(), seen)
        sizes, seen = np.append(1 / top, sizes), np.append(0.0, seen)
    ends = np.array([0.0, top])[: 1 + (top < math.inf)]
    middle = np.exp(np.average(np.log(own_size), weights=rows))
    reach = np.quantile(rates, [0.0, 0.99], weights=rows, method="inverted_cdf") * [0.2, 1.5]
    low, high = (reach := reach.clip(max=0.999 * top)) / (1 - reach / top)
    odds = np.geomspace(low, high, _LEVELS)

    def chances(w: Floats, size: Floats, trend: float) -> Floats:
        moved = odds * (size[:, None] / middle) ** trend
        x = np.hstack([moved / (1 + moved / top), np.broadcast_to(ends, (len(size), len(ends)))])
        return error.pdf_at(w, x, np.minimum(size, largest)[:, None] ** -0.5) + 1e-100

    def fitted(trend: float, free: bool, rounds: int = _ROUNDS) -> tuple[float, Floats]:
        own = chances(rates[:, None], own_size, trend)
        at_ends = chances(ends[:, None, None], sizes, trend)
        piles = unit * lost[: len(ends)]
        llf, shares = _allotted(own, rows, at_ends, piles, seen, start, free, rounds)
        return (trend / _TREND_SD) ** 2 / 2 - llf, shares

    def best(free: bool) -> float:
        return float(fminbound(lambda t: fitted(t, free)[0], -_STEEPEST, _STEEPEST, xtol=0.003))

    loss, shares = fitted(trend := best(False), False, _NORMAL_ROUNDS)
    if fitted(trend, True)[0] < loss - _FREE_GAIN:
        shares = fitted(best(True), True)[1]
    return sizes, shares[[0, -1]]


def _means(label: Indices, values: Floats | Indices, weights: Floats) -> Floats:
    return np.bincount(label, weights * values) / np.bincount(label, weights)


def _as_normal(mass: Floats) -> Floats:
    """With the same mean and variance over the levels, and no atoms."""
    own, levels = mass[:_LEVELS] / mass[:_LEVELS].sum(), np.arange(_LEVELS)
    squares = (levels - own @ levels) ** 2
    normal = np.exp(-squares / (2 * max(own @ squares, 0.05)))
    return np.append(normal / normal.sum(), 0 * mass[_LEVELS:])


def _allotted(
    own: Floats,
    rows: Floats,
    at_ends: Floats,
    lost: Floats,
    seen: Floats,
    sized: Floats,
    free: bool,
    rounds: int,
) -> tuple[float, Floats]:
    """The log likelihood, and each size's share of the rows that are `lost` at each limit.

    The known `rows` have their `own` chances at each level of X, and are `seen` at each size. Those
    sizes have chances `at_ends`. `sized` is a first guess at all the rows of each size.
    """
    # Single trials and atoms at both limits would look alike. So X starts where the known rows are.
    mass = np.full(own.shape[1], 1 / own.shape[1])
    for _ in range(_FIRST_ROUNDS):
        mass *= rows / (own @ mass) @ own / rows.sum()
    mass = mass + _LEAST_START if free else _as_normal(mass)
    for _ in range(rounds):
        joint = sized[:, None] * at_ends
        shares = joint @ mass
        totals = shares.sum(axis=1)
        mass = mass * (rows / (own @ mass) @ own + lost / totals @ joint.sum(axis=1))
        mass = mass / mass.sum() if free else _as_normal(mass)
        shares /= totals[:, None]
        sized = seen + lost @ shares
    sized = sized / sized.sum()
    llf = rows @ np.log(own @ mass) + lost @ np.log(at_ends @ mass @ sized)
    return float(llf + seen @ np.log(sized + 1e-300)), shares

"""What a pile means: a limit, exact zeros, or rows that were filled in."""

import math
from dataclasses import dataclass, field

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.recording.counts import Ties
from deconvstats._data.recording.gaps import is_inner_code, stands_apart
from deconvstats._data.recording.lattice import Rounding
from deconvstats._data.recording.limits import Limit, Pile
from deconvstats._data.scale import Scale

# In interquartile ranges. The mean that was filled in may have come from other rows.
_NEAR_CENTRE = 0.1
# A pile beside that of a limit, with under this share of its rows, need not be a second limit.
_SLIGHT = 0.1
# A limit over the value that is filled in below it, by the usual conventions.
_FILL_RATIOS = (1.0, math.sqrt(2), 2.0)
# The log likelihood ratio by which a jump in the density shows a limit that only some rows have.
_JUMP = 7.0


@dataclass
class Causes:
    """What the piles are taken for."""

    floors: list[Limit] = field(default_factory=list)
    ceilings: list[Limit] = field(default_factory=list)
    imputed: list[Pile] = field(default_factory=list)
    zeros: Pile | None = None
    spikes: list[Pile] = field(default_factory=list)


def explain(
    ties: Ties, surplus: Floats, rounding: Rounding, scale: Scale, mean: float, median: float
) -> Causes:
    """`mean` and `median` are those of all the working values, censored ones included."""
    causes, plain = Causes(), np.flatnonzero(surplus == 0)
    rest, shares = ties.with_rows(ties.rows - surplus), ties.shares * surplus / ties.rows
    zero = float(scale.forward(np.zeros(1))[0])
    piles = {
        k: Pile(
            zero if abs(ties.working[k] - zero) <= ties.margin else float(ties.working[k]),
            float(shares[k]),
        )
        for k in np.flatnonzero(surplus).tolist()
    }
    causes.zeros = next((p for k, p in piles.items() if p.value == zero and k < plain[-1]), None)
    inner = [k for k in piles if plain[0] < k < plain[-1] and piles[k] is not causes.zeros]
    # Where a limit's pile is large, the mean may lie between it and the other values.
    beside = [
        k
        for k in piles
        if 0 < k < len(surplus) - 1
        and not plain[0] < k < plain[-1]
        and piles[k] is not causes.zeros
        and shares[k] < _SLIGHT * shares[0 if k < plain[0] else -1]
    ]
    for k in inner + beside:
        others = ties.with_rows(np.where(np.arange(len(surplus)) == k, 0, ties.rows))
        # Filling in the mean leaves it as it was.
        before = (mean - piles[k].share * piles[k].value) / (1 - piles[k].share)
        centres = [*_centres(rest, scale), *_centres(others, scale), before, median]
        within = _NEAR_CENTRE * (rest.quantile(0.75) - rest.quantile(0.25))
        within += (rounding.finest(ties.values[[k]]) / scale.slope(ties.working[[k]]))[0] / 2
        code = is_inner_code(ties.values[k])
        if code or np.abs(np.subtract(centres, piles[k].value)).min() <= within:
            causes.imputed.append(piles.pop(k) if k in beside else piles[k])
    inner = [k for k in inner if piles[k] not in causes.imputed]
    for side, limits, edge in ((-1, causes.floors, plain[0]), (1, causes.ceilings, plain[-1])):
        outer = [k for k in piles if side * (k - edge) > 0]
        outer.sort(key=lambda k: -side * k)
        limits += _limits(ties, piles, outer, inner, int(edge), side, rounding, scale)
    causes.spikes = [piles[k] for k in inner]
    return causes


def _centres(ties: Ties, scale: Scale) -> list[float]:
    """The median, and the means on the working scale and in the user's units."""
    means = np.average([ties.working, ties.values], axis=1, weights=ties.shares)
    return [ties.quantile(0.5), means[0], scale.forward(means[1:])[0]]


def _fill_ratio(ties: Ties, pile: int, edge: int) -> float:
    """The convention that puts the limit just below the other values, or zero if none does."""
    first, later = ties.values.take([edge, edge + 5], mode="clip")
    limits = ties.values[pile] * np.array(_FILL_RATIOS)
    fits = (limits <= first + 0.02 * abs(first)) & (first - limits <= 2 * (later - first))
    fits &= limits > 0
    return float(np.max(fits * np.array(_FILL_RATIOS)))


def _limits(
    ties: Ties,
    piles: dict[int, Pile],
    outer: list[int],
    inner: list[int],
    edge: int,
    side: int,
    rounding: Rounding,
    scale: Scale,
) -> list[Limit]:
    """The limits on one side, from the innermost. Their piles are removed from `inner`."""
    ratio = float(bool(outer) and _adjoins(ties, outer[-1], edge, side, rounding))
    if outer and side < 0 and not (ratio and len(outer) == 1):
        ratio = _fill_ratio(ties, outer[0], edge)
    partial = [
        (k, ratio)
        for k in outer[1:]
        if ties.values[k] < ratio * ties.values[outer[0]] and ratio > 1
    ]
    for k in inner.copy():
        ratios = _FILL_RATIOS if side < 0 < ties.values[k] else (1.0,)
        jumps = {r: _jump(ties, k, r * ties.values[k], side, piles) for r in ratios}
        # A limit that is already known makes another, filled in the same way, likely.
        if ratio in jumps:
            jumps[ratio] += _JUMP + 1
        if jumps[best := max(jumps, key=jumps.__getitem__)] > _JUMP:
            partial.append((k, best))
            inner.remove(k)
    limits, left, shares = [], 1.0, ties.shares.copy()
    for k, r in sorted(partial, key=lambda pair: side * pair[1] * ties.values[pair[0]]):
        at = r * ties.values[k : k + 1]
        # Under a filled limit, a value at the limit itself was measured.
        at = scale.forward(at if r == 1 else rounding.cleared(at, side) - rounding.finest(at) / 2)
        share = left * piles[k].share / shares[side * (ties.working - at[0]) >= -ties.margin].sum()
        limits.append(Limit(float(at[0]), min(share, left), piles[k]))
        left, shares[k] = max(left - share, 0.0), shares[k] - piles[k].share
    if last := [k for k in outer if k not in dict(partial)]:
        # Above a gap the limit is not known, but the first value beyond it is a valid one.
        at_pile = ratio <= 1 and _adjoins(ties, last[-1], edge, side, rounding)
        # A zero is filled in wherever the limit is.
        others = ties.rows[last[-1]], ties.working[edge::-side], ties.rows[edge::-side], ratio > 1
        at_pile |= bool(ties.values[last[-1]]) and stands_apart(ties.working[last[-1]], *others)
        pile = Pile(piles[last[-1]].value, sum(piles[k].share for k in last))
        limits.append(Limit(pile.value if at_pile else float(ties.working[edge]), left, pile))
    return limits


def _adjoins(ties: Ties, pile: int, edge: int, side: int, rounding: Rounding) -> bool:
    """Whether the gap between a pile and the other values would have held only a few rows."""
    x, rows = ties.values[edge::-side][:10], ties.rows[edge::-side][:10].sum()
    low, high = np.sort([ties.values[pile], x[0]])[:, None]
    gap = rounding.catchment_between(rounding.cleared(low), rounding.cleared(high, -1))[0]
    return bool(gap * rows <= 6 * (np.ptp(x) + rounding.finest(x)[0]))


def _jump(ties: Ties, pile: int, limit: float, side: int, piles: dict[int, Pile]) -> float:
    """The log likelihood ratio that the pile's rows are missing from just beyond this limit."""
    distance, rows = side * (ties.values - limit), ties.rows.copy()
    seen = 1 - ties.rows[pile] / rows[distance >= 0].sum()
    rows[list(piles)] = 0
    if not rows[distance > 0].any() or not rows[distance < 0].any():
        return -math.inf
    # A window that is short enough for the density to be nearly flat.
    order = np.argsort(np.abs(distance), kind="stable")
    count = min(rows.sum() / 5, 3 * rows.sum() ** 0.6)
    width = min(
        abs(distance[order[rows[order].cumsum().searchsorted(count)]]), distance[rows > 0].max()
    )
    near = np.abs(distance) <= 1.001 * width
    beyond, within = rows[near & (distance > 0)].sum(), rows[near & (distance < 0)].sum()
    return float(beyond * math.log(seen + 1e-9) + (beyond + within) * math.log(2 / (1 + seen)))

"""Finds the lattices that values were rounded to, and their shares, from the counts."""

import math
from collections.abc import Iterator

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.recording.counts import Ties
from deconvstats._data.recording.lattice import Lattice, Rounding
from deconvstats._data.recording.seeds import SLACK, suggested
from deconvstats._data.recording.shares import LEAST_EXCESS, with_shares

# A lattice that holds this share of the rows needs no other evidence.
_NEARLY_ALL = 0.9
# If it has only two points, no more than this share may lie off it.
_OFF_TWO = 0.02
# Heaps fall on these multiples of a step: even numbers, fives, tens, dozens, quarter hours.
_MULTIPLES = (2, 3, 4, 5, 6, 10, 12, 15)
# Finer readings, and means of a few, fall on these fractions of it.
_FRACTIONS = (2, 3, 4, 5, 10)
# Standard errors by which heaps must stand out. Some hundred lattices are tried.
_SIGNIFICANT = 4.5
# The chance of a value off a lattice, against that of a value on the finest.
_OFF_LATTICE = 0.1
_MOST_LATTICES = 6


def find_rounding(ties: Ties, known: Rounding) -> Rounding:
    """Adds to the known lattices, one at a time, while the counts call for another."""
    if len(ties.rows) < 2:
        return known
    seeds = suggested(ties)
    if not known.lattices:
        whole = [seed for seed in seeds if _holds_nearly_all(seed, ties)]
        if whole:
            best = max(whole, key=lambda seed: _coarseness(seed, whole, ties))
            known = known.with_lattice(_tightened(best, ties))
    rounding = with_shares(known, ties)
    # Heaps keep to significant digits, rather than to a step, only if the data span decades.
    low, high = np.abs(
        ties.values[ties.working.searchsorted([ties.quantile(q) for q in (0.1, 0.9)])]
    )
    exact = [
        seed
        for seed in seeds
        if (high > 5 * low if seed.digits else seed.slack <= 2 * SLACK * seed.step)
    ]
    for _ in range(_MOST_LATTICES - len(rounding.lattices)):
        promising = _promising([*exact, *_relatives(rounding, ties)], rounding, ties)
        # Within one decade a step and significant digits agree, and a step is far more usual.
        promising.sort(key=lambda lattice: bool(lattice.digits))
        found = next((new for new in promising if _stands_out(new, rounding, ties)), None)
        if found is None:
            break
        rounding = with_shares(rounding.with_lattice(found), ties)
    return rounding


def _holds_nearly_all(lattice: Lattice, ties: Ties) -> bool:
    held = lattice.holds(ties.values)
    # Piles may lie off it: at each end, and one inside.
    off = ties.rows * ~held
    piles = off * (off >= 3)
    excused = piles[0] + piles[-1] + (held.sum() > 2) * piles[1:-1].max(initial=0)
    rows, stray = ties.rows[held], off.sum() - excused
    # Any two values lie on some lattice.
    if len(rows) <= 2:
        return bool(stray <= _OFF_TWO * (rows.sum() + stray) and rows.min(initial=2) > 1)
    one_row = 1.0 if len(rows) > 3 else 0.0
    return bool(stray <= max((1 - _NEARLY_ALL) * (rows.sum() + stray) + 1e-9, one_row))


def _coarseness(lattice: Lattice, rivals: list[Lattice], ties: Ties) -> float:
    """A log likelihood in which no value counts for many rows, less a price for digits."""
    finest = min(rival.step for rival in rivals)
    chance = np.where(lattice.holds(ties.values), lattice.steps(ties.values) / finest, _OFF_LATTICE)
    price = _SIGNIFICANT**2 / 2 * bool(lattice.digits)
    rows = ties.rows.clip(0, 3)
    rows[[0, -1]] = 1  # A pile at an end may be filled in.
    return round(float(rows @ np.log(chance)) - price, 3)


def _tightened(lattice: Lattice, ties: Ties) -> Lattice:
    """With less slack if just one value uses it: a mean that was filled in can lie that close."""
    x = ties.values[lattice.holds(ties.values)]
    number = np.rint((x - lattice.origin) / lattice.step)
    apart = np.diff(number) > 0
    if lattice.digits or len(x) < 6 or np.sum(~apart) != 1:
        return lattice
    step = float(np.median(np.diff(x)[apart] / np.diff(number)[apart]))
    tight = Lattice(step, float(np.median(x - number * step)), SLACK**2 * step)
    return tight if np.sum(~tight.holds(x)) == 1 else lattice


def _relatives(rounding: Rounding, ties: Ties) -> Iterator[Lattice]:
    """Multiples of the known steps, at their commonest residue, and fractions of them."""
    for lattice in rounding.lattices:
        if lattice.digits:
            continue
        held, step = lattice.holds(ties.values), lattice.step
        number = np.rint((ties.values[held] - lattice.origin) / step).clip(-1e15, 1e15).astype(int)
        for multiple in _MULTIPLES:
            residue = int(np.argmax(np.bincount(number % multiple, ties.rows[held], 1)))
            yield Lattice(step * multiple, lattice.origin + residue * step, lattice.slack)
        if rounding.unrounded and lattice.slack <= 0.01 * step:
            for fraction in _FRACTIONS:
                yield Lattice(step / fraction, lattice.origin, lattice.slack / fraction)


def _promising(candidates: list[Lattice], rounding: Rounding, ties: Ties) -> list[Lattice]:
    """The few with the largest score statistic for a share above zero."""
    if not candidates or len(ties.rows) < 3:
        return []
    x, tiny = ties.values, SLACK * min(lattice.step for lattice in candidates)
    ratio = np.array([lattice.steps(x) * lattice.holds(x) for lattice in candidates])
    ratio = ratio / np.maximum(rounding.catchment(x), tiny) - 1
    # No point counts for more than the third, or any lattice through a pile would score well.
    terms = ratio * ties.rows
    terms = np.minimum(terms, np.partition(terms, -3, axis=1)[:, -3:-2].clip(0))
    score = np.round(terms.sum(axis=1) / np.sqrt((terms * ratio).sum(axis=1) + 1), 3)
    # Several routes lead to the same lattice, and so to the same score.
    best = np.unique(-score, return_index=True)[1][:6]
    full = np.round(ratio[best] @ ties.rows / np.sqrt(ratio[best] ** 2 @ ties.rows + 1), 3)
    best = best[np.argsort(-full, kind="stable")]
    return [candidates[k] for k in best if score[k] > _SIGNIFICANT / 2]


def _stands_out(lattice: Lattice, rounding: Rounding, ties: Ties) -> bool:
    """Whether its points hold more rows than their neighbours imply, all along the data."""
    held = lattice.holds(ties.values)
    x, rows = ties.values[held], ties.rows[held]
    own, steps = rounding.catchment(x), lattice.steps(x)

    def implied(radius: Floats) -> tuple[Floats, Floats]:
        radius = np.maximum(radius, 1.47 * rounding.finest(x))
        around = ties.rows_between(x - radius, x + radius) - rows
        ratio = own / np.maximum(
            rounding.catchment_between(x - radius, x + radius) - own, 0.1 * own + 1e-300
        )
        return np.maximum(ratio * around, 1e-9), ratio

    (wide, wide_ratio), (close, close_ratio) = implied(0.497 * steps), implied(0.1 * steps)
    # Only points with a row are seen.
    excess = rows - wide / -np.expm1(-wide)
    before, cell, after = (
        ties.rows_between(x + (k - 0.503) * steps, x + (k + 0.497) * steps) for k in (-1, 0, 1)
    )
    # Piles are no lattice: any two, or those where the data break off and one more.
    ends = np.isin(x, ties.values[[0, -1]]) | ((before * after == 0) & (rows > 0.05 * rows.sum()))
    rest = np.argsort(np.where(ends, np.inf, excess), kind="stable")[: -max(2, ends.sum() + 1)]
    total = excess[rest].sum()
    covered, heaped, everyone = cell[excess > 0].sum(), rows[excess > 0].sum(), ties.rows.sum()
    shoulders = (close - wide).sum() - 2 * math.sqrt(wide @ np.abs(close_ratio - wide_ratio))
    return bool(
        total > _SIGNIFICANT * math.sqrt(wide[rest] @ (1 + wide_ratio[rest]) + max(total, 1) / 4)
        and total > LEAST_EXCESS * wide[rest].sum()
        and (covered >= 0.75 * everyone or covered - heaped >= 0.4 * (everyone - rows.sum()))
        # Nor are evenly spaced peaks of X. They have shoulders, or nothing between them.
        and shoulders < min(0.2 * excess.sum(), 0.4 * wide.sum())
        and rows @ (before + after) > 0.4 * rows @ cell
    )

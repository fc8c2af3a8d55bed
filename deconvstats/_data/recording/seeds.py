"""Lattices that the values suggest, for the counts to judge."""

import math
from collections.abc import Iterator

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.recording.counts import Ties
from deconvstats._data.recording.lattice import Lattice

# The slack of a lattice, in steps. It covers float32, and an exact value is seldom within it.
SLACK = 1e-3
# Fewer values lie near some lattice by chance. Without one, these few would pass for piles.
_FEWEST_POINTS = 4
# In steps. With more slack, a lattice would hold nearly any value.
_MOST_SLACK = 0.4


def suggested(ties: Ties) -> list[Lattice]:
    return [seed for seed in dict.fromkeys(_from_gaps(ties)) if _one_value_a_point(seed, ties)]


def _from_gaps(ties: Ties) -> Iterator[Lattice]:
    """From the gaps between the commonest values, and from significant digits."""
    ranked = np.sort(ties.rows)[::-1]
    for least in sorted({*ranked.take([3, 11, 39], mode="clip").clip(2).tolist(), 2.0, 1.0}):
        common = ties.rows >= least
        x, rows = ties.values[common], ties.rows[common]
        if len(x) < 2:
            continue
        gaps = np.sort(np.diff(x))
        # Among a few values, one pile off the lattice spoils any quantile of the gaps.
        guesses = gaps[[len(gaps) // 20, (len(gaps) - 1) // 2]] if len(x) > 8 else np.unique(gaps)
        found = [_through(x, rows, guess) for guess in guesses.tolist() if guess > 0]
        yield from found
        # The end values may be limits, which need lie on no lattice.
        off = [np.sum(~seed.holds(x[1:-1])) for seed in found if seed.step > 0.7 * np.median(gaps)]
        if least > 1 and len(x) >= _FEWEST_POINTS and min(off, default=0) > 0.1 * len(x):
            yield from _converted(x, ties)
    if (ties.values != 0).any():
        size = np.abs(ties.values[ties.values != 0])
        for digits in (1, 2, 3):
            step = 10.0 ** (math.floor(math.log10(size.min()) + 1e-6) + 1 - digits)
            # Within one decade, significant digits are an ordinary step.
            if step * 10**digits < size.max() < 1e9 * step:
                yield Lattice(
                    step, 0.0, max(SLACK * step, min(2e-7 * size.max(), step / 9)), digits
                )


def _through(x: Floats, rows: Floats, guess: float) -> Lattice:
    gaps = np.diff(x) / guess
    steps = np.rint(gaps)
    good = (steps >= 1) & (steps <= 30) & (np.abs(gaps - steps) < 10 * SLACK)
    step = guess * float(gaps[good].sum() / steps[good].sum())
    return Lattice(step, float(x[np.argmax(good * np.minimum(rows[1:], rows[:-1]))]), SLACK * step)


def _converted(x: Floats, ties: Ties) -> Iterator[Lattice]:
    """A lattice near these values, as if it was converted from other units and rounded again."""
    gaps = np.diff(x)
    usual = np.sort(gaps)[len(gaps) // 2]
    step = float(gaps[(gaps < 1.6 * usual) & (gaps > 0.4 * usual)].mean())
    number = np.append(0, np.rint(gaps / step).cumsum())
    origin, near = float(x[0]), np.ones(len(x), bool)
    for _ in range(3):
        if len(np.unique(number[near])) < _FEWEST_POINTS:
            return
        step, shift = np.polyfit(number[near], x[near] - origin, 1).tolist()
        origin, x = origin + shift, ties.values[ties.rows > 1]
        number = np.rint((x - origin) / step)
        off = np.abs(x - origin - number * step)
        # Half of the points can fall exactly on the finer lattice.
        usual = max(3 * np.median(off), 1.5 * np.quantile(off, 0.7))
        near = off <= np.clip(usual, 0.02 * step, 0.35 * step)
    slack = 1.25 * float(off[near].max(initial=0.0))
    if 0 < slack < _MOST_SLACK * step:
        # Converted units keep their zero, so zeros stay exact on the lattice.
        shift = abs(origin - step * round(origin / step))
        if shift < min(slack, _MOST_SLACK * step - slack):
            origin, slack = 0.0, slack + shift
        lattice = Lattice(step, origin, max(slack, SLACK * step))
        # Chance must not explain the fit.
        if ties.rows[lattice.holds(ties.values)].sum() * math.log(step / 2 / slack) > 30:
            yield lattice


def _one_value_a_point(lattice: Lattice, ties: Ties) -> bool:
    """False if the slack hides whole groups of values, as when groups lie far apart."""
    held = lattice.holds(ties.values)
    starts = np.flatnonzero(np.diff(lattice.nearest(ties.values[held]), prepend=-np.inf))
    rows = ties.rows[held]
    if len(starts) >= 5 and len(rows) == len(starts) + 1:
        return True  # One pile lies next to a point.
    return len(starts) > 1 and bool(np.maximum.reduceat(rows, starts).sum() > 0.8 * rows.sum())

"""Piles that lie beyond a gap: codes for missing values, and values in their own right."""

import re

import numpy as np

from deconvstats._arrays import Floats, Mask

# Such as 9, 99, 888, 998 and 999.9.
_CODE = re.compile(r"([789])\1*|9+[6-8]")
# Any round number is a code if it lies this many times the other values' range away from them.
_ABSURD = 5.0
MOST_CODES, _FEWEST_CODED = 4, 3
# It takes this many outer rows to show how the values end.
_OUTER_ROWS = 20
# Log likelihood ratios. Past the first, a tail is so clear that even a pile close to it is a code.
# Codes mark missing rows more often than censored ones, so a cliff must pass the second.
_CLEAR_TAIL, _CLEAR_CLIFF = 3.0, 0.7
# A code seldom stands for "over the range", so a cliff below one takes this many times the rows.
_RARER_ABOVE = 3
# With fewer distinct values, the values end in a cliff by nature, and even one far row is a code.
_SHORT_SCALE = 8
# Values start at zero, so that no limit lies below them, if as many rows as are coded take up this
# many times the room that is left there.
_NO_ROOM = 5.0
# A gap of fewer steps than this skips no level.
_SKIP = 1.5
# Beside so many common values, up to this share of the rows are unrounded ones, and no levels.
_FEWEST_COMMON, _UNROUNDED = 4, 0.1
# Each step of a scale is at most this many times the last.
_MOST_GROWTH = 4.0


def may_be_code(value: float) -> bool:
    """By its form alone. Only data that end in such a value need be searched."""
    return value < 0 == value % 1 or _is_round(value) or is_nines(value)


def is_nines(value: float) -> bool:
    return bool(_CODE.fullmatch(_digits(value)))


def is_inner_code(value: float) -> bool:
    """Among the other values, two digits are too often a heap or a real peak."""
    return abs(value) >= 100 and is_nines(value)


def codes(
    values: Floats, rows: Floats, sides: tuple[int, ...] = (-1, 1), at_cliffs: bool = False
) -> Mask:
    """Which of these sorted, distinct values mark missing rows, at the lower and the upper end.

    Beside a cliff they stand for values past a limit instead, and are marked only `at_cliffs`.
    """
    found = np.zeros(len(values), bool)
    for side in sides:
        inward = np.flatnonzero(~found)[::-side]
        for count in range(min(MOST_CODES, len(inward) - 3), 0, -1):
            own, rest = inward[:count], inward[count:]
            if _are_codes(values[own], rows[own].sum(), values[rest], rows[rest], at_cliffs):
                found[own] = True
                break
    return found


def _are_codes(outer: Floats, coded: float, values: Floats, rows: Floats, at_cliffs: bool) -> bool:
    """All run from the outside inwards. The `outer` values have `coded` rows."""
    short = len(values) < _SHORT_SCALE
    if coded < _FEWEST_CODED and not (short and rows.sum() > 3 * _OUTER_ROWS):
        return False
    # A code at the other end must not count towards the range.
    depth, gap = np.abs(values - values[0]), abs(outer[-1] - values[0])
    span = max(depth[rows.cumsum().searchsorted(0.9 * rows.sum())], 2 * depth[1])
    negative = outer.max() < 0 <= values.min() and not (outer % 1).any()
    far = gap > _ABSURD * span and abs(outer[-1]) > abs(values[0])
    round_ones = far and all(map(_is_round, outer))
    # One digit below the other values is likelier to be a limit.
    nines = all(map(is_nines, outer)) and not 0 < outer[0] < min(10, values[0])
    nines &= not outer.min() < 0 < outer.max()
    if not (negative or round_ones or nines) or _are_levels(outer, values, rows):
        return False
    if coded < _FEWEST_CODED:
        return bool(gap >= 2 * span)
    tail, reach = _tail(values, rows, coded), _reach(depth, rows, _OUTER_ROWS)
    if tail > _CLEAR_TAIL and gap > reach / 2 and coded > 2 * rows[:4].max() + 2:
        return True
    if gap < (min(reach, span / 2) if negative else min(2 * reach, span) if tail > 0 else span):
        return False
    ended = short or rows[0] > 2 * rows[1:4].max() + 2
    ended |= negative and _reach(depth, rows, coded) >= _NO_ROOM * values[0]
    few = coded < _OUTER_ROWS * (_RARER_ABOVE if outer[0] > values[0] else 1)
    return bool(tail > -_CLEAR_CLIFF or at_cliffs or ended or few)


def _are_levels(outer: Floats, values: Floats, rows: Floats) -> bool:
    """Whether the outer values go on as the others do: evenly, by a factor, or as their mirror."""
    if len(outer) > 1 and np.array_equal(-outer[::-1], values[values != 0]):
        return True
    common = rows > 1
    if (
        common[0]
        and common.sum() >= _FEWEST_COMMON
        and rows[~common].sum() < _UNROUNDED * rows.sum()
    ):
        values, rows = values[common], rows[common]
    if len(values) >= _SHORT_SCALE and np.median(rows[:5]) < 2:
        return False
    # A value that was filled in may split a step. Only common values show how steps grow.
    steps = np.abs(np.diff(values[:4]))
    growth = min(steps[0] / steps[1], _MOST_GROWTH) if rows[0] > 1 else 1
    return bool(abs(outer[-1] - values[0]) < _SKIP * max(steps[0] * growth, steps.max()))


def _digits(value: float) -> str:
    """In single precision, as many files hold them."""
    text = np.format_float_positional(np.float32(min(abs(value), 1e38)), trim="-")
    return text.replace(".", "").lstrip("0")


def _is_round(value: float) -> bool:
    return len(_digits(value).rstrip("0")) == 1


def stands_apart(pile: float, piled: float, values: Floats, rows: Floats, usual: bool) -> bool:
    """Whether no limit cut these values off before a pile. They run from it inwards.

    The pile may be the `usual` fill for such a limit, as its half is.
    """
    depth, gap = np.abs(values - values[0]), abs(pile - values[0])
    tail = _tail(values, rows, piled)
    if gap > 2 * depth[-1] and not usual:
        return tail > -_CLEAR_TAIL
    return tail > 0 and gap > _reach(depth, rows, max(piled / 2, _OUTER_ROWS))


def _reach(depth: Floats, rows: Floats, count: float) -> float:
    """Of so many outer rows. Rounded ones are taken as spread between their values."""
    return float(np.interp(min(count, rows.sum() / 3), rows.cumsum() - rows / 2, depth))


def _tail(values: Floats, rows: Floats, piled: float) -> float:
    """The log likelihood ratio that these values fade out, against a limit that took `piled` rows.

    Under each, the outer values' spacings follow a normal tail, in their own units or in logs. It
    is zero if they are too few to tell.
    """
    total, ranks = rows.sum(), rows.cumsum() - rows / 2
    if total < 3 * _OUTER_ROWS or len(values) < 3:
        return 0.0
    count = max(int(ranks.searchsorted(min(max(piled, 2 * _OUTER_ROWS), total / 3))) + 1, 3)
    ranks, values = ranks[:count], values[:count]
    scales = [values, np.log(values)] if values.min() > 0 else [values]
    spacings, between = np.abs(np.diff(scales)) + 1e-300, np.diff(ranks)

    def misfit(hidden: float) -> float:
        ratios = spacings / -np.diff(np.sqrt(-np.log((hidden + ranks) / (hidden + total))))
        mean = ratios @ between / between.sum()
        return float((np.log(mean[:, None] / ratios) @ between).min())

    return misfit(piled) - misfit(0.0)

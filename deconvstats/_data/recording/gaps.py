"""Piles that lie beyond a gap: codes for missing values, and values in their own right."""

import re

import numpy as np

from deconvstats._arrays import Floats, Mask, even

# Such as 9, 99, 888, 998 and 999.9.
_CODE = re.compile(r"([789])\1*|9+[6-8]")
# Any round number is a code if it lies this many times the other values' range away from them.
_ABSURD = 5.0
_MOST_CODES, _FEWEST_CODED = 4, 3
# It takes this many outer rows to show how the values end.
_OUTER_ROWS = 20
# Their mean depth over their greatest is a half behind a cliff, and three quarters in a tail.
_FADED, _PLACES = 0.61, even(0.0, 1.0, 41)
# A code seldom stands for "over the range", so a cliff below one takes this many times the rows.
_RARER_ABOVE = 3
# With fewer distinct values, the values end in a cliff by nature, and even one far row is a code.
_SHORT_SCALE = 8


def codes(
    values: Floats, rows: Floats, sides: tuple[int, ...] = (-1, 1), at_cliffs: bool = False
) -> Mask:
    """Which of these sorted, distinct values mark missing rows, at the lower and the upper end.

    Beside a cliff they stand for values past a limit instead, and are marked only `at_cliffs`.
    """
    found = np.zeros(len(values), bool)
    for side in sides:
        inward = np.flatnonzero(~found)[::-side]
        for count in range(min(_MOST_CODES, len(inward) - 3), 0, -1):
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
    digits = [_digits(code) for code in outer]
    negative = outer.max() < 0 <= values.min() and not (outer % 1).any()
    far = gap > _ABSURD * span and abs(outer[-1]) > abs(values[0])
    round_ones = far and all(len(each.rstrip("0")) == 1 for each in digits)
    # One digit below the other values is likelier to be a limit.
    nines = all(map(_CODE.fullmatch, digits)) and not 0 < outer[0] < min(10, values[0])
    if not (negative or round_ones or nines):
        return False
    if coded < _FEWEST_CODED:
        return bool(gap >= 2 * span)
    faded, reach = _tail(depth, rows, coded)
    least = span / 2 if negative and values.min() else span
    if faded:
        return bool(gap > min(2 * reach, least))
    piled = rows[0] > 2 * rows[1:4].max() + 2
    few = coded < _OUTER_ROWS * (_RARER_ABOVE if outer[0] > values[0] else 1)
    return bool(gap >= least and (at_cliffs or faded is None or short or piled or few))


def _digits(value: float) -> str:
    """In single precision, as many files hold them."""
    text = np.format_float_positional(np.float32(min(abs(value), 1e38)), trim="-")
    return text.replace(".", "").lstrip("0")


def stands_apart(pile: float, piled: float, values: Floats, rows: Floats) -> bool:
    """Whether no limit cut these values off before a pile. They run from it inwards."""
    depth, gap = np.abs(values - values[0]), abs(pile - values[0])
    faded, reach = _tail(depth, rows, piled)
    return bool(gap > 2 * depth[-1] if faded is None else faded and gap > reach)


def _tail(depth: Floats, rows: Floats, piled: float) -> tuple[bool | None, float]:
    """Whether the outer rows crowd inwards as in a tail, if they can tell, and how deep they reach.

    Had a limit taken the `piled` rows, the next half as many would be about evenly spread.
    """
    count = min(max(piled / 2, _OUTER_ROWS), rows.sum() / 3)
    # Rounded rows are taken as spread between their values.
    outer = np.interp(count * _PLACES, rows.cumsum() - rows / 2, depth)
    reach = float(outer[-1])
    return bool(outer.mean() > _FADED * reach) if count >= _OUTER_ROWS else None, reach

"""How much may be asked in one call, and the way through a large request."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Function
from deconvstats._data.blocks import blocks
from deconvstats._data.checks import as_floats, whole

#: The most numbers in one answer, which are 800 MB.
MAX_VALUES = 100_000_000
#: An estimate with its standard error and its limits counts as this many.
WITH_INTERVAL = 4


def check_size(count: float, name: str, each: float = 1) -> None:
    """For `count` items, of which each takes this many numbers to answer."""
    if count * each > MAX_VALUES:
        raise ValueError(
            f"{name} asks for {count * each:,.0f} numbers, and at most {MAX_VALUES:,} are given at "
            "a time. Ask for them in parts."
        )


def size_of(values: Any) -> float:
    """The number of values, without making an array of them."""
    shape = getattr(values, "shape", None)
    if isinstance(shape, tuple) and all(isinstance(length, int) for length in shape):
        return math.prod(shape)
    if isinstance(values, list | tuple) and values:
        return len(values) * size_of(values[0])
    return len(values) if isinstance(values, range) else 1


def rows_in(table: Any) -> float:
    """Of a frame, a dict of columns or an array."""
    if isinstance(table, dict):
        return max(map(size_of, table.values()), default=0)
    size = size_of(table)
    return len(table) if size > 1 else size


def requested(values: Any, name: str, each: float = 1) -> Floats:
    """As floats, unless they are too many."""
    check_size(size_of(values), name, each)
    return as_floats(values, name)


def checked_shape(size: Any, each: float = 1) -> tuple[int, ...]:
    """Of random draws."""
    shape = tuple(whole(length, "size", 0, sys.maxsize) for length in np.ravel(size))
    check_size(math.prod(shape), "size", each)
    return shape


def in_blocks(function: Function, x: Floats) -> Floats:
    """An elementwise function of a flat array, with temporaries no larger than a block."""
    if len(parts := blocks(len(x))) < 2:
        return function(x)
    values = np.empty(len(x))
    for part in parts:
        values[part] = function(x[part])
    return values


def at_points(
    function: Function, x: ArrayLike, limits: tuple[float, float] = (0.0, 0.0), name: str = "x"
) -> Floats:
    """Apply a function of finite points to input of any shape. Infinities get the limits."""

    def at_any(flat: Floats) -> Floats:
        if (finite := np.isfinite(flat)).all():
            return function(flat)
        values = np.where(np.isnan(flat), np.nan, np.where(flat < 0, *limits))
        values[finite] = function(flat[finite])
        return values

    points = requested(x, name)
    return in_blocks(at_any, points.ravel()).reshape(points.shape)[()]

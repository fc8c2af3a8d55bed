"""Array types, and the few array idioms that the whole package shares."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Complexes: TypeAlias = NDArray[np.complex128]
Numbers: TypeAlias = NDArray[np.inexact]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Function: TypeAlias = Callable[[Floats], Floats]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None

# Temporaries of this many values stay in the processor's cache.
CHUNK = 1 << 15


def chunks(length: int, width: float = 1) -> Iterator[slice]:
    """Slices of `range(length)`, for work that takes `width` values per item."""
    size = max(int(CHUNK / (width or 1)), 1)
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def in_chunks(function: Function, x: Floats, width: int = 1) -> Floats:
    """Apply an elementwise function to a flat array without large temporaries."""
    if len(x) * width <= CHUNK:
        return function(x)
    result = np.empty(len(x))
    for part in chunks(len(x), width):
        result[part] = function(x[part])
    return result


def read_only(array: Floats) -> Floats:
    if isinstance(array, np.ndarray):  # Dask's columns cannot be written to anyway.
        array.flags.writeable = False
    return array


def effective_size(weights: Floats) -> float:
    """Kish's: the number of equally weighted rows that would tell as much."""
    return float(weights.sum() ** 2 / (weights @ weights))


def effective_weights(weights: Floats) -> Floats:
    """Scaled to sum to their `effective_size`."""
    weights = weights / np.float64(weights.max())
    return np.asarray(weights * (weights.sum() / (weights @ weights)))


def run_starts(values: Floats | Indices) -> Indices:
    """Where each run of equal values begins."""
    new = np.empty(len(values), bool)
    new[:1], new[1:] = True, values[1:] != values[:-1]
    return new.nonzero()[0]


def powers(u: Floats, count: int, first: float | Floats = 1.0) -> Floats:
    """Rows `first` times u**0 to u**(count - 1)."""
    result = np.empty((count, len(u)))
    result[0] = first
    for k in range(1, count):
        np.multiply(result[k - 1], u, out=result[k])
    return result


def harmonics(turn: Complexes, count: int, first: float = 1.0) -> Complexes:
    """Rows `first` times turn**0 to turn**(count - 1)."""
    waves = np.empty((count, len(turn)), np.complex128)
    waves[0], done = first, 1
    while done < count:  # Doubling is many times faster than an exponential per cell.
        more = min(done, count - done)
        np.multiply(waves[:more], turn, out=waves[done : done + more])
        turn, done = turn * turn, done + more
    return waves


def smooth_step(v: Floats) -> Floats:
    """Zero up to v = 0 and one from v = 1, joined by a polynomial of degree seven."""
    v = np.minimum(np.maximum(v, 0.0), 1.0)
    square = v * v
    return square * square * (35 + v * (-84 + v * (70 - 20 * v)))


def even(start: float, stop: float, count: int) -> Floats:
    """`np.linspace` at a fraction of its overhead, which a small fit would notice."""
    return start + np.arange(float(count)) * ((stop - start) / (count - 1))


def even_levels(count: int, step: float = (5**0.5 - 1) / 2) -> Floats:
    """Stand-ins for uniform draws, which fill (0, 1) evenly in an order that has no trend.

    Those of another irrational `step` are as if independent.
    """
    return (0.5 + step * np.arange(count)) % 1


def squared_modulus(z: Numbers) -> Floats:
    return np.asarray(z * z if z.dtype.kind == "f" else (z * z.conj()).real, np.float64)


def interpolated(smooth: Function, x: Floats, step: float) -> Floats:
    """A costly, smooth function at sorted points; from nodes `step` apart if far fewer."""
    if len(x) > 2048:
        far = np.abs(x) > 1e15 * step  # There, floats are farther apart than the nodes.
        cells = np.unique(np.floor(x[~far] / step))
        if 4 * len(cells) < len(x):
            nodes = np.union1d(np.append(cells, cells + 1) * step, x[far])
            return np.asarray(np.interp(x, nodes, smooth(nodes)))
    return smooth(x)


def evened(nodes: Floats, block: int) -> Floats:
    """About twice as many sorted nodes, spread as these are. Only the ends are the same.

    They are evenly spaced between the means of blocks.
    """
    inner = np.array_split(nodes[1:-1], max(len(nodes) // block, 1)) if len(nodes) > 2 else []
    marks = np.array([nodes[0], *map(np.mean, inner), nodes[-1]])
    places = even(0, len(marks) - 1, 2 * block * (len(marks) - 1) + 1)
    return np.asarray(np.interp(places, np.arange(len(marks)), marks))

"""Sums over the rows, and sums of squares, for many kernels at a few points.

Row j's term is weight_j L_j(x - W_j), where the transform of L_j is `core.inverse` times a weight.
"""

import math
from collections.abc import Callable

import numpy as np

from deconvstats._arrays import Floats, Numbers
from deconvstats._data.kernels import Kernel
from deconvstats._spectral.core import Core

#: Maps frequencies to one row of weights per kernel.
Weights = Callable[[Floats], Floats]
# The most values of L that are held at once, unless one kernel alone has more.
_BATCH = 1 << 18


def extent(core: Core, kernel: Kernel, low: float, high: float) -> tuple[float, float]:
    """The top frequency and the reach of L, to about 1e-4, for bandwidths from `low` to `high`."""
    top = core.top_frequency(kernel, low, selecting=True)
    # Where the error's cf falls steeply, L is a long wave packet with the cutoff's frequency.
    before, at = core.noise(np.array([0.99 * top, top]))
    steepness = math.log(at / before) / (0.02 * top)
    tail = high / kernel.cutoff * (3000 if kernel.sharp else 50)
    return top, max(tail, 8 * steepness, 10 * math.sqrt(core.spread.error_variance))


def sums_and_squares(
    core: Core, weights: Weights, x: Floats, top: float, reach: float
) -> tuple[Floats, Floats]:
    """The sum of the rows' terms and the sum of their squares, each kernels by points.

    Both are in units of the scale of X.
    """
    from scipy.fft import irfft, next_fast_len, rfft

    position = x - core.origin
    # The square of L is band-limited to twice the frequency. The two lattices share a period.
    spectrum = core.spectrum(top, reach, precise=False)
    squared, factor = core.squared_spectrum(2 * top, spectrum.lattice.period / 3)
    size = next_fast_len(2 * len(squared.t), real=True)
    factor *= size / squared.lattice.period

    inverse = core.inverse(spectrum.t) * core.spread.scale
    rows = weights(spectrum.t)[:, None, None, :]
    sums, squares = [], []
    batch = max(_BATCH // (size * core.levels.sd.size), 1)
    for start in range(0, len(rows), batch):
        filters: Numbers = inverse * rows[start : start + batch]
        sums.append(spectrum.at(position, filters))
        kernels = irfft(filters, size)
        kernels *= kernels
        squares.append(squared.at(position, rfft(kernels)[..., : len(squared.t)]))
    return np.concatenate(sums), np.maximum(np.concatenate(squares) * factor, 0.0)

"""Bandwidths that the user supplies."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Function, even
from deconvstats._data.checks import as_floats
from deconvstats._wording import say
from deconvstats.bandwidth.base import Selection, Selector, VaryingSelection
from deconvstats.bandwidth.problem import Problem


@dataclass(frozen=True)
class Fixed(Selector):
    bw: float
    name = "fixed"
    suits_cdf = True

    def select(self, problem: Problem) -> Selection:
        return Selection(self.name, self.bw, np.empty(0), np.empty(0), False)


@dataclass(frozen=True)
class Given(Selector):
    function: Function
    name = "function"

    def select(self, problem: Problem) -> Selection:
        # The grid is what gets saved: dense over the data, and widening far beyond it.
        fourier = problem.fourier
        low, high = fourier.data.bulk
        outward = fourier.data.spread.scale * np.sinh(even(0, 16, 4097)[1:])
        grid = np.concatenate([low - outward[::-1], even(low, high, 16_385), high + outward])
        with np.errstate(all="ignore"):
            h = _called(self.function, grid)
        valid = np.isfinite(h) & (h > 0)
        _check(grid[4096:-4096], h[4096:-4096])
        nothing = np.empty(0)
        return _Live(self.name, h[valid], nothing, nothing, False, grid[valid], self.function)


@dataclass(frozen=True, eq=False, repr=False)
class _Live(VaryingSelection):
    """Calls the user's function. It is saved as its parent class, without the function."""

    function: Function = field(compare=False)

    def bw_at(self, x: Floats) -> Floats:
        return _check(x, _called(self.function, x))

    def saved_state(self) -> dict[str, Any]:
        return {key: value for key, value in super().saved_state().items() if key != "function"}


def _called(function: Function, x: Floats) -> Floats:
    try:
        output = function(x.copy())
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The bandwidth function must take an array, but raised: {error} Write it with NumPy "
            "functions such as np.where."
        ) from error
    h = as_floats(output, "The output of the bandwidth function")
    if h.shape not in ((), x.shape):
        raise ValueError("The bandwidth function must take an array and return one value per x.")
    return np.full(x.shape, h)


def _check(x: Floats, h: Floats) -> Floats:
    if (bad := np.flatnonzero(~(np.isfinite(h) & (h > 0)))).size:
        raise ValueError(
            f"The bandwidth function must be positive and finite, but gives {h[bad[0]]:g} at x = "
            f"{x[bad[0]]:g}. Bound it below, for example with {say('np.maximum')}."
        )
    return h

"""An error of one shape, whose sd is a function of the true level."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from deconvstats._arrays import Floats, Numbers, even, evened, read_only
from deconvstats._data.blocks import thinned
from deconvstats._data.checks import as_floats
from deconvstats._data.scale import Scale
from deconvstats._wording import say
from deconvstats.errors.base import ErrorModel

SdFunction = Callable[[Floats], Any]

#: The function is tabulated at this many quantiles of the data, and as many even points.
_NODES = 1025
#: Without the data, levels follow the means of this many of those.
_BLOCK = 16
#: Beyond the data, in widths of their range.
_REACH = np.geomspace(1e-4, 1e3, 200)
#: A zero sd becomes this share of the typical one, so that W always has a density.
_LEAST_SD = 1e-6
#: The share of the observations at which the function may fail, as 1 / x does at zero.
_STRAY_SHARE = 0.02
#: Observations may lie this many sds past the levels at which the function is valid.
_OVERSHOOT = 5.0


class LevelSd(ErrorModel, saved_as="LevelSd"):
    """A family's error, stretched by an sd that is linear between levels of X.

    Parameters
    ----------
    family : ErrorModel
        The error at a typical level.
    levels, sds : ndarray
        Increasing values of X in the user's units, and the sd at each.
    limits : (float, float)
        The levels between which the sd is valid, and so X lies.
    recognised : bool
        Whether the function was read off sds that came one per row.
    """

    additive = False

    def __init__(
        self,
        family: ErrorModel,
        levels: Floats,
        sds: Floats,
        limits: tuple[float, float],
        recognised: bool,
    ) -> None:
        super().__init__(sd=float(family.sd), mean=family.mean)
        self._family, self._recognised, self._scale = family, recognised, Scale()
        self._levels, self._sds = read_only(levels), read_only(sds)
        self._set(limits=limits)

    def for_values(self, observed: Floats, scale: Scale) -> Self:
        return self._replaced(_scale=scale)

    def sd_at(self, x: Floats, sd: float | Floats) -> Floats:
        sds = np.interp(self._scale.inverse(x), self._levels, self._sds)
        return np.asarray(np.zeros_like(sd) + sds)

    def cdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        return self._family.cdf_at(w, x, self.sd_at(x, sd))

    def pdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        return self._family.pdf_at(w, x, self.sd_at(x, sd))

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        return self._family.cf_given(t, sd)

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return self._family.pdf_given(u, sd)

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return self._family.cdf_given(u, sd)

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        return self._family.rvs_given(sd, rng)

    def summary_rows(self) -> dict[str, str]:
        return super().summary_rows() | {"Typical error sd": f"{self.sd:.4g}"}

    def notes(self) -> list[str]:
        note = (
            "Each row's sd is a function of its observation, so that function of the true level "
            "is taken as the error's sd."
        )
        return [note] * self._recognised

    def rowless_state(self) -> dict[str, Any]:
        """Many of the levels are readings. Zero and the limits stay, since the sd turns there."""
        turns = np.intersect1d(self._levels, [0.0, *self.limits])
        levels = np.union1d(evened(self._levels, _BLOCK), turns)
        return {"_levels": levels, "_sds": np.interp(levels, self._levels, self._sds)}

    def saved_state(self) -> dict[str, Any]:
        return {
            "family": self._family,
            "levels": self._levels,
            "sds": self._sds,
            "limits": np.array(self.limits),
            "recognised": self._recognised,
        }

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        state["limits"] = tuple(state["limits"].tolist())
        return cls(**state)

    def __repr__(self) -> str:
        return f"{type(self._family).__name__}(sd=<function of the level>)"


def tabulate(
    function: SdFunction, name: str, observed: Floats, scale: Scale
) -> tuple[float, Floats, Floats, tuple[float, float]]:
    """The function's typical value, levels with its values there, and the limits of X.

    It is called once, on levels that reach far past the data. `name` is its keyword.
    """
    ordered = np.sort(thinned(observed)).astype(np.float64, copy=False)
    marks = ordered[np.rint(even(0, len(ordered) - 1, _NODES)).astype(np.intp)]
    low, high = scale.checked_forward(marks, "endog")[[0, -1]]
    reach = (high - low or 1.0) * _REACH
    working = np.concatenate([low - reach, even(low, high, _NODES), high + reach])
    # Functions so often start or turn at zero that it is worth a node of its own.
    levels = np.unique(np.concatenate([scale.inverse(working), marks, [0.0]]))
    levels = levels[np.isfinite(scale.forward(levels)) & (np.abs(levels) < 1e150)]
    values = _call(function, name, levels)
    usable = np.isfinite(values) & (values > 0)
    at_marks = levels.searchsorted(marks)
    if not usable[at_marks].any():
        raise _invalid(name, marks[_NODES // 2], values[at_marks[_NODES // 2]])
    typical, large = np.quantile(values[at_marks][usable[at_marks]], [0.5, 0.9])

    # X stops where the function does, unless the error cannot have carried the data so far past.
    first, last = np.flatnonzero(usable)[[0, -1]] + [-1, 1]
    slack = _OVERSHOOT * (math.sqrt(large) if name == "var" else large)
    bulk = scale.forward(np.quantile(marks, [_STRAY_SHARE, 1 - _STRAY_SHARE]))
    lower, upper = -math.inf, math.inf
    if first >= 0 and bulk[0] > scale.forward(levels[first]) - slack:
        lower = float(levels[first])
    if last < len(levels) and bulk[1] < scale.forward(levels[last]) + slack:
        upper = float(levels[last])
    outside = (levels <= lower) | (levels >= upper)
    valid = usable | (values == 0) | outside
    if (failed := at_marks[~valid[at_marks]]).size > _STRAY_SHARE * _NODES:
        raise _invalid(name, levels[failed[len(failed) // 2]], values[failed[len(failed) // 2]])
    if (failed := at_marks[(outside & (values != 0))[at_marks]]).size > _NODES / 2:
        raise _invalid(name, levels[failed[len(failed) // 2]], values[failed[len(failed) // 2]])
    values = np.maximum(np.where(usable, values, 0.0), _LEAST_SD * typical)
    return float(typical), levels[valid], values[valid], (lower, upper)


def _call(function: SdFunction, name: str, levels: Floats) -> Floats:
    try:
        with np.errstate(all="ignore"):
            values = function(levels.copy())
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"The error {name} function must take an array of levels, but raised: {error}. "
            f"Write it with {say('NumPy functions, such as np.sqrt and np.where')}."
        ) from error
    values = as_floats(values, f"The output of the error {name} function")
    if values.size != 1 and values.shape != levels.shape:
        raise ValueError(
            f"The error {name} function must return one value for each level, but gave "
            f"{values.size} for {levels.size}. For one {name} per row, pass the column itself."
        )
    return np.broadcast_to(values.ravel(), levels.shape).astype(np.float64)


def _invalid(name: str, level: float, value: float) -> ValueError:
    return ValueError(
        f"The error {name} function must be positive over the data, but is {value:g} at "
        f"{level:.4g}. It takes the level in the units of the observations; {say('np.abs')} may "
        "help."
    )

"""The scale on which the error is additive, and the known bounds of X."""

import math
from typing import Any, Self

import numpy as np

from deconvstats._arrays import Floats, Function, even
from deconvstats._data.blocks import mapped, thinned
from deconvstats._data.checks import as_floats, one_of
from deconvstats._io.storage import Savable
from deconvstats._wording import say, shown

Transform = str | tuple[Function, Function] | None
Bounds = tuple[float | None, float | None] | None


class Scale:
    """An increasing map from the user's values x to working values z. This one is z = x."""

    name: str | None = None

    def forward(self, x: Floats) -> Floats:
        """Values outside the domain map to minus or plus infinity."""
        return x

    def inverse(self, z: Floats) -> Floats:
        return z

    def slope(self, z: Floats) -> Floats:
        """dx/dz."""
        return np.ones_like(z)

    #: The working values that stand for some x.
    limits = (-math.inf, math.inf)

    def checked_forward(self, x: Floats, name: str) -> Floats:
        if not self.name:
            return x
        z = mapped(self.forward, x)
        if (bad := x[~np.isfinite(z) & np.isfinite(x)]).size:
            raise ValueError(
                f"The {self.name} transform is undefined for {bad.size} of the values in "
                f"{say(name)}, such as {bad[0]:g}. If they stand for values past a limit, declare "
                "it in censored. Otherwise remove them, or choose a transform that allows them."
            )
        return z

    def saved(self) -> Any:
        return self.name


class Log(Scale):
    name = "log"

    def forward(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.maximum(x, 0.0), dtype=np.float64))

    def inverse(self, z: Floats) -> Floats:
        return np.asarray(np.exp(np.minimum(z, 700.0)))

    slope = inverse


class Custom(Scale, Savable, saved_as="Transform"):
    """The user's pair of functions, examined around their data."""

    name = "custom"

    def __init__(self, forward: Function, inverse: Function, x: Floats) -> None:
        self._forward, self._inverse = forward, inverse
        x = np.unique(x[np.isfinite(x)])
        z = _quietly(forward, x)
        x, z = x[np.isfinite(z)], z[np.isfinite(z)]
        if len(z) < 2 or (np.diff(z) < 0).any() or z[0] == z[-1]:
            raise ValueError(
                "The transform must be finite and increasing over the data. For a decreasing one "
                "such as 1/x, use its negative."
            )
        if not np.allclose(_quietly(inverse, z), x, rtol=1e-6, atol=1e-6 * np.ptp(x)):
            raise ValueError("transform must be (function, inverse), but the second is no inverse.")
        self._middle, self._ends = x[len(x) // 2], (z[0], z[-1])
        self._centre, self._unit = z[len(z) // 2], z[-1 - len(z) // 4] - z[len(z) // 4]
        self.limits = (self._limit(z[0], -self._unit), self._limit(z[-1], self._unit))

    def _limit(self, start: float, direction: float) -> float:
        """How far working values go: the square root, for one, gives none below zero."""
        z = start + direction * np.sinh(even(0.0, 5.0, 200))
        for _ in range(7):
            back = _quietly(self._forward, _quietly(self._inverse, z))
            failed = np.flatnonzero(~(np.abs(back - z)[1:] < 1e-7 * self._unit))
            if not len(failed):
                return math.copysign(math.inf, direction)
            z = even(z[failed[0]], z[failed[0] + 1], 200)
            if abs(z[-1] - z[0]) < 1e-7 * self._unit:
                break
        return float(z[0])

    def forward(self, x: Floats) -> Floats:
        z = _quietly(self._forward, x)
        # A formula can give a number outside its domain: -1/x at negative x, for one.
        wrong_side = np.sign(z - self._centre) * np.sign(x - self._middle) < 0
        outside = (np.isnan(z) & ~np.isnan(x)) | (
            wrong_side & (np.abs(z - self._centre) > 1e-9 * self._unit)
        )
        return np.where(outside, np.where(x < self._middle, -np.inf, np.inf), z)

    def inverse(self, z: Floats) -> Floats:
        return _quietly(self._inverse, np.clip(z, *self.limits))

    def slope(self, z: Floats) -> Floats:
        step = 1e-5 * self._unit
        low, high = np.maximum(z - step, self.limits[0]), np.minimum(z + step, self.limits[1])
        rise = self.inverse(high) - self.inverse(low)
        return np.asarray(np.maximum(rise, 1e-300) / np.where(high > low, high - low, 1e-300))

    def saved(self) -> Self:
        return self

    def saved_state(self) -> dict[str, Any]:
        reach = np.add(self._ends, [-20 * self._unit, 20 * self._unit]).clip(*self.limits)
        low, high = np.arcsinh((reach - self._centre) / self._unit)
        z = (self._centre + self._unit * np.sinh(even(low, high, 16_385))).clip(*reach)
        x = self.inverse(z)
        rising = np.isfinite(x) & np.append(True, np.diff(x) > 0)
        return {"z": z[rising], "x": x[rising]}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Any:
        table = _Table(state["z"], state["x"])
        return table.forward, table.inverse


class _Table:
    """A saved pair of functions: a spline through the inverse, and its root."""

    def __init__(self, z: Floats, x: Floats) -> None:
        from scipy.interpolate import CubicSpline

        self.z, self.x, self.spline = z, x, CubicSpline(z, x, extrapolate=False)

    def inverse(self, z: Floats) -> Floats:
        return np.asarray(self.spline(z))

    def forward(self, x: Floats) -> Floats:
        z = np.interp(x, self.x, self.z, left=np.nan, right=np.nan)
        for _ in range(4):
            step = np.nan_to_num((self.spline(z) - x) / self.spline(z, 1), posinf=0, neginf=0)
            z = np.clip(z - step, self.z[0], self.z[-1])
        return np.asarray(z)


def _quietly(function: Function, x: Floats) -> Floats:
    with np.errstate(all="ignore"):
        values = as_floats(function(x.flatten()), "The output of the transform")
    if values.size != x.size:
        raise ValueError("The transform's functions must take an array and return one as long.")
    return values.reshape(x.shape)


def as_scale(transform: Any, x: Floats) -> Scale:
    if transform is None:
        return Scale()
    if isinstance(transform, str):
        one_of(transform, "transform", ["log"])
        return Log()
    if isinstance(transform, tuple | list) and [callable(f) for f in transform] == [True, True]:
        return Custom(transform[0], transform[1], thinned(x).ravel())
    raise TypeError("transform must be 'log', or a pair of functions (function, inverse).")


def as_bounds(bounds: Any) -> tuple[float, float]:
    if bounds is None:
        return -math.inf, math.inf
    pair = as_floats(bounds, "bounds")
    if pair.shape != (2,):
        raise ValueError(
            f"bounds must be a pair {say('(lower, upper)')}. Use {say('None')} for an open end."
        )
    lower, upper = np.where(np.isnan(pair), [-math.inf, math.inf], pair).tolist()
    if lower >= upper:
        raise ValueError(
            f"bounds must be {say('(lower, upper)')} with lower < upper, but are {shown(bounds)}."
        )
    return lower, upper

"""An empirical characteristic function that is safe to divide by."""

import math
from typing import Self

import numpy as np

from deconvstats._arrays import Complexes, Floats, Mask, Numbers, chunks, harmonics, smooth_step
from deconvstats._data.observations import Observations
from deconvstats._data.ties import JUST_OVER
from deconvstats._io.storage import Savable, State
from deconvstats._io.withheld import Withheld
from deconvstats.errors.lobes import find_lobes

# In units of one over the sd. Their period, 153.6 sds, is far wider than any error.
_FREQUENCIES: Floats = np.arange(734, dtype=np.float64) * (2 * math.pi / 153.6)
_SHAPES = np.geomspace(0.25, 50, 200)


def without_blunders(size: Floats, level: float) -> Mask:
    """Which errors, given by their size, are not gross ones such as a mistyped reading.

    They are differences of numbers about as large as `level`, and carry its float noise.
    """
    if np.count_nonzero(size > size.max() / 12) > len(size) / 10 + 3:  # Clean data need no sort.
        return np.ones(len(size), bool)
    usual = np.quantile(size, min(0.9, 1 - 2 / max(len(size), 4)), method="lower")
    # The factor grows as the sample shrinks, because the quantile then falls and scatters.
    limit = usual * (12 + 400 / len(size)) * JUST_OVER
    return size <= (limit if usual > 1e-14 * abs(level) + 1e-300 else np.inf)


class StableCF(Savable, saved_as="StableCF"):
    """The sample's cf while it stands well above its own noise, and a smooth tail beyond.

    The tail is (1 + sd^2 t^2 / 2k)^-k, which runs from Laplace (k = 1) to normal. Its shape k is
    chosen to meet the estimate where that stops being reliable. A cf that passes through
    zeros is followed through them.
    """

    def __init__(
        self,
        centred: Floats,
        independent: float,
        symmetric: bool,
        lobes: bool = True,
        weights: Floats | None = None,
    ) -> None:
        """`independent` is how many independent values the sample is worth.

        Without `lobes`, the estimate ends at its first zero, as in fits saved in format 1.
        """
        from scipy.interpolate import CubicSpline

        self.sd, self.independent = math.sqrt(np.average(centred**2, weights=weights)), independent
        self.symmetric = symmetric
        standard = centred / self.sd
        if symmetric:  # Then the order of two readings does not matter.
            np.abs(standard, out=standard)
        data = Observations(standard, 0.0, weights, may_be_constant=True)
        points = data.rows.points().coarsened(0.002)
        position, weight = points.position + data.origin, points.weight[0]
        t, cf = _FREQUENCIES, np.zeros(len(_FREQUENCIES), np.complex128)
        for part in chunks(len(position), len(t) // 8):
            cf += harmonics(np.exp(1j * t[1] * position[part]), len(t)) @ weight[part]
        cf = (cf.real + 0j if symmetric else cf) / cf[0]

        noise = 1 / math.sqrt(independent * (2 if symmetric else 1))
        size = cf.real if symmetric else np.abs(cf)
        lowest = np.minimum.accumulate(size)
        lost = np.flatnonzero((size < min(3 * noise, 0.5)) | (size > lowest + 3 * noise))
        last = max(int(size[: lost[0] if len(lost) else None].argmin()), 4)
        # Rounding repeats the cf, and the repeats are no lobes of the error's.
        highest = math.pi / data.rounding if data.rounding else math.inf
        self._lobes = find_lobes(t, cf, last, noise, symmetric, highest) if lobes else None
        last = self._lobes.last if self._lobes else last
        t, cf = t[: last + 1], cf[: last + 1]
        self._end = float(t[-1])
        log_cf = np.log(np.abs(cf)) + (0 if symmetric else 1j * np.unwrap(np.angle(cf)))
        self._log_cf = CubicSpline(t, log_cf, bc_type=("clamped", "not-a-knot"))
        tails = -_SHAPES * np.log1p(self._end**2 / (2 * _SHAPES))
        self._shape = float(np.interp(-log_cf[-1].real, -tails, _SHAPES))
        self._offset = log_cf[-1] - self._tail(np.array([self._end]))[0]
        self._cells = points.coarsened(0.1)
        self._cell_origin = data.origin

    def rowless_state(self) -> State:
        """The cells serve only in fitting, and those of a small sample are its errors."""
        return {"_cells": Withheld(self._cells.position.shape, {}), "_cell_origin": 0.0}

    def saved_state(self) -> State:
        state = {name: value for name, value in vars(self).items() if name != "_log_cf"}
        return state | {"spline": (self._log_cf.c, self._log_cf.x)}

    @classmethod
    def restored(cls, state: State) -> Self:
        from scipy.interpolate import PPoly

        coefficients, knots = state.pop("spline")
        stable, spline = object.__new__(cls), PPoly(coefficients.copy(), knots.copy())
        vars(stable).update(state, _log_cf=spline)
        return stable

    def _tail(self, u: Floats) -> Floats:
        return np.asarray(-self._shape * np.log1p(u * u / (2 * self._shape)))

    def log(self, t: Floats) -> Numbers:
        u = np.abs(t) * self.sd
        if self._lobes:
            values = self._lobes.log(u, self._tail(u) - self._tail(np.array(self._end)))
            return np.where(t < 0, values.conj(), values)
        fade = smooth_step((u / self._end - 0.6) / 0.4)
        values = (1 - fade) * self._log_cf(np.minimum(u, self._end))
        tail = self._tail(u) + self._offset.real
        if not self.symmetric:  # The phase goes on in proportion, as a sharp edge's does.
            tail = tail + 1j * self._offset.imag * u / self._end
        values = values + fade * tail
        return np.asarray(values if self.symmetric else np.where(t < 0, values.conj(), values))

    def perturbations(self, t: Floats) -> Complexes:
        """Independent changes of the log cf, on a new first axis, that sum to its sampling error.

        The tail hangs on the last reliable value, so it inherits that value's relative error.
        """
        u = np.minimum(t * self.sd, self._end)
        phase = np.multiply.outer(self._cells.position + self._cell_origin, u)
        waves = np.cos(phase) if self.symmetric else np.exp(1j * phase)
        share = np.sqrt(np.abs(self._cells.weight[0]) / self.independent)
        change = waves * np.exp(-(self.log(u / self.sd) if self._lobes else self._log_cf(u))) - 1
        return np.asarray(change * share.reshape(-1, *[1] * t.ndim), np.complex128)

"""Student's t errors, whose degrees of freedom may differ between observations."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Numbers, Seed, read_only
from deconvstats._data.alignment import in_order
from deconvstats._data.checks import as_floats, index_of
from deconvstats._data.requests import checked_shape, requested
from deconvstats._io.withheld import Withheld
from deconvstats.errors.base import ErrorModel, column_of
from deconvstats.errors.keywords import by_name
from deconvstats.errors.law import Shape
from deconvstats.errors.parameters import Parameter, as_parameter, parameter_text

# With fewer degrees of freedom, a sample's variance mostly lies far below the true one.
_STEADY_DF = 4.0
# Beyond this, the distribution is normal to every digit.
_MOST_DF = 1e15
# Above this, the Bessel function overflows, and Debye's expansion is good to 1e-8.
_DEBYE_DF = 100
# Rows' degrees of freedom are shared among this many values, and pooled this far in log sd.
_DF_NODES = 12
_POOLED = 0.15
_CELLS_PER_POOL = 4


class StudentT(ErrorModel, saved_as="StudentT"):
    """Measurement error that is `scale` times Student's t: normal at heart, with heavy tails.

    Parameters
    ----------
    scale, df : float, array-like or str
        The scale and the positive degrees of freedom. Each is a number, one per observation, or a
        column name for `from_formula`.

    Notes
    -----
    Below 4 degrees of freedom the standard deviation is infinite, or says little of a sample's
    spread. There `sd` is ``scale * sqrt(2)``, its value at 4, and serves as a measure of width.
    `variance` is always the true one.

    With one `df` per observation, the estimators give each row the mixture of the t distributions
    of the rows whose sds are close to its own. Each row's posterior uses its own `df`.

    Examples
    --------
    >>> ds.StudentT(scale=2, df=1).variance
    inf
    """

    frequency_limit = math.inf

    @by_name
    def __init__(self, *, scale: ArrayLike | str, df: ArrayLike | str) -> None:
        df = in_order(df, index_of(scale), "df", "scale")
        if not isinstance(df, str):
            labels, df = index_of(df), np.minimum(as_floats(df, "df"), _MOST_DF)
            self._set(index=labels if index_of(scale) is None else index_of(scale))
        self._given = (
            {"scale": scale, "df": df} if isinstance(df, str) or isinstance(scale, str) else {}
        )
        self.scale: Parameter = as_parameter(scale, "scale")
        self.df: Parameter = as_parameter(df, "df")
        if isinstance(self.scale, str) or isinstance(self.df, str):
            self._sd = self.scale if isinstance(self.scale, str) else self.df
            return
        if np.any(self.df == 0):
            raise ValueError("The error df must be positive, but has the value 0.")
        if np.ndim(self.scale) and np.ndim(self.df) and np.size(self.scale) != np.size(self.df):
            raise ValueError(
                f"The length of df is {np.size(self.df)}, but scale has {np.size(self.scale)} "
                "values. Give one value per observation."
            )
        sd = self.scale * _sd_per_scale(self.df)
        self._sd = read_only(sd) if np.ndim(sd) else float(sd)

    @property
    def variance(self) -> float | Floats:
        """The variance, which is infinite with 2 degrees of freedom or fewer."""
        scale, df = self._against(0)
        variance = np.where(df > 2, scale**2 / np.maximum(1 - 2 / df, 1e-300 + (df <= 2)), np.inf)
        return variance if variance.ndim else float(variance)

    def _against(self, axes: int) -> tuple[Floats, Floats]:
        """Each row's scale and degrees of freedom, followed by this many new axes."""
        shape = np.shape(self.sd) + (1,) * axes
        scale, df = np.broadcast_arrays(self.scale, self.df)
        return scale.reshape(shape), df.reshape(shape)

    @cached_property
    def _mixture(self) -> "_Mixture":
        return _Mixture(self.sd, np.ravel(self.df))

    def cf_given(self, t: Floats, sd: float | Floats) -> Floats:
        return self._mixture.mean(lambda scale, df: _cf(t * scale, df), sd)

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return self._mixture.mean(lambda scale, df: _pdf(u / scale, df) / scale, sd)

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        from scipy.special import stdtr

        return self._mixture.mean(lambda scale, df: stdtr(df, u / scale), sd)

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        df = self._mixture.draw(sd, rng)
        return sd / _sd_per_scale(df) * rng.standard_t(df)

    def cf(self, t: ArrayLike) -> Numbers:
        t = requested(t, "t", np.size(self.sd))
        scale, df = self._against(t.ndim)
        centred = _cf(t * scale, df)
        return centred * np.exp(1j * self.mean * t) if self.mean else centred

    def pdf(self, u: ArrayLike) -> Floats:
        if np.ndim(self.df) == 0 or np.any(self.sd == 0):
            return super().pdf(u)
        u = requested(u, "u", np.size(self.sd)) - self.mean
        scale, df = self._against(u.ndim)
        return _pdf(u / scale, df) / scale

    def rvs(self, size: Shape | None = None, rng: Seed = None) -> Floats:
        scale, df = self._against(0)
        shape = None if size is None else checked_shape(size)
        return np.asarray(self.mean + scale * np.random.default_rng(rng).standard_t(df, shape))

    def for_rows(self, sd: Floats) -> Self:
        # The mixture belongs to all the rows, whichever of them the copy is for.
        return self._replaced(_sd=read_only(sd), index=None, _mixture=self._mixture)

    def given_df(self, df: Floats) -> Self:
        """The error of rows whose own degrees of freedom are known.

        Parameters
        ----------
        df : ndarray
            It broadcasts against the `sd` of the methods that take one.

        Returns
        -------
        StudentT
            A copy whose distribution, given an sd, is no mixture.
        """
        return self._replaced(_mixture=_Mixture.single(df))

    def row_columns(self) -> "dict[str, Floats | pd.Series[float]]":
        if not super().row_columns():
            return {}
        columns = {"scale": self.scale, "df": self.df}
        return {
            name: column if self.index is None else pd.Series(column, self.index, copy=False)
            for name, column in columns.items()
            if not isinstance(column, float | str)
        }

    def with_row_columns(self, columns: dict[str, Floats]) -> Self:
        return self.restored(self.saved_state() | columns)

    def for_frame(self, data: pd.DataFrame) -> Self:
        columns = {
            name: column_of(data, value, "The error " + name) if isinstance(value, str) else value
            for name, value in self._given.items()
        }
        return self.restored(self.saved_state() | columns) if columns else self

    def rowless_state(self) -> dict[str, Any]:
        return super().rowless_state() | {"_mixture": self._mixture}

    def saved_state(self) -> dict[str, Any]:
        state = {"scale": self.scale, "df": self.df, "mean": self.mean}
        if isinstance(self._sd, Withheld):
            return state | {"sd": self._sd, "mixture": vars(self._mixture)}
        return state

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        if not any(isinstance(state[name], Withheld) for name in ("scale", "df")):
            return cls(scale=state["scale"], df=state["df"]).shifted(state["mean"])
        error, mixture = object.__new__(cls), object.__new__(_Mixture)
        vars(mixture).update(state.pop("mixture"))
        vars(error).update(_sd=state.pop("sd"), _mixture=mixture, _given={}, **state)
        return error

    def __repr__(self) -> str:
        return f"StudentT(scale={parameter_text(self.scale)}, df={parameter_text(self.df)})"


class _Mixture:
    """The distribution of the degrees of freedom, given the sd.

    The error is independent of X, so its distribution given the sd alone is as valid a model as
    that given both. The engines then need only one number per row.
    """

    def __init__(self, sd: Any, df: Floats) -> None:
        known = (sd > 0) & ~np.isnan(df) if len(df) > 1 else np.ones(1, bool)
        self.df = np.unique(df[known]) if known.any() else np.array([_MOST_DF])
        if len(self.df) == 1:
            return
        if len(self.df) > _DF_NODES:
            self.df = np.geomspace(self.df[0], self.df[-1], _DF_NODES)
        # The distribution is nearly linear in 1 / df, so each row is shared in that measure.
        place = np.interp(-1 / df[known], -1 / self.df, np.arange(len(self.df)))
        level = np.log(sd[known]) * (_CELLS_PER_POOL / _POOLED)
        cell = np.rint(level - level.min()).astype(np.intp)
        hats = (np.maximum(1 - np.abs(place - node), 0.0) for node in range(len(self.df)))
        counts = np.column_stack([np.bincount(cell, hat) for hat in hats])
        filled = np.flatnonzero(counts.any(axis=1))
        self._levels, self._counts = (filled + level.min()) / _CELLS_PER_POOL, counts[filled]

    @classmethod
    def single(cls, df: Floats) -> "_Mixture":
        """With one component, whose degrees of freedom are an array."""
        mixture = cls(np.ones(1), np.ones(1))
        mixture.df = df[None]
        return mixture

    def _shares(self, sd: Floats) -> Floats:
        distance = (np.log(np.maximum(sd, 1e-300))[..., None] / _POOLED - self._levels) ** 2
        shares = np.exp((distance.min(axis=-1, keepdims=True) - distance) / 2) @ self._counts
        return np.asarray(shares / shares.sum(axis=-1, keepdims=True))

    def mean(self, function: Callable[[Floats, Floats], Floats], sd: float | Floats) -> Floats:
        """Of a function of the scale and the degrees of freedom."""
        terms = (function(sd / _sd_per_scale(df), df) for df in self.df)
        if len(self.df) == 1:
            return np.asarray(next(terms))
        shares = np.moveaxis(self._shares(np.asarray(sd)), -1, 0)
        return np.asarray(sum(share * term for share, term in zip(shares, terms, strict=True)))

    def draw(self, sd: Floats, rng: np.random.Generator) -> Floats:
        if len(self.df) == 1:
            return np.full(sd.shape, self.df[0])
        grain = _POOLED / _CELLS_PER_POOL
        levels, which = np.unique(np.rint(np.log(sd + 1e-300) / grain), return_inverse=True)
        below = self._shares(np.exp(levels * grain)).cumsum(axis=1)[:, :-1]
        passed = rng.random(sd.shape)[..., None] > below[which.reshape(sd.shape)]
        return np.asarray(self.df[passed.sum(axis=-1)])


def _sd_per_scale(df: float | Floats) -> Floats:
    return np.asarray((1 - 2 / np.maximum(df, _STEADY_DF)) ** -0.5)


def _pdf(z: Floats, df: Floats) -> Floats:
    from scipy.special import poch

    height = poch(df / 2, 0.5) / np.sqrt(df * math.pi)
    return np.asarray(height * np.exp(-(df + 1) / 2 * np.log1p(z * z / df)))


def _cf(t: Floats, df: Floats) -> Floats:
    """2 (z / 2)^v K_v(z) / Gamma(v), with v = df / 2 and z = sqrt(df) |t|."""
    from scipy.special import gammaln, kve

    v, z = np.broadcast_arrays(df / 2, np.clip(np.sqrt(df) * np.abs(t), 1e-300, 1e100))
    log, few = np.empty(z.shape), v <= _DEBYE_DF / 2
    order, x = v[few], np.minimum(z[few], 1e4)
    log[few] = np.log(2 * kve(order, x)) - x + order * np.log(x / 2) - gammaln(order)
    log[~few] = _debye(v[~few], z[~few])
    # Near zero, K overflows and the function is one.
    return np.asarray(np.exp(np.clip(log, -350.0, 0.0)))


def _debye(v: Floats, z: Floats) -> Floats:
    """The log of the same, from the uniform expansion of K for large orders (DLMF 10.41.4)."""

    def series(p: float | Floats) -> Floats:
        first = p * (3 - 5 * p**2) / 24
        second = p**2 * (81 - 462 * p**2 + 385 * p**4) / 1152
        third = p**3 * (30375 - 369603 * p**2 + 765765 * p**4 - 425425 * p**6) / 414720
        return np.asarray(np.log1p((-first + (second - third / v) / v) / v))

    root = np.hypot(1, z / v)
    rise = (z / v) ** 2 / (1 + root)
    return np.asarray(
        v * (np.log1p(rise / 2) - rise) - np.log(root) / 2 + series(1 / root) - series(1.0)
    )

"""The error model interface."""

import copy
import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Numbers, Seed, read_only
from deconvstats._data.checks import as_floats, positive
from deconvstats._data.parsing import columns_offered
from deconvstats._data.requests import checked_shape, requested
from deconvstats._data.scale import Scale
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import withheld
from deconvstats._wording import say
from deconvstats.errors.inversion import Tables, first_zero
from deconvstats.errors.parameters import Parameter, parameter_text, span, withheld_parameter

Shape = int | tuple[int, ...]


class ErrorModel(Savable, ABC):
    """The distribution of the measurement error U in W = X + U.

    A subclass calls ``super().__init__`` and writes `cf_given`. The density, the CDF and the
    sampler then come from inverting that; write `pdf_given`, `cdf_given` or `rvs_given` where a
    closed form exists. For one sd per observation, subclass `ScaleFamily`. An attribute can be set
    only once.

    Parameters
    ----------
    sd : float
        The error's standard deviation, or a like measure of its width if that is infinite.
    mean : float
        The error's mean, which the estimators subtract.
    """

    _sd: Parameter
    index: "pd.Index[Any] | None" = None
    #: Whether W - X is independent of X.
    additive: bool = True
    #: The values of X, in the user's units, between which this error can arise.
    limits: tuple[float, float] = (-math.inf, math.inf)
    mean: float = 0.0

    def __init__(self, *, sd: float, mean: float = 0.0) -> None:
        self._set(_sd=positive(sd, f"The sd of a {type(self).__name__}"), mean=_finite(mean))

    @abstractmethod
    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        """The characteristic function of the centred error, U - mean.

        Parameters
        ----------
        t : ndarray
            Frequencies.
        sd : float or ndarray
            The error's sd. It broadcasts against `t`.

        Returns
        -------
        ndarray
            E exp(it(U - mean)), in the broadcast shape. It is complex if the error is skewed.
        """

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        """The density of the centred error.

        Parameters
        ----------
        u : ndarray
            Values of U - mean.
        sd : float or ndarray
            The error's sd, which is positive. It broadcasts against `u`.

        Returns
        -------
        ndarray
            The density, in the broadcast shape.
        """
        return self._tables.pdf(u, sd)

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        """The distribution function of the centred error.

        Parameters
        ----------
        u : ndarray
            Values of U - mean.
        sd : float or ndarray
            The error's sd, which is positive. It broadcasts against `u`.

        Returns
        -------
        ndarray
            P(U - mean <= u), in the broadcast shape.
        """
        return self._tables.cdf(u, sd)

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        """Random centred errors.

        Parameters
        ----------
        sd : ndarray
            The sd of each error to draw.
        rng : numpy.random.Generator
            The source of randomness.

        Returns
        -------
        ndarray
            Draws of U - mean, shaped like `sd`.
        """
        return self._tables.quantile(np.asarray(rng.random(sd.shape)), sd)

    def perturbations(self, t: Floats, sd: Floats) -> Numbers:
        """The sampling error of an estimated error, which intervals include.

        Parameters
        ----------
        t, sd : ndarray
            As for `cf_given`.

        Returns
        -------
        ndarray
            Independent changes of the log cf, on a new first axis. A known error has none.
        """
        return np.zeros((0, *np.broadcast_shapes(t.shape, sd.shape)))

    @cached_property
    def _tables(self) -> Tables:
        return Tables(self.cf_given)

    @cached_property
    def frequency_limit(self) -> float:
        """Where the characteristic function first vanishes, for the largest sd; or infinity."""
        return first_zero(self.cf_given, span(self.sd)[1])

    @property
    def sd(self) -> float | Floats:
        """The standard deviation: a number, or one per observation."""
        if not hasattr(self, "_sd"):
            raise TypeError(
                f"{type(self).__name__} has no sd. Call super().__init__(sd=...) in its __init__."
            )
        if isinstance(self._sd, str):
            raise ValueError(
                f"The error sd is the text {self._sd!r}. A column name works only with "
                f"{say('from_formula')}; otherwise pass a number, or the column itself."
            )
        return self._sd

    @property
    def variance(self) -> float | Floats:
        """The variance: a number, or one per observation."""
        return self.sd**2

    def cf(self, t: ArrayLike) -> Numbers:
        """The characteristic function.

        Parameters
        ----------
        t : array-like
            Frequencies.

        Returns
        -------
        ndarray
            E exp(itU). With one sd per observation, the first axis runs over observations.
        """
        t = requested(t, "t", np.size(self.sd))
        centred = self.cf_given(t, self._sd_against(t))
        return centred * np.exp(1j * self.mean * t) if self.mean else centred

    def pdf(self, u: ArrayLike) -> Floats:
        """The density.

        Parameters
        ----------
        u : array-like
            Values of the error.

        Returns
        -------
        ndarray
            The density. With one sd per observation, the first axis runs over observations.
        """
        u = requested(u, "u", np.size(self.sd))
        if np.any(self.sd == 0):
            raise ValueError("An error with sd 0 has no density. Use cf() instead.")
        return self.pdf_given(u - self.mean, self._sd_against(u))

    def rvs(self, size: Shape | None = None, rng: Seed = None) -> Floats:
        """Random errors.

        Parameters
        ----------
        size : int or tuple, optional
            The shape of the result. The default is that of `sd`.
        rng : int or numpy.random.Generator, optional
            The source of randomness.

        Returns
        -------
        ndarray
            The errors. With one sd per observation, the last axis runs over observations.
        """
        sd = np.asarray(self.sd) if size is None else np.broadcast_to(self.sd, checked_shape(size))
        return self.mean + self.rvs_given(sd, np.random.default_rng(rng))

    def shifted(self, mean: float) -> Self:
        """The same error with another mean.

        Parameters
        ----------
        mean : float
            The bias of the measurements.

        Returns
        -------
        ErrorModel
            A copy that has this mean.
        """
        return self._replaced(mean=_finite(mean))

    def for_rows(self, sd: Floats) -> Self:
        """The same family, for other rows.

        Parameters
        ----------
        sd : ndarray
            The rows' sds, already checked and aligned.

        Returns
        -------
        ErrorModel
            A copy that has those sds.
        """
        return self._replaced(_sd=read_only(sd), index=None)

    def row_columns(self) -> "dict[str, Floats | pd.Series[float]]":
        """The parameters that have one value per row, which a model aligns with its data.

        Returns
        -------
        dict
            An array by each such parameter's name, or a Series if it came with labels.
        """
        sd = self.sd
        if isinstance(sd, float):
            return {}
        if sd.ndim > 1:
            raise ValueError(
                f"The error sd has several columns, as for {say('DeconvJoint')}. Pass one."
            )
        return {"sd": sd if self.index is None else pd.Series(sd, self.index, copy=False)}

    def with_row_columns(self, columns: dict[str, Floats]) -> Self:
        """The same error for other rows.

        Parameters
        ----------
        columns : dict
            Checked and aligned values for each of `row_columns`.

        Returns
        -------
        ErrorModel
            A copy that has those values.
        """
        return self.for_rows(columns["sd"])

    def for_values(self, observed: Floats, scale: Scale) -> "ErrorModel":
        """The error that a model uses, once it has checked its rows.

        Parameters
        ----------
        observed : ndarray
            The observations in the user's units, aligned with `row_columns`.
        scale : Scale
            The map to the working scale.

        Returns
        -------
        ErrorModel
            This error, unless it depends on the level.
        """
        return self

    def for_frame(self, data: pd.DataFrame) -> Self:
        """The same error, with the names of columns replaced by those columns.

        Parameters
        ----------
        data : DataFrame
            The data of `from_formula`.

        Returns
        -------
        ErrorModel
            An error whose parameters are all numbers.
        """
        return self

    def cdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        """P(W <= w) given X = x. An error that depends on the level overrides it.

        Parameters
        ----------
        w, x : ndarray
            On the working scale.
        sd : float or ndarray
            The row's entry of `sd`, which is positive. All three broadcast.

        Returns
        -------
        ndarray
        """
        return self.cdf_given(w - x - self.mean, sd)

    def pdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        """The density of W at `w` given X = x.

        Parameters
        ----------
        w, x, sd
            As for `cdf_at`.

        Returns
        -------
        ndarray
        """
        return self.pdf_given(np.clip(w - x - self.mean, -1e6 * sd, 1e6 * sd), sd)

    def sd_at(self, x: Floats, sd: float | Floats) -> Floats:
        """The sd of W given X = x.

        Parameters
        ----------
        x, sd
            As for `cdf_at`.

        Returns
        -------
        ndarray
        """
        return np.zeros_like(x) + sd

    def variants(self) -> "list[ErrorModel]":
        """The uncertainty of an estimated error that has no `perturbations`.

        Returns
        -------
        list
            Copies, each moved by one standard error in an independent direction.
        """
        return []

    def summary_rows(self) -> dict[str, str]:
        """What a fit's summary shows of the error.

        Returns
        -------
        dict
            Each row's text, by its label.
        """
        bias = {"Error mean (removed)": f"{self.mean:.4g}"} if self.mean else {}
        return {"Error model": repr(self)} | bias

    def notes(self) -> list[str]:
        """What a fit's summary says of the error, below its table.

        Returns
        -------
        list of str
            Whole sentences.
        """
        return []

    def rowless_state(self) -> dict[str, Any]:
        """What `without_data` puts in the place of the attributes that hold anyone's data.

        Returns
        -------
        dict
            By their names. By default they are the labels, `sd`, and any array of its shape.
        """
        shape = np.shape(self._sd)
        own = {k: v for k, v in vars(self).items() if shape and getattr(v, "shape", ()) == shape}
        numeric = {k: v for k, v in own.items() if not isinstance(v, pd.Index | pd.Series)}
        gone = {name: withheld(value) for name, value in own.items()} | {"index": None}
        return gone | {name: withheld_parameter(value) for name, value in numeric.items()}

    def _sd_against(self, x: Floats) -> Floats:
        return np.reshape(self.sd, np.shape(self.sd) + (1,) * x.ndim)

    def _set(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def _replaced(self, **attributes: Any) -> Self:
        other = copy.copy(self)
        vars(other).pop("frequency_limit", None)
        vars(other).update(attributes)
        return other

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) or hasattr(type(self), name):
            raise AttributeError(
                f"Error models are immutable, so {name} cannot be set. Make a new "
                f"{type(self).__name__}; a subclass passes its sd and mean to super().__init__."
            )
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(sd={parameter_text(self._sd)})"


def _finite(mean: float) -> float:
    value = as_floats(mean, "The error's mean")
    if value.ndim or not np.isfinite(value):
        raise ValueError(
            "The error's mean must be one finite number. If it differs between rows, subtract it "
            "from the observations."
        )
    return float(value)


def column_of(data: pd.DataFrame, name: str, role: str) -> Any:
    if name not in data.columns:
        raise ValueError(
            f"{role} names the column {name!r}, which data lacks. Choose from "
            f"{columns_offered(data)}."
        )
    return data[name]

"""What a model asks of its error: its rows, its level, its uncertainty and its description.

The distribution itself is in law.py.
"""

import math
from typing import Any, Self

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Numbers, read_only
from deconvstats._data.parsing import columns_offered
from deconvstats._data.scale import Scale
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import is_column, withheld
from deconvstats._wording import say
from deconvstats.errors.law import ErrorLaw
from deconvstats.errors.parameters import withheld_parameter


class ErrorModel(ErrorLaw, Savable):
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

    index: "pd.Index[Any] | None" = None
    #: Whether W - X is independent of X.
    additive: bool = True
    #: Whether readings may be equal without having been rounded, cut off or filled in.
    ties_by_nature: bool = False
    #: The values of X, in the user's units, between which this error can arise.
    limits: tuple[float, float] = (-math.inf, math.inf)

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
        own = {k: v for k, v in vars(self).items() if is_column(v) and v.shape == shape}
        numeric = {k: v for k, v in own.items() if not isinstance(v, pd.Index | pd.Series)}
        gone = {name: withheld(value) for name, value in own.items()} | {"index": None}
        return gone | {name: withheld_parameter(value) for name, value in numeric.items()}


def column_of(data: pd.DataFrame, name: str, role: str) -> Any:
    if name not in data.columns:
        raise ValueError(
            f"{role} names the column {name!r}, which data lacks. Choose from "
            f"{columns_offered(data)}."
        )
    return data[name]

"""Errors of one shape, stretched to each observation's sd."""

from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, read_only
from deconvstats._data.checks import index_of
from deconvstats._data.frames import column_labels
from deconvstats._data.scale import Scale
from deconvstats._wording import say
from deconvstats.errors.base import ErrorModel, column_of
from deconvstats.errors.computed_sds import sd_function
from deconvstats.errors.keywords import by_name
from deconvstats.errors.level import LevelSd, SdFunction, tabulate
from deconvstats.errors.parameters import as_parameter, parameter_text

Width: TypeAlias = ArrayLike | str | SdFunction | None


class ScaleFamily(ErrorModel):
    """The base of an error that is fixed by its sd, which may differ between observations.

    A subclass writes `cf_given`, as a function of ``sd * t``, and needs no constructor. See
    `ErrorModel` for the rest.

    Parameters
    ----------
    sd, var : float, array-like, str or callable
        The standard deviation or the variance: a number, one per observation, a column name for
        `from_formula`, or a function of the true level. Zero means no error, and gives the
        ordinary kernel estimate. For `DeconvJoint`, a number or a column for each variable.
    """

    _keyword = "sd"
    #: The sd over the family's own measure of width, such as a scale.
    _sd_per_width: ClassVar[float] = 1.0
    #: The width as a function of the level, which only data can turn into a typical sd.
    _function: SdFunction | None = None
    #: The labels of a table of widths, which has a column for each variable of a joint model.
    columns: "pd.Index[Any] | None" = None
    #: Or each variable's width, if some of them are the names of columns.
    _each: tuple[Any, ...] = ()

    @by_name
    def __init__(self, *, sd: Width = None, var: Width = None) -> None:
        self._set_width(sd=sd, var=var)

    def _set_width(self, **keywords: Any) -> None:
        given = [keyword for keyword, value in keywords.items() if value is not None]
        if len(given) != 1:
            choices = " and ".join(f"{keyword}=" for keyword in keywords)
            raise TypeError(f"{say(type(self).__name__)} takes exactly one of {choices}.")
        self._set(_keyword=given[0])
        self._set(**self._state_for(keywords[given[0]]))

    def _state_for(self, width: Any) -> dict[str, Any]:
        if callable(width):
            return {"_function": width}
        if isinstance(width, list | tuple) and (names := [w for w in width if isinstance(w, str)]):
            return {"_sd": names[0], "_each": tuple(width)}
        sd = as_parameter(width, self._keyword)
        sd = sd if isinstance(sd, str) else self._as_sd(sd)
        return {
            "_sd": read_only(sd) if isinstance(sd, np.ndarray) else sd,
            "index": index_of(width),
            "columns": None if (labels := column_labels(width)) is None else pd.Index(labels),
        }

    def _as_sd(self, width: Any) -> Any:
        if self._keyword == "sd":
            return width
        return width**0.5 if self._keyword == "var" else width * self._sd_per_width

    @property
    def sd(self) -> float | Floats:
        """The standard deviation: a number, or one per observation."""
        if self._function is not None:
            raise ValueError(
                "The error sd is a function of the level, so it has no one value. Give the error "
                "to a model, whose error.sd is the typical sd over its data."
            )
        return super().sd

    def row_columns(self) -> "dict[str, Floats | pd.Series[float]]":
        return super().row_columns() if self._function is None else {}

    def for_values(self, observed: Floats, scale: Scale) -> ErrorModel:
        if self._function is not None:
            typical, levels, widths, limits = tabulate(
                self._function, self._keyword, observed, scale
            )
            typical, sds = self._as_sd(typical), self._as_sd(widths)
        elif not isinstance(self._sd, float | str) and (
            function := sd_function(observed, self._sd)
        ):
            typical, levels, sds, limits = tabulate(function, "sd", observed, scale)
        else:
            return self
        family = self._replaced(_sd=typical, _function=None, index=None)
        return LevelSd(family, levels, sds, limits, self._function is None).for_values(
            observed, scale
        )

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return self._tables.pdf(u / sd, 1.0) / sd

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return self._tables.cdf(u / sd, 1.0)

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        return sd * self._tables.quantile(np.asarray(rng.random(sd.shape)), 1.0)

    def for_frame(self, data: pd.DataFrame) -> Self:
        if self._function is not None or not isinstance(self._sd, str):
            return self
        role = "The error " + self._keyword
        if not self._each:
            return self._replaced(**self._state_for(column_of(data, self._sd, role)))
        each = [column_of(data, w, role) if isinstance(w, str) else w for w in self._each]
        table = pd.DataFrame(dict(enumerate(each)), data.index)
        return self._replaced(**self._state_for(table) | {"columns": None, "_each": ()})

    def saved_state(self) -> dict[str, Any]:
        return {"sd": self.sd, "mean": self.mean}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        return cls(sd=state["sd"]).shifted(state.get("mean", 0.0))

    def __repr__(self) -> str:
        if self._function is not None:
            return f"{type(self).__name__}({self._keyword}=<function of the level>)"
        keyword = self._keyword if isinstance(self._sd, str) else "sd"
        return f"{type(self).__name__}({keyword}={parameter_text(self._sd)})"

"""What every model holds: checked rows, and the ways to supply them."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats
from deconvstats._data.formula import filled_by_subject, formula_columns, formula_data
from deconvstats._data.partitioned import NEEDS_EVERY_ROW, is_dask
from deconvstats._data.variables import callers_names
from deconvstats._io.withheld import withheld
from deconvstats.errors import as_error
from deconvstats.errors.base import ErrorModel, column_of
from deconvstats.models.wide import refuse_wide_formula
from deconvstats.sample import Sample
from deconvstats.sample.survey_input import with_scale


class Model:
    """Data and options, ready to be fitted.

    Attributes
    ----------
    sample : Sample
        The checked rows, with their labels, error model, scale and bounds.
    options : dict
        The model's other arguments, checked: its kernel, for one.
    """

    #: How many columns a formula gives: 1 for "w", and 2 for "y ~ w".
    _formula_sides: ClassVar[int] = 1

    def __init__(self, sample: Sample, **options: Any) -> None:
        # A model is these two and no more, which is what lets it be saved.
        self.sample, self.options = sample, options

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        error: ErrorModel | None = None,
        *,
        weights: ArrayLike | str | None = None,
        missing: str = "drop",
        **options: Any,
    ) -> Self:
        """Make the model from columns of a data frame. Rows with missing values are dropped.

        Parameters
        ----------
        formula : str
            A column or an expression, such as "np.log(sbp)". For regression, "y ~ w". `DeconvMLE`
            takes covariates, as in "sbp ~ age + C(sex)".
        data : DataFrame
            Of pandas, polars, Arrow or any other library that narwhals knows, an xarray Dataset, or
            a dict of columns. Only the columns that are named are read.
        error : error model, optional
            Its sd may be a column's name, or an expression such as "np.sqrt(vi)". With `subject`,
            it may be left out.
        weights : array-like or str, optional
            Weights, or the name of a column.
        missing : {"drop", "raise"}
            What to do with rows in which any value is missing.
        **options
            The model's other arguments. `subject`, `occasion`, `strata`, `clusters`,
            `replicate_weights` and the limits in `censored` may be names of columns.

        Returns
        -------
        model
            Of this class, ready to fit.
        """
        error = None if error is None else as_error(error)
        if is_dask(data):
            return cls._from_dask(formula, data, error, weights, missing=missing, **options)
        if cls._formula_sides == 1:
            refuse_wide_formula(formula, data, cls.__name__)
        namespace = callers_names()
        options = {"weights": weights, "missing": missing} | options
        data = formula_data(formula, data, namespace, error, options)
        options = with_columns(options, data)
        if options.get("subject") is not None:
            data = filled_by_subject(formula, data, cls._formula_sides - 1, options["subject"])
        columns = cls._formula_columns(formula, data, namespace, options)
        columns.append(error.for_frame(data) if isinstance(error, ErrorModel) else error)
        return cls(*columns, **options)

    @classmethod
    def _from_dask(cls, formula: str, data: Any, error: Any, weights: Any, **options: Any) -> Self:
        raise ValueError(NEEDS_EVERY_ROW.format(cls.__name__))

    @classmethod
    def _formula_columns(
        cls, formula: str, data: pd.DataFrame, namespace: dict[str, Any], options: dict[str, Any]
    ) -> list[Any]:
        """The constructor's first arguments. What else the formula gives is put in `options`."""
        return list(formula_columns(formula, data, cls._formula_sides, namespace))

    @property
    def endog(self) -> Floats:
        """The observations that are used, before any transform."""
        return self.sample.observed

    @property
    def error(self) -> ErrorModel:
        """The error model, with its sds aligned to the rows that are used."""
        return self.sample.error

    @property
    def weights(self) -> Floats | None:
        """Their sampling weights, if there are any."""
        return self.sample.weights

    @property
    def nobs(self) -> int:
        """The number of observations that are used."""
        return len(self.sample.observed)

    def rowless_state(self) -> dict[str, Any]:
        return {"options": {name: withheld(value) for name, value in self.options.items()}}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.nobs:,} observations, {self.error!r}>"


def with_columns(options: dict[str, Any], data: pd.DataFrame) -> dict[str, Any]:
    """A model's options, with the names of columns for its sampling replaced by those columns."""
    options = dict(options)
    for name in ("subject", "occasion", "weights", "strata", "clusters"):
        if isinstance(options.get(name), str):
            options[name] = column_of(data, options[name], name)
    table, scale = with_scale(options.get("replicate_weights"))
    if isinstance(table, list | tuple | pd.Index) and all(isinstance(k, str) for k in table):
        named = pd.DataFrame({k: column_of(data, k, "replicate_weights") for k in table})
        options["replicate_weights"] = named, scale
    if "censored" in options:
        options["censored"] = _with_limits(options["censored"], data)
    return options


def _with_limits(limits: Any, data: pd.DataFrame) -> Any:
    if isinstance(limits, Mapping):
        return {name: _with_limits(pair, data) for name, pair in limits.items()}
    if not isinstance(limits, tuple | list):
        return limits
    return [column_of(data, end, "censored") if isinstance(end, str) else end for end in limits]

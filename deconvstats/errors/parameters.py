"""An error's parameters: each is a number, one per observation, or the name of a column."""

from functools import partial
from typing import Any, TypeAlias, cast

import numpy as np

from deconvstats._arrays import Floats, read_only
from deconvstats._data.checks import as_column, as_floats
from deconvstats._data.frames import as_pandas
from deconvstats._data.partitioned import Partitioned, Unread, is_dask
from deconvstats._io.withheld import Withheld, is_column, withheld
from deconvstats._wording import say, shown

Parameter: TypeAlias = float | Floats | str


def as_parameter(value: Any, name: str) -> Parameter:
    if isinstance(value, str | Withheld | Partitioned):
        return cast(Parameter, value)
    if is_dask(value):
        return cast(Parameter, Unread.of(value, partial(as_parameter, name=name)))
    value = as_pandas(value)
    single = isinstance(value, float) or np.ndim(value) == 0
    # A column for each variable is for a joint model.
    table = name in ("sd", "var") and len(shape := np.shape(value)) == 2 and shape[1] > 1
    values = as_floats(value, name) if single or table else as_column(value, name)
    if single and not np.isfinite(values):
        raise ValueError(f"The error {name} must be a finite number, but is {shown(values)}.")
    if (values < 0).any():
        raise ValueError(
            f"The error {name} must not be negative, but has the value {np.nanmin(values):g}. "
            f"Replace missing-value codes with {say('NaN')}, or correct the sign."
        )
    return float(values) if single else read_only(values.astype(np.float64, copy=False))


def parameter_text(value: Parameter) -> str:
    if np.ndim(value) and not isinstance(value, Unread):
        return "{:.4g} to {:.4g}".format(*span(value))
    return repr(value) if isinstance(value, str | Unread) else f"{value:.4g}"


def span(value: Any) -> tuple[float, float]:
    """The least and the greatest value."""
    if isinstance(value, Withheld):
        return cast(tuple[float, float], value.span)
    return float(np.nanmin(value, initial=np.inf)), float(np.nanmax(value, initial=0.0))


def withheld_parameter(value: Any) -> Any:
    """One per row leaves only its span, to the digits that a summary shows."""
    if not is_column(value):
        return value
    return withheld(value, span=tuple(float(f"{end:.4g}") for end in span(value)))

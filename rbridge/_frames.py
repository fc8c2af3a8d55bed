"""Data frames to and from rpy2's R. The columns that its converter misreads are changed first."""

from typing import Any

import pandas as pd
from rpy2 import rinterface as ri
from rpy2 import robjects
from rpy2.robjects import numpy2ri, pandas2ri

from deconvstats._data.checks import as_floats

_CONVERTER = robjects.default_converter + numpy2ri.converter + pandas2ri.converter

# rpy2 reads an integer NA as -2147483648, and a date as a number.
_readable = ri.evalr("""function(frame) {
  frame <- as.data.frame(frame)
  frame[] <- lapply(frame, function(column) {
    if (inherits(column, "Date")) return(as.POSIXct(format(column), tz = "UTC"))
    if (!is.factor(column) && typeof(column) %in% c("integer", "logical") && anyNA(column)) {
      return(as.double(column))
    }
    column
  })
  frame
}""")


def to_r(frame: pd.DataFrame) -> Any:
    columns = {str(name): _writable(column) for name, column in frame.items()}
    if len(columns) < frame.shape[1]:
        raise ValueError("The data frame has two columns of one name. Rename one of them.")
    plain = pd.DataFrame(columns)
    if isinstance(frame.index, pd.RangeIndex) or not frame.index.is_unique:
        plain.index = pd.RangeIndex(1, len(plain) + 1)
    with _CONVERTER.context():
        return _CONVERTER.py2rpy(plain)


def _writable(column: "pd.Series[Any]") -> "pd.Series[Any]":
    # rpy2 turns large integers, Arrow numbers and numeric categories into text.
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(str)
    if pd.api.types.is_any_real_numeric_dtype(column):
        return pd.Series(as_floats(column, "A column"), column.index)
    return column


def from_r(value: Any) -> Any:
    readable = _readable(value)
    with _CONVERTER.context():
        frame = _CONVERTER.rpy2py(readable)
    numbered = frame.index.equals(pd.RangeIndex(1, len(frame) + 1).astype(str))
    return frame.reset_index(drop=True) if numbered else frame

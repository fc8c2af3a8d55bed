"""Data frames and times, to and from rpy2's R. frames.R is the other half."""

from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd
from rpy2 import rinterface as ri
from rpy2 import robjects
from rpy2.robjects import numpy2ri, pandas2ri

from deconvstats.interop import as_floats

#: In a frame's `attrs`: for each of R's matrix columns, the columns that it became.
MATRICES = "matrices"

_CONVERTER = robjects.default_converter + numpy2ri.converter + pandas2ri.converter
_EPOCH, _SECOND = pd.Timestamp(0, unit="s", tz="UTC"), pd.Timedelta(1, "s")

_is_time, _taken_apart, _put_together = ri.evalr(
    Path(__file__).with_name("frames.R").read_text("utf-8")
)


def is_time(value: Any) -> bool:
    """Whether a Python or an R vector holds dates, moments or durations."""
    if isinstance(value, ri.Sexp):
        return bool(_is_time(value)[0])
    return (
        pd.api.types.is_list_like(value)
        and getattr(value, "ndim", 1) == 1
        and bool(_kind(pd.Series(value)))
    )


def to_r(frame: pd.DataFrame) -> Any:
    frame, matrices = _flat(frame)
    if frame.columns.has_duplicates:
        raise ValueError("The data frame has two columns of one name. Rename one of them.")
    kinds = {name: _kind(column) for name, column in frame.items()}
    plain = pd.DataFrame({name: _writable(frame[name], kind) for name, kind in kinds.items()})
    numbered = isinstance(frame.index, pd.RangeIndex) or not frame.index.is_unique
    plain.index = pd.RangeIndex(1, len(plain) + 1) if numbered else plain.index.map(str)
    with _CONVERTER.context():
        converted = _CONVERTER.py2rpy(plain)
    parts = ri.baseenv["list"](**{name: ri.StrSexpVector(each) for name, each in matrices.items()})
    made = _put_together(converted, ri.StrSexpVector(list(kinds.values())), parts)
    return robjects.default_converter.rpy2py(made)


def _flat(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Two levels of column names make matrices, as does what `from_r` has noted."""
    matrices: dict[str, list[str]] = {}
    if frame.columns.nlevels != 2:
        names = list(map(str, frame.columns))
        noted = frame.attrs.get(MATRICES, {})
        matrices = {
            k: each for k, each in noted.items() if set(each) <= set(names) and k not in names
        }
    else:
        levels: Any = frame.columns
        names = [f"{name}.{part}" if part != "" else str(name) for name, part in levels]
        for name, flat in zip(frame.columns.get_level_values(0), names, strict=True):
            if flat != str(name):
                matrices.setdefault(str(name), []).append(flat)
    return frame.set_axis(names, axis=1), matrices


def _kind(column: "pd.Series[Any]") -> str:
    """R's class for dates or durations, the time zone of moments, and otherwise ""."""
    held = pd.api.types.infer_dtype(column)
    if column.dtype.kind == "m" or held == "timedelta":
        return "difftime"
    if column.dtype.kind != "M" and held not in ("date", "datetime", "datetime64"):
        return ""
    if held == "date":
        return "Date"
    times = pd.DatetimeIndex(column.dropna())
    if times.tz is None:  # pandas holds dates as midnights.
        return "Date" if times.is_normalized else "UTC"
    return times.tz.key if isinstance(times.tz, ZoneInfo) else getattr(times.tz, "zone", "UTC")


def _writable(column: "pd.Series[Any]", kind: str) -> "pd.Series[Any]":
    if kind == "difftime":
        return pd.Series(pd.TimedeltaIndex(column) / _SECOND, column.index)
    if kind:
        return pd.Series(
            (pd.DatetimeIndex(pd.to_datetime(column, utc=True)) - _EPOCH) / _SECOND, column.index
        )
    # rpy2 turns large integers, Arrow numbers and numeric categories into text.
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(str)
    if pd.api.types.is_any_real_numeric_dtype(column):
        return pd.Series(as_floats(column, "A column"), column.index)
    return column


def from_r(value: Any) -> pd.DataFrame:
    """A vector gives a frame of one column."""
    plain, kinds, matrices = _taken_apart(value)
    with _CONVERTER.context():
        frame: pd.DataFrame = _CONVERTER.rpy2py(plain)
    for k, kind in enumerate(kinds):
        if kind:
            frame.isetitem(k, _times(frame.iloc[:, k], kind))
    if frame.index.equals(pd.RangeIndex(1, len(frame) + 1).astype(str)):
        frame = frame.reset_index(drop=True)
    if len(matrices):
        frame.attrs[MATRICES] = dict(zip(matrices.names, map(list, matrices), strict=True))
    return frame


def _times(seconds: "pd.Series[float]", kind: str) -> Any:
    # R's seconds are doubles, whose digits end at about a microsecond.
    since = (seconds * 1e6).round().to_numpy().astype("timedelta64[us]")
    if kind == "difftime":
        return since
    moments = _EPOCH + pd.TimedeltaIndex(since)
    return moments.tz_convert(None if kind == "Date" else kind).array

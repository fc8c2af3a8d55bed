"""The rpy2 transport. Importing it starts R, and attaches the R package's functions."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from rpy2 import rinterface as ri
from rpy2 import robjects
from rpy2.rlike.container import NamedList

from deconvstats.interop import BaseResults, as_floats, as_frame, as_pandas, frame_columns
from rbridge import PACKAGE, _frames
from rbridge._entry import serve
from rbridge._plain import RAW, decode, encode, live

_list = ri.baseenv["list"]


# R holds no reference to this function, and aborts if Python collects it.
@ri.rternalize  # type: ignore[untyped-decorator]
def _serve(request: Any) -> Any:
    return _as_r(serve(_as_python(request)))


_sources = ri.evalr(PACKAGE.with_name("attach.R").read_text())(str(PACKAGE), _serve)


def to_r(value: Any) -> Any:
    if isinstance(value, BaseResults):
        return robjects.ListVector(_sources["unpack"](_as_r(encode(value))))
    if frame_columns(value) is not None:
        return _frames.to_r(as_frame(value))
    if _frames.is_time(value := as_pandas(value)):
        return _frames.to_r(pd.Series(value).to_frame("x"))[0]
    return robjects.default_converter.rpy2py(_as_r(as_floats(value, "A vector for R")))


def from_r(value: Any) -> Any:
    match value:
        case NamedList() if "state" in value.names():  # What `%%R -o` makes of a fit.
            return live(value.getbyname("id")[0], _as_python(value.getbyname("state")))
        case ri.Sexp() if "deconv" in value.rclass:
            return decode(_as_python(_sources["pack_results"](value)))
        case ri.Sexp() if "data.frame" in value.rclass:
            return _frames.from_r(value)
        case ri.Sexp() if _frames.is_time(value):
            return _frames.from_r(value)["x"].rename(None)
        case ri.Sexp() if ri.baseenv["is.numeric"](value)[0]:
            return np.array(_sources["numbers"](value, "The vector"))
    raise TypeError(
        "from_r takes an R object: a fit, a data frame, dates, or a numeric vector or matrix."
    )


def _as_python(value: Any) -> Any:
    """What reticulate would make of the same R object."""
    match value:
        case ri.ListSexpVector():
            items = [_as_python(item) for item in value]
            try:
                # Several times faster than `names`, which calls R.
                return dict(zip(value.do_slot("names"), items, strict=True))
            except LookupError:
                return items
        case NamedList():  # A large fit's state, after `%%R -o`.
            items = [_as_python(item) for item in value]
            return dict(zip(value.names(), items, strict=True)) if any(value.names()) else items
        case np.ndarray():
            return value
        case ri.SexpClosure():
            return lambda argument: _as_python(value(_as_r(argument)))
        case ri.ByteSexpVector():
            # rpy2 offers no view of raw vectors, and reads them byte by byte.
            return _view(ri.baseenv["as.integer"](value)).astype(np.uint8).tobytes()
        case ri.FloatSexpVector() if len(value) != 1 or "dim" in value.list_attrs():
            return _view(value)
    return None if value is ri.NULL else value[0]


def _view(vector: Any) -> Any:
    """An array that holds on to the vector. rpy2's own does not, so R would reuse its memory."""
    interface = np.asarray(vector).__array_interface__
    return np.asarray(SimpleNamespace(__array_interface__=interface, vector=vector))


def _as_r(value: Any) -> Any:
    match value:
        case None:
            return ri.NULL
        case list():
            return _list(*map(_as_r, value))
        case dict():
            return _list(**{key: _as_r(item) for key, item in value.items()})
        case np.ndarray() if value.dtype == RAW:
            return ri.ByteSexpVector.from_memoryview(value.view(np.uint8).data)
        case np.ndarray():
            vector = ri.FloatSexpVector.from_memoryview(value.ravel("F").data)
            if value.ndim > 1:
                vector.do_slot_assign("dim", ri.IntSexpVector(value.shape))
            return vector
    return value

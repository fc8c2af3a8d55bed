"""Between Python's objects and the plain data that both transports carry.

Plain data is None, booleans, floats, text, NumPy arrays, lists, dicts and R
functions. A dict with a ".type" stands for an object; package/R/plain.R is the other side.
"""

import dataclasses
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import deconvstats as ds
from deconvstats.interop import BaseResults, Covariates, Results, dumps, lending, loads
from rbridge._steps import follow

#: Recent results, so that R need not send their data again, nor Python fit them again.
_LIVE: OrderedDict[str, BaseResults] = OrderedDict()
_MOST_LIVE = 8
_LIVE_LOCK = threading.Lock()
#: Arrays of this type are raw vectors in R.
RAW = np.dtype("V1")


class NotLiveError(Exception):
    """R named results that this process does not hold."""


class RFunctionError(Exception):
    """The user's R function failed. R keeps the condition, and signals it again."""


def decode(value: Any) -> Any:
    match value:
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)  # R users write seeds and counts as doubles.
        case list():
            return tuple(map(decode, value))
        case {".type": "object"}:
            return follow(ds, {value["class"]: ()}, decode(value["options"]))
        case {".type": "results"}:
            return live(value["id"], value.get("state"))
        case {".type": "answer"}:
            return follow(*(decode(value[part]) for part in ("target", "steps", "options")))
        case {".type": "covariates"}:
            return _covariates(value)
        case {".type": "column"}:
            return pd.Series(_quiet(value["values"]), name=value["name"], copy=False)
        case {".type": "table"}:
            return pd.DataFrame(value["values"], columns=value.get("names"), copy=False)
        case {".type": "labels"}:
            labels = pd.Index(np.atleast_1d(value["levels"]))
            codes = value["codes"].astype(np.intp)
            return pd.Series(pd.Categorical.from_codes(codes, labels), name=value["name"])
        case {".type": "complex"}:
            return value["real"] + 1j * value["imaginary"]
        case {".type": "function"}:
            return _r_function(value["function"])
        case dict():
            return {key: decode(item) for key, item in value.items()}
    return value


def _quiet(column: Any) -> Any:
    """R's NA is a signalling NaN, which would make NumPy warn."""
    with np.errstate(invalid="ignore"):
        complete = not np.isnan(column.max(initial=0.0))
        return column if complete else np.where(np.isnan(column), np.nan, column)


def _covariates(value: dict[str, Any]) -> Covariates:
    """R's model matrix as it is, with the variables that it was made from."""
    names = tuple(str(name).replace("`", "'") for name in np.atleast_1d(value["names"]))
    matrix, columns = np.array(value["values"]), decode(value["variables"])
    variables = pd.DataFrame({each.name: each for each in columns}, pd.RangeIndex(len(matrix)))
    return Covariates.of_matrix(matrix, names, variables)


def _r_function(function: Callable[[Any], Any]) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        reply = function([encode(arg) for arg in args])
        if not reply:
            raise RFunctionError
        value = decode(reply["value"])
        # R does not tell a vector of one value from a number.
        return np.reshape(value, np.shape(args[0])) if np.size(value) == np.size(args[0]) else value

    return call


def encode(value: Any) -> Any:
    match value:
        case None | bool() | str():
            return value
        case int() | float():
            return float(value)
        case BaseResults():
            return _encode_results(value)
        case np.random.Generator():
            return float(value.integers(2**31 - 1))  # A seed for set.seed().
        case np.generic() | np.ndarray() | pd.Series() | pd.Index():
            return _encode_array(np.asarray(value))
        case pd.DataFrame():
            return {".type": "frame", "columns": {str(k): encode(v) for k, v in value.items()}}
        case list() | tuple():
            return [encode(item) for item in value]
        case dict():
            return {str(key): encode(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "as_latex"):  # A summary; importing its class would load statsmodels.
        fields = {name: getattr(value, name) for name in ("title", "rows", "notes")}
        fields["headings"] = value.table[0] if value.table else []
    else:
        return repr(value)
    return encode({k: v for k, v in fields.items() if k[0] != "_" and not callable(v)})


def _encode_array(array: Any) -> Any:
    if array.dtype.kind == "c":
        return {".type": "complex", "real": encode(array.real), "imaginary": encode(array.imag)}
    if array.dtype.kind not in "fiu":
        return encode(array.tolist())
    return np.asfortranarray(array, np.float64) if array.ndim else float(array)


def _encode_results(results: BaseResults) -> dict[str, Any]:
    curve = {}
    if isinstance(results, Results):
        curve = {"x": results.support, "y": results.evaluate(results.support)}
    state, key, borrows = dumps(results)
    _keep(key, results)
    fields = {
        **curve,
        **{k: getattr(results, k) for k in ("bw", "bw_method", "ridge") if hasattr(results, k)},
        "n": results.nobs,
        "data.name": results.model.sample.variable,
        "title": results.title,
        "id": key,
    }
    if isinstance(results, ds.ConditionalResults | ds.SplineRegResults) and len(
        names := results.params.index
    ):
        fields["coef.names"] = names
    if isinstance(results, ds.DeconvMLEResults) and results.model.options.get("spike") is not None:
        fields["spiked"] = True
    return {
        ".type": "results",
        "kind": type(results.model).__name__.removeprefix("Deconv").lower(),
        "fields": encode(fields) | {"state": np.frombuffer(state, RAW)},
        "borrows": borrows,
    }


def live(key: str, state: Any) -> BaseResults:
    results = _LIVE.get(key)
    if results is None and state is None:
        raise NotLiveError
    # A large fit comes with the columns that it borrowed from R.
    parts = state if isinstance(state, dict) else {"file": state, "lent": ()}
    with lending(parts["lent"]):
        return _keep(key, results or loads(parts["file"]))


def _keep(key: str, results: BaseResults) -> BaseResults:
    with _LIVE_LOCK:
        _LIVE[key] = results
        _LIVE.move_to_end(key)
        if len(_LIVE) > _MOST_LIVE:
            _LIVE.popitem(last=False)
    return results

"""From a model's arguments, with Dask's columns, to a sample that leaves them there."""

from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._data.checks import as_column, index_of
from deconvstats._data.partitioned import NEEDS_EVERY_ROW, Partitioned, Unread, is_dask
from deconvstats.errors import ErrorModel, as_error
from deconvstats.errors.count_base import Counts
from deconvstats.sample.limits import named_limits
from deconvstats.sample.long_table import checked_sample
from deconvstats.sample.sample import Sample

# The options that a summary of the rows can serve.
_SUITED = ("weights", "transform", "bounds", "censored", "missing")


def distribution_sample(endog: Any, error: Any, **options: Any) -> Sample:
    """As `checked_sample`, for the models that can read Dask's partitions one at a time."""
    if not is_dask(endog):
        return checked_sample(endog, error, **options)
    _refuse_options(**options)
    if isinstance(error := as_error(error), Counts):
        raise ValueError(NEEDS_EVERY_ROW.format("A fit to counts"))
    own = {f"the error {name}": column for name, column in error.row_columns().items()}
    if set(own) - {"the error sd", "the error scale"}:
        raise ValueError(NEEDS_EVERY_ROW.format("An error whose shape differs between rows"))
    given = {"endog": endog, "weights": options.get("weights")} | own
    columns = _partitioned({name: x for name, x in given.items() if x is not None})
    if own:
        rows: Any = {name.removeprefix("the error "): columns[name] for name in own}
        error = error.with_row_columns(rows)
    return checked_sample(columns["endog"], error, **options | {"weights": columns.get("weights")})


def _refuse_options(censored: Any = None, **options: Any) -> None:
    for name, value in options.items():
        if value is not None and name not in _SUITED:
            raise ValueError(NEEDS_EVERY_ROW.format(f"A fit with {name}"))
    if any(is_dask(limit) or np.ndim(limit) for limit in named_limits(censored).values()):
        raise ValueError(NEEDS_EVERY_ROW.format("A fit with a detection limit for each row"))


def formula_arguments(formula: str, data: Any, error: Any, weights: Any) -> tuple[Any, Any, Any]:
    """The observations, the error and the weights, from plain columns of a Dask frame."""
    name = formula.removesuffix("~ 1").removesuffix("~1").strip()
    if "~" in name and name not in data.columns:
        raise ValueError(NEEDS_EVERY_ROW.format("A formula with covariates"))
    for column in (name, weights):
        if isinstance(column, str) and column not in data.columns:
            raise ValueError(
                f"{column!r} is not among the columns {list(data.columns)}. A Dask frame takes no "
                "expressions: add the column with assign."
            )
    weights = data[weights] if isinstance(weights, str) else weights
    return data[name], error.for_frame(data) if isinstance(error, ErrorModel) else error, weights


def _partitioned(given: dict[str, Any]) -> dict[str, Partitioned]:
    """As floats, in the same partitions. This reads them once, for their lengths and extremes."""
    import dask.array

    da: Any = dask.array
    given = {name: _one_column(x, name) for name, x in given.items()}
    series = {name: x for name, x in given.items() if is_dask(x) and hasattr(x, "index")}
    columns = _of_one_table(series) if series else {}
    for name, x in given.items():
        if name in series:
            continue
        if series and index_of(x) is not None:
            raise ValueError(
                f"{name} cannot be matched to a Dask Series by its index. Take both from one Dask "
                "frame, or pass .to_numpy() to match rows by position."
            )
        if not is_dask(x):
            columns[name] = Partitioned(da.from_array(as_column(x, name), name=False))
            continue
        as_column(np.empty(0, x.dtype), name)  # This refuses what is not numeric.
        floats = x.map_blocks(as_column, name, meta=np.empty(0))
        columns[name] = Partitioned(floats.compute_chunk_sizes() if np.isnan(x.size) else floats)
    chunks = columns["endog"].array.chunks
    for name, column in columns.items():
        # One of another length is refused when the columns are aligned.
        if column.array.chunks != chunks and len(column) == len(columns["endog"]):
            columns[name] = Partitioned(column.array.rechunk(chunks, method="tasks"))
    return columns


def _one_column(x: Any, name: str) -> Any:
    x = x.collection if isinstance(x, Unread) else x
    if not is_dask(x) or x.ndim == 1:
        return x
    if x.ndim != 2 or x.shape[1] != 1:
        raise ValueError(f"{name} must be one-dimensional. Pass a single column.")
    return x[x.columns[0]] if hasattr(x, "columns") else x[:, 0]


def _of_one_table(series: dict[str, Any]) -> dict[str, Partitioned]:
    """Read together, since a shuffle need not put the rows in the same order twice."""
    import dask.dataframe

    dd: Any = dask.dataframe
    names = list(series)
    if len({x.npartitions for x in series.values()}) > 1:
        raise ValueError(_mismatch(names))
    meta = pd.DataFrame(columns=names, dtype=np.float64)
    table = dd.map_partitions(
        _floats, *series.values(), names=names, meta=meta, align_dataframes=False
    )
    table = table.optimize()  # This settles the partitions: small files may be read together.
    facts = table.map_partitions(_facts, meta=np.empty((0, 0))).compute().reshape(-1, 3, len(names))
    array = table.to_dask_array(lengths=facts[:, 0, 0].astype(int).tolist())
    extremes = np.column_stack([facts[:, 1].min(axis=0), facts[:, 2].max(axis=0)]).tolist()
    return {
        name: Partitioned(array[:, k], None if x.name is None else str(x.name), extremes[k])
        for k, (name, x) in enumerate(series.items())
    }


def _floats(*parts: "pd.Series[Any]", names: list[str]) -> pd.DataFrame:
    if not all(part.index.equals(parts[0].index) for part in parts):
        raise ValueError(_mismatch(names))
    return pd.DataFrame({name: as_column(x, name) for name, x in zip(names, parts, strict=True)})


def _facts(part: pd.DataFrame) -> Floats:
    """Rows of the columns' lengths, least values and greatest values."""
    x = part.to_numpy()
    return np.array(
        [np.full(x.shape[1], len(x)), x.min(axis=0, initial=np.inf), x.max(axis=0, initial=-np.inf)]
    )


def _mismatch(names: list[str]) -> str:
    return (
        f"The partitions of {' and '.join(names)} do not hold the same rows. Take them from one "
        "Dask frame."
    )

"""A response as numbers, where it may be given as two labels."""

from typing import Any

import numpy as np
import pandas as pd

from deconvstats._data.checks import as_column, index_of, name_of
from deconvstats._data.frames import as_pandas


def has_labels(column: Any) -> bool:
    return pd.api.types.infer_dtype(column) in ("string", "categorical")


def as_response(given: Any) -> "pd.Series[float]":
    """Of two labels, the later is the event, as in R. The name then says which."""
    if np.ndim(given) != 1:
        return pd.Series(as_column(given, "endog"), index_of(given), name=name_of(given))
    column = pd.Series(as_pandas(given))
    boolean = pd.api.types.infer_dtype(column) == "boolean"
    if not (boolean or has_labels(column)):
        return pd.Series(as_column(given, "endog"), column.index, name=column.name)
    labels = pd.Categorical(column).remove_unused_categories().categories
    if len(labels) != 2:
        raise ValueError(
            f"The response must be numeric or have two labels, but has {labels.tolist()[:10]}. "
            "Recode it as 0 and 1."
        )
    events = column.astype(object).map({labels[0]: 0.0, labels[1]: 1.0}).astype(float)
    return events if boolean else events.rename(f"{column.name or 'y'} = {labels[1]}")

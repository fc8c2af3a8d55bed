"""The response of `DeconvReg`: its values as numbers, and its link."""

from typing import Any

import numpy as np
import pandas as pd

from deconvstats._data.checks import index_of, one_of
from deconvstats._data.events import as_response, has_labels
from deconvstats._data.frames import as_pandas
from deconvstats._likelihood.family import CANONICAL, canonical
from deconvstats.sample import Sample


def usual_link(sample: Sample) -> str:
    y = np.asarray(sample.response)[sample.observations.used]
    if sample.response_sd is not None or y.min() != 0 or not y.max() or (y != y.round()).any():
        return "identity"
    return "logit" if y.max() == 1 else "log"


def checked_link(link: str, sample: Sample) -> str:
    link, y = one_of(link, "link", CANONICAL), np.asarray(sample.response)
    low, high = canonical(link).limits
    if y.min() < low or y.max() > high:
        raise ValueError(
            f"link={link!r} needs responses from {low:g} to {high:g}, but they run from "
            f"{y.min():g} to {y.max():g}. Use link='identity'."
        )
    return link


def events_as_numbers(endog: Any) -> Any:
    if endog is None:
        raise TypeError("endog must be the response, but is None.")
    values = as_pandas(endog)
    values = values if isinstance(values, pd.Series | np.ndarray) else np.asarray(values, object)
    if values.ndim == 1 and pd.api.types.infer_dtype(values) == "boolean":
        numbers = pd.Series(values).astype("Float64")
        return numbers.to_numpy(float, na_value=np.nan) if index_of(endog) is None else numbers
    if values.ndim == 1 and has_labels(values):
        events = as_response(values)
        return events.to_numpy() if index_of(endog) is None else events
    return endog

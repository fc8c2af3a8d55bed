"""The model's own rows, or new readings, as units to be corrected."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats
from deconvstats._data.alignment import paired
from deconvstats._data.checks import as_floats
from deconvstats._data.requests import check_size, requested, size_of
from deconvstats._wording import shown
from deconvstats.errors import ErrorModel, StudentT
from deconvstats.errors.count_base import Counts
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.stated_rates.counted import CountedRates
from deconvstats.results.units import Units
from deconvstats.sample import Sample

# Rounding to less than this share of the sd adds under 1% to the error's variance.
_FINE_ROUNDING = 0.3


def fitted_units(sample: Sample) -> Units:
    """The rows that the fit has seen."""
    values, error = np.asarray(sample.values, np.float64), sample.error
    error = error.as_known(sample.observed) if isinstance(error, CountedRates) else error
    return _recorded(sample, values, error, own=True)


def own_units(sample: Sample) -> Units:
    """Those, and the blank rows in their places."""
    units = fitted_units(sample)
    if (blank := sample.blank) is None:
        return units
    return Units(
        blank.inserted(units.low, -np.inf),
        blank.inserted(units.high, np.inf),
        blank.inserted(units.sd, np.inf),
        None if units.df is None else blank.inserted(units.df, 1.0),
    )


def new_units(
    sample: Sample, w: ArrayLike, sd: ArrayLike | None, parameters: dict[str, Any]
) -> tuple[Units, tuple[int, ...]]:
    """Checked and flat, with the shape that they came in."""
    error, z = sample.error, requested(w, "w")
    if not np.isfinite(z).all():
        raise ValueError("w must be finite. Drop missing rows first.")
    given = _asked_for(error, parameters if sd is None else {"sd": sd} | parameters)
    columns = {name: _beside(w, z.shape, name, value) for name, value in given.items()}
    if isinstance(error, CountedRates):
        error = error.for_stated(z.ravel(), columns.pop("sd"))
    elif "sd" not in columns:
        error = error.with_row_columns(columns)
    if isinstance(error, Counts):
        error.check(z.ravel())
        working = error.rates(z.ravel())
    else:
        working = sample.scale.checked_forward(z.ravel(), "w")
    return _recorded(sample, working, error, False, columns.get("sd")), z.shape


def _asked_for(error: ErrorModel, given: dict[str, Any]) -> dict[str, Any]:
    """The new rows' sd, or all the error's own parameters. Shared ones default to the model's."""
    own: dict[str, Any]
    if isinstance(error, Counts) and not isinstance(error, CountedRates):
        own = {error.keyword: error.size}
    elif isinstance(error, StudentT) and set(given) != {"sd"}:
        own = {"scale": error.scale, "df": error.df}
    else:
        own = {"sd": error.sd}
    if unknown := [name for name in given if name not in own]:
        names = " and ".join(f"{name}=" for name in own)
        raise TypeError(f"With {error!r}, new observations take {names}, not {unknown[0]}=.")
    if absent := [name for name in own if name not in given and np.ndim(own[name])]:
        names = " and ".join(f"{name}=" for name in absent)
        what = "error sd" if absent == ["sd"] else f"value of {absent[0]}"
        message = f"The model has one {what} per observation. Pass {names} for this one."
        if isinstance(error, MeanError):
            message += f" For a mean of k readings it is {error.reading_sd:.4g} / sqrt(k)."
        raise ValueError(message)
    return own | given


def _beside(w: ArrayLike, shape: tuple[int, ...], name: str, value: Any) -> Floats:
    check_size(size_of(value), name)
    values = as_floats(paired(value, w, name, "w"), name)
    if not (values >= 0).all():
        raise ValueError(f"{name} must not be negative or missing. Drop missing rows first.")
    if values.ndim and values.shape != shape:
        raise ValueError(
            f"{name} has shape {shown(values.shape)}, but w has {shape}. Give one {name} for each."
        )
    return np.broadcast_to(values, shape).ravel()


def _recorded(
    sample: Sample, values: Floats, error: ErrorModel, own: bool, sd: Floats | None = None
) -> Units:
    """Values as the sample's were recorded. `own` says that they are its very rows."""
    df = None
    if sd is None and isinstance(error, StudentT) and np.ndim(error.df):
        df = np.asarray(error.df)
    sd = np.broadcast_to(error.sd if sd is None else sd, values.shape)
    recording, blank = sample.recording, np.isinf(sd)
    low, high = (recording if own else recording.of_class(0)).intervals(values)
    fine = high - low <= _FINE_ROUNDING * error.sd_at(values.clip(*sample.bounds), sd)
    # Zeros that may have been censored or rounded instead keep their interval.
    if (zeros := recording.only_exact(values) & ~blank).any():
        certain = zeros & (low == high)
        fine, sd = np.where(zeros, certain, fine), np.where(certain, 0.0, sd)
    low, high = np.where(fine, values, low), np.where(fine, values, high)
    low[blank], high[blank] = -np.inf, np.inf
    return Units(low, high, sd, df)

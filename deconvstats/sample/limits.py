"""The `censored` argument: detection limits that are shared, or given for each row."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, read_only
from deconvstats._data.checks import as_floats
from deconvstats._data.recording import Censoring
from deconvstats._wording import position, say

Censored: TypeAlias = tuple[ArrayLike | None, ArrayLike | None] | None

_OPEN_ENDS = {"the lower limit in censored": -math.inf, "the upper limit in censored": math.inf}


def named_limits(censored: Any) -> dict[str, Any]:
    """The two ends as they were given, or nothing."""
    if censored is None:
        return {}
    if not (isinstance(censored, tuple | list) or np.ndim(censored) == 1) or len(censored) != 2:
        raise ValueError(
            f"censored must be a pair {say('(lower, upper)')}, each a number or one number per "
            f"row. Use {say('None')} for an open end."
        )
    limits = dict(zip(_OPEN_ENDS, censored, strict=True))
    for name, limit in limits.items():
        if isinstance(limit, str):
            raise ValueError(
                f"The text {limit!r} is {name}. A column name works only with "
                f"{say('from_formula')}; otherwise pass a number, or the column itself."
            )
    return limits


def checked_limits(limits: dict[str, Any], values: Floats) -> Censoring | None:
    """From numbers or aligned columns, in which a missing limit is an open end."""
    if not limits:
        return None
    given = [(as_floats(limits[name], name), end) for name, end in _OPEN_ENDS.items()]
    lower, upper = (np.where(np.isnan(limit), end, limit) for limit, end in given)
    if (crossed := np.flatnonzero(lower >= upper)).size:
        low, high = (each.flat[crossed[0]] for each in np.broadcast_arrays(lower, upper))
        where = f" at position {position(crossed[0])}" * bool(lower.ndim or upper.ndim)
        raise ValueError(f"censored must have lower < upper, but is ({low:g}, {high:g}){where}.")
    if np.isinf(lower).all() and np.isinf(upper).all():
        return None
    censoring = Censoring(*(read_only(x) if x.ndim else float(x) for x in (lower, upper)))
    censoring.shares(values, 1.0, 0.0)  # This refuses limits that leave no row.
    return censoring

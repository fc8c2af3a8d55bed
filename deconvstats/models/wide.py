"""Natural but wrong ways to pass columns of repeated readings, and the call that works."""

import re
from typing import Any

from deconvstats._data.frames import frame_columns


def refuse_wide_formula(formula: Any, data: Any, model: str) -> None:
    """Such as "w1 + w2 ~ sex", or R's "cbind(w1, w2) ~ sex"."""
    columns = frame_columns(data) or []
    if not isinstance(formula, str) or formula in columns:
        return
    left, _, right = formula.strip(" ~").partition("~")
    listed = re.fullmatch(r"\s*cbind\((.*)\)\s*", left)
    names = [name.strip(" `") for name in (listed[1].split(",") if listed else left.split("+"))]
    if len(names) < 2 or not all(name in columns for name in names):
        return
    covariates = [name for name in dict.fromkeys(re.findall(r"\w+", right)) if name in columns]
    exog = f", exog=data[{covariates}]" * bool(covariates)
    raise ValueError(
        f"The formula {formula!r} must have one response. If those columns are repeated readings, "
        f"use {'DeconvMLE' if exog else model}.from_replicates(data[{names}]{exog})."
        + " If you mean their sum, wrap it in I(...)."
        * (not listed)
    )

"""Covariates that are given as columns, rather than by a formula."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._data.alignment import as_frame
from deconvstats._data.design import INTERCEPT, Columns, Design, read_formula
from deconvstats._data.frames import as_pandas, frame_columns
from deconvstats._wording import shown


def covariate_frame(given: Any, role: str, needed: Collection[str] | None = None) -> pd.DataFrame:
    """Unnamed columns are x1, x2 and so on. Only those that are `needed` need be read."""
    if isinstance(given, str):
        raise TypeError(f"{role} must hold values. To name {given!r}, use from_formula.")
    if needed is not None:
        needed = [name for name in frame_columns(given) or () if _quotable(str(name)) in needed]
    given = as_pandas(given, needed)
    if not isinstance(given, Mapping) and np.ndim(given) not in (1, 2):
        raise ValueError(
            f"{role} must be rows by covariates, but has shape {shown(np.shape(given))}."
        )
    frame = as_frame(given) if isinstance(given, Mapping) else pd.DataFrame(given)
    if not frame.shape[1]:
        raise ValueError(f"{role} has no columns. Leave it out for a fit without covariates.")
    names = [f"x{name + 1}" if isinstance(name, int) else str(name) for name in frame.columns]
    return frame.set_axis([_quotable(name) for name in names], axis=1)


def _quotable(name: str) -> str:
    """Even between backticks, a formula takes 1 for the intercept and a dot for all the columns."""
    name = name.replace("`", "'")
    return f"'{name}'" if name in ("", "1", ".") or name.endswith("\\") else name


def as_terms(frame: pd.DataFrame, most_levels: int) -> Columns:
    """The design in which each column is a term. Text and categories become indicators."""
    return read_formula(" + ".join(f"`{name}`" for name in frame.columns), frame, {}, most_levels)


def plain_design(names: Sequence[str]) -> Design:
    """What `as_terms` makes of numeric columns, which need no formula to be evaluated."""
    names = tuple(map(_quotable, names))
    formula, sources = " + ".join(f"`{name}`" for name in names), ((), *zip(names))
    return Design(
        formula, (INTERCEPT, *names), ("1", *names), sources, {}, {}, {}, term_variables=names
    )


def check_width(columns: int, most: int) -> None:
    if columns > most:
        raise ValueError(
            f"The covariates give {columns:,} columns, and at most {most} can be fitted. Merge "
            "rare categories, and convert text that holds numbers."
        )

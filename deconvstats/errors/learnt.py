"""Errors that `DeconvGLM` learns from other columns of its data."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Replicates:
    """A covariate's error, learnt from repeated readings. For `DeconvGLM`.

    The covariate is the subject's long-run mean reading, and need not be a column of the data.
    Rows may have different numbers of readings. Two covariates that have equally many columns are
    taken to be read on the same occasions, so their errors may be correlated. Subjects may differ
    widely in their precision.

    Parameters
    ----------
    columns : sequence of str, or array-like
        The names of the readings' columns, or a table of rows by readings, with NaN for those not
        taken. A single column holds second readings, and the covariate's own column the first.

    Examples
    --------
    >>> ds.Replicates(["sbp1", "sbp2"])
    Replicates(['sbp1', 'sbp2'])
    """

    columns: Any

    def __repr__(self) -> str:
        return f"Replicates({_text(self.columns)})"


@dataclass(frozen=True, eq=False)
class Validation:
    """A covariate's error, learnt from the rows whose true value is known. For `DeconvGLM`.

    The readings may be biased, and in other units than the truth. Which rows are validated may
    depend on the readings and the exact covariates, but not on the response.

    Parameters
    ----------
    column : str or array-like
        The true values or their column's name, with NaN where they are not known.

    Examples
    --------
    >>> ds.Validation("true_intake")
    Validation('true_intake')
    """

    column: Any

    def __repr__(self) -> str:
        return f"Validation({_text(self.column)})"


def column_names(given: Any) -> list[str] | None:
    """The names that were given, or None if the values themselves were."""
    if isinstance(given, str):
        return [given]
    named = np.ndim(given) == 1 and len(given) and all(isinstance(each, str) for each in given)
    return list(given) if named else None


def _text(given: Any) -> str:
    return repr(given) if column_names(given) else f"<{len(given):,} rows>"

"""A curve's exact covariates, without the columns that only unused rows tell of."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, read_only
from deconvstats._data.design import INTERCEPT
from deconvstats._data.rank import check_rank
from deconvstats._data.regressors import GivenColumns, Regressors
from deconvstats.sample.aliased import Aliased, as_sums, estimable_columns, unseen
from deconvstats.sample.sample import Sample


@dataclass(frozen=True, eq=False)
class FewerRegressors(Regressors, saved_as="FewerRegressors"):
    """Rows that are unlike all those that were used have NaN in every column.

    If no column is left, new rows get one of zeros to hold that.
    """

    #: The columns that are left out, as sums of a constant and those in `names`.
    aliased: Aliased

    @property
    def has_covariates(self) -> bool:
        return True

    def at(self, data: Any) -> "tuple[pd.Series[float] | None, Floats]":
        matrix = self.design.matrix(data)
        return None if self.variable is None else matrix[self.variable], self.known(matrix)

    def known(self, matrix: pd.DataFrame) -> Floats:
        design = matrix.assign(**{INTERCEPT: 1.0})[[INTERCEPT, *self.names, *self.aliased]]
        rows = unseen(design, self.aliased).to_numpy().any(axis=1, keepdims=True)
        return np.where(rows, np.nan, design[list(self.names)] if self.names else 0.0)


def estimable(sample: Sample, given: GivenColumns) -> tuple[Sample, Regressors]:
    """Columns that are collinear in all the `given` rows too are refused."""
    if (matrix := sample.exact_covariates) is None:
        return sample, given.regressors
    names, kept = [INTERCEPT, *given.columns], list(range(1 + len(given.columns)))
    used = _with_constant(matrix if sample.weights is None else matrix[sample.weights > 0])
    if len(used) < len(next(iter(given.columns.values()))):
        every = _with_constant(np.column_stack(list(given.columns.values())))
        kept = estimable_columns(every, used, fewest=1)
    check_rank(used[:, kept], [names[k] for k in kept])
    if len(kept) == len(names):
        return sample, given.regressors
    whole, aliased = given.regressors, as_sums(used, kept, names)
    fewer = FewerRegressors(whole.design, [names[k] for k in kept[1:]], whole.variable, aliased)
    matrix = read_only(fewer.known(pd.DataFrame(matrix, columns=names[1:])))
    notes = (*sample.notes, f"Left out for lack of rows: {', '.join(aliased)}.")
    return replace(sample, exact_covariates=matrix if fewer.names else None, notes=notes), fewer


def _with_constant(matrix: Floats) -> Floats:
    return np.column_stack([np.ones(len(matrix)), matrix])

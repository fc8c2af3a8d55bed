"""Exact covariates of the distribution of X."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices, Mask, read_only
from deconvstats._data.alignment import joined
from deconvstats._data.checks import index_of
from deconvstats._data.design import INTERCEPT, Columns, Design
from deconvstats._data.exog import as_terms, check_width, covariate_frame, plain_design
from deconvstats._data.rank import check_rank
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import PerRow
from deconvstats.sample.aliased import Aliased, as_sums, estimable_columns, unseen

#: The design matrix is dense, and each step of the fit costs its size times its columns.
MOST_COLUMNS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Covariates(PerRow, Savable, saved_as="Covariates"):
    """One row per observation. Outside a `Sample`, incomplete rows hold NaN."""

    #: The design matrix.
    matrix: Floats
    names: Sequence[str]
    #: What the matrix was made from, for forming groups.
    variables: pd.DataFrame
    #: What makes the matrix from the variables.
    design: Design
    #: The rows' labels, if they came with any.
    index: "pd.Index[Any] | None" = None
    aliased: Aliased = field(default_factory=dict)

    @classmethod
    def of_formula(cls, columns: Columns) -> Self:
        matrix, design = columns.matrix, columns.design
        check_width(len(design.names), MOST_COLUMNS)
        variables = columns.variables[design.variables].reset_index(drop=True)
        return cls(matrix.to_numpy(), design.names, variables, design, matrix.index)

    @classmethod
    def of(cls, exog: Any) -> "Covariates":
        """Text and categories become indicators. A constant is added, unless there is one."""
        if isinstance(exog, Covariates):
            return exog
        frame = covariate_frame(exog := joined(exog), "exog")
        if INTERCEPT in frame.columns:  # As patsy names its constant.
            if not (frame[INTERCEPT].dropna() == 1).all() or frame.shape[1] == 1:
                raise ValueError(
                    f"exog's column {INTERCEPT} must be ones, beside others. Rename it."
                )
            frame = frame.drop(columns=INTERCEPT)
        made = cls.of_formula(as_terms(frame, MOST_COLUMNS))
        complete = made.matrix[np.isfinite(made.matrix).all(axis=1), 1:]
        if constant_of(complete) is not None:
            made = replace(made, matrix=made.matrix[:, 1:], names=made.names[1:])
        return made if index_of(exog) is not None else replace(made, index=None)

    @classmethod
    def of_matrix(cls, matrix: Floats, names: Sequence[str], variables: pd.DataFrame) -> Self:
        """A design that was made elsewhere from these variables, with its own constant."""
        check_width(len(names), MOST_COLUMNS)
        return cls(matrix, tuple(names), variables, plain_design(names), variables.index)

    @property
    def terms(self) -> list[str]:
        """The formula's term for each column."""
        terms = dict(zip(self.design.names, self.design.terms, strict=True))
        return [terms[name] for name in self.names]

    def select(self, rows: Indices | Mask) -> Self:
        variables = self.variables.iloc[rows].reset_index(drop=True)
        return replace(self, matrix=self.matrix[rows], variables=variables, index=None)

    def row_numbers(self) -> Floats:
        """One column that stands for all while rows are aligned and dropped: NaN if any is."""
        numbers = np.arange(len(self.matrix), dtype=np.float64)
        numbers[np.isinf(self.matrix).any(axis=1)] = np.inf
        numbers[np.isnan(self.matrix).any(axis=1)] = np.nan
        return numbers

    def at(self, numbers: Floats, weights: Floats | None) -> Self:
        """At what is left of `row_numbers`, checked."""
        chosen, names = self.select(numbers.astype(np.intp)), self.names
        matrix = read_only(chosen.matrix)[slice(None) if weights is None else weights > 0]
        if len(matrix) < len(names) + 2:
            raise ValueError(
                f"Too few observations: {len(names)} coefficients and a spread need at least "
                f"{len(names) + 2} complete rows, but there are {len(matrix)}. Use fewer terms."
            )
        if len(matrix) < len(self.matrix):
            kept = estimable_columns(self.matrix, matrix)
            chosen, matrix = chosen.with_columns(kept, matrix), matrix[:, kept]
        check_rank(matrix, names := chosen.names)
        if INTERCEPT not in names and constant_of(matrix) is None:
            raise ValueError(
                "The formula needs an intercept, since the fitted distribution has a location of "
                "its own. Remove the '0 +' or '- 1'."
            )
        return chosen

    def with_columns(self, kept: list[int], used: Floats) -> Self:
        """In the `used` rows, the other columns are sums of these."""
        if len(kept) == len(self.names):
            return self
        return replace(
            self,
            matrix=read_only(self.matrix[:, kept]),
            names=tuple(self.names[k] for k in kept),
            aliased=as_sums(used, kept, self.names),
        )

    def row(self, values: Mapping[str, Any]) -> Floats:
        """The design at one value of each variable."""
        wanted = self.design.variables
        if unknown := [name for name in values if name not in wanted]:
            raise ValueError(f"The fit has no covariate {unknown[0]!r}. Choose from {wanted}.")
        if absent := [name for name in wanted if name not in values]:
            raise ValueError(
                f"given needs a value for every covariate, but lacks {absent}. To average over "
                "some of them, use among or by_group."
            )
        for name, value in values.items():
            if np.ndim(value) or pd.isna(value):
                raise ValueError(f"given takes one value of {name}, but has {value!r}.")
        design = self.design.matrix(dict(values))
        row = design[list(self.names)].to_numpy()
        if not np.isfinite(row).all():
            raise ValueError(f"The formula's terms are not all finite at {dict(values)}.")
        rows = unseen(design[[*self.names, *self.aliased]], self.aliased)
        for name in self.aliased:
            if rows[name].any():
                raise ValueError(
                    f"The fit did not see such covariates: every row that tells of {name} was "
                    "dropped or has no weight. Use a category that has rows."
                )
        return row


def constant_of(matrix: Floats) -> Floats | None:
    """The combination of the columns that is one in every row, if there is any."""
    if not len(matrix):
        return None
    size = np.abs(matrix).max(axis=0) + 1e-300
    combination = np.linalg.lstsq(matrix / size, np.ones(len(matrix)))[0] / size
    combination[np.abs(combination * size) < 1e-7] = 0.0
    return combination if np.abs(matrix @ combination - 1).max() < 1e-11 else None

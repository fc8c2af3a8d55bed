"""The right side of a curve's model: the variable that has the error, and exact covariates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._data.alignment import joined
from deconvstats._data.checks import index_of
from deconvstats._data.design import (
    INTERCEPT,
    Design,
    one_column,
    read_formula,
)
from deconvstats._data.events import as_response, has_labels
from deconvstats._data.exog import as_terms, check_width, covariate_frame
from deconvstats._data.frames import column_labels
from deconvstats._data.parsing import factors_of, has_operator, parsed_sides
from deconvstats._io.storage import Savable

#: Each step of a fit costs the rows times the square of the columns.
MOST_COVARIATES = 100


@dataclass(frozen=True, eq=False)
class Regressors(Savable, saved_as="Regressors"):
    """What makes a model's columns from new data."""

    design: Design
    #: The covariates' columns, and the one that has the error if the design makes that too.
    names: Sequence[str]
    variable: str | None

    @property
    def has_covariates(self) -> bool:
        return bool(self.names)

    def at(self, data: Any) -> "tuple[pd.Series[float] | None, Floats]":
        matrix = self.design.matrix(data)
        x = None if self.variable is None else matrix[self.variable]
        return x, matrix[list(self.names)].to_numpy()

    def covariates_at(self, given: Any) -> Floats:
        """From the covariates alone, by name or else in the order of the model's variables."""
        own = () if self.variable is None else self.design.sources[1]
        needed = {name for source in self.design.sources[1 + bool(own) :] for name in source}
        needed |= set(self.design.variables).difference(own)
        frame = covariate_frame(given, "covariates", needed)
        if column_labels(given) is None:
            names = [name for name in self.design.variables if name in needed]
            frame = frame.T if np.ndim(given) == 1 and len(names) > 1 else frame
            if frame.shape[1] != len(names):
                raise ValueError(f"covariates must have a column for each of {names}.")
            frame = frame.set_axis(names, axis=1).infer_objects()
        # The term with the error is made too, from any value, and is not used.
        return self.at(frame.assign(**{name: 1.0 for name in own if name not in needed}))[1]


@dataclass(frozen=True, eq=False)
class GivenColumns:
    """Columns by name, not yet aligned or checked."""

    columns: dict[str, Any]
    regressors: Regressors


def from_formula(
    formula: str, data: pd.DataFrame, namespace: Mapping[str, Any]
) -> "tuple[pd.Series[float], pd.Series[float], GivenColumns]":
    sides = parsed_sides(formula)
    terms = [term for term in sides[-1] if str(term) != "1"]
    if (
        len(sides) != 2
        or len(terms) != len(sides[-1]) - 1
        or has_operator(formula, "+")
        or not terms
    ):
        raise ValueError(
            f"The formula {formula!r} must look like 'y ~ w' or 'y ~ w + age + C(sex)', where the "
            "first term has the error. Wrap arithmetic in I(...), and keep the intercept."
        )
    label = left = factors_of(sides[0])[0].expr
    if left in data.columns and has_labels(data[left]):
        events = as_response(data[left])
        data, label = data.assign(**{left: events}), str(events.name)
    response, matrix, design, _ = read_formula(formula, data, namespace, MOST_COVARIATES + 1)
    assert response is not None
    name = terms[0].factors[0].expr
    own = [term == name for term in design.terms]
    x = one_column(name, matrix.loc[:, own])
    others = matrix.drop(columns=[INTERCEPT, name])
    sources = dict(zip(design.names, design.sources, strict=True))
    read = set(sources[name])
    if read and (shared := [other for other in others.columns if read <= set(sources[other])]):
        raise ValueError(
            f"The formula's term {shared[0]} is made from {name}, which has the error, but only "
            "the first term may be. The curve already bends freely; for interactions use DeconvGLM."
        )
    return response.rename(label), x, _covariates(others, design, name, labelled=True)


def from_columns(covariates: Any) -> GivenColumns:
    """Text and categories become indicators."""
    if isinstance(covariates, GivenColumns):
        return covariates
    frame = covariate_frame(covariates := joined(covariates), "covariates")
    _, matrix, design, _ = as_terms(frame, MOST_COVARIATES + 1)
    labelled = index_of(covariates) is not None
    return _covariates(matrix.drop(columns=INTERCEPT), design, None, labelled)


def _covariates(
    matrix: pd.DataFrame, design: Design, variable: str | None, labelled: bool
) -> GivenColumns:
    check_width(matrix.shape[1], MOST_COVARIATES)
    columns = {str(k): column if labelled else column.to_numpy() for k, column in matrix.items()}
    return GivenColumns(columns, Regressors(design, tuple(columns), variable))

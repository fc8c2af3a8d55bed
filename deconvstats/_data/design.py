"""Design matrices from a formula and a data frame, and the same columns again from new data."""

import copy
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from deconvstats._data.alignment import as_frame
from deconvstats._data.checks import as_floats
from deconvstats._data.expressions import Names, is_plain, names_in
from deconvstats._data.parsing import explained, factors_of, parsed_sides
from deconvstats._data.variables import (
    complete_rows,
    formula_names,
    gathered,
    held_columns,
    keeping_rows,
)
from deconvstats._io.storage import Savable, State, fields_of

INTERCEPT = "Intercept"


@dataclass(frozen=True, eq=False)
class Design(Savable, saved_as="Design"):
    """The right side of a formula, with all that it learnt from the data that were fitted."""

    formula: str
    #: For each column: its name, its term, and the variables that it is made from.
    names: Sequence[str]
    terms: Sequence[str]
    sources: Sequence[Sequence[str]]
    #: The levels of each categorical factor, and what functions such as center() remember.
    categories: "Mapping[str, pd.Index[Any]]"
    transform_state: Mapping[str, Any]
    #: The caller's functions and constants that the formula names. Only constants are saved.
    context: Mapping[str, Any] = field(repr=False)
    from_file: bool = False
    #: The variables of every term. A category that all the rows share gives no column.
    term_variables: Sequence[str] = ()

    @property
    def variables(self) -> list[str]:
        """The columns that new data must have."""
        sources = self.term_variables, *self.sources
        return list(dict.fromkeys(name for source in sources for name in source))

    def matrix(self, data: Any) -> pd.DataFrame:
        """The design at new rows: a frame, or a dict of columns or of single values."""
        from formulaic import ModelSpec
        from formulaic.parser.types import Factor

        data = as_frame(data, self.variables)
        if absent := [name for name in self.variables if name not in data.columns]:
            raise ValueError(f"The new data lack {absent}, which {self.formula!r} needs.")
        with explained(self.formula, data):
            terms = parsed_sides(self.formula)[-1]
            if self.from_file:
                self._check_plain(factors_of(terms))
            plain, complete = complete_rows(data[self.variables], names_in(factors_of(terms)))
            if not len(plain):
                return pd.DataFrame(np.nan, data.index, list(self.names))
            # A column that was categorical stays so, even if its labels are numbers.
            for name in set(self.categories).intersection(plain.columns):
                plain[name] = data[name][complete].to_numpy(object)
            spec = ModelSpec(
                terms,
                na_action="ignore",
                transform_state=copy.deepcopy(dict(self.transform_state)),
                encoder_state={
                    factor: (Factor.Kind.CATEGORICAL, {"categories": list(levels)})
                    for factor, levels in self.categories.items()
                },
            )
            self._check_categories(spec, plain)
            matrix = spec.get_model_matrix(plain, context=keeping_rows(self.context, plain.index))
        if tuple(matrix.columns) != tuple(self.names):
            raise TypeError(
                f"The new data give the columns {list(matrix.columns)}, but the fit has "
                f"{list(self.names)}. Convert text to numbers with pd.to_numeric."
            )
        return _at_all_rows(matrix, complete, data.index)

    def _check_categories(self, spec: Any, plain: pd.DataFrame) -> None:
        from formulaic.utils.stateful_transforms import stateful_eval

        context = spec.get_materializer(
            plain, context=keeping_rows(self.context, plain.index)
        ).layered_context
        for factor, levels in self.categories.items():
            if factor in plain.columns:
                values = plain[factor]
            else:
                values = stateful_eval(factor, context, None, spec.transform_state, spec)
            found = pd.Series(getattr(values, "__wrapped__", values)).drop_duplicates().tolist()
            if unseen := [value for value in found if value not in levels]:
                raise ValueError(
                    f"{factor} has categories that the fit did not see: {unseen[:10]}. Use "
                    f"{levels.tolist()[:10]}, or fit again with rows of the new ones."
                )

    def _check_plain(self, factors: list[Any]) -> None:
        """A file must never run code, so its formula may use only a fixed set of functions."""
        lost = {name for name, value in self.context.items() if value is None}
        for factor in factors:
            names = names_in([factor])
            known = is_plain(factor, [*self.variables, *self.context])
            if not known or lost & (names.read | names.called):
                raise ValueError(
                    f"A saved fit holds no code, so it cannot evaluate {factor.expr} at new data. "
                    "Compute that as a column before fitting, or keep the fit with pickle."
                )

    def saved_state(self) -> State:
        context = {name: _constant(value) for name, value in self.context.items()}
        return fields_of(self) | {"context": context}

    @classmethod
    def restored(cls, state: State) -> Self:
        context = {name: _constant(value) for name, value in state["context"].items()}
        state.update(context=context, from_file=True)
        return cls(**state)


class Columns(NamedTuple):
    """What a formula gives. All have the data's index, and NaN in incomplete rows."""

    response: "pd.Series[float] | None"
    matrix: pd.DataFrame
    design: Design
    #: The variables that the formula reads, those from outside the frame included.
    variables: pd.DataFrame


def read_formula(
    formula: str, data: pd.DataFrame, namespace: Mapping[str, Any], most_levels: float = np.inf
) -> Columns:
    """Evaluate "y ~ a + C(b)", or "a + C(b)". The matrix has `INTERCEPT` unless it is removed."""
    with explained(formula, data):
        sides = parsed_sides(formula)
        names = formula_names(formula)
        variables, context, holders = gathered(names, data, namespace)
        plain, complete = complete_rows(variables, names)
        if not len(plain):
            raise ValueError(f"Too few observations: no row has all of {list(variables)}.")
        _check_levels(plain, factors_of(sides[-1]), names, most_levels)
        known = keeping_rows(context, plain.index) | held_columns(
            holders, data.index, complete, plain.index
        )
        made = [s.get_model_matrix(plain, context=known, na_action="ignore") for s in sides]
    *left, matrix = (_at_all_rows(each, complete, data.index) for each in made)
    for frame in (*left, matrix):
        _check_defined(frame, complete)
    spec = made[-1].model_spec
    terms = [row.term for row in spec.structure for _ in row.columns]
    sources = {
        row.term: tuple(filter(names_in(row.term.factors).read.__contains__, variables.columns))
        for row in spec.structure
    }
    design = Design(
        formula,
        tuple(matrix.columns),
        tuple(":".join(factor.expr for factor in term.factors) for term in terms),
        tuple(sources[term] for term in terms),
        {
            factor: pd.Index(state["categories"])
            for factor, (_, state) in spec.encoder_state.items()
            if "categories" in state
        },
        dict(spec.transform_state),
        context,
        term_variables=tuple(name for source in sources.values() for name in source),
    )
    response = one_column(factors_of(sides[0])[0].expr, left[0]) if left else None
    return Columns(response, matrix, design, variables)


def one_column(term: str, matrix: pd.DataFrame) -> "pd.Series[float]":
    if list(matrix.columns) != [term]:
        raise TypeError(
            f"{term} must give one numeric column, but gives text, categories or several "
            "columns. Convert it with pd.to_numeric."
        )
    return matrix[term]


def _check_levels(plain: pd.DataFrame, factors: list[Any], names: Names, most: float) -> None:
    """Before an indicator is made for each."""
    bare = {factor.expr for factor in factors}
    for name, column in plain.items():
        categorical = name in names.categorical or (name in bare and column.dtype.kind != "f")
        if categorical and (count := column.nunique()) > most:
            raise ValueError(
                f"{name} has {count:,} categories, and at most {most} can be fitted. Merge the "
                "rare ones, or if they are numbers, convert them with pd.to_numeric."
            )


def _at_all_rows(matrix: Any, complete: Any, index: "pd.Index[Any]") -> pd.DataFrame:
    values = np.full((len(index), matrix.shape[1]), np.nan, order="F")
    for j, (name, column) in enumerate(matrix.items()):
        values[complete, j] = column if column.dtype == bool else as_floats(column, name)
    return pd.DataFrame(values, index, list(matrix.columns), copy=False)


def _check_defined(matrix: pd.DataFrame, complete: Any) -> None:
    for name, column in matrix.items():
        if undefined := int(column[complete].isna().sum()):
            raise ValueError(
                f"{name} is undefined for {undefined} rows that are not missing. Dropping them "
                "would bias the estimate: remove them yourself, or choose another expression."
            )


def _constant(value: Any) -> Any:
    """The value if it is plain data, and otherwise None."""
    if isinstance(value, list | tuple | np.ndarray):
        items = [_constant(item) for item in value]
        return None if any(item is None for item in items) else items
    return value if isinstance(value, str | numbers.Real) else None

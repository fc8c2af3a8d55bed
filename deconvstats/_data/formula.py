"""Formulas that give a single column on each side."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any

import pandas as pd

from deconvstats._data.alignment import as_frame, in_order
from deconvstats._data.checks import as_labels
from deconvstats._data.design import INTERCEPT, one_column, read_formula
from deconvstats._data.expressions import names_in
from deconvstats._data.frames import frame_columns
from deconvstats._data.parsing import OFFERED, has_operator, parsed_sides
from deconvstats._data.variables import formula_names

#: A longer list holds a value for each row, rather than the names of columns.
_MOST_PARTS = 10_000
#: The options that may name one column, and those that may name several.
_ONE_COLUMN = (
    *("subject", "occasion", "strata", "clusters"),
    *("weights", "endog_sd", "offset", "exposure"),
)
_SEVERAL_COLUMNS = ("censored", "replicate_weights")


def formula_data(
    formula: str, data: Any, namespace: Mapping[str, Any], error: Any, options: Mapping[str, Any]
) -> pd.DataFrame:
    """Any frame as pandas', with the columns that the formula and the other arguments name.

    An argument such as "np.sqrt(vi)" is computed, and becomes a column of that name.
    """
    if (offered := frame_columns(data)) is None:
        data = pd.DataFrame(data)  # Records, for one.
        offered = list(data)
    parts, texts = list(_parts([error, *options.values()])), _column_texts(error, options)
    expressions = {text: _read_by(text) for text in sorted(texts.difference(offered))}
    expressions = {text: read for text, read in expressions.items() if read.intersection(offered)}
    if not isinstance(data, pd.DataFrame):
        read = {formula} if formula in offered else formula_names(formula).read
        outside = [namespace.get(name) for name in sorted(read.difference(offered))]
        data = as_frame(data, read.union(texts, *expressions.values()), [*outside, *parts])
        data.attrs[OFFERED] = tuple(offered)
    computed = {text: formula_columns(f"I({text})", data, 1, namespace)[0] for text in expressions}
    frame: pd.DataFrame = data
    return frame.assign(**{k: v.array for k, v in computed.items()}) if computed else frame


def _column_texts(error: Any, options: Mapping[str, Any]) -> set[str]:
    """Only these may be evaluated. Other text is a label of a row, or a choice such as a kernel."""
    nested = _parts([error, *map(options.get, _SEVERAL_COLUMNS)])
    return {text for text in (*nested, *map(options.get, _ONE_COLUMN)) if isinstance(text, str)}


def _parts(argument: Any, deep: bool = True) -> Iterator[Any]:
    """The text and the columns in an argument, which may be a dict of error models."""
    if isinstance(argument, Mapping):
        yield from _parts([*argument, *argument.values()], deep)
    elif isinstance(argument, tuple | list | pd.Index):
        if len(argument) <= _MOST_PARTS:
            for part in argument:
                yield from _parts(part, deep)
    elif deep and (hasattr(argument, "for_frame") or is_dataclass(argument)):
        if isinstance(index := getattr(argument, "index", None), pd.Index):
            yield pd.DataFrame(index=index)
        yield from _parts([x for x in vars(argument).values() if x is not index], False)
    elif not isinstance(argument, float | int):
        yield argument


def _read_by(text: str) -> set[str]:
    try:
        return formula_names(f"I({text})").read if re.search(r"[-+*/(]", text) else set()
    except ValueError:  # It is only a name.
        return set()


def formula_columns(
    formula: str, data: pd.DataFrame, sides: int, namespace: Mapping[str, Any]
) -> "list[pd.Series[float]]":
    """The one column that each side of the formula gives, missing rows included."""
    if sides == 1 and isinstance(formula, str) and formula in data.columns:
        return [data[formula]]
    terms = [[term for term in side if str(term) != "1"] for side in parsed_sides(formula)]
    if [len(side) for side in terms] != [1] * sides or has_operator(formula):
        shape = "'w' or 'np.log(w)'" if sides == 1 else "'y ~ w'"
        raise ValueError(
            f"The formula {formula!r} must look like {shape}. Wrap arithmetic in I(...)."
        )
    response, matrix, *_ = read_formula(formula, data, namespace)
    column = one_column(terms[-1][0].factors[0].expr, matrix.drop(columns=INTERCEPT))
    return [column] if response is None else [response, column]


def filled_by_subject(formula: str, data: pd.DataFrame, side: int, subject: Any) -> pd.DataFrame:
    """A value that a subject has in only some rows is put in all, so that no reading is dropped.

    The readings are the first term on this `side` of the formula.
    """
    if not isinstance(formula, str) or formula in data.columns or len(subject) != len(data):
        return data
    terms = [[term for term in each if str(term) != "1"] for each in parsed_sides(formula)]
    if len(terms) < 2 or not terms[side]:
        return data
    readings = names_in(terms[side][0].factors).read
    read = names_in(factor for each in terms for term in each for factor in term.factors).read
    gappy = [k for k in data.columns if k in read and k not in readings and data[k].isna().any()]
    by = as_labels(in_order(subject, data.index, "subject", "the formula's data"), "subject")[0]
    return data.assign(**{k: data[k].fillna(data[k].groupby(by).transform("first")) for k in gappy})

"""The input layer of a regression with several covariates, from a formula or from arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, read_only
from deconvstats._data.alignment import as_frame
from deconvstats._data.checks import as_column, as_floats, index_of, name_of, one_of
from deconvstats._data.design import read_formula
from deconvstats._data.events import as_response
from deconvstats._data.frames import as_pandas, column_labels
from deconvstats._data.parsing import parsed_sides
from deconvstats._data.rank import check_rank
from deconvstats.errors.learnt import column_names
from deconvstats.errors.stated_rates.recognition import without_blanks
from deconvstats.errors.stated_rates.response import NOTE, foretold_sds
from deconvstats.sample.columns import MISSING, checked_rows, has_missing
from deconvstats.sample.measurements import aligned, helper_columns, measurements
from deconvstats.sample.mismeasured import Measurement
from deconvstats.sample.survey_input import with_scale
from deconvstats.sample.terms import ModelColumns, Terms, columns_from, where_defined

#: The design matrix is dense, so a column of identifiers must not become indicators.
MOST_LEVELS = 1000


@dataclass(frozen=True, eq=False)
class RegressionData:
    """All the rows, in the order of `frame`, whose columns other arguments may name."""

    response: Any
    regressors: ModelColumns
    measured: dict[str, Measurement]
    frame: pd.DataFrame
    #: Whether the frame's index is the user's.
    labelled: bool = True
    #: What was assumed in reading a long table.
    notes: tuple[str, ...] = ()


def read(
    formula: str, frame: pd.DataFrame, error: Any, namespace: Mapping[str, Any], censored: Any
) -> RegressionData:
    if len(sides := parsed_sides(formula)) != 2:
        raise ValueError(f"The formula {formula!r} needs a response, as in 'y ~ w + age'.")
    measured = measurements(error, frame, True, censored)
    filled = frame.assign(**{name: each.given for name, each in measured.items()})
    label = response = str(sides[0][0].factors[0].expr)
    if response in frame.columns:
        filled[response] = events = as_response(frame[response])
        label = str(events.name)
    columns = where_defined(
        lambda rows: read_formula(formula, rows, namespace, MOST_LEVELS), filled, list(measured)
    )
    design = columns.design
    for name in measured:
        if name not in design.variables:
            raise ValueError(
                f"error names {name!r}, which is not a covariate of {formula!r}. Choose from "
                f"{design.variables}. The response's own error is given by endog_sd=."
            )
        if any(factor.startswith((f"C({name})", f"C({name},")) for factor in design.categories):
            raise ValueError(
                f"{name} has measurement error, so it cannot be categorical. Drop C()."
            )
    matrix, variables = columns.matrix.to_numpy(), columns.variables[design.variables]
    assert columns.response is not None
    regressors = ModelColumns(design.names, matrix, variables, design)
    return RegressionData(columns.response.rename(label), regressors, measured, frame)


def from_arrays(
    endog: Any, exog: Any, error: Any, terms: Terms | None, censored: Any
) -> RegressionData:
    labelled = index_of(exog) is not None
    frame = named_columns(exog)
    index = index_of(exog if labelled else endog)
    if index is not None and len(index) == len(frame):
        frame, labelled = frame.set_axis(index), True
    if isinstance(error, Mapping):
        error = by_column(error, frame)
    elif len(varying := frame.columns[frame.nunique() > 1]) == 1:
        error = {varying[0]: error}
    measured = measurements(error, frame, labelled, by_column(censored, frame))
    variables = frame.drop(columns=list(helper_columns(error)))
    variables = variables.assign(**{name: each.given for name, each in measured.items()})
    if terms is None:
        variables = variables.astype(dict.fromkeys(variables.select_dtypes("bool"), float))
        regressors = ModelColumns(tuple(variables.columns), as_floats(variables, "exog"), variables)
    else:
        regressors = where_defined(lambda d: _coded(d, terms), variables, list(measured))
    response = as_response(aligned(endog, frame, "endog", labelled))
    return RegressionData(response, regressors, measured, frame, labelled)


def checked_regression(
    data: RegressionData, numbers: dict[str, Any], survey: dict[str, Any], missing: str
) -> dict[str, Any]:
    """The complete rows, as the options of a model."""
    drop, rows = one_of(missing, "missing", MISSING) == "drop", len(data.frame)

    def in_order(values: Any, role: str) -> Any:
        values = aligned(values, data.frame, role, data.labelled)
        return values if index_of(values) is None else values.reset_index(drop=True)

    given = {
        name: as_column(np.full(rows, v) if np.ndim(v := in_order(x, name)) == 0 else v, name)
        for name, x in numbers.items()
        if x is not None
    }
    regressors, y = data.regressors, as_column(data.response, "endog")
    if "endog_sd" in given:
        given["endog_sd"] = without_blanks(y, given["endog_sd"])
    columns: list[tuple[str, Any]] = [(name, each.readings) for name, each in data.measured.items()]
    columns += [
        (f"the error sd of {name}", without_blanks(each.readings, np.asarray(sd), each.error))
        for name, each in data.measured.items()
        if (sd := each.error.row_columns().get("sd")) is not None
    ]
    columns += [*given.items(), *zip(regressors.names, regressors.matrix.T, strict=True)]
    for name, column in [("endog", y), *columns]:
        if has_missing(np.asarray(column), name, drop, False):
            y = np.where(np.isnan(column), np.nan, y)

    table, scale = with_scale(survey["replicate_weights"])
    if table is not None:
        table = data.frame[names] if (names := column_names(table)) else table
        table = in_order(table, "replicate_weights"), scale
    design = {name: in_order(survey[name], name) for name in ("strata", "clusters")}
    # The rows' positions, as their labels, show which were kept.
    response = pd.Series(y, name=name_of(data.response))
    covariates = []
    for name, each in data.measured.items():
        sample = checked_rows(
            pd.Series(each.readings, name=name),
            each.error,
            response=response,
            weights=given.get("weights"),
            replicate_weights=table,
            censored=each.censored,
            missing=missing,
            notes=data.notes,
            beside=regressors.held(list(data.measured))[1] if each.error.row_columns() else None,
            **design,
        )
        kept = np.asarray(sample.index)
        index = data.frame.index[kept] if data.labelled else None
        covariates.append(each.at(name, replace(sample.as_readings, index=index), kept))

    regressors, given = regressors.select(kept), {k: v[kept] for k, v in given.items()}
    if "endog_sd" in given and given["endog_sd"].min() < 0:
        raise ValueError(f"endog_sd must not be negative, but one is {given['endog_sd'].min():g}.")
    if "endog_sd" in given:
        known = list(regressors.matrix.T)
        own = foretold_sds(y[kept], given["endog_sd"], given.get("weights"), known)
        if own is not None:
            first = covariates[0]
            noted = replace(first.sample, notes=(*first.sample.notes, NOTE))
            given["endog_sd"], covariates[0] = own, replace(first, sample=noted)
    used = given.get("weights", kept + 1) > 0
    regressors = regressors.estimable(data.regressors.matrix, used, list(data.measured))
    check_rank(regressors.matrix[used], regressors.names)
    regressors.check_row_by_row(list(data.measured))
    return {
        "covariates": tuple(covariates),
        "regressors": regressors,
        "offset": total_offset(given.get("offset"), given.get("exposure")),
        "endog_sd": given.get("endog_sd"),
    }


def total_offset(offset: Floats | None, exposure: Floats | None) -> Floats | None:
    if exposure is None:
        return offset
    if (exposure <= 0).any():
        raise ValueError("exposure must be positive. Leave out the rows that have none.")
    return read_only(np.log(exposure) + (0.0 if offset is None else offset))


def named_columns(exog: Any) -> pd.DataFrame:
    named, exog = column_labels(exog) is not None, as_pandas(exog)
    if isinstance(exog, pd.Series) and exog.name is None:
        exog = exog.rename("x1")
    if named or isinstance(exog, pd.Series):
        frame = (exog.to_frame() if isinstance(exog, pd.Series) else as_frame(exog)).rename(
            columns=str
        )
        if frame.columns.has_duplicates:
            raise ValueError("exog has two columns of the same name. Rename or drop one.")
        return frame
    if (matrix := as_floats(exog, "exog")).ndim not in (1, 2) or not matrix.size:
        raise ValueError(f"exog must be rows by covariates, but has shape {matrix.shape}.")
    matrix = matrix.reshape(len(matrix), -1)
    constant = (matrix == 1).all(axis=0)
    constant &= constant.cumsum() == 1
    names = np.where(constant, "const", [f"x{k}" for k in (~constant).cumsum()])
    return pd.DataFrame(matrix, columns=names.tolist())


def by_column(given: Any, frame: pd.DataFrame) -> Any:
    """A mapping's keys may be the columns' positions."""
    if not isinstance(given, Mapping):
        return given
    return {column_name(key, frame): value for key, value in given.items()}


def column_name(key: Any, frame: pd.DataFrame) -> str:
    if str(key) in frame.columns or not isinstance(key, int | np.integer):
        return str(key)
    if not -frame.shape[1] <= key < frame.shape[1]:
        raise ValueError(
            f"error names column {key}, but exog has {frame.shape[1]}, counted from 0."
        )
    return str(frame.columns[int(key)])


def _coded(variables: pd.DataFrame, terms: Terms) -> ModelColumns:
    complete = variables.notna().all(axis=1).to_numpy()
    columns = columns_from(terms, variables[complete])
    matrix = np.full((len(variables), columns.shape[1]), np.nan)
    matrix[complete] = as_floats(columns, "terms")
    if (undefined := np.isnan(matrix[complete]).any(axis=0)).any():
        raise ValueError(
            f"{columns.columns[undefined.argmax()]} is undefined for rows that are not missing. "
            "Remove them yourself, or choose another expression."
        )
    return ModelColumns(tuple(map(str, columns.columns)), matrix, variables, None, terms, True)

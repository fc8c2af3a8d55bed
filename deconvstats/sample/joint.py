"""The data of a joint model: rows of several variables, checked and aligned with their errors."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices, read_only
from deconvstats._data.alignment import as_frame
from deconvstats._data.checks import as_column, as_floats, index_of, one_of
from deconvstats._data.frames import as_pandas, column_labels
from deconvstats._data.requests import check_size, rows_in, size_of
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import PerRow
from deconvstats._wording import position, say, shown
from deconvstats.errors.families import Normal
from deconvstats.errors.joint_readings import Occasions
from deconvstats.errors.multivariate import MultivariateNormal, ReadingsError, check_variables
from deconvstats.sample.columns import MIN_ROWS, MISSING, align, has_missing
from deconvstats.sample.design_effect import design_effect
from deconvstats.sample.learnt_by_design import jointly_by_design
from deconvstats.sample.sample import Sample
from deconvstats.sample.survey import SurveyDesign
from deconvstats.sample.survey_input import SurveyInput


@dataclass(frozen=True, eq=False, repr=False)
class JointSample(PerRow, Savable, saved_as="JointSample"):
    #: Rows by variables, with NaN where a value is missing.
    observed: Floats
    error: MultivariateNormal
    weights: Floats | None
    #: The rows' labels, if the table came with any.
    index: "pd.Index[Any] | None"
    names: tuple[str, ...]
    design: SurveyDesign | None = None
    #: What was assumed in reading a long table, for the summary.
    notes: Sequence[str] = ()
    #: By position, the variables that a normal error would not describe, each as a sample alone.
    margins: Mapping[int, Sample] = field(default_factory=dict)
    #: Those among them that are exact and tied. The mixtures take these as they are.
    exact: tuple[int, ...] = ()
    #: The readings behind the rows, if there are such margins.
    occasions: Occasions | None = None
    #: The variables that stand here as normal scores.
    scored: tuple[int, ...] = ()
    #: Each row's number among those given, if some were dropped.
    kept: Indices | None = None
    #: The design effect, where the rows are copies of other rows.
    given_effect: float | None = None

    @cached_property
    def design_effect(self) -> float:
        """The mean of the variables' own."""
        if self.given_effect or self.design is None:
            return self.given_effect or 1.0
        columns = map(self.column, range(len(self.names)))
        return float(
            np.mean([design_effect(c.design, c.values, c.weights) for c in columns if c.design])
        )

    @property
    def variable(self) -> str:
        return ", ".join(self.names)

    @property
    def _named(self) -> bool:
        return self.index is not None or list(self.names) != default_names(len(self.names))

    def position(self, name: str | int) -> int:
        """Of a variable, given by its name or else by its position."""
        return position_of(name, self.names)

    def column(self, k: int) -> Sample:
        """The rows that have this variable."""
        if k in self.margins:
            return self.margins[k]
        seen, sd = ~np.isnan(self.observed[:, k]), self.error.sd[..., k]
        return Sample(
            read_only(self.observed[seen, k]),
            Normal(sd=sd[seen] if sd.ndim else float(sd)),
            None if self.weights is None else read_only(self.weights[seen]),
            index=None if self.index is None else self.index[seen],
            name=self.names[k],
            design=None if self.design is None else self.design.select(seen),
        )

    def points(self, values: Any, role: str) -> Floats:
        """With the variables along the last axis. Labels are matched to their names."""
        check_size(max(size_of(values), rows_in(values)), role)
        labels, bare = column_labels(values), index_of(values) is None
        values = as_pandas(values, self.names if set(labels or ()) >= set(self.names) else None)
        values = values if labels is None else as_frame(values)
        if labels is None and (bare or np.ndim(values) > 1):
            values = as_floats(values, role)
        elif isinstance(values, pd.Series) and set(map(str, values.index)) >= set(self.names):
            values = values.rename(str)[list(self.names)]
        elif isinstance(values, pd.Series):
            _check_places(tuple(map(str, values.index)), self.names, role)
        elif isinstance(values, pd.DataFrame):
            if set(map(str, values.columns)) >= set(self.names):
                values = values.rename(columns=str)[list(self.names)]
            elif self._named and not isinstance(values.columns, pd.RangeIndex):
                raise ValueError(f"{role} must have the columns {list(self.names)}.")
        points = as_floats(values, role)
        if points.shape[-1:] != (len(self.names),):
            raise ValueError(
                f"{role} must have one column for each of the {len(self.names)} variables, but "
                f"has shape {shown(points.shape)}."
            )
        return points


def position_of(name: str | int, names: tuple[str, ...]) -> int:
    if str(name) in names:
        return names.index(str(name))
    if isinstance(name, numbers.Integral) and 0 <= name < len(names):
        return int(name)
    raise ValueError(f"There is no variable {name!r}. Choose from {list(names)}.")


def named_table(endog: Any) -> tuple[Floats, tuple[str, ...]]:
    """A copy of the rows, and the variables' names."""
    if getattr(endog, "ndim", 0) == 2:  # Before a wide table is copied.
        check_variables(endog.shape[1], "endog")
    observed = as_floats(endog, "endog")
    if observed.ndim != 2:
        raise ValueError(
            f"{say('endog')} must be a table of rows by variables, but has shape "
            f"{observed.shape}. Use {say('DeconvMLE')} for one variable, and "
            f"{say('from_replicates')} for repeated readings."
        )
    check_variables(observed.shape[1], "endog")
    names = tuple(map(str, column_labels(endog) or default_names(observed.shape[1])))
    if len(set(names)) < len(names):
        raise ValueError(f"The variables' names must differ, but are {list(names)}.")
    return observed, names


def default_names(count: int) -> list[str]:
    return [f"x{k + 1}" for k in range(count)]


def aligned(
    observed: Floats,
    index: "pd.Index[Any] | None",
    names: tuple[str, ...],
    error: Any,
    weights: Any = None,
    *,
    strata: Any = None,
    clusters: Any = None,
    replicate_weights: Any = None,
    missing: str = "raise",
) -> JointSample:
    """`observed` is a copy, which the sample keeps."""
    drop = one_of(missing, "missing", MISSING) == "drop"
    error, error_index = _as_multivariate(error, names)
    columns, indexes = {"endog": observed}, {"endog": index, "the error": error_index}
    if error.cov.ndim == 3:
        columns["the error"] = np.arange(float(len(error.cov)))
    scores = error.scores if isinstance(error, ReadingsError) else None
    survey = SurveyInput(strata, clusters, replicate_weights)
    others = survey.columns | ({} if weights is None else {"weights": weights})
    for name, given in others.items():
        columns[name], indexes[name] = as_column(given, name), index_of(given)
    index = align(columns, indexes)
    if error_index is not None:
        error = error.of_rows(columns["the error"].astype(np.intp))
    if (infinite := np.flatnonzero(np.isinf(observed).any(axis=1))).size:
        raise ValueError(
            f"There are infinite values in {say('endog')} (the first at position "
            f"{position(infinite[0])}). Set them to {say('NaN')}."
        )
    seen, keep = ~np.isnan(observed), np.ones(len(observed), bool)
    if np.isnan(error.cov).any():
        unknown = (np.isnan(error.stack) & seen[:, None] & seen[..., None]).any(axis=(1, 2))
        has_missing(np.where(unknown, np.nan, 0.0), "the error of values that were read", drop)
        keep &= ~unknown
    for name in others:
        if has_missing(columns[name], name, drop):
            keep &= ~np.isnan(columns[name])
    kept = {name: columns[name] for name in others}
    if drop and not (keep := keep & seen.any(axis=1)).all():
        observed, error = observed[keep], error.of_rows(keep)
        kept = {name: column[keep] for name, column in kept.items()}
        index = None if index is None else index[keep]
        scores = None if scores is None else scores[keep]
    weights = read_only(kept["weights"]) if "weights" in kept else None
    # Too few rows are refused by their variable's name.
    design = survey.design(columns, kept) if len(observed) >= MIN_ROWS else None
    sample = JointSample(read_only(observed), error, weights, index, names, design)
    if not keep.all():
        sample = replace(sample, kept=np.flatnonzero(keep))
    if scores is None or not isinstance(error, ReadingsError):
        return sample
    return replace(sample, error=jointly_by_design(error, design, scores, sample.observed, weights))


def _as_multivariate(
    error: Any, names: tuple[str, ...]
) -> "tuple[MultivariateNormal, pd.Index[Any] | None]":
    """In the order of the variables, with its rows' labels if it has any."""
    d, index = len(names), None
    if isinstance(error, MultivariateNormal):
        labels, index = error.names, error.index
    elif type(error) is Normal and not error.mean:
        sd = np.full(d, error.sd) if np.ndim(error.sd) == 0 else np.asarray(error.sd)
        if sd.shape[-1] != d:
            raise ValueError(
                f"The error sd must have a value or a column for each of the {d} variables, but "
                f"has shape {shown(sd.shape)}."
            )
        index, given = (error.index, error.columns) if sd.ndim == 2 else (None, error.index)
        labels = None if given is None else tuple(map(str, given))
        error = MultivariateNormal(cov=np.where(np.eye(d, dtype=bool), sd[..., None] ** 2, 0.0))
    else:
        raise TypeError(
            f"The error of several variables must be {say('ds.MultivariateNormal(cov=...)')}, or "
            f"{say('ds.Normal(sd=...)')} with no shift, not {type(error).__name__}."
        )
    if error.cov.shape[-1] != d:
        raise ValueError(
            f"The error covariance has shape {error.cov.shape}, but there are {d} variables."
        )
    if labels is not None and labels != names and set(labels) == set(names):
        order = np.array([labels.index(name) for name in names])
        error = MultivariateNormal(cov=error.cov[..., order[:, None], order])
    elif labels is not None:
        _check_places(labels, names, "the error")
    return error, index


def _check_places(labels: tuple[str, ...], names: tuple[str, ...], role: str) -> None:
    """Other labels are matched by position, unless that gives one variable's value to another."""
    if any(label in names and label != name for label, name in zip(labels, names, strict=False)):
        raise ValueError(
            f"The labels of {role} are {list(labels)}, but the variables are {list(names)}. Use "
            "those names, or pass .to_numpy() to match them by position."
        )

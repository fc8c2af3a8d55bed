"""Checks each variable of a joint model, and finds those that need a fit of their own."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.checks import index_of
from deconvstats._data.scale import as_bounds
from deconvstats._wording import say
from deconvstats.errors.multivariate import ReadingsError
from deconvstats.errors.stated_rates.dealing import Others
from deconvstats.errors.stated_rates.recognition import recognised
from deconvstats.sample.columns import MIN_ROWS, check_bounds, check_weights
from deconvstats.sample.joint import JointSample, aligned, named_table, position_of
from deconvstats.sample.limits import checked_limits, named_limits
from deconvstats.sample.replicated import aligned_limits
from deconvstats.sample.sample import Sample
from deconvstats.sample.signal import check_signal

# A limit that falls on a smaller pile of exact values moves a share by under 0.02.
_PILE, _FEWEST_TIED = 0.04, 10


def checked_joint_rows(
    endog: Any,
    error: Any,
    notes: tuple[str, ...] = (),
    bounds: Any = None,
    censored: Any = None,
    **options: Any,
) -> JointSample:
    observed, names = named_table(endog)
    bounds, censored = (
        by_variable(bounds, "bounds", names),
        by_variable(censored, "censored", names),
    )
    sample = aligned(observed, index_of(endog), names, error, **options)
    margins: dict[int, Sample] = {}
    exact: tuple[int, ...] = ()
    for k, name in enumerate(names):
        column = _checked_column(sample, k)
        if isinstance(sample.error, ReadingsError) and np.any(column.error.sd):
            continue  # Its readings say more than its means do.
        with blaming(name):
            rows = np.arange(len(observed)) if sample.kept is None else sample.kept
            rows = rows[seen := ~np.isnan(sample.observed[:, k])]
            ends = aligned_limits(censored.get(name), len(observed), index_of(endog))
            limits = named_limits(ends and [end[rows] if np.ndim(end) else end for end in ends])
            others = Others(rest=list(np.nan_to_num(sample.observed[seen]).T))
            given = column.observed, column.scale, name in censored, column.weights
            column = replace(
                column,
                error=recognised(column.error, *given, others),
                given_bounds=as_bounds(bounds.get(name)),
                censoring=checked_limits(limits, column.observed),
            )
            check_signal(column)
            if name in bounds:
                check_bounds(column)
            if np.any(column.error.sd) or (column.censoring and column.recording.material):
                margins |= {k: column} if needs_own_fit(column) else {}
            elif name in bounds or _has_pile(column.observed):
                margins[k], exact = column.taken_as_given(), (*exact, k)
    return replace(sample, notes=notes, margins=margins, exact=exact)


def by_variable(given: Any, role: str, names: tuple[str, ...]) -> dict[str, Any]:
    """An option that has a pair of limits for some of the variables."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(
            f"{role} must name the variables that have limits: {say('{name: (lower, upper)}')}."
        )
    with blaming(role):
        return {names[position_of(key, names)]: v for key, v in given.items() if v is not None}


def needs_own_fit(column: Sample) -> bool:
    """Whether its values are anything but an unbounded X plus an error independent of X."""
    if column.scale.name or not column.error.additive or np.isfinite(column.given_bounds).any():
        return True
    return column.recording.material


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Says which variable is at fault."""
    try:
        yield
    except ValueError as fault:
        raise ValueError(f"In {name!r}: {fault}") from None


def _has_pile(values: Floats) -> bool:
    counts = np.unique(values, return_counts=True)[1]
    return bool(counts.max() > max(_PILE * len(values), _FEWEST_TIED))


def _checked_column(sample: JointSample, k: int) -> Sample:
    name, rows = sample.names[k], np.count_nonzero(~np.isnan(sample.observed[:, k]))
    if rows < MIN_ROWS:
        raise ValueError(
            f"Too few observations: {name!r} has {rows} values, and at least {MIN_ROWS} are needed."
        )
    column = sample.column(k)
    with blaming(name):
        if column.weights is not None:
            check_weights(column.weights)
        used = column.observed if column.weights is None else column.observed[column.weights > 0]
        if not (np.ptp(used) or np.median(column.error.sd)):
            raise ValueError("It is constant and exact. Leave it out.")
    return column

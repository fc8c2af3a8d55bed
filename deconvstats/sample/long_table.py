"""From a model's arguments with one row per reading, to the same with one row per subject."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices
from deconvstats._data.checks import as_column, index_of, name_of, one_of
from deconvstats._data.scale import as_scale
from deconvstats._wording import say
from deconvstats.errors import ErrorModel, as_error
from deconvstats.errors.averaged import averaged_error
from deconvstats.errors.count_base import Counts
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.replicates import subject_means
from deconvstats.errors.unknown import UnknownError
from deconvstats.sample.columns import MISSING, checked_rows, has_missing
from deconvstats.sample.covariates import Covariates
from deconvstats.sample.limits import checked_limits, named_limits
from deconvstats.sample.replicated import subject_weights
from deconvstats.sample.sample import Sample
from deconvstats.sample.subjects import Subjects
from deconvstats.sample.survey_input import with_scale
from deconvstats.sample.visits import occasion_offsets, order_notes, visits_by_order


def checked_sample(
    values: Any, error: Any, *, subject: Any = None, occasion: Any = None, **options: Any
) -> Sample:
    """Check a model's arguments, from a long table or not. `options` are for `checked_rows`."""
    if subject is not None:
        values, error, options = by_subject(values, error, subject, occasion, options)
    else:
        check_one_row_each(error, occasion)
    if options.get("response") is not None and isinstance(error, UnknownError):
        raise TypeError(
            f"{say('UnknownError')} is for the distribution of X alone. With a response, give an "
            f"sd or repeated readings. {say('DeconvMLE(w, UnknownError()).fit().error')} has an "
            "sd."
        )
    return checked_rows(values, error, **options)


def check_one_row_each(error: Any, occasion: Any) -> None:
    """Refuses what makes sense only for a long table."""
    if occasion is not None:
        raise ValueError("occasion= names the visits in a long table, so it needs subject= too.")
    if error is None:
        raise TypeError(
            f"error must be an error model such as {say('ds.Normal(sd=...)')}. Leave it out only "
            "for repeated readings: name their subject=, or use from_replicates."
        )


def by_subject(
    values: Any, error: Any, subject: Any, occasion: Any, options: dict[str, Any]
) -> "tuple[pd.Series[float], ErrorModel, dict[str, Any]]":
    """A missing reading is no reading."""
    options = options | {"missing": one_of(options.get("missing", "raise"), "missing", MISSING)}
    role = "endog" if options.get("response") is None else "exog"
    drop, readings = options["missing"] == "drop", as_column(values, role)
    subjects = Subjects(subject, values, role, drop)
    readings, when = usable(subjects, readings, role, occasion, drop)
    if occasion is None and not isinstance(error, Counts):
        when = visits_by_order(subjects, [readings])
    own = options | constants(subjects, options) | {"missing": "drop"}
    own["notes"] = order_notes(occasion, when)
    if error is None or isinstance(error, UnknownError):  # The readings tell more than any guess.
        means, error, own = estimated_means(*subjects.table(readings, when), own)
    else:
        readings, error = _aligned(subjects, readings, as_error(error), drop)
        if isinstance(error, Counts):
            error.check(readings[~np.isnan(readings)], occasion=occasion)
            means, error = _added(subjects, readings, error)
        else:
            means, error = _averaged(subjects, readings, when, error, options)
    return pd.Series(means, subjects.index, name=name_of(values)), error, own


def usable(
    subjects: Subjects, values: Any, role: str, occasion: Any, drop: bool
) -> tuple[Floats, Floats]:
    """The readings of the subjects' rows, with NaN for those left out, and their occasions."""
    readings = as_column(values, role)
    has_missing(readings, role, drop=True)
    readings = np.array(readings[subjects.rows], np.float64)
    when = np.zeros(len(readings))
    if occasion is not None:
        when = subjects.labels(occasion, "occasion")
        if has_missing(np.where(np.isnan(readings), 0.0, when), "occasion", drop):
            readings[np.isnan(when)] = np.nan
    if np.isnan(readings).all():
        raise ValueError(
            f"Too few observations: {say(role)} has no reading that belongs to a subject."
        )
    return readings, when


def constants(subjects: Subjects, options: dict[str, Any]) -> dict[str, Any]:
    """The options that have a value for each row."""
    found: dict[str, Any] = {}
    for name, role in [("weights", "weights"), ("response", "endog")]:
        if options.get(name) is not None:
            found[name] = subjects.constant(options.get(name), role)
    for name in ("strata", "clusters"):
        if options.get(name) is not None:
            found[name] = subjects.constant_labels(options.get(name), name)
    if options.get("replicate_weights") is not None:
        table, scale = with_scale(options.get("replicate_weights"))
        found["replicate_weights"] = subjects.constant_table(table, "replicate_weights"), scale
    if options.get("covariates") is not None:
        found["covariates"] = _shared_covariates(subjects, options["covariates"])
    if details := options.get("details"):
        found["details"] = details.mapped(subjects.constant)
    if options.get("censored") is not None:
        found["censored"] = subject_limits(subjects, options["censored"])
    return found


def subject_limits(subjects: Subjects, censored: Any) -> list[Any]:
    return [
        subjects.constant(_closed(limit, name, end), name) if np.ndim(limit) else limit
        for (name, limit), end in zip(
            named_limits(censored).items(), (-np.inf, np.inf), strict=True
        )
    ]


def _shared_covariates(subjects: Subjects, covariates: Covariates) -> Covariates:
    frame = pd.DataFrame(covariates.matrix, covariates.index, list(covariates.names))
    numbers = pd.Series(np.arange(len(frame)), covariates.index)
    labelled = covariates.index is not None
    table = subjects.constant_table(frame, "exog", by_position=not labelled)
    rows = subjects.aligned(numbers if labelled else numbers.to_numpy(), "exog").astype(np.intp)
    # The variables come from any of the subject's complete rows.
    complete = ~np.isnan(covariates.row_numbers())[rows]
    chosen = np.zeros(len(table), np.intp)
    chosen[subjects.number[complete]] = rows[complete]
    return replace(covariates.select(chosen), matrix=table.to_numpy())


def _closed(limit: Any, name: str, end: float) -> Any:
    """A missing limit is an open end, rather than a missing value."""
    column = np.nan_to_num(as_column(limit, name), nan=end, posinf=np.inf, neginf=-np.inf)
    return column if (index := index_of(limit)) is None else pd.Series(column, index)


def _limits_at(options: dict[str, Any], rows: Indices) -> dict[str, Any]:
    """From subjects to the lines of their table, or back."""
    if (ends := options.get("censored")) is None:
        return options
    return options | {"censored": [np.asarray(end)[rows] if np.ndim(end) else end for end in ends]}


def estimated_means(
    table: Floats, occasions: Indices | None, owner: Indices, options: dict[str, Any]
) -> tuple[Floats, MeanError, dict[str, Any]]:
    """As `subject_means`, for a table in which a subject may own several lines."""
    weights = subject_weights(options.get("weights"), owner[-1] + 1, None)
    of_lines = None if weights is None else weights[owner]
    means, error, options = subject_means(
        table, None, _limits_at(options, owner), of_lines, occasions
    )
    options = _limits_at(options, np.unique(owner, return_index=True)[1])
    if len(owner) == owner[-1] + 1:
        return means, error, options
    # An additive error is so on the working scale, and any other is that of the plain mean.
    scale = as_scale(options.get("transform") if error.additive else None, means)
    count = error.readings.count
    share = count / np.maximum(np.bincount(owner, count), 1)[owner]
    pooled = np.bincount(owner, np.where(count > 0, share * scale.forward(means), 0.0))
    sd = np.sqrt(np.bincount(owner, (share * error.sd) ** 2))
    seen = np.bincount(owner, count) > 0
    means = np.where(seen, scale.inverse(np.asarray(pooled, np.float64)), np.nan)
    return means, error.for_subjects(np.where(seen, sd, sd.max()), owner), options


def _aligned(
    subjects: Subjects, readings: Floats, error: ErrorModel, drop: bool
) -> tuple[Floats, ErrorModel]:
    """The readings, with NaN for those that cannot be used, and the error of the others."""
    columns = {}
    for name, column in error.row_columns().items():
        columns[name] = column = subjects.aligned(column, f"the error {name}")
        has_missing(np.where(np.isnan(readings), 0.0, column), f"the error {name}", drop, True)
        readings = np.where(np.isfinite(column), readings, np.nan)
    own = {name: column[~np.isnan(readings)] for name, column in columns.items()}
    return readings, error.with_row_columns(own) if own else error


def _added(subjects: Subjects, counts: Floats, error: Counts) -> tuple[Floats, ErrorModel]:
    """Counts at one rate add, as do their exposures or trials."""
    size = np.zeros(len(counts))
    size[~np.isnan(counts)] = error.size
    return subjects.sums(counts), error.with_row_columns({error.keyword: subjects.sums(size)})


def _averaged(
    subjects: Subjects, readings: Floats, when: Floats, error: ErrorModel, options: dict[str, Any]
) -> tuple[Floats, ErrorModel]:
    """`error` is that of one reading. Each subject's readings are weighted by their precision."""
    seen = ~np.isnan(readings)
    check_limits(subjects, readings, options.get("censored"))
    scale = as_scale(options.get("transform"), readings[seen])
    error = error.for_values(readings[seen], scale)
    values, sd = scale.checked_forward(readings, "endog"), np.full(len(seen), np.nan)
    values = values - occasion_shifts(subjects, values, when)
    sd[seen] = error.sd
    # An exact reading outweighs all others.
    unit = np.nanmax(sd) or 1.0
    precision = np.maximum(sd / unit, 1e-9) ** -2
    total = subjects.sums(precision)
    total[total == 0] = np.nan
    share = precision / total[subjects.number]
    means = np.where(total > 0, scale.inverse(subjects.sums(share * values)), np.nan)
    sds = np.where(total > 1e17, 0.0, unit / np.sqrt(total))
    return means, averaged_error(error, sds)


def occasion_shifts(subjects: Subjects, values: Floats, when: Floats) -> Floats | float:
    """Each reading's occasion's, if they differ."""
    offsets = occasion_offsets(subjects, values, when)
    return 0.0 if offsets is None else offsets.take(np.nan_to_num(when).astype(int), mode="clip")


def check_limits(subjects: Subjects, readings: Floats, censored: Any) -> None:
    limits = {
        name: subjects.aligned(limit, name) if np.ndim(limit) else limit
        for name, limit in named_limits(censored).items()
    }
    if censoring := checked_limits(limits, readings):
        past = np.logical_or(*censoring.past(readings, 0.0))
        if (subjects.sums(readings * 0 + 1)[subjects.number[past]] > 1).any():
            raise ValueError(
                "Readings at a limit in censored cannot be averaged with their subjects' others "
                "under a given error. Leave out error, so that it is learnt from the readings."
            )

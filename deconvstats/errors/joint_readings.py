"""From repeated readings of several variables to subjects' means, and the errors of those."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._data.scale import Log
from deconvstats.errors.multivariate import ReadingsError
from deconvstats.errors.reading_bias import bias
from deconvstats.errors.reading_repairs import repaired
from deconvstats.errors.readings import Readings

#: An error that grows by less than this, from the lowest third of the subjects to the highest,
#: serves as a constant one.
_GROWTH = 1.35
#: In mean readings. They suit counts and rounded amounts. A smaller one would set zeros so far
#: below the other readings that no normal error describes them.
_OFFSETS = (0.1, 0.2, 0.4, 0.8, 1.6)


class Lines(NamedTuple):
    """For tables that were laid out from a long one, in which a subject may take several lines."""

    #: Of each cell.
    occasions: Indices
    #: Each line's subject, in rising order.
    owner: Indices


def subject_means(
    tables: Sequence[Floats],
    names: Sequence[str],
    weights: Floats | None = None,
    lines: Lines | None = None,
) -> tuple[Floats, ReadingsError]:
    """Each table is subjects by occasions. Errors on one occasion may be correlated.

    A table with one column is of an exact variable. Where the error is a factor, the means are
    geometric, and are raised so that their logs stand for those of the long-run means.
    """
    d, n, width = len(tables), len(tables[0]), max(table.shape[1] for table in tables)
    means, offsets, notes, logs = np.empty((n, d)), np.zeros(d), [], []
    # Variables by subjects by occasions.
    seen, residuals = np.zeros((d, n, width), bool), np.zeros((d, n, width))
    counted, count = np.zeros((d, n)), np.zeros((n, d))
    for k, (table, name) in enumerate(zip(tables, names, strict=True)):
        if table.shape[1] == 1:
            means[:, k], count[:, k] = table[:, 0], ~np.isnan(table[:, 0])
            notes.append(f"{name} has one value for each subject, and is taken as exact.")
            continue
        try:
            readings, found = repaired(table, weights, lines.occasions if lines else None)
        except ValueError as fault:
            raise ValueError(f"In {name!r}: {fault}") from None
        lift, grows = 0.0, _grows(readings)
        if grows and (offset := _offset(readings)) is not None:
            given, readings, offsets[k] = readings.table + offset, _logs(readings, offset), offset
            lift = -bias(given, readings, Log())[0]
            logs.append(k)
            added = f", after adding {offset:.3g}" * bool(offset)
            found.append(f"Its error grows with the level, so it is modelled in logs{added}.")
        elif grows:
            found.append(
                "Its error grows with the level, but is taken as constant, which biases shares."
            )
        notes += [f"{name}: {note}" for note in found]
        means[:, k], counted[k, readings.repeated] = readings.mean + lift, readings.weights
        count[:, k] = readings.count
        seen[k, :, : table.shape[1]] = ~np.isnan(readings.table)
        residuals[k, :, : table.shape[1]] = np.nan_to_num(readings.table - readings.mean[:, None])
        if readings.exact_zeros:
            seen[k, (readings.mean == 0) & (readings.count > 1)] = False
    together = np.einsum("ino,jno->nij", seen, seen, dtype=np.float64)
    counts = np.maximum(seen.sum(axis=2).T, 1)
    shares = together / counts[:, None] / counts[..., None]
    # What each subject's products of residuals are expected to be, per unit of the covariance.
    freedom = together * (1 - 1 / counts[:, None] - 1 / counts[..., None] + shares)
    cov, influence = _pooled(np.einsum("ino,jno->nij", residuals, residuals), freedom, counted.T)
    doubt = influence.T @ influence
    rows, columns = np.tril_indices(d)
    scores = influence[:, rows == columns] / np.where(cov.diagonal() > 0, cov.diagonal(), 1.0)
    if lines and n > lines.owner[-1] + 1:
        means, shares = _by_owner(means, count, together, lines.owner)
        scores = np.add.reduceat(scores, np.flatnonzero(np.diff(lines.owner, prepend=-1)))
    state = {"reading_cov": cov, "shares": shares, "doubt": doubt, "notes": tuple(notes)}
    means[:, logs] = np.exp(means[:, logs]) - offsets[logs]
    state |= {"logs": tuple(logs), "offset": offsets}
    unread = np.isnan(means)
    of_means = np.where(unread[:, None] | unread[..., None], np.nan, shares * cov)
    error = ReadingsError.restored(state | {"cov": of_means, "names": None})
    error.scores = scores
    return means, error


def _growth(readings: Readings) -> float:
    """The log ratio of the error's sds in the top and the bottom third of the subjects."""
    low, _, high = readings.by_level(3)[1] + 1e-9 * readings.sd
    return math.log(high / low)


def _grows(readings: Readings) -> bool:
    return readings.varies_with_level() and _growth(readings) > math.log(_GROWTH)


def _offset(readings: Readings) -> float | None:
    """What to add to the readings, so that the error of their logs is steady. None if nothing."""
    if readings.exact_zeros or (least := np.nanmin(readings.table)) < 0:
        return None
    offsets = np.nanmean(readings.table) * np.append([0.0] * bool(least), _OFFSETS)
    growths = [abs(_growth(_logs(readings, offset))) for offset in offsets]
    steady = min(growths) < math.log(_GROWTH)
    if least and growths[0] < (math.log(_GROWTH) if steady else _growth(readings)):
        return 0.0
    return float(offsets[np.argmin(growths)]) if steady else None


def _logs(readings: Readings, offset: float) -> Readings:
    return readings.with_table(np.log(readings.table + offset))


def _by_owner(
    means: Floats, count: Floats, together: Floats, owner: Indices
) -> tuple[Floats, Floats]:
    """Each subject's means, and the shares of one reading's covariance in their errors."""
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    sums, count, together = (
        np.add.reduceat(each, starts) for each in (np.nan_to_num(means) * count, count, together)
    )
    some = np.maximum(count, 1)
    return np.where(count > 0, sums / some, np.nan), together / some[:, None] / some[..., None]


def _pooled(products: Floats, freedom: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The covariance of one reading's errors, and each row's part in its lower triangle's error."""
    both = np.sqrt(weights[:, None] * weights[..., None])
    products, freedom = products * both, freedom * both
    total = freedom.sum(axis=0)
    total[total < 1e-9] = np.inf
    cov = products.sum(axis=0) / total
    influence = ((products - freedom * cov) / total)[:, *np.tril_indices(len(cov))]
    # Entries from different subjects need not make a covariance matrix together.
    sds = np.sqrt(cov.diagonal())
    unit = np.where(sds > 0, sds, 1.0)
    excess = max(-float(np.linalg.eigvalsh(cov / np.outer(unit, unit))[0]), 0.0)
    return (cov + excess * np.diag(sds**2)) / (1 + excess), influence

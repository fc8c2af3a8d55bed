"""From repeated readings of several variables to subjects' means, and the errors of those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats.errors.multivariate import ReadingsError
from deconvstats.errors.reading_repairs import repaired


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

    A table with one column is of an exact variable.
    """
    d, n, width = len(tables), len(tables[0]), max(table.shape[1] for table in tables)
    means, notes = np.empty((n, d)), []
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
        notes += [f"{name}: {note}" for note in found]
        means[:, k], counted[k, readings.repeated] = readings.mean, readings.weights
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
    unread = np.isnan(means)
    of_means = np.where(unread[:, None] | unread[..., None], np.nan, shares * cov)
    error = ReadingsError.restored(state | {"cov": of_means, "names": None})
    error.scores = scores
    return means, error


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

"""From repeated readings of several variables to subjects' means, and the errors of those."""

from collections.abc import Sequence

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.multivariate import ReadingsError
from deconvstats.errors.reading_repairs import repaired


def subject_means(
    tables: Sequence[Floats], names: Sequence[str], weights: Floats | None = None
) -> tuple[Floats, ReadingsError]:
    """Each table is subjects by occasions. Errors on one occasion may be correlated.

    A table with one column is of an exact variable.
    """
    d, n, width = len(tables), len(tables[0]), max(table.shape[1] for table in tables)
    means, notes = np.empty((n, d)), []
    # Variables by subjects by occasions.
    seen, residuals = np.zeros((d, n, width), bool), np.zeros((d, n, width))
    counted = np.zeros((d, n))
    for k, (table, name) in enumerate(zip(tables, names, strict=True)):
        if table.shape[1] == 1:
            means[:, k] = table[:, 0]
            notes.append(f"{name} has one reading, and is taken as exact.")
            continue
        try:
            readings, found = repaired(table, weights)
        except ValueError as fault:
            raise ValueError(f"In {name!r}: {fault}") from None
        notes += [f"{name}: {note}" for note in found]
        means[:, k], counted[k, readings.repeated] = readings.mean, readings.weights
        seen[k, :, : table.shape[1]] = ~np.isnan(readings.table)
        residuals[k, :, : table.shape[1]] = np.nan_to_num(readings.table - readings.mean[:, None])
        if readings.exact_zeros:
            seen[k, (readings.mean == 0) & (readings.count > 1)] = False
    together = np.einsum("ino,jno->nij", seen, seen, dtype=np.float64)
    counts = np.maximum(seen.sum(axis=2).T, 1)
    shares = together / counts[:, None] / counts[..., None]
    # What each subject's products of residuals are expected to be, per unit of the covariance.
    freedom = together * (1 - 1 / counts[:, None] - 1 / counts[..., None] + shares)
    cov, doubt = _pooled(np.einsum("ino,jno->nij", residuals, residuals), freedom, counted.T)
    state = {"reading_cov": cov, "shares": shares, "doubt": doubt, "notes": tuple(notes)}
    unread = np.isnan(means)
    of_means = np.where(unread[:, None] | unread[..., None], np.nan, shares * cov)
    return means, ReadingsError.restored(state | {"cov": of_means, "names": None})


def _pooled(products: Floats, freedom: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The covariance of one reading's errors, and the sampling covariance of its lower triangle."""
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
    return (cov + excess * np.diag(sds**2)) / (1 + excess), influence.T @ influence

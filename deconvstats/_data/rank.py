"""Refuses a design matrix whose coefficients cannot be told apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deconvstats._arrays import Floats

# A column is collinear if the earlier ones leave less than this share of its length.
_COLLINEAR = 1e-7


def check_rank(matrix: Floats, names: Sequence[str]) -> None:
    """Refuse collinear columns by name. Give the rows that are used, with any intercept first."""
    if len(matrix) < len(names):
        raise ValueError(f"{len(matrix)} rows cannot fit {len(names)} columns. Use fewer terms.")
    if found := first_collinear(matrix):
        others = ", ".join(names[k] for k in found[:-1])
        cause = f"is collinear with {others}" if others else "is constant, and so collinear"
        raise ValueError(
            f"The column {names[found[-1]]} {cause}: its effect cannot be told apart. Drop it."
        )


def first_collinear(matrix: Floats) -> list[int]:
    """The earlier columns that make up the first collinear one, and then that one itself."""
    shifted = np.array(matrix, np.float64)
    if matrix.shape[1] and np.ptp(shifted[:, 0]) == 0 and shifted[0, 0]:
        shifted[:, 1:] -= shifted[0, 1:]  # A far origin is no collinearity.
    lengths = np.linalg.norm(shifted, axis=0)
    r: Any = np.linalg.qr(shifted / np.where(lengths, lengths, 1.0), mode="r")
    for j in np.flatnonzero(np.abs(np.diag(r)) < _COLLINEAR)[:1].tolist():
        parts = np.flatnonzero(np.abs(np.linalg.solve(r[:j, :j], r[:j, j])) > _COLLINEAR**0.5)
        return [*parts.tolist(), j]
    return []

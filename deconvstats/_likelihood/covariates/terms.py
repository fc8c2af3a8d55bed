"""Curves and interactions that a formula lacks, as functions of its design's columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._io.storage import Savable


@dataclass(frozen=True)
class Feature(Savable, saved_as="CovariateFeature"):
    """A column, standardised. With three knots, a natural cubic spline in that."""

    column: int
    origin: float
    unit: float
    knots: tuple[float, ...] = ()

    def __call__(self, matrix: Floats) -> Floats:
        x = (matrix[:, self.column] - self.origin) / self.unit
        if not self.knots:
            return x
        # Flat below the first knot, and of slope one above the last.
        first, middle, last = self.knots
        inside = x.clip(first, last)
        early, late = inside - first, np.maximum(inside - middle, 0.0)
        cubic = early * early * early / (last - first) - late * late * late / (last - middle)
        return np.asarray(cubic / (3 * (middle - first)) + np.maximum(x - last, 0.0))


#: The product of some features.
Term = tuple[Feature, ...]


def evaluated(terms: Sequence[Term], matrix: Floats) -> Floats:
    """Rows by terms."""
    found = np.empty((len(matrix), len(terms)), order="F")
    for column, term in zip(found.T, terms, strict=True):
        column[:] = math.prod(feature(matrix) for feature in term)
    return found


def extended(matrix: Floats, terms: Sequence[Term]) -> Floats:
    return np.hstack([matrix, evaluated(terms, matrix)]) if terms else matrix


def described(terms: Sequence[Term], names: Sequence[str]) -> list[str]:
    """Each curve and interaction once. `names` are those of the columns' terms in the formula."""

    def name(feature: Feature) -> str:
        return f"curve({names[feature.column]})" if feature.knots else names[feature.column]

    ordered = (sorted(term, key=lambda feature: feature.column) for term in terms)
    return list(dict.fromkeys(":".join(map(name, term)) for term in ordered))

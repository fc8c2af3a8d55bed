"""Rows that are alike in some columns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices
from deconvstats._io.storage import Savable

# A factor with more levels than this is not looked at.
_MOST_LEVELS = 60


@dataclass(frozen=True, eq=False)
class Groups(Savable, saved_as="ShapeGroups"):
    """Which rows share a shape.

    Each pattern of some columns of the design has one for each band of the predictor. Rows of any
    other pattern have one more.
    """

    columns: Indices
    patterns: Floats
    #: For each pattern, the predictors between its bands, and those at their middles.
    cuts: Floats
    middles: Floats

    @classmethod
    def of(cls, columns: Indices, patterns: Floats) -> "Groups":
        """With one band."""
        return cls(columns, patterns, np.empty((len(patterns), 0)), np.zeros((len(patterns), 1)))

    def __len__(self) -> int:
        return self.middles.size

    def pattern(self, matrix: Floats) -> Indices:
        numbers, own = np.full(len(matrix), len(self.patterns)), matrix[:, self.columns]
        for number, pattern in enumerate(self.patterns):
            numbers[np.isclose(own, pattern, rtol=1e-12, atol=1e-300).all(axis=1)] = number
        return numbers

    def shape(self, matrix: Floats, predictor: Floats) -> Indices:
        """The number of each row's shape."""
        pattern = self.pattern(matrix)
        numbers = pattern * self.middles.shape[1]
        for number, cuts in enumerate(self.cuts):
            numbers[pattern == number] += cuts.searchsorted(predictor[pattern == number])
        return np.asarray(numbers)

    def blend(self, pattern: Indices, predictor: Floats) -> Floats:
        """Shapes by rows: weights that pass smoothly from one band's middle to the next."""
        weights = [
            np.interp(predictor, middles, own) * (pattern == number)
            for number, middles in enumerate(self.middles)
            for own in np.eye(len(middles))
        ]
        return np.array([*weights, pattern == len(self.patterns)], np.float64)


def labelled(*columns: np.ndarray) -> Indices:
    """The number of each row among the distinct ones, in their sorted order."""
    numbers = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        codes, labels = pd.factorize(column, sort=True)
        numbers = pd.factorize(numbers * len(labels) + codes, sort=True)[0]
    return numbers


def factors(matrix: Floats) -> Iterator[tuple[list[int], Indices]]:
    """Runs of columns that give each of their patterns a mean of its own, under any contrasts."""
    few = [len(pd.unique(column[:2000])) <= _MOST_LEVELS for column in matrix.T]
    start = 0
    while start < len(few):
        labels, best = np.zeros(len(matrix), np.intp), None
        for stop in range(start, len(few)):
            if not few[stop] or (labels := labelled(labels, matrix[:, stop])).max() >= _MOST_LEVELS:
                break
            if not labels.any():
                break
            if labels.max() <= stop + 1 - start:
                best = list(range(start, stop + 1)), labels
        if best:
            yield best
        start = best[0][-1] + 1 if best else start + 1

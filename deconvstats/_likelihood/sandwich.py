"""What every sandwich covariance needs: the variance of summed scores, and a matrix's root."""

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats.sample.survey import SurveyDesign


class ScoreVariance:
    """Of the sums of weighted scores that come in blocks: over rows, or by a survey's design."""

    def __init__(self, design: SurveyDesign | None) -> None:
        self._design, self._sums = design, np.zeros((1, 1))

    def add(self, scores: Floats, rows: Indices | slice = slice(None)) -> "ScoreVariance":
        more = scores.T @ scores if self._design is None else self._design.totals(scores, rows)
        self._sums = self._sums + more
        return self

    @property
    def matrix(self) -> Floats:
        if self._design is None:
            return self._sums
        deviations = self._design.deviations(self._sums)
        return deviations.T @ deviations


def score_variance(design: SurveyDesign | None, scores: Floats) -> Floats:
    """The same, from all the rows at once."""
    return ScoreVariance(design).add(scores).matrix


def root_of(covariance: Floats) -> Floats:
    """R, such that R @ R.T is the positive part of this matrix, or of each in a stack."""
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(values.clip(0.0))[..., None, :])

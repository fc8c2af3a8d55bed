"""The sampling error of a regression curve, by leaving out folds of rows or by their design."""

import math
from collections.abc import Iterator

import numpy as np

from deconvstats._arrays import Complexes, Floats
from deconvstats._fourier.regression.estimate import Estimate
from deconvstats._fourier.regression.folds import Bandwidths, Folds, random_folds
from deconvstats._fourier.regression.pairs import Pairs

_FOLDS = 40
#: As many as most surveys have replicates.
_REWEIGHTINGS = 80


class Jackknife:
    """Maps sorted points x to a matrix A, such that the estimate has covariance A @ A.T.

    Columns stand for folds of rows or a design's changes, and then for an estimated error's doubt.
    """

    def __init__(self, estimate: Estimate) -> None:
        self.estimate, pairs = estimate, estimate.smoother.pairs
        fourier = pairs.fourier
        self.freedom = self.freedom_of(pairs)
        bandwidths = Bandwidths(estimate.smoother, np.array([estimate.h]))
        if pairs.design is None:
            fold = random_folds(len(pairs.y), _FOLDS, np.random.default_rng(0))
            self._folds = Folds(bandwidths, fourier, fold)
        else:
            fold = np.zeros(len(pairs.y), np.intp)
            self._folds = Folds(bandwidths, fourier, fold, self._reweightings)

        t = bandwidths.lattice.t
        changes = fourier.error_changes(t)
        # Many changes span few shapes at the frequencies that the kernel passes.
        passed = changes * estimate.smoother.kernel.ft(estimate.h * t)
        shapes = np.linalg.svd(np.hstack([passed.real, passed.imag]), full_matrices=False)[0]
        #: Changes of the log cf, of which the first is none.
        self._changes = np.vstack([np.zeros(len(t)), shapes[:, :8].T @ changes])
        # Near zero, the log cf is -variance t^2 / 2.
        lines = np.tile(self._folds.line[:, None], len(self._changes))
        lines[-1] -= 2 * lines[0] * self._changes[:, 1].real / (t[1] * pairs.scale) ** 2
        self._changed_lines = lines[..., None, None]

    @staticmethod
    def freedom_of(pairs: Pairs) -> int:
        """The degrees of freedom of the standard errors."""
        if pairs.design is not None:
            return min(_REWEIGHTINGS, pairs.design.freedom)
        return min(_FOLDS, len(pairs.y)) - 1

    def _reweightings(self) -> Iterator[Floats]:
        """Each keeps the weights' total, by which the ridge is measured."""
        pairs = self.estimate.smoother.pairs
        assert pairs.design is not None
        for change in pairs.design.reweightings(_REWEIGHTINGS):
            yield change - np.sum(pairs.fourier.data.rows.multiplier * change)

    def __call__(self, x: Floats) -> Floats:
        smoother, folds = self.estimate.smoother, self._folds
        tuning = x, self.estimate.h, self.estimate.ridge
        if smoother.pairs.design is None:
            fits = smoother(folds.sums(x, folds.left_out), folds.lines_left_out, *tuning)[:, 0]
            matrix = (fits - fits.mean(axis=0)) * math.sqrt(self.freedom / len(fits))
        else:
            fits = smoother(folds.sums(x, folds.reweighted), folds.lines_reweighted, *tuning)[:, 0]
            matrix = fits[1:] - fits[0]
        if len(self._changes) == 1:
            return np.asarray(matrix.T)

        fits = smoother(folds.sums(x, self._changed), self._changed_lines, *tuning)[:, 0]
        return np.concatenate([matrix, fits[1:] - fits[0]]).T

    def _changed(self, transforms: Complexes) -> Complexes:
        factors = np.array([1 - self._changes, np.ones_like(self._changes)])
        return np.asarray(self._folds.whole(transforms) * factors)

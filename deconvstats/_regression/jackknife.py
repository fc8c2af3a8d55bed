"""The sampling error of a regression curve, by leaving out groups of rows."""

import math

import numpy as np

from deconvstats._arrays import Complexes, Floats, chunks, interpolated
from deconvstats._regression.estimate import Estimate
from deconvstats._regression.groups import Bandwidths, Groups, random_groups

_GROUPS = 40


class Jackknife:
    """Maps sorted points x to a matrix A, such that the estimate has covariance A @ A.T.

    Columns stand for groups of rows, and then for the uncertainty of an estimated error.
    """

    def __init__(self, estimate: Estimate) -> None:
        self.estimate, pairs = estimate, estimate.smoother.pairs
        core = pairs.core
        group = random_groups(len(pairs.y), _GROUPS, np.random.default_rng(0))
        #: The degrees of freedom of the standard errors.
        self.freedom = int(group.max())
        bandwidths = Bandwidths(estimate.smoother, np.array([estimate.h]))
        self._groups = Groups(bandwidths, core, group)

        t = bandwidths.lattice.t
        changes = core.error_changes(t)
        # Many changes span few shapes at the frequencies that the kernel passes.
        passed = changes * estimate.smoother.kernel.ft(estimate.h * t)
        shapes = np.linalg.svd(np.hstack([passed.real, passed.imag]), full_matrices=False)[0]
        #: Changes of the log cf, of which the first is none.
        self._changes = np.vstack([np.zeros(len(t)), shapes[:, :8].T @ changes])
        # Near zero, the log cf is -variance t^2 / 2.
        lines = np.tile(self._groups.line[:, None], len(self._changes))
        lines[-1] -= 2 * lines[0] * self._changes[:, 1].real / (t[1] * pairs.scale) ** 2
        self._changed_lines = lines[..., None, None]

    def __call__(self, x: Floats) -> Floats:
        smoother, groups = self.estimate.smoother, self._groups
        tuning = x, self.estimate.h, self.estimate.ridge
        fits = smoother(groups.sums(x, groups.left_out), groups.lines_left_out, *tuning)[:, 0]
        matrix = (fits - fits.mean(axis=0)) * math.sqrt(self.freedom / len(fits))
        if len(self._changes) == 1:
            return np.asarray(matrix.T)

        fits = smoother(groups.sums(x, self._changed), self._changed_lines, *tuning)[:, 0]
        return np.concatenate([matrix, fits[1:] - fits[0]]).T

    def _changed(self, transforms: Complexes) -> Complexes:
        factors = np.array([1 - self._changes, np.ones_like(self._changes)])
        return np.asarray(transforms.sum(axis=2, keepdims=True) * factors)

    def se(self, x: Floats) -> Floats:
        """At sorted points."""

        def exact(x: Floats) -> Floats:
            se = np.empty(len(x))
            for part in chunks(len(x), _GROUPS):
                se[part] = np.linalg.norm(self(x[part]), axis=1)
            return se

        return interpolated(exact, x, self.estimate.h / 16)

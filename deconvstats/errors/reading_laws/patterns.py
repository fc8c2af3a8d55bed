"""Subjects grouped by how many of their readings are of one sort, and by the mean of those."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, even
from deconvstats.errors.reading_laws.law import ReadingLaw

#: The means are cut into this many cells.
_CELLS = 40


@dataclass(frozen=True, eq=False)
class Patterns:
    #: Each pattern's readings, those of them that are used, and the ends of their mean's cell.
    count: Indices
    used: Indices
    ends: Floats
    weights: Floats
    #: Each subject's pattern and mean.
    which: Indices
    means: Floats

    @classmethod
    def of(cls, table: Floats, used: Mask, weights: Floats) -> Self:
        count, number = np.count_nonzero(~np.isnan(table), axis=1), used.sum(axis=1)
        means = np.where(used, table, 0.0).sum(axis=1) / number.clip(1)
        # The cuts lie between tied means, whose cell then hangs on no last bit.
        marks = np.quantile(means[number > 0], even(0.0, 1.0, _CELLS + 1)[1:-1], method="lower")
        cuts = np.unique(marks + 1e-9 * np.abs(marks))
        shape = (count.max() + 1,) * 2 + (len(cuts) + 1,)
        keys = np.ravel_multi_index((count, number, cuts.searchsorted(means) * (number > 0)), shape)
        keys, which = np.unique(keys, return_inverse=True)
        count, number, cell = np.unravel_index(keys, shape)
        ends = np.r_[-np.inf, cuts, np.inf][[cell, cell + 1]]
        return cls(
            count, number, ends, np.asarray(np.bincount(which, weights), np.float64), which, means
        )

    def chances(self, law: ReadingLaw, levels: Floats) -> Floats:
        """Patterns by levels: the chance of the cell, if the used readings follow this law."""
        number, ends = self.used.clip(1)[:, None], self.ends[..., None]
        low, high = (
            np.where(
                np.isinf(end), end > 0, law.cdf(np.where(np.isinf(end), 0.0, end), levels, number)
            )
            for end in ends
        )
        return np.where(self.used[:, None] > 0, (high - low).clip(0.0) + 1e-12, 1.0)

    def posterior(self, chances: Floats, steps: int) -> Floats:
        """Of the level, after steps of EM from an even prior."""
        mass = np.ones(chances.shape[1])
        for _ in range(steps):
            mass *= (self.weights / (chances @ mass)) @ chances
        return np.asarray(chances * mass / (chances @ mass)[:, None])


def mid_ranks(values: Floats, masses: Floats) -> Floats:
    """The mass below each value, with half of that at it."""
    which = np.unique(values.ravel(), return_inverse=True)[1]
    own = np.bincount(which, masses.ravel())
    return np.asarray((own.cumsum() - own / 2)[which].reshape(values.shape))


def mode(llf: Callable[[Floats], float], prior: Floats) -> Floats:
    """That of the posterior, where the rows of `prior` are normal priors' means and sds."""
    from scipy.optimize import minimize

    mean, sd = prior

    def loss(z: Floats) -> float:
        return float(z @ z / 2 - llf(mean + sd * z))

    return np.asarray(mean + sd * minimize(loss, np.zeros(len(mean)), method="L-BFGS-B").x)

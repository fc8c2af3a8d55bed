"""Error sds that are related to X, which join the mixture as further variables.

A row is then read against the rows with errors like its own. Otherwise the precise rows would
speak for all.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from deconvstats._arrays import Floats, even, evened
from deconvstats._io.storage import Savable, State
from deconvstats._likelihood.joint.constants import ALIKE, COMPANION_SD, MOST_COMPANIONS
from deconvstats._likelihood.joint.rows import Rows
from deconvstats.sample.joint import JointSample

_KNOTS, _FEW_KNOTS = 200, 8


@dataclass(frozen=True, eq=False, repr=False)
class Companion(Savable, saved_as="Companion"):
    """The normal score of one variable's error sd, from a table."""

    variable: int
    sds: Floats
    scores: Floats

    @classmethod
    def of(cls, variable: int, sds: Floats) -> "Companion":
        sds = np.sort(sds)
        knots = np.unique(sds[even(0.0, len(sds) - 1.0, _KNOTS).round().astype(np.intp)])
        ranks = (sds.searchsorted(knots) + sds.searchsorted(knots, "right")) / (2 * len(sds))
        return cls(variable, knots, np.array([NormalDist().inv_cdf(rank) for rank in ranks]))

    def rowless_state(self) -> State:
        """The knots are rows' own sds, unless they are few, and so shared."""
        sds = evened(self.sds, _FEW_KNOTS) if len(self.sds) > _FEW_KNOTS else self.sds
        return {"sds": sds, "scores": np.interp(sds, self.sds, self.scores)}

    def __call__(self, sample: JointSample) -> Floats:
        scores = np.interp(sample.error.sd[..., self.variable], self.sds, self.scores)
        return np.where(np.isnan(sample.observed[:, self.variable]), np.nan, scores)


def companions_of(sample: JointSample) -> tuple[Companion, ...]:
    found: list[Companion] = []
    for k in range(len(sample.names) if sample.error.cov.ndim == 3 else 0):
        free = len(found) < MOST_COMPANIONS and k not in sample.scored
        if free and (column := sample.column(k)).dependent:
            new = Companion.of(k, np.asarray(column.error.sd))
            # For normal scores, the mean squared difference is twice one less the correlation.
            apart = [np.nan_to_num(new(sample) - old(sample), nan=1.0) for old in found]
            found += [new] * all(np.mean(each**2) > 2 * (1 - ALIKE) for each in apart)
    return tuple(found)


def extended(sample: JointSample, companions: tuple[Companion, ...]) -> tuple[Floats, Floats]:
    """The rows and their stack of error covariances, with the companions last."""
    if not (more := len(companions)):
        return sample.observed, sample.error.stack
    cov = np.pad(sample.error.stack, ((0, 0), (0, more), (0, more)))
    cov[:, -more:, -more:] = COMPANION_SD**2 * np.eye(more)
    return np.column_stack([sample.observed, *(each(sample) for each in companions)]), cov


def with_noise(rows: Rows, companions: tuple[Companion, ...]) -> Rows:
    """With the error that the scores are said to have. Ties would vary less than that."""
    if not (more := len(companions)):
        return rows
    values = rows.values.copy()
    values[-more:] += np.random.default_rng(1).normal(0.0, COMPANION_SD, (more, len(rows)))
    return replace(rows, values=values)


def row_weights(sample: JointSample) -> Floats:
    weights = np.asarray(~np.isnan(sample.observed).all(axis=1), np.float64)
    return weights if sample.weights is None else weights * (sample.weights / sample.weights.max())


def rows_of(
    sample: JointSample, companions: tuple[Companion, ...], centre: Floats, unit: Floats
) -> Rows:
    """Scores are standardised as they are."""
    centre, unit = (
        np.append(centre, [0.0] * len(companions)),
        np.append(unit, [1.0] * len(companions)),
    )
    return Rows.of(*extended(sample, companions), row_weights(sample), centre, unit)

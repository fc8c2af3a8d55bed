"""Draws of each row's X given its readings, by which the rows can correct a fitted share."""

from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.constants import DRAWS
from deconvstats._likelihood.joint.companions import rows_of
from deconvstats._likelihood.joint.constants import (
    CAUTION,
    LEAST_RELIABILITY,
    MOST_ROWS,
    PLAUSIBLE_VALUES,
)
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.normals import square
from deconvstats._likelihood.joint.rows import Rows, stray_odds
from deconvstats.sample.joint import JointSample


@dataclass(frozen=True, eq=False)
class PlausibleValues:
    #: Variables by rows by draws, standardised.
    values: Floats
    #: The rows' shares, and the number of equal rows that they are worth.
    weights: Floats
    size: float

    @classmethod
    def of(cls, fit: JointFit, sample: JointSample) -> "PlausibleValues":
        rows = rows_of(sample, fit.companions, fit.centre, fit.unit).in_order()
        rows = rows.thinned(min(len(rows), MOST_ROWS))
        count, rng = int(np.clip(PLAUSIBLE_VALUES // len(rows), 4, 200)), np.random.default_rng(0)
        odds, parts = stray_odds(fit.effective_rows), rows.parts(count + len(fit.prior.weights))
        drawn = [_drawn(fit.prior, part, odds, count, rng) for part in parts]
        values, kept = (np.concatenate(each) for each in zip(*drawn, strict=True))
        weights = rows.weights * kept / (rows.weights @ kept)
        values = np.ascontiguousarray(np.moveaxis(values, -1, 0)[: len(fit.unit)])
        return cls(values, weights, float(1 / (weights @ weights)) / sample.design_effect)

    def levels(self, k: int) -> Floats:
        """Rows by draws: the share of a variable's values that lie below each."""
        values = self.values[k]
        order, levels = np.argsort(values, axis=None, kind="stable"), np.empty(values.size)
        mass = self.weights[order // values.shape[1]] / values.shape[1]
        levels[order] = mass.cumsum() - mass / 2
        return levels.reshape(values.shape).clip(0.0, 1.0)

    def corrected(self, lower: Floats, upper: Floats, share: float) -> tuple[float, float]:
        """A box's share once it is a parameter of its own, and the exact rows that tell as much.

        That is one Newton step for a tilt of the estimate towards the box, as in van der Laan and
        Rubin's (2006) targeted likelihood. It removes bias that a mixture's stiffness leaves.
        """
        low, high = lower[:, None, None], upper[:, None, None]
        each = ((self.values > low) & (self.values <= high)).all(axis=0).mean(axis=1)
        seen, count = float(self.weights @ each), self.values.shape[-1]
        total = seen * (1 - seen)
        hidden = self.weights @ (each * (1 - each)) * count / (count - 1)
        # One row's worth of doubt settles it where no row is near the box.
        reliability = 1 - (hidden + 0.5 / self.size) / (total + 1 / self.size)
        reliability = max(float(reliability), LEAST_RELIABILITY)
        moved = min(max(share + (seen - share) / reliability, 0.0), 1.0)
        return moved, self.size * reliability**CAUTION


def correction_factors() -> Floats:
    """One for each draw. A correction that the rows suggest is as uncertain as it is large."""
    from scipy.special import ndtri

    from deconvstats._likelihood.averaging import LEVELS

    return np.asarray(1 + ndtri(LEVELS[np.arange(DRAWS) * 99 % DRAWS]))


def _drawn(
    prior: Mixtures, rows: Rows, odds: float, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Rows by draws by variables, and the probability that each row is no stray.

    By Matheron's rule, a draw from the prior is moved by the regression on a drawn reading.
    """
    seen, d = prior.explain(rows, odds), len(rows.values)
    below, row = seen.shares.cumsum(axis=0), np.arange(len(rows))[:, None]
    levels = (np.arange(count) + rng.random((len(rows), 1))) / count * below[-1, :, None]
    which = (below[:-1, :, None] < levels).sum(axis=0)
    errors = rows.errors.T[:, square(d)]
    roots = np.linalg.cholesky(errors * (1 + 1e-9 * np.eye(d)) + 1e-30 * np.eye(d))
    first, second = rng.standard_normal((2, *which.shape, d))
    x = np.einsum("nmij,nmj->nmi", np.linalg.cholesky(prior.covs)[which], first)
    precision = np.broadcast_to(seen.precision, (len(rows.errors), *below.shape))
    precision = precision[:, which, row][square(d)]
    pull = np.einsum("ijnm,nmj->inm", precision, x + second @ roots.swapaxes(1, 2))
    moved = np.einsum("nmij,jnm->nmi", prior.covs[which], seen.pull[:, which, row] - pull)
    return prior.means[which] + x + moved, below[-1]

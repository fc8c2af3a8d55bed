"""Other covariates may reweigh a true covariate's values, where a regression would move them.

Peaks, gaps and bounds then stay in place. If Z given X is a normal regression, that is exact.
"""

from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._optimiser import maximise


@dataclass(frozen=True, eq=False)
class Tilt:
    """The log of a row's density gains a quadratic in X, which is level in the far tails."""

    origin: float
    unit: float
    #: Rows by the two powers.
    slopes: Floats
    #: The slopes are these columns times the coefficients. Their posterior covariance is R.T @ R.
    columns: Floats
    root: Floats
    #: The share of X's spread that it leaves within a row.
    left: float
    #: Coefficients by draws of the shape: how far they move in each.
    draws: Floats | None = None

    def factors(self, rows: Indices, x: Floats) -> Floats:
        """At these rows' cells, up to a constant in each row."""
        return _factors(self.slopes[rows], _powers((x - self.origin) / self.unit))

    def rates(self, rows: Indices, x: Floats, masses: Floats) -> Floats:
        """Rows by coefficients: the sum of `masses` times each one's term in the log density."""
        sums = np.vecdot(_powers((x - self.origin) / self.unit), masses).T
        terms: Floats = self.columns[rows, :, None] * sums[:, None]
        return terms.reshape(len(rows), len(self.root))

    def drawn(self, scores: Floats, gains: Floats, weights: Floats) -> "Tilt":
        """Each draw of the shape changes the readings' log chances by its `gains`.

        A refitted tilt would undo what its `scores` span of those, and has an error of its own.
        """
        count = gains.shape[1]
        waves = np.outer(np.arange(len(self.root)) % (count - 1) + 1, np.arange(0.5, count))
        own = np.sqrt(2) * np.cos(np.pi / count * waves)  # Uncorrelated, with unit variance.
        return replace(self, draws=self.root.T @ (own - self.root @ (scores.T * weights @ gains)))


def fit_tilt(
    cells: tuple[Floats, Floats, Floats], columns: Floats, rows: Indices, weights: Floats
) -> Tilt:
    """By the likelihood of these rows' readings. Their cells have places, masses and chances."""
    x, prior, likelihood = cells
    own, weights = columns[rows] * tuned.TILT_WIDTH, weights[rows]
    shares = weights[:, None] * prior / prior.sum(axis=1, keepdims=True)
    origin = float(np.average(x, weights=shares))
    unit = float(np.average(np.abs(x - origin), weights=shares)) * (np.pi / 2) ** 0.5
    powers = _powers((x - origin) / unit)

    def tilted(theta: Floats) -> Floats:
        masses = prior * _factors(own @ theta.reshape(-1, len(powers)), powers)
        return np.asarray(masses / masses.sum(axis=1, keepdims=True))

    def spread(masses: Floats) -> float:
        means = np.vecdot(masses, powers[0])[:, None]
        return float(weights @ np.vecdot(masses, np.abs(powers[0] - means)))

    def objective(theta: Floats) -> tuple[float, Floats, Floats]:
        after = (before := tilted(theta)) * likelihood
        chance = after.sum(axis=1) + 1e-300
        moves = np.vecdot(powers, after / chance[:, None] - before).T
        scores = (own[:, :, None] * moves[:, None]).reshape(len(own), -1)
        return float(weights @ np.log(chance)), weights @ scores, scores.T * weights @ scores

    mode = maximise(objective, np.zeros(own.shape[1] * len(powers)))
    columns, left = tuned.TILT_WIDTH * columns, spread(tilted(mode.theta))
    slopes = columns @ mode.theta.reshape(-1, len(powers))
    return Tilt(origin, unit, slopes, columns, mode.root, left / spread(tilted(0 * mode.theta)))


def _powers(z: Floats) -> Floats:
    z = z.clip(-tuned.TILT_REACH, tuned.TILT_REACH)
    return np.array([z, z * z / 2])


def _factors(slopes: Floats, powers: Floats) -> Floats:
    logs = np.einsum("ik,kij->ij", slopes, powers)
    return np.asarray(np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-200.0)))

"""The safe base: weighted least squares of Y on the curve's mean given the reading.

It is a quasi-likelihood (Wedderburn, 1974). The variances only set the weights, so it is
consistent whatever the noise.
"""

from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.curve.estimate import Estimate
from deconvstats._likelihood.curve.penalties import Penalties
from deconvstats._likelihood.curve.response import (
    FARTHEST,
    Block,
    Moments,
    Predictor,
    Scores,
    bumps,
)
from deconvstats._likelihood.curve.rows import Rows
from deconvstats._likelihood.curve.variance import Totals
from deconvstats._optimiser import maximise

#: Prior sds in the log variance: of its level, its trends, its bumps and each covariate's effect.
_LEVEL_SD, _TREND_SD, _BUMP_SD, _COVARIATE_SD = 3.0, 0.7, 0.4, 0.3
#: And of the log factor on the part that the curve's own spread explains.
_SPREAD_SD = 0.3
#: In squared units of the response. Exact responses would make the weights infinite.
_LEAST_VARIANCE = 1e-12
#: Settled when a round moves the estimate by less than this, in squared standard errors.
_TOLERANCE, _FULL_STEPS, _MOST_ROUNDS = 0.1, 8, 40
#: The longest step on the scale of a link, where a long one can overshoot.
_LONGEST_STEP = 2.0


@dataclass(frozen=True, eq=False)
class Quasi:
    """Var(Y | reading) is the curve's spread, plus any known error, plus smoothly varying noise."""

    predictor: Predictor
    binary: bool
    #: The noise's typical variance, and the standardised parameters of its changes.
    typical: float = 1.0
    noise: Floats | None = None

    @property
    def name(self) -> str:
        return "Bernoulli" if self.binary else "quasi-likelihood"

    def __call__(self, block: Block, theta: Floats) -> Scores:
        return self.scored(Moments(self.predictor, block, theta))

    def scored(self, moments: Moments) -> Scores:
        block, mean = moments.block, moments.mean
        residuals = block.y - mean
        if self.binary:
            variance = mean * (1 - mean) + _LEAST_VARIANCE
            llf = np.log(np.maximum(1 - np.abs(residuals), _LEAST_VARIANCE))
        else:
            variance = self.variances(moments, self._features(moments), self.noise)[0]
            llf = -(np.log(2 * np.pi * variance) + residuals**2 / variance) / 2
        sd = np.sqrt(variance)[:, None]
        loads = moments.jacobian / sd
        scores, information = loads * (residuals[:, None] / sd), loads.T * block.weights @ loads
        return Scores(
            llf, scores, information, loads, lambda: moments.tilts / sd, moments, variance
        )

    def refitted(self, moments: Moments, covariance: Floats) -> "Quasi":
        """With the noise that these residuals show. `covariance` restores what fitting took."""
        if self.binary:
            return self
        block, features = moments.block, self._features(moments)
        squares = (block.y - moments.mean) ** 2
        squares += np.vecdot(moments.jacobian @ covariance, moments.jacobian).clip(0.0)
        logs = np.log(squares / (moments.unit_variance + _LEAST_VARIANCE) + _LEAST_VARIANCE)
        model = replace(self, typical=2 * float(np.exp(np.average(logs, weights=block.weights))))

        def objective(noise: Floats) -> tuple[float, Floats, Floats]:
            variance, slopes = model.variances(moments, features, noise)
            ratio = squares / variance
            llf = -float(block.weights @ (np.log(variance) + ratio)) / 2
            weighted = slopes.T * (block.weights / 2)
            return llf, weighted @ (ratio - 1), weighted @ slopes

        start = np.zeros(features.shape[1] + 1) if self.noise is None else self.noise
        return replace(model, noise=maximise(objective, start).theta)

    def _features(self, moments: Moments) -> Floats:
        block = moments.block
        position = block.posterior @ self.predictor.position
        level = np.arcsinh(moments.mean / np.exp(self.predictor.offset))
        parts = [
            np.full((len(level), 1), _LEVEL_SD),
            _TREND_SD * np.column_stack([position.clip(-FARTHEST, FARTHEST), level]),
            _BUMP_SD * bumps(position),
            _COVARIATE_SD * block.covariates.clip(-FARTHEST, FARTHEST),
        ]
        return np.hstack(parts)

    def variances(
        self, moments: Moments, features: Floats, noise: Floats | None
    ) -> tuple[Floats, Floats]:
        """With the derivatives of their logs in `noise`."""
        noise = np.zeros(features.shape[1] + 1) if noise is None else noise
        own = self.typical * moments.unit_variance * np.exp((features @ noise[1:]).clip(-60, 60))
        spread = moments.variance * np.exp(_SPREAD_SD * noise[0].clip(-60, 60))
        variance = own + spread + moments.block.known + _LEAST_VARIANCE
        slopes = np.column_stack([_SPREAD_SD * spread, own[:, None] * features])
        return variance, slopes / variance[:, None]


def fit_quasi(model: Quasi, rows: Rows, penalties: Penalties) -> Estimate:
    """Alternate between the curve and the weights, on the pilot rows."""
    block, predictor = rows.pilot, model.predictor
    theta = np.zeros(predictor.splines.shape[1] + block.covariates.shape[1])
    covariance = np.zeros((len(theta), len(theta)))
    for number in range(_MOST_ROUNDS):
        moments = Moments(predictor, block, theta)
        model = model.refitted(moments, covariance)
        totals = Totals(rows, theta, len(theta)).add(block, model.scored(moments))
        estimate = Estimate.of(model, totals, penalties, converged=True)
        if number and estimate.step < _TOLERANCE:
            return estimate
        step, covariance = estimate.theta - theta, estimate.average.within
        if predictor.link != "identity":
            change = np.abs(predictor(block, step) - predictor.offset)
            step /= max(1.0, np.vecdot(block.posterior, change).max() / _LONGEST_STEP)
        # Shorter steps end any cycle between the curve and its weights.
        theta = theta + step * min(1.0, _FULL_STEPS / (number + 1))
    return replace(estimate, converged=False)

"""The one optimiser: a posterior mode, for parameters that are standard normal a priori."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from deconvstats._arrays import Floats

#: Converged when a Newton step would gain half this. The mode is then within 0.1 posterior sd.
TOLERANCE = 0.01
#: A safety stop. Fits that get weight need a fraction of it.
MOST_STEPS = 200
#: The longest first step, in prior sds. It doubles while steps succeed.
FIRST_STEP = 2.0
_PATIENCE = 12
#: Maps parameters to the log likelihood, its gradient and the information.
Objective = Callable[[Floats], tuple[float, Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Mode:
    theta: Floats
    llf: float
    #: The log posterior density, up to a constant.
    value: float
    #: L, such that the posterior precision is L @ L.T.
    factor: Floats
    converged: bool
    steps: int

    @property
    def log_evidence(self) -> float:
        """Laplace's approximation to the log marginal likelihood."""
        return self.value - float(np.log(self.factor.diagonal()).sum())

    @property
    def root(self) -> Floats:
        """R, such that the posterior covariance is R.T @ R."""
        return np.asarray(lapack.dtrtri(self.factor, lower=1)[0])


def maximise(
    objective: Objective, start: Floats, hopeless: float = -math.inf, tolerance: float = TOLERANCE
) -> Mode:
    """Fisher scoring, damped as by Levenberg and Marquardt and corrected by secants.

    The information is not the curvature where a model fits badly or has parameters to spare, and
    scoring alone then crawls. As in Dennis, Gay and Welsch (1981), the gradients along the way
    estimate the difference. The climb is given up once the log evidence clearly cannot reach
    `hopeless`.
    """
    identity = np.eye(len(start))

    def posterior(theta: Floats) -> tuple[float, Floats, Floats]:
        llf, gradient, information = objective(theta)
        return llf - float(theta @ theta) / 2, gradient - theta, information + identity

    theta, (value, gradient, information) = start, posterior(start)
    correction, damping, reach = 0 * identity, 0.0, FIRST_STEP
    converged, steps, gain = False, 0, math.inf
    history: list[float] = []
    while steps < MOST_STEPS:
        factor, step, _ = lapack.dposv(information, gradient, lower=1)
        left = float(gradient @ step)
        if converged := left < tolerance:
            break
        # What the quadratic model promises, unless the last steps show that it will not come.
        history.append(value)
        pace = value - history[-_PATIENCE] if steps >= _PATIENCE else math.inf
        if converged := pace < 2 * tolerance:
            break
        if value - np.log(factor.diagonal()).sum() + 4 * min(left + gain, pace) + 2 < hopeless:
            break
        if steps:
            _, corrected, failed = lapack.dposv(
                information + correction + damping * identity, gradient, lower=1
            )
            if failed:
                correction *= 0.3
            else:
                step = corrected
        length = math.sqrt(step @ step)
        if length > reach:
            damping = max(damping, float(gradient @ step) / length * (1 / reach - 1 / length))
            step *= reach / length
        steps += 1
        new_value, new_gradient, new_information = posterior(theta + step)
        if new_value > value and np.isfinite(new_information).all():
            correction = _secant(correction, step, gradient - new_gradient, new_information)
            theta, gain, damping = theta + step, new_value - value, damping / 4
            value, gradient, information = new_value, new_gradient, new_information
            reach = max(reach, 2 * min(length, reach))
        else:
            reach = min(length, reach) / 3
            correction *= 0.5
            # No step helps, however short: this is a kink, and as high as the function goes.
            if converged := reach / length * left < tolerance / 100:
                break
    # Rounding can leave a huge information just short of positive.
    factor = np.linalg.cholesky(information + 1e-13 * np.diag(information.diagonal()))
    llf = value + float(theta @ theta) / 2
    return Mode(theta, llf, value, np.asarray(factor, np.float64), converged, steps)


def _secant(correction: Floats, step: Floats, change: Floats, information: Floats) -> Floats:
    """The nearest correction that explains the last change of the gradient."""
    expected = information @ step
    wanted, given = change - expected, correction @ step
    # A correction from far back shrinks to the size that this step shows.
    size = min(abs(float(step @ wanted)) / (abs(float(step @ given)) + 1e-300), 1.0)
    missed, unit = wanted - size * given, expected / (step @ expected)
    update = (missed - (missed @ step) / 2 * unit)[:, None] * unit
    return np.asarray(size * correction + update + update.T)

"""The second stage: the response's mean and variance given the readings, fitted by quasi-score.

For a binary response this is the likelihood. For others it needs only the mean to be right, where
a full likelihood would blame X for any noise that is not the family's (Carroll, Ruppert, Stefanski
and Crainiceanu, 2006, on expanded regression calibration).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.family import Family
from deconvstats._likelihood.glm.nodes import Moments
from deconvstats._optimiser import maximise


@dataclass(frozen=True, eq=False)
class Response:
    family: Family
    y: Floats
    offset: Floats
    #: They sum to the effective number of rows.
    weights: Floats
    #: The variance of the response's own known error.
    noise: Floats | float = 0.0

    def scale(self, moments: Moments) -> float:
        """The root of the normal likelihood's equation, less the coefficients' freedom."""
        if not self.family.has_scale:
            return 1.0
        rows, known = self.weights.sum(), moments.between + self.noise
        squares = (self.y - moments.mean) ** 2 * (rows / max(rows - moments.slopes.shape[1], 1))
        scale = float(self.weights @ (squares / moments.within) / rows)
        for _ in range(50):
            share = self.weights * moments.within / self.working_variance(moments, scale) ** 2
            last, scale = scale, max(float(share @ (squares - known) / (share @ moments.within)), 0)
            if abs(scale - last) <= 1e-6 * last:
                break
        return scale

    def working_variance(self, moments: Moments, scale: float) -> Floats:
        """With little scatter, rows whose X seems certain would otherwise take all the weight."""
        least = tuned.LEAST_NOISE * np.median(moments.between / moments.within)
        own = np.maximum(scale * moments.within + self.noise, least * moments.within)
        # An exact fit leaves no variance at all.
        return np.asarray(own + moments.between + (1e-9 * self.y.std()) ** 2)


@dataclass(frozen=True, eq=False)
class Solution:
    params: Floats
    moments: Moments
    scale: float
    #: R, such that R @ R.T is the inverse of the information.
    root: Floats
    converged: bool = True
    #: The coefficients that the data do not bound.
    unbounded: tuple[int, ...] = ()


def fit_naive(matrix: Floats, names: list[str], response: Response) -> Solution:
    """Iteratively reweighted least squares, with the readings taken as true."""
    family, y, offset = response.family, response.y, response.offset
    # Orthonormal columns keep the digits that a far origin or a polynomial would cost.
    basis = np.linalg.inv(np.linalg.qr(matrix, "r"))
    columns, theta = matrix @ basis, np.zeros(len(names))
    mean = family.statsmodels.starting_mu(y)
    eta = family.link(mean) - offset
    for _ in range(tuned.NAIVE_STEPS):
        rise = family.link.inverse_deriv(eta + offset)
        share = response.weights * rise / family.variance(mean)
        information = columns.T @ (columns * (share * rise)[:, None])
        target = columns.T @ (share * (y - mean + rise * eta))
        if not np.isfinite(target).all():
            break
        step = np.linalg.lstsq(information, target, 1e-15)[0] - theta
        theta, before = theta + step, eta
        eta = columns @ theta
        mean = family.link.inverse(eta + offset)
        if not family.allows(mean):
            break
        if np.abs(eta - before).max() <= 1e-8 * np.abs(eta).max() + 1e-14:
            rise = family.link.inverse_deriv(eta + offset)
            moments = Moments(mean, matrix * rise[:, None], family.variance(mean), 0 * mean)
            scale = response.scale(moments)
            root = np.linalg.inv(np.linalg.cholesky(information)).T
            unit = np.mean(response.working_variance(moments, scale) / moments.within)
            return Solution(basis @ theta, moments, scale, basis @ root * np.sqrt(unit))
    if not family.has_scale and (np.abs(y - mean) < 1e-7).any():
        from deconvstats._io.statsmodels import PerfectSeparationError

        culprits = ", ".join(names[j] for j in leading(basis @ step, matrix))
        raise PerfectSeparationError(
            f"Perfect separation: some responses are predicted exactly by {culprits}, so a "
            "coefficient is infinite. Drop that term, or merge its rare categories."
        )
    raise not_converging(family)


def not_converging(family: Family) -> ValueError:
    return ValueError(
        f"The fit does not converge: the {type(family.link).__name__} link gives means that the "
        f"{family.name} family cannot have. Use a link that cannot, such as Log or Logit."
    )


def leading(direction: Floats, matrix: Floats) -> tuple[int, ...]:
    """The columns that make up most of a change of the coefficients."""
    size = np.abs(direction) * matrix.std(axis=0)
    return tuple(np.flatnonzero(size >= 0.2 * size.max()).tolist())


def fit_corrected(
    moments_at: Callable[[Floats], Moments], naive: Solution, response: Response
) -> Solution:
    """Refit the weights and the coefficients in turn."""
    family, y = response.family, response.y
    prior = naive.root * (tuned.PRIOR_WIDTH * np.sqrt(response.weights.sum()))
    last: dict[bytes, Moments] = {}

    def at(theta: Floats) -> Moments:
        if (key := theta.tobytes()) not in last:
            last.clear()
            last[key] = moments_at(naive.params + prior @ theta)
        return last[key]

    def objective(weights: Floats, theta: Floats) -> tuple[float, Floats, Floats]:
        mean, slopes, *_ = at(theta)
        slopes = slopes @ prior
        weighted = slopes.T * (weights / family.variance(mean))
        value = -family.statsmodels.deviance(y, mean, weights) / 2
        return value if family.allows(mean) else -np.inf, weighted @ (y - mean), weighted @ slopes

    theta, identity = np.zeros(len(prior)), np.eye(len(prior))
    for _ in range(tuned.MOST_ROUNDS):
        if not family.allows((moments := at(theta)).mean):
            raise not_converging(family)
        variance = response.working_variance(moments, response.scale(moments))
        weighted = partial(objective, response.weights * family.variance(moments.mean) / variance)
        mode = maximise(weighted, theta)
        _, gradient, information = weighted(theta := mode.theta)
        step = np.linalg.solve(information + identity, gradient - theta)
        settled = not mode.steps and step @ (gradient - theta) < tuned.SETTLED
        # The last step is taken too, since a slight error's whole correction may be that small.
        theta = theta + step * mode.converged
        if settled:
            break
    moments, (values, vectors) = at(theta), np.linalg.eigh(information + identity)
    loose = values[0] * tuned.UNBOUNDED < 1
    return Solution(
        naive.params + prior @ theta,
        moments,
        response.scale(moments),
        prior @ mode.root.T,
        mode.converged and not mode.steps and not loose,
        leading(prior @ vectors[:, 0], naive.moments.slopes) if loose else (),
    )

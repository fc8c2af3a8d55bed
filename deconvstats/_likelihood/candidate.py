"""One model fitted by Fisher scoring, with Laplace's approximation to its posterior."""

import math
from functools import cache, cached_property
from typing import Protocol

import numpy as np
from scipy import special
from scipy.linalg import lapack

from deconvstats._arrays import Floats
from deconvstats._likelihood.binned import Binned

POINTS = 64


class CellModel(Protocol):
    """Masses on the cells, as a function of parameters that have a normal prior."""

    mean: Floats
    precision: Floats
    #: No parameter moves further than this in one iteration.
    max_step: float

    def mass(self, thetas: Floats) -> Floats:
        """One row of masses for each row of parameters."""

    def jacobian(self, theta: Floats) -> tuple[Floats, Floats]:
        """The masses, and their derivatives as parameters by cells."""


def softmax(v: Floats) -> Floats:
    """SciPy's takes several times as long on arrays this small."""
    e = np.exp(v - v.max(axis=-1, keepdims=True))
    return np.asarray(e / e.sum(axis=-1, keepdims=True))


class Candidate:
    def __init__(self, data: Binned, model: CellModel, start: Floats, log_prior: float) -> None:
        self.data, self.model = data, model
        #: The log posterior at the mode `theta`.
        self.value = -math.inf
        trial = start.ravel()
        for _ in range(30):
            mass, jacobian = model.jacobian(trial)
            chance, offset = mass @ data.transition, trial - model.mean
            pull = model.precision @ offset
            value = float(data.counts @ np.log(chance) - offset @ pull / 2)
            if value > self.value:
                self.theta, self.value, self.mass = trial, value, mass
                slope = jacobian @ data.transition
                gradient = slope @ (data.counts / chance) - pull
                self._score_per_chance = slope * (data.n / chance)
                information = self._score_per_chance @ slope.T + model.precision
                factor, step, _ = lapack.dposv(information, gradient, lower=1)
                # A model that fits poorly needs no polish.
                if gradient @ step < 0.02 + 0.01 * max(data.par - value, 0):
                    break
                step /= max(1, np.abs(step).max() / model.max_step)
            else:
                step *= 0.3
                if np.abs(step).max() < 1e-5:
                    break
            trial = self.theta + step
        self._factor = factor
        log_volume = np.linalg.slogdet(model.precision)[1] / 2 - np.log(factor.diagonal()).sum()
        #: The log of the marginal likelihood times the model's prior weight.
        self.score = float(self.value + log_volume + log_prior)

    @cached_property
    def _root(self) -> Floats:
        """R, such that the posterior covariance is R.T @ R."""
        return np.asarray(lapack.dtrtri(np.tril(self._factor), lower=1)[0])

    def draws(self) -> tuple[Floats, Floats, Floats]:
        """Fixed points of the posterior: their parameters, masses and weights."""
        z = _normal_points(len(self.theta))
        thetas = self.theta + z @ self._root
        masses, offset = self.model.mass(thetas), thetas - self.model.mean
        log_ratio = np.sum(z * z - (offset @ self.model.precision) * offset, axis=1) / 2
        # So few points cannot bear the full importance weights, so take their square roots.
        return thetas, masses, softmax((self.data.log_likelihood(masses) + log_ratio) / 2)

    def response(self, changes: Floats) -> Floats:
        """How the parameters move when the bins' shares of the data change, row by row."""
        return np.asarray(changes @ self._score_per_chance.T @ self._root.T @ self._root)


@cache
def _normal_points(dimension: int) -> Floats:
    """Antithetic points with unit variances, from a Kronecker sequence."""
    primes = [p for p in range(2, 300) if all(p % q for q in range(2, p))][:dimension]
    z = special.ndtri((np.outer(np.arange(1, POINTS // 2 + 1), np.sqrt(primes)) + 0.5) % 1)
    left, _, right = np.linalg.svd(z, full_matrices=False)
    z = left @ right
    z /= np.sqrt(np.mean(z**2, axis=0))
    return np.vstack([z, -z])

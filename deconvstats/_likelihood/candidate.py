"""Priors fitted to one likelihood, with points from their posteriors."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from deconvstats._arrays import Floats
from deconvstats._likelihood.constants import (
    INTERVAL_TEMPERATURE,
    LEAST_EFFECTIVE,
    LEAST_WEIGHT,
    SKEWED_POINTS,
    SKEWED_TAILS,
)
from deconvstats._likelihood.objective import Likelihood
from deconvstats._optimiser import maximise
from deconvstats.priors.atoms import Atoms
from deconvstats.priors.base import Cells, Prior, PriorFamily, softmax
from deconvstats.priors.dependence import Dependence
from deconvstats.priors.layer import Layer

#: A model whose score is this far below the best gets no weight.
REACH = -INTERVAL_TEMPERATURE * math.log(LEAST_WEIGHT)
_POWERS = 0.7 ** np.arange(16)[:, None]


@dataclass(frozen=True, eq=False)
class Points:
    """A weighted sample from one model's posterior."""

    theta: Floats
    masses: Floats
    weights: Floats


class Candidate:
    """One prior, under some layers, at its posterior mode. The prior's parameters come first."""

    def __init__(self, search: "Candidates", prior: Prior, start: Floats) -> None:
        self.likelihood, self.cells, self.layers = search.likelihood, search.cells, search.layers
        self.prior, log_weight = prior, math.log(prior.weight) + search.log_weight
        self._ends = np.cumsum([prior.size, *(len(layer.start) for layer in self.layers)]).tolist()
        self.mode = mode = maximise(self._objective, start, search.best - REACH - log_weight)
        self.theta, self.llf, self.value = mode.theta[: prior.size], mode.llf, mode.value
        self.score = mode.log_evidence + log_weight
        #: Whether it counts towards the intervals only.
        self.tentative = False
        if not np.array_equal(self._latest[0], mode.theta):
            self._objective(mode.theta)
        _, self.mass, self.chance, self._slope = self._latest

    @property
    def name(self) -> str:
        names = [self.prior.name or type(self.prior).__name__, *(k.name for k in self.layers)]
        return " + ".join(filter(None, names))

    @property
    def free_spike(self) -> bool:
        """Whether it has a spike at an unknown place."""
        return any(isinstance(layer, Atoms) and len(layer.places) for layer in self.layers)

    @cached_property
    def shortfall(self) -> float:
        """The largest z statistic for the need of more mass in a cell."""
        own = [self.mode.theta[self.of_layer(k)] for k in range(len(self.layers))]
        return float(_shortfall(self.likelihood, self.layers, own, self.mass).max())

    def of_layer(self, number: int) -> slice:
        """Where a layer's parameters stand."""
        return slice(*self._ends[number : number + 2])

    def masses(self, theta: Floats) -> Floats:
        masses = self.prior.mass(theta[:, : self.prior.size], self.cells)
        for number, layer in enumerate(self.layers):
            masses = layer.apply(theta[:, self.of_layer(number)], masses)
        return masses

    def _objective(self, theta: Floats) -> tuple[float, Floats, Floats]:
        own, slope = self.prior.jacobian(theta[: self.prior.size], self.cells)
        mass, likelihood = own, self.likelihood
        for number, layer in enumerate(self.layers):
            if isinstance(layer, Dependence):  # The last layer, which has a short cut.
                matrix, stratum = likelihood.matrix[: len(mass)], likelihood.column_strata
                columns = layer.columns(theta[self.of_layer(number)], mass, slope, matrix, stratum)
                break
            mass, slope = layer.jacobian(theta[self.of_layer(number)], mass, slope)
        else:
            both = likelihood.chance(np.concatenate([mass[None], slope]))
            columns = both[0], both[1:]
        self._latest = theta, own, *columns
        return likelihood.of_columns(*columns)

    @cached_property
    def _linear(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The root covariance, the columns' probabilities, their slopes, and the reverse map."""
        root, chance, slope = self.mode.root, self.chance, self._slope
        return root, chance, slope, (slope * self.likelihood.precision(chance)).T @ root.T @ root

    def response(self, changes: Floats) -> Floats:
        """How the parameters move when the columns' shares of the data change, row by row."""
        return changes @ self._linear[3]

    def profiled(self, change: Floats) -> tuple[float, float]:
        """The score and the information for one more parameter, which changes the columns so."""
        root, chance, slope, _ = self._linear
        weighted = change * self.likelihood.precision(chance)
        information = weighted @ change - np.sum((root @ (slope @ weighted)) ** 2)
        return float(change @ (self.likelihood.counts / chance)), max(float(information), 1e-6)

    def points(self, count: int) -> Points:
        """Fixed points of Laplace's approximation, corrected towards the posterior."""
        root, chance, slope, _ = self._linear
        more = SKEWED_POINTS if self.prior.skewed else 1
        z, least = normal_points(len(root), more * count).copy(), LEAST_EFFECTIVE / more
        proposal = (z * z).sum(axis=1) / 2
        if self.prior.skewed:
            # In order, so that resampling is stratified in the most skewed parameter.
            z, proposal = (each[np.argsort(z[:, 0])] for each in (z, proposal))
            own = SKEWED_TAILS * z[:, : self.prior.size]
            z[:, : self.prior.size] = np.sinh(own) / SKEWED_TAILS
            proposal += np.log(np.cosh(own)).sum(axis=1)
        step = z @ root
        theta = self.mode.theta + step
        masses, value = self._posterior(theta)
        # With much data the posterior is a thin, curved sheet, and straight steps leave it.
        for _ in range(4):
            if _effective(softmax(value + proposal)) > least:
                break
            back = self.response(chance + step @ slope - self.likelihood.chance(masses))
            moved = theta + back / np.maximum(np.abs(back).max(axis=1, keepdims=True), 1.0)
            new_masses, new_value = self._posterior(moved)
            better = new_value > value
            gain = np.mean((new_value - value) * better)
            theta[better], masses[better] = moved[better], new_masses[better]
            value = np.maximum(value, new_value)
            if gain < 2:
                break
        # So few points cannot always bear the full importance weights.
        weights = softmax(_POWERS * (value + proposal))
        bearable = np.append(_effective(weights[:-1]) > least, True)
        return Points(theta, masses, weights[bearable.argmax()])

    def _posterior(self, theta: Floats) -> tuple[Floats, Floats]:
        masses = self.masses(theta)
        return masses, self.likelihood(masses) - (theta * theta).sum(axis=1) / 2


def _effective(weights: Floats) -> Floats:
    """Kish's share of effective points, along the last axis."""
    return np.asarray(1 / (weights * weights).sum(axis=-1) / weights.shape[-1])


class Candidates:
    """The fits of several families to one likelihood. It is the `Search` that they are given."""

    def __init__(
        self,
        likelihood: Likelihood,
        cells: Cells,
        layers: Sequence[Layer] = (),
        log_weight: float = 0.0,
        best: float = -math.inf,
    ) -> None:
        """Every fit gets the `layers`. One that cannot come near the `best` score is given up."""
        self.likelihood, self.cells, self.nobs = likelihood, cells, likelihood.nobs
        self.layers, self.log_weight, self.best = layers, log_weight, best
        self.fits: list[Candidate] = []
        #: The layers' parameters in the closest fit so far, from which the next fit starts.
        self.starts, self._closest = [layer.start for layer in layers], -math.inf

    def fit(self, prior: Prior, start: Floats) -> Candidate:
        fit = Candidate(self, prior, np.concatenate([start, *self.starts]))
        if fit.value > self._closest:
            self._closest = fit.value
            self.starts = [fit.mode.theta[fit.of_layer(k)] for k in range(len(self.layers))]
        return fit

    def add(self, families: Iterable[PriorFamily]) -> None:
        for family in families:
            for fit in family.search(self):
                assert isinstance(fit, Candidate)
                self.fits.append(fit)
                self.best = max(self.best, fit.score)

    def llf(self, masses: Floats) -> Floats:
        return self.likelihood(_layered(self.layers, self.starts, masses))

    def shortfall(self, mass: Floats) -> Floats:
        return _shortfall(self.likelihood, self.layers, self.starts, mass)

    def room(self, fit: Candidate, cell: int) -> float:
        """The largest share that could be added in one cell, if the fit's parameters adapt."""
        more = np.vstack([fit.mass, np.arange(len(fit.mass)) == cell])
        before, after = self.likelihood.chance(_layered(self.layers, self.starts, more))
        score, information = fit.profiled(after - before)
        return max(score, 0.0) / information + 2 / math.sqrt(information)


def _layered(layers: Sequence[Layer], parameters: list[Floats], masses: Floats) -> Floats:
    for layer, theta in zip(layers, parameters, strict=True):
        masses = layer.apply(theta[None], masses)
    return masses


def _shortfall(
    likelihood: Likelihood, layers: Sequence[Layer], parameters: list[Floats], mass: Floats
) -> Floats:
    if layers:
        matrix = likelihood.chance(_layered(layers, parameters, np.eye(len(mass))))
        likelihood = Likelihood(matrix, likelihood.counts, likelihood.exposure)
    return likelihood.shortfall(mass)


@lru_cache(maxsize=256)
def normal_points(dimension: int, count: int) -> Floats:
    """At least `count` antithetic points from a Kronecker sequence, with identity covariance."""
    pairs = max(count // 2, dimension + 4)
    numbers = np.arange(2, 12 * dimension + 12)
    primes = np.setdiff1d(numbers, np.outer(numbers[: math.isqrt(numbers[-1])], numbers))
    phases = np.outer(np.arange(1, pairs + 1) ** 2, np.sqrt(primes[:dimension]))
    if dimension <= 8:  # Plain multiples are more even, but correlate in many dimensions.
        phases = np.outer(np.arange(1, pairs + 1), np.sqrt(primes[:dimension]))
    left, _, right = np.linalg.svd(special.ndtri((phases + 0.5) % 1), full_matrices=False)
    z = left @ right * math.sqrt(pairs)
    return np.vstack([z, -z])

"""The mean and the spread of X: by the formula, and then with the terms that it lacks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.dependence import depends_on_sd
from deconvstats._likelihood.covariates.equations import Equations, centre_of
from deconvstats._likelihood.covariates.fit import Basis
from deconvstats._likelihood.covariates.forms import Form
from deconvstats._likelihood.covariates.lack_of_fit import Block, Candidates
from deconvstats._likelihood.covariates.readings import Readings
from deconvstats._likelihood.covariates.terms import Term, extended
from deconvstats._likelihood.covariates.uncertainty import Sandwich, shrunk_spread, widest_prior
from deconvstats.sample.covariates import constant_of


class Mean(NamedTuple):
    #: With the added terms. The covariance is that of the location, and the spread's slopes.
    basis: Basis
    at: Equations
    covariance: Floats
    #: The regression as it was written.
    params: Floats
    cov_params: Floats
    converged: bool


def fit_mean(matrix: Floats, readings: Readings, form: Form) -> Mean:
    matrix = readings.confined(matrix)
    basis, to_params = _basis(matrix, readings.weights)
    even = _evenly_spread(Equations.start(readings, form, basis(matrix)))
    at, unshrunk = _with_spread(even)
    written = covariance = Sandwich(at).covariance(unshrunk)
    location, size = at.location, len(at.location)
    if at.converged and (fuller := _completed(matrix, at)):
        # A wrong formula's coefficients hang on the weights, and the spread's would make them
        # describe the rows that vary least. Least squares describes all the rows.
        location, written = even.location, Sandwich(even).covariance(even.spread)
        basis = fuller[0]
        at, unshrunk = _with_spread(_evenly_spread(replace(fuller[1], dependent=False)))
        covariance = Sandwich(at).covariance(unshrunk)
    regression = to_params @ location, to_params @ written[:size, :size] @ to_params.T
    return Mean(basis, at, covariance, *regression, at.converged)


def _completed(matrix: Floats, at: Equations) -> tuple[Basis, Equations] | None:
    """With blocks of terms added one by one, for as long as the rows call for any."""
    candidates, found = Candidates(matrix, at), None
    added: list[Block] = []
    while block := candidates.best(at, added):
        added.append(block)
        basis, _ = _basis(matrix, at.readings.weights, [term for each in added for term in each])
        # The basis keeps its earlier columns, so their coefficients are a good start.
        location = np.pad(at.location, (0, len(block)))
        at = replace(at, basis=basis(matrix), location=location, spread=0 * location).solved()
        if not at.converged:
            break
        found = basis, at
    return found


def _basis(matrix: Floats, weights: Floats, added: Sequence[Term] = ()) -> tuple[Basis, Floats]:
    """Also the map from coefficients of the basis to those of the design."""
    constant = np.eye(matrix.shape[1])[0]
    if not (matrix[:, 0] == 1).all():
        constant = constant_of(matrix[weights > 0])
        assert constant is not None
    matrix, constant = extended(matrix, added), np.pad(constant, (0, len(added)))
    others = np.arange(len(constant)) != np.flatnonzero(constant)[0]
    origin, share = centre_of(matrix, weights), np.sqrt(weights / weights.sum())[:, None]
    root = np.linalg.qr((matrix[:, others] - origin[others]) * share, mode="r")
    rotation = np.zeros((len(constant), len(root)))
    rotation[others] = np.linalg.inv(root * np.sign(np.diag(root))[:, None])
    slopes = rotation - np.outer(constant, origin @ rotation)
    return Basis(origin, rotation, tuple(added)), np.column_stack([constant, slopes])


def _evenly_spread(start: Equations) -> Equations:
    at = start.solved()
    return replace(at, dependent=True).solved() if _depends_on_sd(at) else at


def _with_spread(at: Equations) -> tuple[Equations, Floats]:
    """The solution, and the spread's coefficients before they were shrunk."""
    if not at.form.free_spread:
        return at, at.spread
    free = at.solved(widest_prior(at))
    return replace(free, spread=shrunk_spread(free)).solved(), free.spread


def _depends_on_sd(at: Equations) -> bool:
    """Each residual is carried to typical covariates, so that only its row's own sd is left."""
    readings, rows = at.readings, at.weights > 0
    if isinstance(readings.sample.error.sd, float):
        return False
    mean, signal = (np.full(len(rows), np.median(each[rows])) for each in (at.mean, at.signal))
    noise = readings.noise(mean, signal, readings.sd) + at.floor
    values = at.expected.first * np.sqrt(signal + noise)
    share, step = at.weights[rows] / at.weights.sum(), (readings.step + 0 * noise)[rows]
    return depends_on_sd(values[rows], np.sqrt(noise[rows]), share, step)

"""How a row's error sd depends on its X."""

from copy import copy
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats.priors.layer import Layer

#: The prior sd of the mean score's slope is one, and that of its wave k is this over k - 1: a
#: step has such waves, and sds do step where instruments or laboratories change.
_WAVE_SD = 0.6
#: The number of waves is this times the cube root of the rows, within these limits.
_WAVES_PER_ROOT, _WAVES = 0.8, (6, 24)
#: Past this many rows the waves are too blunt for a step, and a gap in X would stand in for it.
_STEP_ROWS = 4999.5
#: So the mean score gets one step. These are the prior sds of its height, place and log width, and
#: its median width.
_STEP_SDS, _STEP_WIDTH = np.array([0.5, 0.7, 1.5]), 0.15
#: An sd counts as at least this share of the typical one, so that zero has a log.
_LEAST_SD = 0.05
#: And of the log precision's constant, slope and bend. The constant must reach a near-exact law.
_PRECISION_SDS = np.array([1.5, 0.5, 0.3])
#: And of each stratum's own log share.
_STRATUM_SD = 1.5


class Dependence(Layer):
    """Splits each mass among the strata of the sd, by P(stratum | X).

    Given X, a stratum's score is roughly normal, with a mean and a precision that are smooth in X.
    So the sd is a second measurement of X. The prior stays that of the whole population, with its
    bounds and atoms, and a constant mean is independence.
    """

    name = "sds that depend on X"

    def __init__(self, places: Floats, sds: Floats, shares: Floats, rows: float) -> None:
        """`places` are standardised values of X. The strata have these `sds` and `shares`."""
        scores = np.log(np.hypot(sds, _LEAST_SD * (shares @ sds)))
        centred = scores - shares @ scores
        self._scores = (centred / np.sqrt(shares @ centred**2))[:, None]
        self._offset = np.log(shares)[:, None] + self._scores**2 / 2
        # Sds are often powers of X, so the coordinate is logarithmic in the tails.
        u = np.arcsinh(1.5 * places) / 1.2
        angle = np.pi / 2 * (1 + np.tanh(u / 2))
        orders = 2 + np.arange(int(np.clip(_WAVES_PER_ROOT * rows ** (1 / 3), *_WAVES)))[:, None]
        self._mean = np.vstack([u, np.cos(orders * angle) * _WAVE_SD / (orders - 1)])
        self._precision = np.cos(np.arange(3)[:, None] * angle) * _PRECISION_SDS[:, None]
        self._u, self._finest = u, float(np.median(np.abs(np.diff(u)))) / 2
        self.has_step = rows > _STEP_ROWS
        self._split = np.cumsum([len(self._mean), 3 * self.has_step, 3])
        self.start = np.zeros(self._split[-1] + len(scores))

    def started_at(self, theta: Floats) -> Self:
        other = copy(self)
        other.start = theta
        return other

    def _step(self, theta: Floats, size: int) -> tuple[Floats, Floats]:
        """A step in the mean score, and its derivatives in its height, place and log width."""
        if not theta.shape[1]:
            return np.zeros((len(theta), size)), np.empty((0, len(theta), size))
        height, place, narrowing = (_STEP_SDS * theta).T[:, :, None]
        own = _STEP_WIDTH * np.exp(narrowing.clip(-20, 20))
        width = own + self._finest
        distance = (self._u[:size] - place) / width
        rise = np.tanh(distance)
        slope = -height * (1 - rise**2) / width
        terms = np.array([rise, slope, slope * distance * own])
        return height * rise, _STEP_SDS[:, None, None] * terms

    def _parts(self, theta: Floats, size: int) -> tuple[Floats, Floats, Floats]:
        """P(stratum | X), the score's residual and precision: rows by strata by places."""
        of_mean, of_step, of_precision, own = np.split(theta, self._split, axis=1)
        mean = of_mean @ self._mean[:, :size] + self._step(of_step, size)[0]
        residual = self._scores - mean[:, None]
        precision = np.exp(np.minimum(of_precision @ self._precision[:, :size], 20.0))[:, None]
        logit = self._offset + _STRATUM_SD * own[..., None] - precision * residual**2 / 2
        odds = np.exp(np.maximum(logit - logit.max(axis=1, keepdims=True), -100.0))
        return odds / odds.sum(axis=1, keepdims=True), residual, precision

    def apply(self, theta: Floats, masses: Floats) -> Floats:
        return np.reshape(
            self._parts(theta, masses.shape[1])[0] * masses[:, None], (len(masses), -1)
        )

    def columns(
        self, theta: Floats, mass: Floats, slope: Floats, matrix: Floats, stratum: Indices
    ) -> tuple[Floats, Floats]:
        """The probabilities of a likelihood's columns, each in its `stratum`, with derivatives.

        That never forms the derivatives of all the strata's masses, which are many times more.
        The columns are in the order of their strata.
        """
        size = len(mass)
        chance, residual, precision = (part[0] for part in self._parts(theta[None], size))

        def through(terms: Floats, change: Floats) -> Floats:
            centred = change - (chance * change).sum(axis=0)
            return np.asarray(terms[:, :size] * mass * centred[:, None])

        of_step = self._step(theta[None, slice(*self._split[:2])], size)[1][:, 0]
        own = np.concatenate(
            [
                through(np.vstack([self._mean[:, :size], of_step]), precision * residual),
                through(self._precision, -precision * residual**2 / 2),
            ],
            axis=1,
        )
        # One stratum's block at a time stays in the processor's cache. Only `own` differs.
        terms = np.vstack([mass, slope, own[0], -_STRATUM_SD * chance * mass])
        found, first = np.empty((len(terms), len(stratum))), len(terms) - len(chance)
        ends = stratum.searchsorted(np.arange(len(chance) + 1)).tolist()
        for k, block in enumerate(map(slice, ends, ends[1:])):
            terms[1 + len(slope) : first] = own[k]
            found[:, block] = terms @ (matrix[:, block] * chance[k, :, None])
        found[first + stratum, np.arange(len(stratum))] += _STRATUM_SD * found[0]
        return found[0], found[1:]

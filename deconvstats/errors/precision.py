"""Subjects who differ in their precision: each one's variance, shrunk towards the others'."""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices, chunks
from deconvstats._data.ties import row_order
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.readings import Readings, packed
from deconvstats.errors.student import StudentT

#: The lead in log likelihood that sds by subject need, over one sd and over sds by reading.
_CLEAR = 5.0
#: Variances that vary less than this share of their mean gain under 3% of the information.
NOTICEABLE = 0.5
#: The numbers of sds in the comparison, and in the subjects' distribution of them.
_COMPARED, _LADDER = 6, 24
_MOST_TRIPLES, _STEPS = 2000, 50


class UnequalMean(MeanError, saved_as="UnequalMean"):
    """The error of a subject's mean reading, given how far their own readings differ.

    Parameters
    ----------
    readings, index
        As for `MeanError`.
    own : StudentT
        Each subject's error.
    """

    family = "subjects' own"
    frequency_limit = math.inf
    _own: StudentT

    def __init__(self, readings: Readings, own: StudentT, index: "pd.Index[Any] | None") -> None:
        self._set(readings=readings, _own=own, _sd=own.sd, index=index)

    def cf_given(self, t: Floats, sd: float | Floats) -> Floats:
        return self._own.cf_given(t, sd)

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return self._own.pdf_given(u, sd)

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return self._own.cdf_given(u, sd)

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        return self._own.rvs_given(sd, rng)

    def _counts(self) -> Indices:
        return np.asarray(self.readings.count[self.readings.count > 0])

    def notes(self) -> list[str]:
        note = "Subjects differ in precision. Each has its own sd, shrunk towards the others'."
        return [*super().notes(), note]

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"own": self._own}


def own_errors(readings: Readings) -> StudentT | None:
    """The error of each subject's mean, or None unless the subjects clearly differ.

    Readings are normal given the subject's sd, whose distribution is fitted freely. The error is
    then a mixture of normals, and gets the t distribution with its variance and kurtosis.
    """
    if not readings.sd or np.count_nonzero(readings.freedom > 1) < 20:
        return None
    squares, freedom, weights = (
        readings.squares / readings.sd**2,
        readings.freedom,
        readings.weights,
    )
    if (weights @ squares**2) / (weights @ (freedom * (freedom + 2))) - 1 < NOTICEABLE**2:
        return None
    triples = _triples(readings) / readings.sd
    spread = np.sqrt(squares / freedom)
    # Rounded readings tie, which says only that the sd is below the step.
    gaps = np.abs(np.diff(triples, axis=1))
    step = np.min(gaps, where=gaps > 1e-6, initial=1.0)
    high = max(float(np.quantile(spread, 0.998)), 2.0)
    low = float(np.clip(max(np.quantile(spread, 0.05), step / 2), 0.02, 0.8))
    if not _subjects_differ(triples, np.geomspace(low, high, _COMPARED) ** 2):
        return None

    variances = np.geomspace(low, high, _LADDER) ** 2

    def likelihood(rows: slice | np.ndarray) -> Floats:
        log = -(squares[rows, None] / variances + freedom[rows, None] * np.log(variances)) / 2
        return np.asarray(np.exp(log - log.max(axis=1, keepdims=True)))

    some = row_order(squares, freedom.astype(np.float64), weights)[:: len(squares) // 5000 + 1]
    prior, powers = (
        mixing_shares(likelihood(some), weights[some])[0],
        variances[:, None] ** np.arange(3),
    )
    moments = np.tile(prior @ powers, (len(readings.count), 1))
    for part in chunks(len(squares), _LADDER):
        moments[readings.repeated[part]] = likelihood(part) * prior @ powers
    mean, square = (moments[:, 1:] / moments[:, :1]).T
    df = 4 + 2 / np.maximum(square / mean**2 - 1, 1e-3)
    sd = readings.sd * np.sqrt(mean / np.maximum(readings.count, 1))
    return StudentT(scale=sd * np.sqrt(1 - 2 / df), df=df)


def _triples(readings: Readings) -> Floats:
    """Threes of one subject's readings. Two cannot tell a noisy subject from a wild reading."""
    rows = packed(readings.table[readings.repeated])
    triples = rows[:, : rows.shape[1] // 3 * 3].reshape(-1, 3)
    triples = np.sort(triples[~np.isnan(triples[:, 2])], axis=1)
    order = row_order(triples[:, 2] - triples[:, 0], triples[:, 1] - triples[:, 0])
    stride = math.ceil(len(order) / _MOST_TRIPLES)
    return triples[order[stride // 2 :: stride]]


def _subjects_differ(triples: Floats, variances: Floats) -> bool:
    """Whether a triple shares one sd, rather than each reading having its own: heavy tails."""
    which = np.array(list(itertools.product(range(len(variances)), repeat=3)))
    each = variances[which]
    determinant = (each * np.roll(each, 1, axis=1)).sum(axis=1)
    # Each reading's variance goes with the difference between the other two.
    squares = (np.roll(triples, 1, axis=1) - np.roll(triples, 2, axis=1)) ** 2
    likelihood = np.exp(-squares @ each.T / determinant / 2) / np.sqrt(determinant) + 1e-12
    by_subject = mixing_shares(likelihood[:, np.ptp(which, axis=1) == 0])[1]
    shares = np.full(len(variances), 1 / len(variances))
    for _ in range(_STEPS):
        joint = shares[which].prod(axis=1)
        chance = likelihood @ joint
        posterior = joint * ((1 / chance) @ likelihood) / chance.size / 3
        shares = np.bincount(which.ravel(), posterior.repeat(3))
    squares = squares.sum(axis=1) / 3
    alike = np.log(np.exp(-squares / squares.mean()) * 2 / squares.mean() / math.sqrt(3) + 1e-12)
    return bool(by_subject > max(np.log(chance).sum(), alike.sum()) + _CLEAR)


def mixing_shares(likelihood: Floats, weights: Floats | None = None) -> tuple[Floats, float]:
    """The shares of the columns and the log likelihood, by EM. Stopping early keeps them smooth."""
    shares = np.full(likelihood.shape[1], 1 / likelihood.shape[1])
    weights = np.ones(len(likelihood)) if weights is None else weights
    for _ in range(_STEPS):
        shares = shares * ((weights / (likelihood @ shares)) @ likelihood) / weights.sum()
    return shares + 1e-12, float(weights @ np.log(likelihood @ shares))

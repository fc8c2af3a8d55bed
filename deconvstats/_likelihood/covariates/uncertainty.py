"""How far the spread's coefficients are shrunk, and the covariance of all the coefficients."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from deconvstats._arrays import Floats
from deconvstats._likelihood.covariates import constants as tuned
from deconvstats._likelihood.covariates.equations import Equations
from deconvstats._likelihood.sandwich import score_variance
from deconvstats.priors.base import softmax

# Sds of X over that of a typical reading, at which the restricted likelihood is tried.
_SDS = np.geomspace(1e-3, 30, 160)


def spread_prior(at: Equations, with_mean: float, others: float) -> Floats:
    """The covariance of the coefficients, if they have these sds along the mean and in all."""
    slopes = at.location[1:]
    direction = slopes / (np.linalg.norm(slopes) or 1.0)
    along = with_mean**2 * np.outer(direction, direction)
    return np.asarray(along + others**2 / max(len(slopes), 1) * np.eye(len(slopes)))


def widest_prior(at: Equations) -> Floats:
    return spread_prior(at, tuned.SPREAD_SDS[-1], tuned.SPREAD_SDS[-1])


def shrunk_spread(at: Equations) -> Floats:
    """The posterior mean over all the priors, with the likelihood taken as normal around `at`."""
    information, identity = at.spread_information, np.eye(len(at.spread) - 1)
    score = at.spread_score + information @ at.spread[1:]
    means, evidence = [], []
    for sds in itertools.product(tuned.SPREAD_SDS, repeat=2):
        prior = spread_prior(at, *sds)
        means.append(np.linalg.solve(identity + prior @ information, prior @ score))
        evidence.append(score @ means[-1] - np.linalg.slogdet(identity + prior @ information)[1])
    odds = tuned.CONSTANT_SPREAD / (1 - tuned.CONSTANT_SPREAD) * (len(means) - 1)
    evidence[0] += 2 * math.log(odds)
    return np.append(0.0, softmax(np.array(evidence) / 2) @ np.array(means))


@dataclass(frozen=True, eq=False)
class Sandwich:
    at: Equations

    def covariance(self, unshrunk: Floats) -> Floats:
        """Of `location` and then the slopes of `spread`, with the error of shrinking those."""
        at, size = self.at, len(self.at.location)
        meat, bread = self._meat(), self._location_bread()
        if not at.form.free_spread:
            return np.pad(bread @ meat[:size, :size] @ bread, (0, size - 1))
        precision = np.linalg.inv(widest_prior(at))
        posterior = np.linalg.inv(at.spread_information + precision)
        bread = linalg.block_diag(bread, posterior / at.kurtosis)
        covariance, shrunk = bread @ meat @ bread, (unshrunk - at.spread)[1:]
        covariance[size:, size:] += posterior @ precision @ posterior + np.outer(shrunk, shrunk)
        return np.asarray(covariance)

    def _location_bread(self) -> Floats:
        """A row that may be on the atom tells less than its share of being off it."""
        at, expected = self.at, self.at.expected
        if at.readings.pinned is None:
            return at.bread
        left = np.maximum(1 - (1 - expected.present) * expected.second, -1.0)
        information = (at.basis.T * (at.precision * left)) @ at.basis
        shares, axes = linalg.eigh(information, np.linalg.inv(at.bread))
        return np.asarray(axes / shares.clip(0.05) @ axes.T)

    def _meat(self) -> Floats:
        """Each row's own scores, mixed with what the model expects where few rows share a fit."""
        at, expected = self.at, self.at.expected
        # Heavy tails and rare events need more rows. The model knows nothing of a survey's design.
        needed = tuned.SANDWICH_ROWS * (at.kurtosis + at.readings.step**2 / at.total)
        own = 1 / (1 + needed * at.leverage * (at.readings.sample.design is None))
        own *= at.leverage < 1 - 1e-6
        terms = np.hstack(
            [at.basis * at.location_gain[:, None], at.centred * at.spread_gain[:, None]]
        )
        residuals = np.column_stack([expected.first, at.excess])
        size = len(at.location)
        scores = terms * residuals.repeat([size, size - 1], axis=1)
        scores *= np.sqrt(own / (1 - at.leverage).clip(1e-6))[:, None]

        variance = (at.noise + at.unit**2 * self._expected_variance()) / at.total
        terms[:, :size] *= np.sqrt(variance * expected.on_location)[:, None]
        terms[:, size:] *= np.sqrt(2 * at.kurtosis * expected.on_spread)[:, None]
        modelled = (terms.T * (1 - own)) @ terms
        # Skewness ties the errors of the mean to those of the spread.
        moments = (residuals.T * at.weights) @ residuals
        correlation = moments[0, 1] / (math.sqrt(moments[0, 0] * moments[1, 1]) + 1e-300)
        modelled[:size, size:] *= correlation
        modelled[size:, :size] *= correlation
        return np.asarray(score_variance(at.readings.sample.design, scores) + modelled)

    def _expected_variance(self) -> float:
        """The posterior mean of `variance`, under a half-Cauchy prior on its root."""
        at = self.at
        if at.weights.sum() > tuned.MANY_ROWS:
            return at.variance
        rows = np.flatnonzero(at.weights)
        total, unit, weights = at.total[rows], at.unit[rows] ** 2, at.weights[rows]
        variances = _SDS**2 * np.median(total / unit)
        ratio = (at.noise[rows] + variances[:, None] * unit) / total
        deviance = (1 - at.leverage[rows]) * np.log(ratio) + at.expected.second[rows] / ratio
        return float(softmax(np.log(_SDS / (1 + _SDS**2)) - deviance @ weights / 2) @ variances)

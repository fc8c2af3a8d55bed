"""Readings of which some power is normal, both within subjects and between them.

This is the Box-Cox mixed model of usual intake (Tooze and others, 2006). With two readings each,
an error's skewness and its growth are hard to tell apart, and one power sets both. So where the
readings pass a test of the whole model, it gives their law.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.polynomial import hermite_e

from deconvstats._arrays import Floats, even
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.shapes import GeneralisedGamma
from deconvstats.errors.readings import effective

#: From the log, or nearly, to no transform.
_POWERS = (0.002, 1.0)
#: With fewer subjects the test would pass anything. With more readings, the free law is as good.
_FEWEST_SUBJECTS, _MOST_READINGS = 100, 30_000
#: The 97.5% point of chi-square for the seven checks, less one for the power.
_CRITICAL = 14.4
#: The test misses a growth and a skewness whose powers differ by this much, so intervals allow it.
_UNTIED = 0.15
#: Where the logs' sd is this wide, only a power near the log keeps a normal error above zero.
#: Others would stand in for a gamma error, and misjudge its size at low levels.
_WIDE, _NEAR_LOG = 0.8, 0.1
_NODES, _WEIGHTS = hermite_e.hermegauss(15)


class _Mixed:
    """The normal mixed model of a power of the readings, which are given as centred logs."""

    def __init__(self, logs: Floats, weights: Floats, power: float) -> None:
        z = np.expm1(power * logs) / power
        self.power, self.count = power, np.count_nonzero(~np.isnan(z), axis=1)
        means = np.nanmean(z, axis=1)
        self.residuals, self.weights = np.nan_to_num(z - means[:, None]), weights
        self.freedom = float(weights @ (self.count - 1))
        self.within = float(weights @ (self.residuals**2).sum(axis=1)) / self.freedom
        noise, between = self.within / self.count, float(means.var())
        for _ in range(4):
            precision = 1 / (between + noise)
            deviation = means - np.average(means, weights=weights * precision)
            excess = np.average(deviation**2 - noise, weights=weights * precision**2)
            between = max(float(excess), 0.0)
        self.means, self.scores = means, deviation / np.sqrt(between + noise)
        # The logs sum to zero, and so does the log of the Jacobian.
        deviance = weights @ (np.log(between + noise) + self.scores**2)
        self.llf = -float(deviance + self.freedom * math.log(self.within)) / 2

    def misfit(self) -> float:
        """Score tests: of the means' shape, of the spread by level, and of the error's shape."""
        r, count, weights = self.residuals / math.sqrt(self.within), self.count, self.weights
        squares, freedom = (r**2).sum(axis=1), count - 1
        terms = hermite_e.hermevander(self.scores, 5).T
        # Each subject's score, and its variance.
        checks = [(terms[k], np.full(len(r), math.factorial(k))) for k in (3, 4, 5)]
        checks += [((squares - freedom) * terms[k], 2 * k * freedom) for k in (1, 2)]
        uneven = squares**2 - (freedom + 2) * (2 * squares - freedom)
        checks.append((uneven, 8 * freedom * (freedom + 2)))
        checks.append(((r**3).sum(axis=1), 6 * freedom * (count - 2) / count))
        return float(sum((weights @ s) ** 2 / (weights**2 @ v) for s, v in checks if v.any()))

    def theta(self, knots: Floats) -> Floats:
        """Of the generalised gamma with the same cv at these logs of the long-run mean.

        The cube root of a gamma variate is nearly normal, so its power is three times this one.
        """
        sd, power = math.sqrt(self.within), self.power
        levels = even(self.means.min() - 2 * sd, self.means.max() + 2 * sd, 200)
        levels = levels[power * levels > -1]
        readings = (1 + power * (levels[:, None] + sd * _NODES)).clip(0.0) ** (1 / power)
        mean = np.average(readings, axis=1, weights=_WEIGHTS)
        square = np.average((readings / mean[:, None] - 1) ** 2, axis=1, weights=_WEIGHTS)
        form = np.log([3 * power])
        log_cv = np.interp(knots, np.log(mean), np.log(square) / 2)
        return np.append(np.log(GeneralisedGamma().spread_for(log_cv, form)), form)


def power_law(table: Floats, weights: Floats) -> ReadingLaw | None:
    """For positive readings, subjects by readings with NaN for missing cells, if the model fits."""
    from scipy.optimize import minimize_scalar

    count = np.count_nonzero(~np.isnan(table), axis=1)
    if np.count_nonzero(count > 1) < _FEWEST_SUBJECTS or count.sum() > _MOST_READINGS:
        return None
    logs, weights, origin = _centred(table, weights)
    best = minimize_scalar(lambda power: -_Mixed(logs, weights, power).llf, bounds=_POWERS)
    if (fit := _Mixed(logs, weights, best.x)).misfit() > _CRITICAL:
        return None
    if fit.power > _NEAR_LOG and _Mixed(logs, weights, _POWERS[0]).within > _WIDE**2:
        return None
    sides = sum(_Mixed(logs, weights, fit.power + step).llf for step in (-0.05, 0.05))
    se = min(0.05 / math.sqrt(max(2 * fit.llf - sides, 1e-9)), 0.5)
    return _law(fit, logs, origin, se)


def lognormal_law(table: Floats, weights: Floats) -> ReadingLaw:
    """For readings whose error is known to be additive in logs."""
    logs, weights, origin = _centred(table, weights)
    law = _law(_Mixed(logs, weights, _POWERS[0]), logs, origin, 0.0)
    return replace(law, changes=law.changes[:1], power=None)


def _centred(table: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
    """The logs of the subjects who have readings, their weights, and the mean that was removed."""
    count = np.count_nonzero(~np.isnan(table), axis=1)
    logs, weights = np.log(table[count > 0]), effective(weights[count > 0])
    origin = float(weights @ np.nansum(logs, axis=1) / (weights @ count[count > 0]))
    return logs - origin, weights, origin


def _law(fit: _Mixed, logs: Floats, origin: float, se: float) -> ReadingLaw:
    low, high = np.log(np.quantile(np.nanmean(np.exp(logs), axis=1), [0.002, 0.998]))
    knots = even(low - 0.01, high + 0.01, 9)
    theta = fit.theta(knots)
    wider = np.append(np.full(len(knots), (2 * fit.freedom) ** -0.5), 0.0)
    own, untied = (
        _Mixed(logs, fit.weights, fit.power + step).theta(knots) - theta for step in (se, _UNTIED)
    )
    untied[:-1] *= -1
    changes = np.array([wider, own, untied])
    return ReadingLaw(
        GeneralisedGamma.name,
        knots + origin,
        theta,
        changes,
        np.array([fit.power, se]),
        convolved=True,
    )

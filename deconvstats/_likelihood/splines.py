"""Candidates that are penalised cubic splines under a link."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

from deconvstats._arrays import Floats
from deconvstats._likelihood.binned import Binned
from deconvstats._likelihood.candidate import Candidate

_SOFTNESS = 4.0

# A link gives the density up to a factor, and the derivative of its log.


def _exponential(eta: Floats) -> tuple[Floats, Floats | float]:
    return np.exp(eta - eta.max(axis=-1, keepdims=True)), 1.0


def _softplus(eta: Floats) -> tuple[Floats, Floats | float]:
    """Linear in the body and exponential in the tails, for flat tops and straight flanks."""
    value = np.logaddexp(0, _SOFTNESS * np.maximum(eta, -30))
    return value, -_SOFTNESS * np.expm1(-value) / value


@dataclass(frozen=True, eq=False)
class _Family:
    link: Callable[[Floats], tuple[Floats, Floats | float]]
    #: From stiff to loose.
    penalties: Floats
    log_prior: float
    #: The prior mean of the spline at the centre.
    level: float


_FAMILIES = (
    _Family(_exponential, 4.0 ** -np.arange(8.0), 0.3, 0.0),
    _Family(_softplus, 4.0 ** -np.arange(-1.0, 6.0), 2.5, 2.0),
)


class _Spline:
    max_step = 8.0

    def __init__(self, data: Binned, basis: Floats, family: _Family, precision: Floats) -> None:
        self.basis, self.width, self.link = basis, data.width, family.link
        self.mean, self.precision = np.full(len(basis), family.level), precision

    def mass(self, thetas: Floats) -> Floats:
        value = self.link(thetas @ self.basis)[0] * self.width
        return np.asarray(value / value.sum(axis=-1, keepdims=True))

    def jacobian(self, theta: Floats) -> tuple[Floats, Floats]:
        value, log_slope = self.link(theta @ self.basis)
        mass = value * self.width / (value @ self.width)
        slope = self.basis * log_slope
        return mass, (slope - (slope @ mass)[:, None]) * mass


def fit_splines(data: Binned) -> list[Candidate]:
    """Relax each family's penalty until the marginal likelihood has clearly peaked."""
    t = data.warped
    size = min(max(len(t) // 4, 28), 48)
    spacing = (t[-1] - t[0]) / (size - 3)
    knots = t[0] + spacing * (np.arange(size) - 1)
    basis = BSpline(np.arange(-3.0, size + 1), np.eye(size), 3)((t - t[0]) / spacing).T
    bends = np.diff(np.eye(size), 2, axis=0) / spacing**1.5
    # A weak prior on the central level and slope makes the prior proper.
    window = np.exp(-(knots**2) / 4)
    trend = np.linalg.pinv(np.vander(knots, 2) * window[:, None]) * window
    roughness, anchor = bends.T @ bends, 4 * trend.T @ trend
    fits = []
    for family in _FAMILIES:
        theta, best = family.level - 0.4 * knots**2 / np.sqrt(1 + knots**2 / 4), -math.inf
        for penalty in family.penalties:
            model = _Spline(data, basis, family, penalty * roughness + anchor)
            fits.append(fit := Candidate(data, model, theta, family.log_prior))
            theta, best = fit.theta, max(best, fit.score)
            if fit.score < best - 2:
                break
    return fits

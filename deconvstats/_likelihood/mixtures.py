"""Candidates that are mixtures of a few components of one shape."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import block_diag

from deconvstats._arrays import Floats
from deconvstats._likelihood.binned import Binned
from deconvstats._likelihood.candidate import Candidate, softmax

# A shape is the log density, up to a constant, of u = (x - mode) / width. With its parameters at
# zero it is the normal shape, or for `_student` the one with four degrees of freedom.


def _normal(u: Floats) -> Floats:
    return -0.5 * u * u


def _gamma(u: Floats, skew: Floats) -> Floats:
    skew = skew + 1e-4
    inside = np.maximum(skew * u, -0.999999)
    return np.asarray((np.log1p(inside) - skew * u) / skew**2 - 100 * (inside - skew * u))


def _lognormal(u: Floats, skew: Floats) -> Floats:
    skew = skew + 1e-7
    return _normal(np.log1p(np.maximum(skew * u, -0.999999)) / skew)


def _power(u: Floats, log_power: Floats) -> Floats:
    return np.asarray(-np.exp(np.minimum(np.exp(log_power) * np.log(u * u / 2 + 1e-3), 20)))


def _two_piece_power(u: Floats, skew: Floats, log_power: Floats) -> Floats:
    return _power(u / (1 + np.tanh(skew) * np.sign(u)), log_power)


def _student(u: Floats, log_freedom: Floats) -> Floats:
    freedom = 4 * np.exp(log_freedom)
    return np.asarray(-(freedom + 1) / 2 * np.log1p(u * u / freedom))


@dataclass(frozen=True)
class _Family:
    """A shape, the numbers of components that are tried, and the prior."""

    shape: Callable[..., Floats]
    sizes: range
    log_prior: float
    shape_sd: tuple[float, ...] = ()
    #: Between the shape parameters of two components.
    shape_correlation: float = 0.5
    logit_sd: float = 0.6
    #: Of each log width about the common one.
    width_sd: float = 0.6
    common_width_sd: float = 0.7
    #: The prior's median width is 0.9 / size**width_decay.
    width_decay: float = 0.8


# The priors were tuned on the paper's densities and validation.accuracy's development shapes.
_NORMALS = _Family(_normal, range(1, 9), 1.0)
_OTHERS = (
    _Family(_normal, range(2, 5), 0.8, logit_sd=0.3, width_sd=0.12),
    _Family(
        _normal, range(2, 5), 1.1, logit_sd=0.45, width_sd=1.0, common_width_sd=0.4, width_decay=1.3
    ),
    _Family(_gamma, range(1, 5), 0.7, (0.35,), 0.95, width_sd=0.35),
    _Family(_lognormal, range(1, 2), 0.4, (0.3,)),
    _Family(_power, range(1, 2), 0.6, (1.1,)),
    _Family(_power, range(2, 4), -0.5, (0.6,)),
    _Family(_two_piece_power, range(1, 2), -0.1, (0.7, 0.6)),
    _Family(_student, range(1, 2), -0.8, (0.7,)),
)


@cache
def _prior(family: _Family, size: int) -> tuple[Floats, Floats]:
    eye, rho = np.eye(size), family.shape_correlation
    covariance = block_diag(
        family.logit_sd**2 * eye,
        1.2**2 * eye,
        family.width_sd**2 * eye + family.common_width_sd**2,
        *[sd**2 * ((1 - rho) * eye + rho) for sd in family.shape_sd],
    )
    mean = np.zeros((3 + len(family.shape_sd), size))
    mean[2] = math.log(0.9 / size**family.width_decay)
    return mean.ravel(), np.asarray(np.linalg.inv(covariance), np.float64)


class _Mixture:
    """The parameters are rows of logits, modes, log widths and shapes, one column a component."""

    max_step = 1.0

    def __init__(self, data: Binned, family: _Family, size: int) -> None:
        self.data, self.shape, self.size = data, family.shape, size
        self.mean, self.precision = _prior(family, size)
        self.rows = len(self.mean) // size
        self._nudges = np.diag([0] + [1e-5] * (self.rows - 1))[:, :, None]

    def _log_components(self, thetas: Floats) -> Floats:
        _, mode, log_width, *shape = thetas.transpose(1, 0, 2)[..., None]
        return self.shape((self.data.x - mode) * np.exp(-log_width), *shape) + self.data.log_width

    def mass(self, thetas: Floats) -> Floats:
        thetas = thetas.reshape(-1, self.rows, self.size)
        return (softmax(thetas[:, :1]) @ softmax(self._log_components(thetas)))[:, 0]

    def jacobian(self, theta: Floats) -> tuple[Floats, Floats]:
        theta = theta.reshape(self.rows, self.size)
        logs = self._log_components(theta + self._nudges)
        components, shares = softmax(logs[0]), softmax(theta[0])
        mass = shares @ components
        slope = (logs - logs[0]) * 1e5
        slope = (slope - (slope * components).sum(axis=-1, keepdims=True)) * components
        slope[0] = components - mass
        return mass, (slope * shares[:, None]).reshape(len(self.mean), -1)


def fit_mixtures(data: Binned) -> list[Candidate]:
    """Grow normal mixtures while they improve. Each is the start for the other families.

    Scores count one labelling of the components, because overlapping ones are not distinct modes.
    """
    fits: list[Candidate] = []
    starts: list[Floats] = [np.zeros((3, 1))]
    best_progress = best_score = -math.inf
    for size in _NORMALS.sizes:
        model = _Mixture(data, _NORMALS, size)
        tries = (Candidate(data, model, start, _NORMALS.log_prior) for start in starts)
        base = max(tries, key=lambda fit: fit.value)
        peers = [base]
        for family in _OTHERS:
            if size in family.sizes:
                start = np.append(base.theta, np.full(size * len(family.shape_sd), 0.02))
                peers.append(Candidate(data, _Mixture(data, family, size), start, family.log_prior))
        fits += peers
        progress = float(data.log_likelihood(base.mass)) - 1.5 * size
        score = max(fit.score for fit in peers)
        if size >= 3 and (progress < best_progress or score < best_score - 4):
            break
        best_progress, best_score = max(best_progress, progress), max(best_score, score)
        starts = _grown_starts(data, base)
    return fits


def _grown_starts(data: Binned, fit: Candidate) -> list[Floats]:
    """One more component: a bump where mass is most needed, a split, and a nested split."""
    theta = fit.theta.reshape(3, -1)
    size, chance = theta.shape[1], fit.mass @ data.transition
    variance = data.transition**2 @ (data.n / chance + data.counts / chance**2) / 2 - data.n
    need = data.transition @ (data.counts / chance) - data.n
    need /= np.sqrt(np.maximum(variance, 1e-3 * data.n))
    # Cells that the data cannot tell apart tie, and rounding errors must not choose among them.
    neediest = np.argmax(need > need.max() - 1e-6)
    bump = [theta[0].mean() - 1.5, data.x[neediest], theta[2].mean() - 0.5]
    starts, larger = [np.column_stack([theta, bump])], _Mixture(data, _NORMALS, size + 1)
    for move, log_widths in ((0.7, (-0.35, -0.35)), (0.0, (-0.8, 0.25))):
        splits = np.array([np.column_stack([theta, column]) for column in theta.T])
        for k, split in enumerate(splits):
            shift = move * math.exp(theta[2, k])
            split[:, [k, size]] += [(-0.69, -0.69), (-shift, shift), log_widths]
            split[0] -= split[0].mean()
        starts.append(splits[data.log_likelihood(larger.mass(splits)).argmax()])
    return starts

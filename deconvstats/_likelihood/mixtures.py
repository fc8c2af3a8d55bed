"""Candidates that are mixtures of a few components of one shape."""

import math

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.binned import Binned
from deconvstats._likelihood.candidate import Candidate, softmax
from deconvstats._likelihood.families import NORMALS, OTHERS, Family, prior


class _Mixture:
    """The parameters are rows of logits, modes, log widths and shapes, one column a component."""

    max_step = 1.0

    def __init__(self, data: Binned, family: Family, size: int) -> None:
        self.data, self.shape, self.size = data, family.shape, size
        self.mean, self.precision = prior(family, size)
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
    for size, log_prior in NORMALS.log_priors.items():
        model = _Mixture(data, NORMALS, size)
        tries = (Candidate(data, model, start, log_prior) for start in starts)
        base = max(tries, key=lambda fit: fit.value)
        peers, theta = [base], base.theta.reshape(3, size)
        in_order = theta[:, np.argsort(theta[1])]
        for family in OTHERS:
            if size in family.log_priors:
                start = np.append(in_order, np.full(size * len(family.shape_sd), 0.02))
                model = _Mixture(data, family, size)
                peers.append(Candidate(data, model, start, family.log_priors[size]))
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
    starts, larger = [np.column_stack([theta, bump])], _Mixture(data, NORMALS, size + 1)
    for move, log_widths in ((0.7, (-0.35, -0.35)), (0.0, (-0.8, 0.25))):
        splits = np.array([np.column_stack([theta, column]) for column in theta.T])
        for k, split in enumerate(splits):
            shift = move * math.exp(theta[2, k])
            split[:, [k, size]] += [(-0.69, -0.69), (-shift, shift), log_widths]
            split[0] -= split[0].mean()
        starts.append(splits[data.log_likelihood(larger.mass(splits)).argmax()])
    return starts

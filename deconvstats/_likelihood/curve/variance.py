"""The covariance of a curve: a sandwich over the rows' scores, and what was fitted before it."""

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._likelihood.curve.penalties import Averaged, Quadratic
from deconvstats._likelihood.curve.response import Block, Scores
from deconvstats._likelihood.curve.rows import Rows
from deconvstats._likelihood.masses import Masses
from deconvstats._likelihood.sandwich import ScoreVariance, root_of

#: The effect of a wider error is found by blurring X by this share of the error's sd.
_BLUR = 0.7
#: A tail is steep if its mass over its density is under this many of the error's sds.
_STEEP = 1.0
#: Quantiles are read between this many points for each knot.
_FINER = 3
#: One draw in so many is enough for a variance.
_THINNED = 3


class Totals:
    """Sums over the rows, for one model at `theta`. Its first `count` parameters are the mean's."""

    def __init__(self, rows: Rows, theta: Floats, count: int) -> None:
        self.rows, self.theta, self.count, size = rows, theta, count, len(theta)
        self.llf, self.gradient = 0.0, np.zeros(size)
        self.information, self.squares = np.zeros((size, size)), ScoreVariance(rows.sample.design)
        #: The fall in the gradient, per rise in the nodes' log masses and the tilt's parameters.
        self.by_mass = np.zeros((size, len(rows.tilt.mass)))
        self.by_tilt = np.zeros((size, len(rows.theta)))
        #: Its independent errors from the distributions of X among rows of like sd.
        self.by_selection: Floats = np.zeros((size, 1))

    def add(self, block: Block, scored: Scores) -> "Totals":
        scores, loads = (each.T * block.weights for each in (scored.scores, scored.loads))
        self.llf += float(block.weights @ scored.llf)
        self.gradient += scores.sum(axis=1)
        self.information += scored.information
        self.squares.add(scores.T, block.rows)
        self.by_mass += loads @ (tilts := scored.tilts())
        if self.by_tilt.size:
            self.by_tilt += loads @ self.rows.tilt.chained(block.covariates, tilts)
        if (selection := self.rows.selection) is not None:
            self.by_selection = self.by_selection + selection.effects(block, loads, tilts)
        return self

    @property
    def _noise_precision(self) -> Floats:
        own = self.information[self.count :, self.count :]
        return own + np.eye(len(own))

    @property
    def _profile(self) -> Floats:
        """From all the scores to the mean's, less what the noise's parameters take up."""
        shared = np.linalg.solve(
            self._noise_precision, self.information[self.count :, : self.count]
        )
        return np.hstack([np.eye(self.count), -shared.T])

    @property
    def _net_gradient(self) -> Floats:
        return self.gradient - np.append(np.zeros(self.count), self.theta[self.count :])

    def quadratic(self) -> Quadratic:
        profile = self._profile
        information = profile @ self.information[:, : self.count]
        doubts = np.hstack(
            [
                self.by_mass @ self.rows.mass_changes.T,
                self.by_tilt @ self.rows.root.T,
                self.by_selection,
            ]
        )
        gradient = profile @ self._net_gradient
        return Quadratic(self.theta[: self.count], gradient, information, profile @ doubts)

    def moved_to(self, mean: Floats) -> Floats:
        """All the parameters, with the noise's at their best for these of the mean."""
        step = mean - self.theta[: self.count]
        pull = (self._net_gradient - self.information[:, : self.count] @ step)[self.count :]
        noise = self.theta[self.count :] + np.linalg.solve(self._noise_precision, pull)
        return np.append(mean, noise)

    def covariance(self, average: Averaged) -> Floats:
        """The posterior's, widened wherever the scores vary more than the model says.

        Unlike the plain sandwich it allows for the bias of smoothing (Nychka, 1988), and it does
        not shrink where a few rows happen to fit well.
        """
        profile, root = average.discount @ self._profile, root_of(average.within)
        excess = root.T @ profile @ (self.squares.matrix - self.information) @ profile.T @ root
        extra = root @ root_of(excess)
        return average.within + average.between + extra @ extra.T


def edge_shifts(masses: Masses, knots: Floats, sd: float) -> Floats:
    """Independent sideways moves of the knots, where X ends more steeply than the error resolves.

    The fitted tail is there partly the error's blur, and the curve moves with its quantiles.
    """
    fine = np.interp(
        even(0, len(knots) - 1, _FINER * (len(knots) - 1) + 1), range(len(knots)), knots
    )
    below = masses.cdf(fine).T[::_THINNED]
    levels, density = below[0, ::_FINER], np.gradient(below[0], fine)[::_FINER]
    tail = np.minimum(levels, 1 - levels) / (_STEEP * sd * density.clip(0.0) + 1e-100)
    shifts = np.array([np.interp(levels, each, fine) for each in below])
    return np.asarray((shifts[1:] - shifts[0]) * np.exp(-(tail**2)) / np.sqrt(len(shifts) - 1))


def error_changes(rows: Rows, nodes: Floats, scored: Scores) -> Floats:
    """Independent changes of the pilot rows' means, from an estimated error's own noise.

    The readings' distribution stays what it is. So if the error is wider, X is as much narrower,
    and what was taken for the curve is the curve averaged over a blur of X.
    """
    error, block, mass = rows.sample.error, rows.pilot, rows.tilt.mass
    sds = np.broadcast_to(error.sd, len(rows.sample.observed))[block.rows]
    typical = float(np.median(sds))
    if not typical:
        return np.empty((0, len(sds)))
    local, shift = np.maximum(error.sd_at(nodes, typical), 1e-9 * typical), 0.0
    if variants := error.variants():
        wider = np.array([(variant.sd_at(nodes, typical) / local) ** 2 - 1 for variant in variants])
    else:
        t = 1.5 / np.hypot(1.5 * typical, np.sqrt(mass @ (nodes - mass @ nodes) ** 2))
        changes = error.perturbations(np.array([t]), np.array(typical))
        if not len(changes):
            return np.empty((0, len(sds)))
        wider = np.full((1, len(nodes)), 2 * np.linalg.norm(changes.real) / (t * typical) ** 2)
        shift = float(np.linalg.norm(changes.imag) / t)
    curve, prior = scored.moments.at_nodes, rows.priors(block)
    distance = np.minimum(np.abs(nodes - nodes[:, None]) / (_BLUR * local[:, None]), 30.0)
    blur = np.exp(-(distance**2) / 2) * (local.min() / local[:, None])
    blurred = ((prior * curve) @ blur) / (prior @ blur) - curve
    moved = np.vecdot(block.posterior, np.gradient(curve, nodes, axis=1))
    return np.vstack([wider @ (block.posterior * blurred).T / _BLUR**2, shift * moved])

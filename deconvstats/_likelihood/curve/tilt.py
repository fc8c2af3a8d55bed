"""How the distribution of X changes with exact covariates.

A row's prior is the population's times a smooth factor, whose log is linear in the parameters. That
suits any error and recording, and keeps bounds and atoms. The factor has functions of X times each
covariate, which tilt the distribution, and a function of X less its linear prediction, which
shifts it with whatever shape it has.
"""

from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._likelihood.curve.basis import normal_scores, on_nodes

#: Prior sds of a covariate's effect on the location of X, and on its spread.
_LOCATION_SD, _SPREAD_SD = 3.0, 0.2
#: The function of the residual is linear between these, which are in its sds.
_RESIDUALS = 3 * np.sinh(even(-1.8, 1.8, 73))
#: It is a sum of a parabola, a line on each side, and bumps of this width and prior sd.
_BUMPS, _BUMP_WIDTH, _BUMP_SD = even(-3.0, 3.0, 13), 0.5, 1.0
#: The residual keeps at least this share of the variance of X.
_LEAST_RESIDUAL = 0.03
#: The population's log density can be undone down to this far below its peak.
_DEEPEST = 10.0


def _residual_shapes(r: Floats) -> Floats:
    r = r.clip(_RESIDUALS[0], _RESIDUALS[-1])[:, None]
    bumps = _BUMP_SD * np.exp(-(((r - _BUMPS) / _BUMP_WIDTH) ** 2) / 2)
    return np.hstack([r**2 / 2, 2 * np.logaddexp(0, 2 * r * [-1, 1]), bumps])


_TABLE = _residual_shapes(_RESIDUALS)


@dataclass(frozen=True, eq=False)
class Tilt:
    #: The population's distribution on the nodes.
    mass: Floats
    #: The residual is `values` at the nodes, less the covariates times `slopes`.
    values: Floats
    slopes: Floats
    #: Nodes by functions: those that covariates multiply, those that all rows share, and the
    #: residual's if the covariates said nothing.
    shapes: Floats
    shared: Floats
    unshifted: Floats

    @classmethod
    def on(
        cls, nodes: Floats, mass: Floats, position: Floats, slopes: Floats, spread: float
    ) -> "Tilt":
        """`slopes` predict X from the covariates, and `spread` is the sd of those predictions."""
        centred = nodes - mass @ nodes
        sd = float(np.sqrt(mass @ centred**2))
        explained = min((spread / sd) ** 2, 1 - _LEAST_RESIDUAL)
        rest, t = sd * (1 - explained) ** 0.5, position.clip(-6, 6)
        shapes = np.column_stack([_LOCATION_SD * t, normal_scores(mass) - t, _SPREAD_SD * t**2])
        log_density = np.log(mass / np.gradient(nodes))
        log_density = np.maximum(log_density - log_density.max(), -_DEEPEST)
        unshifted = _residual_shapes(centred / sd)
        # These restore the population's distribution, which weak covariates hardly disturb.
        shared = np.column_stack([_LOCATION_SD * t, t**2, log_density, unshifted])
        shared *= min(2 * explained**0.5, 1.0)
        return cls(mass, centred / rest, slopes / rest, shapes, shared, unshifted)

    @property
    def size(self) -> int:
        return len(self.shared.T) + len(_TABLE.T) + len(self.slopes) * len(self.shapes.T)

    def _residuals(self, covariates: Floats) -> Floats:
        return self.values - (covariates @ self.slopes)[:, None]

    def priors(self, covariates: Floats, theta: Floats) -> Floats:
        """Rows by nodes."""
        shared, shift, own = np.split(theta, np.cumsum([len(self.shared.T), len(_TABLE.T)]))
        logs = covariates @ own.reshape(-1, len(self.shapes.T)) @ self.shapes.T
        logs += np.interp(self._residuals(covariates), _RESIDUALS, _TABLE @ shift)
        logs += self.shared @ shared - self.unshifted @ shift + np.log(self.mass)
        prior = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -200.0))
        return np.asarray(prior / prior.sum(axis=1, keepdims=True))

    def updated(self, posterior: Floats, prior: Floats) -> tuple[Floats, Floats]:
        """Posteriors under these priors, and the readings' likelihood ratios."""
        joint = posterior * (prior / self.mass)
        ratio = joint.sum(axis=1)
        return joint / ratio[:, None], ratio

    def chained(self, covariates: Floats, slopes: Floats) -> Floats:
        """From derivatives in the log prior at each node, to those in the parameters."""
        residuals = self._residuals(covariates)
        shift = (
            on_nodes(_RESIDUALS, residuals, np.zeros(1), slopes) @ _TABLE - slopes @ self.unshifted
        )
        own = covariates[:, :, None] * (slopes @ self.shapes)[:, None]
        return np.hstack([slopes @ self.shared, shift, own.reshape(len(slopes), -1)])

    def objective(
        self, posterior: Floats, covariates: Floats, weights: Floats, theta: Floats
    ) -> tuple[float, Floats, Floats]:
        prior = self.priors(covariates, theta)
        tilted, ratio = self.updated(posterior, prior)
        scores = self.chained(covariates, tilted - prior)
        return float(weights @ np.log(ratio)), weights @ scores, scores.T * weights @ scores

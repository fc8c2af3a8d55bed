"""The response, its moments given the readings, and a solution for its coefficients."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.family import Family
from deconvstats._likelihood.glm import constants as tuned


class Moments(NamedTuple):
    """Of each row's response, given its readings."""

    mean: Floats
    #: Rows by coefficients: the mean's derivatives.
    slopes: Floats
    #: The variance is the scale times `within`, plus `between`, which the doubt about X adds.
    within: Floats
    between: Floats


@dataclass(frozen=True, eq=False)
class Response:
    family: Family
    y: Floats
    offset: Floats
    #: They sum to the effective number of rows.
    weights: Floats
    #: The variance of the response's own known error.
    noise: Floats | float = 0.0

    def predictor(self, linear: Floats, rows: slice = slice(None)) -> Floats:
        """With the offset. Weightless rows get a typical one, since theirs may have no mean."""
        eta, used = linear + self.offset[rows], self.weights[rows] > 0
        return eta if used.all() else np.where(used, eta, self._typical)

    @cached_property
    def _typical(self) -> Floats:
        means = self.family.statsmodels.starting_mu(self.y[self.weights > 0])
        return np.asarray(self.family.link(means.mean(keepdims=True)))

    def for_all(self) -> "Response":
        """Under which every row has its own predictor."""
        return replace(self, weights=np.ones(len(self.y)))

    def scale(self, moments: Moments) -> float:
        """The root of the normal likelihood's equation, less the coefficients' freedom."""
        if not self.family.has_scale:
            return 1.0
        rows, known = self.weights.sum(), moments.between + self.noise
        squares = (self.y - moments.mean) ** 2 * (rows / max(rows - moments.slopes.shape[1], 1))
        scale = float(self.weights @ (squares / moments.within) / rows)
        for _ in range(50):
            variance = self.working_variance(moments, scale)
            share = self.weights * moments.within * (variance.min() / variance) ** 2
            last, scale = scale, max(float(share @ (squares - known) / (share @ moments.within)), 0)
            if abs(scale - last) <= 1e-6 * last:
                break
        return scale

    def working_variance(self, moments: Moments, scale: float) -> Floats:
        """With little scatter, rows whose X seems certain would otherwise take all the weight."""
        least = tuned.LEAST_NOISE * np.median((moments.between / moments.within)[self.weights > 0])
        own = np.maximum(scale * moments.within + self.noise, least * moments.within)
        # An exact fit leaves no variance at all.
        return np.asarray(own + moments.between + (1e-9 * self.y.std()) ** 2)


@dataclass(frozen=True, eq=False)
class Solution:
    params: Floats
    moments: Moments
    scale: float
    #: R, such that R @ R.T is the inverse of the information.
    root: Floats
    converged: bool = True
    #: The coefficients that the data do not bound.
    unbounded: tuple[int, ...] = ()

"""What a joint distribution answers: its density, the shares of boxes, moments and draws."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Seed
from deconvstats._data.checks import whole
from deconvstats._data.requests import check_size
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats._likelihood.joint.plausible import PlausibleValues
from deconvstats.results import joint_intervals as intervals
from deconvstats.results.base import BaseResults
from deconvstats.results.joint_law import JointLaw
from deconvstats.results.joint_margin import Margin
from deconvstats.results.joint_posterior import Table
from deconvstats.results.prediction import Prediction
from deconvstats.sample.joint import JointSample


@dataclass(frozen=True, eq=False, repr=False)
class JointDistributionResults(BaseResults):
    """A distribution of several variables. They are given by name or by position.

    Attributes
    ----------
    fitted : JointFit
        The mixtures and their posterior draws.
    margins : dict
        By position, the fits of the variables that have their own.
    scores : JointSample or None
        If there are any, the rows with those variables as normal scores.
    shift : float or ndarray
        What those rows add to the correlations of the mixtures.
    """

    fitted: JointFit
    margins: Mapping[int, LikelihoodFit] = field(default_factory=dict)
    scores: JointSample | None = None
    shift: float | Floats = 0.0

    @property
    def _sample(self) -> JointSample:
        sample: JointSample = self.model.sample
        return sample

    @cached_property
    def _law(self) -> JointLaw:
        own = {k: Margin(fit, self._sample.margins[k]) for k, fit in self.margins.items()}
        return JointLaw(self.fitted, own, self.shift)

    @cached_property
    def _smooth_law(self) -> JointLaw:
        """With exact variables as the mixtures have them, so that their ties have a density."""
        scored = {k: own for k, own in self._law.margins.items() if k not in self._sample.exact}
        return JointLaw(self.fitted, scored)

    @cached_property
    def _plausible(self) -> PlausibleValues:
        return self._law.matched(PlausibleValues.of(self.fitted, self.scores or self._sample))

    @property
    def names(self) -> tuple[str, ...]:
        """The variables: the table's columns, or "x1", "x2" and so on."""
        return self._sample.names

    def evaluate(self, points: ArrayLike) -> Floats:
        """The joint density. It leaves out true zeros, and spreads the ties of exact variables.

        Parameters
        ----------
        points : array-like or DataFrame
            The variables run along the last axis.

        Returns
        -------
        float or ndarray
            One value per point.
        """
        x, d = self._sample.points(points, "points"), len(self.names)
        return self._smooth_law.density(x.reshape(-1, d), np.arange(d)).reshape(x.shape[:-1])[()]

    def prob(self, lower: Any = None, upper: Any = None, outside: bool = False) -> Floats:
        """The probability of a box: that lower < X <= upper in every variable.

        Parameters
        ----------
        lower, upper : array-like, dict or None
            A value for each variable, or for some by name. None is an open end. Tables give one
            box per row.
        outside : bool
            Give the rest: the probability that at least one variable is past its limits.

        Returns
        -------
        float or ndarray
            One value per box.
        """
        inside = intervals.prob(self._law, *intervals.corners(self._sample, lower, upper))
        return (1 - inside if outside else inside)[()]

    def get_prob(self, lower: Any = None, upper: Any = None, outside: bool = False) -> Prediction:
        """`prob`, with standard errors and intervals.

        Parameters
        ----------
        lower, upper, outside
            As for `prob`.

        Returns
        -------
        Prediction
            One row per box.
        """
        low, high = intervals.corners(self._sample, lower, upper)
        return intervals.get_prob(self._law, self._plausible, low, high, outside)

    def mean(self) -> "Floats | pd.Series[float]":
        """The mean of X.

        Returns
        -------
        Series or ndarray
            With the variables' names, if the data had labels.
        """
        mean = self._law.means[0].copy()
        return mean if self._sample.index is None else pd.Series(mean, [*self.names], name="mean")

    def get_mean(self) -> Prediction:
        """`mean`, with standard errors and intervals.

        Returns
        -------
        Prediction
            One row per variable.
        """
        return intervals.get_mean(self._law, self.names)

    def cov(self) -> Table:
        """The covariance matrix of X.

        Returns
        -------
        DataFrame or ndarray
            With the variables' names, if the data had labels.
        """
        return self._matrix(self._law.covs[0] * np.outer(self._law.units, self._law.units))

    def get_cov(self, a: str | int = 0, b: str | int = 1) -> Prediction:
        """One covariance, with its standard error and interval.

        Parameters
        ----------
        a, b : str or int
            The variables. The same one twice gives its variance.

        Returns
        -------
        Prediction
            It has one row.
        """
        return intervals.get_cov(self._law, *map(self._sample.position, (a, b)))

    def corr(self) -> Table:
        """The correlation matrix of X.

        Returns
        -------
        DataFrame or ndarray
            With the variables' names, if the data had labels.
        """
        return self._matrix(intervals.correlations(self._law.covs[0]))

    def get_corr(self, a: str | int = 0, b: str | int = 1) -> Prediction:
        """One correlation, with its standard error and interval.

        Parameters
        ----------
        a, b : str or int
            The variables.

        Returns
        -------
        Prediction
            It has one row.
        """
        return intervals.get_corr(self._law, *map(self._sample.position, (a, b)))

    def _matrix(self, values: Floats) -> Table:
        values, names = (values + values.T) / 2, list(self.names)
        return values if self._sample.index is None else pd.DataFrame(values, names, names)

    def rvs(self, size: int = 1, rng: Seed = None) -> Floats:
        """Random draws from the estimated distribution.

        Parameters
        ----------
        size : int
            How many.
        rng : int or numpy.random.Generator, optional
            The source of randomness.

        Returns
        -------
        ndarray
            Draws by variables.
        """
        size = whole(size, "size", 0, sys.maxsize)
        check_size(size, "size", len(self.names))
        return self._law.random(size, np.random.default_rng(rng))

"""The results of a joint model."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Seed, chunks
from deconvstats._data.checks import index_of, whole
from deconvstats._data.requests import check_size, rows_in
from deconvstats._io.chart import Chart
from deconvstats._likelihood.fit import models_frame
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats._likelihood.joint.plausible import PlausibleValues
from deconvstats._likelihood.joint.rows import FARTHEST
from deconvstats._wording import say
from deconvstats.errors.families import Normal
from deconvstats.errors.multivariate import MultivariateNormal
from deconvstats.results import joint_intervals as intervals
from deconvstats.results import joint_plots, joint_summary
from deconvstats.results.base import BaseResults
from deconvstats.results.joint_posterior import JointPosteriors, Table, posteriors
from deconvstats.results.likelihood import fitted_distribution
from deconvstats.results.mle import DeconvMLEResults
from deconvstats.results.prediction import Prediction
from deconvstats.sample.joint import JointSample, aligned

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class DeconvJointResults(BaseResults):
    """A fitted `DeconvJoint`. Variables are given by name or by position.

    Attributes
    ----------
    fitted : JointFit
        The mixtures and their posterior draws, from which every answer is read.
    """

    fitted: JointFit
    title = "Joint deconvolution estimate by likelihood"

    @property
    def _sample(self) -> JointSample:
        sample: JointSample = self.model.sample
        return sample

    @cached_property
    def _plausible(self) -> PlausibleValues:
        return PlausibleValues.of(self.fitted, self._sample)

    @property
    def names(self) -> tuple[str, ...]:
        """The variables: the table's columns, or "x1", "x2" and so on."""
        return self._sample.names

    @property
    def llf(self) -> float:
        """The estimate's log likelihood. Weights are scaled to the effective sample size."""
        return self.fitted.llf

    @property
    def converged(self) -> bool:
        """Whether the optimiser reached the mode of every model that was averaged."""
        return bool(self.models["converged"].all())

    @property
    def models(self) -> pd.DataFrame:
        """What was averaged, the weightiest first, as in `DeconvMLEResults.models`."""
        return models_frame(self.fitted.model_names, self.fitted.model_numbers, self.llf)

    def evaluate(self, points: ArrayLike) -> Floats:
        """The joint density.

        Parameters
        ----------
        points : array-like or DataFrame
            The variables run along the last axis.

        Returns
        -------
        float or ndarray
            One value per point.
        """
        fit, x = self.fitted, self._sample.points(points, "points")
        z = ((x - fit.centre) / fit.unit).reshape(-1, len(fit.unit)).clip(-FARTHEST, FARTHEST)
        values = np.empty(len(z))
        for part in chunks(len(z), len(fit.estimate.weights)):
            values[part] = fit.estimate.density(z[part].T)
        return np.asarray(values / fit.unit.prod()).reshape(x.shape[:-1])[()]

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
        inside = intervals.prob(self.fitted, *intervals.corners(self._sample, lower, upper))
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
        return intervals.get_prob(self.fitted, self._plausible, low, high, outside)

    def mean(self) -> "Floats | pd.Series[float]":
        """The mean of X.

        Returns
        -------
        Series or ndarray
            With the variables' names, if the data had labels.
        """
        mean = self.fitted.centre + self.fitted.unit * self.fitted.estimate.mean()
        return mean if self._sample.index is None else pd.Series(mean, [*self.names], name="mean")

    def get_mean(self) -> Prediction:
        """`mean`, with standard errors and intervals.

        Returns
        -------
        Prediction
            One row per variable.
        """
        return intervals.get_mean(self.fitted, self.names)

    def cov(self) -> Table:
        """The covariance matrix of X.

        Returns
        -------
        DataFrame or ndarray
            With the variables' names, if the data had labels.
        """
        unit = self.fitted.unit
        return self._matrix(self.fitted.estimate.cov() * np.outer(unit, unit))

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
        return intervals.get_cov(self.fitted, *map(self._sample.position, (a, b)))

    def corr(self) -> Table:
        """The correlation matrix of X.

        Returns
        -------
        DataFrame or ndarray
            With the variables' names, if the data had labels.
        """
        return self._matrix(intervals.correlations(self.fitted.estimate.cov()))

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
        return intervals.get_corr(self.fitted, *map(self._sample.position, (a, b)))

    def _matrix(self, values: Floats) -> Table:
        values, names = (values + values.T) / 2, list(self.names)
        return values if self._sample.index is None else pd.DataFrame(values, names, names)

    def marginal(self, name: str | int) -> DeconvMLEResults:
        """The distribution of one variable, under the joint fit.

        Parameters
        ----------
        name : str or int
            The variable.

        Returns
        -------
        DeconvMLEResults
            Its own posteriors use the readings of this variable only.
        """
        from deconvstats._likelihood.joint.marginal import marginal_fit

        k = self._sample.position(name)
        if "marginals" in self.kept:
            kept: DeconvMLEResults = self.kept["marginals"][k]
            return kept
        fitted = fitted_distribution(marginal_fit(self.fitted, self._plausible, k))
        return DeconvMLEResults(self.model.marginal(name), fitted, version=self.version)

    def _to_keep(self) -> dict[str, Any]:
        return {"marginals": [self.marginal(name).without_data() for name in self.names]}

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
        fit, size = self.fitted, whole(size, "size", 0, sys.maxsize)
        check_size(size, "size", len(self.names))
        return fit.centre + fit.unit * fit.estimate.random(size, np.random.default_rng(rng))

    def get_posterior(
        self, w: ArrayLike | None = None, error: MultivariateNormal | Normal | None = None
    ) -> JointPosteriors:
        """Each row's corrected position, with its covariance.

        Parameters
        ----------
        w : array-like or DataFrame, optional
            New rows, which may lack values. The default is the model's own.
        error : MultivariateNormal or Normal, optional
            The error of `w`. It is needed when each of the model's rows has its own.

        Returns
        -------
        JointPosteriors
            One row per observation, with their index if they had one.
        """
        sample = self._sample
        if w is None and error is not None:
            raise ValueError("error is for new observations. Pass them as w, or leave error out.")
        if w is not None:
            if error is None and sample.error.cov.ndim == 3:
                raise ValueError("Each row has its own error, so pass that of w as error=.")
            check_size(rows_in(w), "w", len(self.names) * (len(self.names) + 2))
            rows = sample.points(w, "w")
            index = index_of(w) if rows.ndim == 2 else None
            rows = rows.reshape(-1, len(self.names))
            sample = aligned(rows, index, self.names, sample.error if error is None else error)
        return posteriors(self.fitted, sample)

    def chart(self, a: str | int = 0, b: str | int = 1) -> Chart:
        """What `plot` draws for a pair, as plain data for any other plotting system.

        Parameters
        ----------
        a, b : str or int
            The variables on the horizontal and the vertical axis.

        Returns
        -------
        Chart
            The axes' labels, and `layers`. NaN breaks a line.
        """
        first, second = map(self._sample.position, (a, b))
        if first == second:
            raise ValueError(
                f"Choose two different variables. For one, use {say('marginal(name).plot()')}."
            )
        return joint_plots.pair_chart(self.fitted, self._sample, first, second)

    def plot(
        self, ax: "Axes | None" = None, pair: tuple[str | int, str | int] | None = None
    ) -> Any:
        """Draw contours over the data, with a few rows' error ellipses.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw one pair. The default is a new figure.
        pair : (str or int, str or int), optional
            The variables. The default is every pair, or on a given `ax` the first.

        Returns
        -------
        matplotlib.axes.Axes or ndarray
            The axes that were drawn on: a square array, for a plot of every pair.
        """
        if ax is not None or pair is not None or len(self.names) == 2:
            return self.chart(*pair or self.names[:2]).draw(ax)
        charts = [self.marginal(name).chart() for name in self.names]
        return joint_plots.pairs_plot(self.fitted, self._sample, charts)

    def _summary_rows(self) -> dict[str, str]:
        return joint_summary.rows(self.fitted, self._sample)

    def _notes(self) -> list[str]:
        return joint_summary.notes(self.fitted, self._sample)

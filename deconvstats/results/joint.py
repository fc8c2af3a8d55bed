"""The results of a joint model: its diagnostics, marginals, posteriors and plots."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._data.checks import index_of
from deconvstats._data.requests import check_size, rows_in
from deconvstats._io.chart import Chart
from deconvstats._likelihood.fit import models_frame
from deconvstats._wording import say
from deconvstats.errors.families import Normal
from deconvstats.errors.multivariate import MultivariateNormal
from deconvstats.results import joint_plots, joint_summary
from deconvstats.results.joint_distribution import JointDistributionResults
from deconvstats.results.joint_posterior import JointPosteriors, posteriors
from deconvstats.results.joint_scores import Scores
from deconvstats.results.likelihood import fitted_distribution
from deconvstats.results.mle import DeconvMLEResults
from deconvstats.sample.joint import aligned

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class DeconvJointResults(JointDistributionResults):
    """A fitted `DeconvJoint`. Variables are given by name or by position.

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

    title = "Joint deconvolution estimate by likelihood"

    @cached_property
    def llf(self) -> float:
        """The estimate's log likelihood. Weights are scaled to the effective sample size."""
        return self.fitted.llf + sum(self.marginal(k).llf for k in self._smooth_law.margins)

    @property
    def converged(self) -> bool:
        """Whether the optimiser reached the mode of every model that was averaged."""
        return joint_summary.converged(self._law)

    @property
    def models(self) -> pd.DataFrame:
        """What was averaged, the weightiest first, as in `DeconvMLEResults.models`."""
        return models_frame(self.fitted.model_names, self.fitted.model_numbers, self.llf)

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
        fit = self.margins.get(k) or marginal_fit(self.fitted, self._plausible, k)
        model = self.model.marginal(name)
        return DeconvMLEResults(model, fitted_distribution(fit), version=self.version)

    def _to_keep(self) -> dict[str, Any]:
        # They lose their rows with this fit, and so go on sharing its margins' arrays.
        return {"marginals": [self.marginal(k)._with_answers() for k in self.names]}  # noqa: SLF001

    def get_posterior(
        self, w: ArrayLike | None = None, error: MultivariateNormal | Normal | None = None
    ) -> JointPosteriors:
        """Each row's corrected position, with its covariance.

        Parameters
        ----------
        w : array-like or DataFrame, optional
            New rows, which may lack values. The default is the model's own. Where those had their
            own detection limits, new rows have the loosest.
        error : MultivariateNormal or Normal, optional
            The error of `w`. It is needed when each of the model's rows has its own.

        Returns
        -------
        JointPosteriors
            One row per observation, with their index if they had one.
        """
        sample, margins = self._sample, self._smooth_law.margins
        if w is None and error is not None:
            raise ValueError("error is for new observations. Pass them as w, or leave error out.")
        if w is None:
            seen = ~np.isnan(sample.observed)
            own = {k: margin.own_rows(seen[:, k]) for k, margin in margins.items()}
            return posteriors(self.fitted, Scores(sample, own), True)
        if error is None and sample.error.cov.ndim == 3:
            raise ValueError(
                "Each row has its own error, so pass that of w as error=. For subjects' mean "
                f"readings, that is {say('ds.Normal(sd=...)')} with their standard errors."
            )
        check_size(rows_in(w), "w", len(self.names) * (len(self.names) + 2))
        rows = sample.points(w, "w")
        index = index_of(w) if rows.ndim == 2 else None
        rows = rows.reshape(-1, len(self.names))
        sample = aligned(rows, index, self.names, sample.error if error is None else error)
        sds = np.broadcast_to(sample.error.sd, rows.shape)
        new = {k: margin.new_rows(rows[:, k], sds[:, k]) for k, margin in margins.items()}
        return posteriors(self.fitted, Scores(sample, new), False)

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
        return joint_plots.pair_chart(self._smooth_law, self._sample, first, second)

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
        logs = joint_plots.log_axes(self._smooth_law).tolist()
        marginals = [
            self.marginal(k).chart(log_x=log) for k, log in zip(self.names, logs, strict=True)
        ]
        return joint_plots.pairs_plot(marginals, self.chart)

    def _summary_rows(self) -> dict[str, str]:
        return joint_summary.rows(self._law, self._sample, self.llf)

    def _notes(self) -> list[str]:
        return joint_summary.notes(self._law, self._sample)

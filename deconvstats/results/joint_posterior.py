"""Each row's corrected position, with the fitted joint distribution as the prior."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._likelihood.joint.companions import rows_of
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.posterior import row_moments
from deconvstats._likelihood.joint.rows import FARTHEST, Rows, stray_odds
from deconvstats._progress import with_progress
from deconvstats.results.joint_scores import Scores
from deconvstats.sample.joint import JointSample

Table: TypeAlias = Floats | pd.DataFrame
# Of a score. Below it, an exact row has only rounding noise.
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class JointPosteriors:
    """The distribution of each row's X, given its readings. Missing values are filled in.

    Attributes
    ----------
    mean, sd : DataFrame or ndarray
        Rows by variables, with labels if the rows had them.
    cov : ndarray
        Rows by variables by variables.
    names : tuple of str
        The variables.
    """

    mean: Table
    sd: Table
    cov: Floats
    names: tuple[str, ...]

    def summary_frame(self) -> pd.DataFrame:
        """The corrected values and their sds.

        Returns
        -------
        DataFrame
            A column for each variable, and then one for each sd, whose name ends in "_sd".
        """
        columns = [*self.names, *(f"{name}_sd" for name in self.names)]
        index: Any = getattr(self.mean, "index", None)
        return pd.DataFrame(np.hstack([self.mean, self.sd]), index, columns)

    def __repr__(self) -> str:
        return f"<JointPosteriors: {len(self.cov):,} rows of {', '.join(self.names)}>"


def posteriors(fit: JointFit, read: Scores, own: bool) -> JointPosteriors:
    """`own` says that the fit has seen these rows."""
    sample, scores = read.sample, read.whole
    observed, d = sample.observed, len(sample.names)
    rows = rows_of(scores, fit.companions, fit.centre, fit.unit)
    mean, cov = _moments(fit, fit.prior, rows, d)
    sd = np.sqrt(cov.diagonal(axis1=1, axis2=2).clip(0.0))
    found, factors = fit.centre + fit.unit * mean, np.tile(fit.unit, (len(mean), 1))
    exact = (sample.error.sd == 0) & ~np.isnan(observed)
    beyond = np.abs(rows.values[:d].T) == FARTHEST
    for k, margin in read.rows.items():
        # The other variables move a row's own posterior as they move its score's normal one.
        one = np.array([k])
        given = scores.observed[:, one], scores.error.cov[:, one[:, None], one], rows.weights
        alone = Rows.of(*given, fit.centre[one], fit.unit[one])
        centre, variance = (a.ravel() for a in _moments(fit, fit.prior.of_variables(one), alone, 1))
        unit = np.sqrt(variance.clip(_LEAST_VARIANCE))
        found[:, k], spread = margin.moved((mean[:, k] - centre) / unit, sd[:, k] / unit, own)
        factors[:, k] = spread / np.where(sd[:, k] > 0, sd[:, k], np.inf)
        exact[:, k] &= (margin.units.low == margin.units.high) & (margin.units.sd == 0)
    found, factors = np.where(exact | beyond, observed, found), factors * ~exact
    cov *= factors[:, None] * factors[..., None]
    return JointPosteriors(
        _labelled(found, sample), _labelled(sd * factors, sample), cov, sample.names
    )


def _moments(fit: JointFit, prior: Mixtures, rows: Rows, d: int) -> tuple[Floats, Floats]:
    mean, cov = np.empty((len(rows), d)), np.empty((len(rows), d, d))
    for part in with_progress(rows.parts(len(prior.weights)), "Posteriors"):
        means, covs, _ = row_moments(prior, part, stray_odds(fit.effective_rows))
        mean[part.positions], cov[part.positions] = means[:, :d], covs[:, :d, :d]
    return mean, cov


def _labelled(values: Floats, sample: JointSample) -> Table:
    return values if sample.index is None else pd.DataFrame(values, sample.index, [*sample.names])

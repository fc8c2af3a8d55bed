"""Each row's corrected position, with the fitted joint distribution as the prior."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._likelihood.joint.companions import rows_of
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats._likelihood.joint.posterior import row_moments
from deconvstats._likelihood.joint.rows import FARTHEST, stray_odds
from deconvstats._progress import with_progress
from deconvstats.errors.multivariate import MultivariateNormal
from deconvstats.sample.joint import JointSample

Table: TypeAlias = Floats | pd.DataFrame
# Each round goes half of the way, in logs, so these leave about a hundredth of it.
_ROUNDS = 7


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


def posteriors(fit: JointFit, sample: JointSample) -> JointPosteriors:
    observed, d, odds = sample.observed, len(sample.names), stray_odds(fit.effective_rows)
    rows = rows_of(sample, fit.companions, fit.centre, fit.unit)
    mean, cov = np.empty(observed.shape), np.empty((*observed.shape, d))
    for part in with_progress(rows.parts(len(fit.prior.weights)), "Posteriors"):
        means, covs, _ = row_moments(fit.prior, part, odds)
        mean[part.positions], cov[part.positions] = means[:, :d], covs[:, :d, :d]
    exact = (sample.error.sd == 0) & ~np.isnan(observed)
    beyond = np.abs(rows.values[:d].T) == FARTHEST
    # A row's posterior is nearly normal, on the scale of its error.
    (mean, cov), plain = fit.units.moments(mean, cov), fit.units.plain
    mean = np.where(exact | beyond, observed, plain.original(mean))
    cov *= np.outer(plain.unit, plain.unit)
    cov[exact[:, None] | exact[..., None]] = 0.0
    sd = np.sqrt(cov.diagonal(axis1=1, axis2=2).clip(0.0))
    return JointPosteriors(_labelled(mean, sample), _labelled(sd, sample), cov, sample.names)


def additive_posteriors(fit: JointFit, sample: JointSample) -> JointPosteriors:
    """For rows whose error is in their own units, under a fit in logs.

    As in an iterated Kalman filter, the log is taken as straight around each row's last mean.
    """
    logs, rows = fit.units.logs, sample.observed + fit.offset
    size = np.fmax(np.fmax(rows, sample.error.sd), 1e-9 * fit.units.plain.unit)
    for _ in range(_ROUNDS):
        slope = np.where(logs, size, 1.0)
        error = MultivariateNormal(cov=sample.error.stack / slope[:, None] / slope[..., None])
        error.logs, error.offset = fit.logs, fit.offset
        read = np.where(logs, slope * np.exp((rows / slope - 1).clip(-20, 20)), rows) - fit.offset
        found = posteriors(fit, replace(sample, observed=read, error=error))
        size = np.sqrt(np.abs(size * (np.asarray(found.mean) + fit.offset)))
    return found


def _labelled(values: Floats, sample: JointSample) -> Table:
    return values if sample.index is None else pd.DataFrame(values, sample.index, [*sample.names])

"""Estimates with standard errors and intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Seed, chunks
from deconvstats._data.alignment import label_order
from deconvstats._data.checks import positive, whole
from deconvstats._progress import with_progress
from deconvstats.results.difference import Errors, Term, difference

MAX_RESAMPLES = 10_000_000
# Neighbouring points are so correlated that this many stand for any number.
_BAND_POINTS = 512


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """What an estimator knows of its error at some targets."""

    se: Floats
    #: Maps a critical value, such as 1.96, to the lower and upper limits.
    limits: Callable[[float], tuple[Floats, Floats]]
    #: The covariance matrix of the estimates at the targets with these positions.
    covariance: Callable[[np.ndarray], Floats]
    #: What ties these estimates to others of the same fit, so that they can be subtracted.
    errors: tuple[Errors, ...] = ()


@dataclass(frozen=True, eq=False)
class Prediction:
    """Estimates, with their standard errors and intervals.

    ``a - b`` is a `Prediction` too. Within one fit, its `given` and `among` included, it allows for
    the errors that the two share. Different fits are taken as independent.

    Attributes
    ----------
    predicted_mean, se_mean : ndarray
        The estimates and their standard errors.
    """

    predicted_mean: Floats
    _uncertainty: Uncertainty = field(repr=False)
    #: The positions of the targets that `_uncertainty` covers, in its order. The rest are exact.
    _uncertain: np.ndarray = field(repr=False)
    _index: "pd.Index[Any] | None" = field(repr=False)

    @cached_property
    def se_mean(self) -> Floats:
        se = self.predicted_mean * 0.0
        se[self._uncertain] = self._uncertainty.se
        return se

    def __sub__(self, other: "Prediction") -> "Prediction":
        if not isinstance(other, Prediction):
            return NotImplemented
        sizes = len(self.predicted_mean), len(other.predicted_mean)
        if sizes[0] != sizes[1] and 1 not in sizes:
            raise ValueError(
                f"The predictions have {sizes[0]} and {sizes[1]} rows. Ask both the same "
                "questions, or one of them a single question."
            )
        first, second = np.broadcast_arrays(*(np.arange(size) for size in sizes))
        labels = [i for i in (self._index, other._index) if i is not None and len(i) == len(first)]
        if len(labels) == 2 and (order := label_order(labels[1], labels[0])) is not None:
            second = order
        estimate = self.predicted_mean[first] - other.predicted_mean[second]
        rows = np.flatnonzero(np.isfinite(estimate))
        se, limits, errors = difference(self._term(first[rows]), other._term(second[rows]))

        def covariance(rows: np.ndarray) -> Floats:
            columns = np.hstack([each.deviations(rows) for each in errors if each.set_limits])
            return (columns @ columns.T).real

        uncertainty = Uncertainty(se, limits, covariance, errors)
        return Prediction(estimate, uncertainty, rows, labels[0] if labels else None)

    def _term(self, targets: np.ndarray) -> Term:
        if not self._uncertainty.errors:
            raise TypeError("These predictions cannot be subtracted: their covariance is unknown.")
        place = np.full(len(self.predicted_mean), -1)
        place[self._uncertain] = np.arange(len(self._uncertain))
        errors = self._uncertainty.errors
        return Term(
            self.predicted_mean, self.se_mean, self._limits, errors, targets, place[targets]
        )

    def conf_int(
        self, alpha: float = 0.05, simultaneous: bool = False, resamples: int = 1000, rng: Seed = 0
    ) -> Floats:
        """Confidence intervals.

        Parameters
        ----------
        alpha : float
            One minus the confidence level.
        simultaneous : bool
            Cover all the estimates at once, rather than each on its own.
        resamples : int
            The size of the multiplier bootstrap, for simultaneous intervals.
        rng : int or numpy.random.Generator
            Its source of randomness. The default is a fixed seed.

        Returns
        -------
        ndarray
            The lower and the upper limit, one row per estimate.
        """
        critical = -NormalDist().inv_cdf(positive(alpha, "alpha", below=1) / 2)
        resamples = whole(resamples, "resamples", 20, MAX_RESAMPLES)
        count = len(self._uncertain)
        if simultaneous and count > 1:
            if alpha * resamples < 1:
                needed = math.ceil(1 / alpha)
                raise ValueError(f"alpha={alpha:g} needs resamples of at least {needed:,}.")
            chosen = np.linspace(0, count - 1, min(count, _BAND_POINTS)).round().astype(np.intp)
            largest = _largest_deviations(self._uncertainty.covariance(chosen), resamples, rng)
            critical = max(critical, float(np.quantile(largest, 1 - alpha)))
        return self._limits(critical)

    def _limits(self, critical: float) -> Floats:
        limits = np.column_stack([self.predicted_mean] * 2)
        # An interval is centred on a bias-corrected value, and widened to hold the estimate.
        lower, upper = self._uncertainty.limits(critical)
        limits[self._uncertain, 0] = np.minimum(lower, limits[self._uncertain, 0])
        limits[self._uncertain, 1] = np.maximum(upper, limits[self._uncertain, 1])
        return limits

    def summary_frame(
        self, alpha: float = 0.05, simultaneous: bool = False, resamples: int = 1000, rng: Seed = 0
    ) -> pd.DataFrame:
        """The estimates, their standard errors and their intervals.

        Parameters
        ----------
        alpha, simultaneous, resamples, rng
            As for `conf_int`.

        Returns
        -------
        DataFrame
            The columns mean, mean_se, mean_ci_lower and mean_ci_upper.
        """
        lower, upper = self.conf_int(alpha, simultaneous, resamples, rng).T
        columns = {"mean": self.predicted_mean, "mean_se": self.se_mean}
        return pd.DataFrame(columns | {"mean_ci_lower": lower, "mean_ci_upper": upper}, self._index)


def _largest_deviations(covariance: Floats, resamples: int, rng: Seed) -> Floats:
    """Draws of the largest standardised error, as a bootstrap with normal multipliers gives."""
    from scipy.linalg.lapack import dpstrf

    sd = np.sqrt(np.maximum(np.diag(covariance), 0.0))
    varies = sd > 1e-6 * sd.max()
    if not varies.any():
        return np.zeros(1)
    correlation = covariance[np.ix_(varies, varies)] / np.outer(sd[varies], sd[varies])
    # A smooth curve has few degrees of freedom, which pivoted Cholesky finds. Pivoting on the
    # earliest of equal candidates keeps the draws the same under a change of units.
    tie_break = 1 - 1e-6 * np.arange(len(correlation))
    factor, _, rank, _ = dpstrf(correlation * np.outer(tie_break, tie_break), tol=1e-3)
    factor = np.triu(factor[:rank])
    generator, largest = np.random.default_rng(rng), np.empty(resamples)
    for part in with_progress(list(chunks(resamples, 64)), "Resampling"):
        draws = generator.standard_normal((part.stop - part.start, rank)) @ factor
        largest[part] = np.abs(draws).max(axis=1)
    return largest


def score_limits(
    centre: Floats, se: Floats, growth: Floats, critical: float
) -> tuple[Floats, Floats]:
    """centre +- critical * se, extended to Wilson's limit on the side where the variance grows.

    `growth` is that rise per unit of the true value. It keeps an interval from collapsing where
    there happen to be no data.
    """
    shift = critical**2 * growth / 2
    half_width = np.hypot(critical * se, shift)
    lower = np.minimum(shift - half_width, -critical * se)
    return centre + lower, centre + np.maximum(shift + half_width, critical * se)

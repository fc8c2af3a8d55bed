"""Counts, whose X is a rate or a probability."""

import math

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats
from deconvstats._wording import say
from deconvstats.errors.count_base import Counts, refuse_rows

# From here, Stirling's series is good to 1e-11, and better than a difference of large terms.
_STIRLING = 1000.0


class Poisson(Counts, saved_as="Poisson"):
    """Counts of events, with mean `exposure` times X. So X is the rate. For `DeconvMLE`.

    Parameters
    ----------
    exposure : float, array-like or str
        The time, population or expected count: a number, one per observation, or a column name for
        `from_formula`. A row with none says nothing, and its posterior is the population's.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> years = rng.uniform(1, 5, 2000)
    >>> claims = rng.poisson(years * rng.gamma(4, 0.5, 2000))
    >>> res = ds.DeconvMLE(claims, ds.Poisson(exposure=years)).fit()
    >>> res.quantile([0.1, 0.9]).round()
    array([1., 3.])
    """

    keyword, _meaning = "exposure", "the rate of events per unit of exposure"
    limits = (0.0, math.inf)

    def __init__(self, exposure: ArrayLike | str = 1) -> None:
        super().__init__(exposure)

    def unit_variance(self, x: Floats) -> Floats:
        return np.asarray(x)

    def pdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        return np.exp(_log_poisson(w, x, sd**-2.0))

    def at_most(self, count: Floats, x: Floats, size: float | Floats) -> Floats:
        from scipy.special import gammaincc

        return np.where(count < 0, 0.0, gammaincc(count.clip(0) + 1, x * size))

    def integral(self, count: Floats, x: Floats, size: float | Floats) -> Floats:
        following = self.at_most(count + 1, x, size)
        return x * self.at_most(count, x, size) - (count + 1) / size * following

    def _check_sizes(self, counts: Floats) -> None:
        refuse_rows(
            (counts > 0) & (self.size == 0),
            counts,
            "A count must be 0 where the exposure is 0",
            f"Correct that exposure, or set it to {say('NaN')} and pass "
            + say("missing='drop'")
            + ".",
        )


class Binomial(Counts, saved_as="Binomial"):
    """Counts of successes in `trials`, each with probability X. For `DeconvMLE`.

    Parameters
    ----------
    trials : int, array-like or str
        A whole number, one per observation, or a column name for `from_formula`. A row with none
        says nothing, and its posterior is the population's.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> hits = rng.binomial(20, rng.beta(6, 14, 2000))
    >>> res = ds.DeconvMLE(hits, ds.Binomial(trials=20)).fit()
    >>> res.quantile([0.1, 0.9]).round(1)
    array([0.2, 0.4])
    """

    keyword, _meaning = "trials", "the probability of success in one trial"
    limits = (0.0, 1.0)

    def __init__(self, trials: ArrayLike | str) -> None:
        super().__init__(trials)

    def unit_variance(self, x: Floats) -> Floats:
        return x * (1 - x)

    def usual_size(self, mean: Floats) -> Floats:
        return np.rint(mean)

    def pdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        # Successes and failures are two Poisson counts, given their sum.
        size, one = sd**-2.0, np.ones(())
        both = _log_poisson(w, x, size) + _log_poisson(1 - w, 1 - x, size)
        return np.exp(both - _log_poisson(one, one, size))

    def at_most(self, count: Floats, x: Floats, size: float | Floats) -> Floats:
        from scipy.special import betainc

        inside = np.clip(count, 0, size - 1)
        below = 1 - betainc(inside + 1, size - inside, x)
        return np.where(count == inside, below, count > inside)

    def integral(self, count: Floats, x: Floats, size: float | Floats) -> Floats:
        following = self.at_most(count + 1, x, size + 1)
        return x * self.at_most(count, x, size) - (count + 1) / (size + 1) * following

    def _check_sizes(self, counts: Floats) -> None:
        refuse_rows(
            counts > np.asarray(self.size),
            counts,
            "There cannot be more successes than trials",
            "Pass the successes as the counts, and successes plus failures as trials.",
        )


def _log_poisson(w: Floats, x: Floats, size: float | Floats) -> Floats:
    """The log probability of the count w * size, as that at x = w less half the deviance."""
    from scipy.special import gammaln, kl_div, xlogy

    count = w * size
    large = np.maximum(count, _STIRLING)
    peak = np.where(
        count < _STIRLING,
        xlogy(count, count) - count - gammaln(count + 1),
        -np.log(2 * np.pi * large) / 2 - 1 / (12 * large),
    )
    return np.asarray(peak - size * kl_div(w, x))

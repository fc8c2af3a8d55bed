"""How often subjects with gains and losses are active, by their long-run mean.

That mean is a subject's chance of an active day times the level of such days. The pair's
distribution is fitted on a grid, and only the chances at each product are kept.
"""

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.patterns import Patterns, mid_ranks, mode

#: The grid: this many chances, by this many levels.
_CHANCES, _LEVELS = 30, 80
#: EM starts from independence. These few steps find a relation, but do not fit the noise.
_STEPS = 40
#: The products at which the chances are kept, as their quantiles, and how far around each counts.
_RANKS, _AROUND = even(0.0, 1.0, 41), 0.025
#: The subjects at each product form this many equal kinds.
_KINDS = 6
#: Chances stay this share of their mean's distance from zero and one.
_MARGIN = 0.01
#: The levels have at least this share of the variance of the active days' means.
_LEAST_SIGNAL = 0.02
#: Means and sds: the log odds of the mean chance and of never being active; the beta's log size.
_PRIOR = np.array([[0.0, -3.0, 1.5], [2.0, 2.0, 2.0]])


def chances_by_mean(table: Floats, weights: Floats, active: ReadingLaw) -> tuple[Floats, Floats]:
    """Increasing values of X, and kinds by those: the chance of an active day."""
    from scipy.stats import binom

    patterns = Patterns.of(table, np.abs(table) > 0, weights)
    (chances, never), levels = beta_chances(patterns), _levels(patterns, active)
    by_level = patterns.chances(active, levels)
    days, count = patterns.used[:, None], patterns.count[:, None]
    by_chance = np.asarray(binom.pmf(days, count, chances)) + 1e-100
    mass = np.ones((_CHANCES, _LEVELS))
    for _ in range(_STEPS):
        likelihood = np.vecdot(by_chance @ mass / mass.sum(), by_level)
        likelihood += never / (1 - never) * (patterns.used == 0)
        mass *= (by_chance.T * (patterns.weights / likelihood)) @ by_level
        mass /= mass.sum()
    x, kinds = _by_product(chances, levels, mass)
    # Only those who are never active have an X of exactly zero.
    places = np.union1d(x, np.array([-1, 0, 1]) * 1e-12 * np.abs(x).max())
    return places, np.array([np.where(places, np.interp(places, x, p), 1e-12) for p in kinds])


def beta_chances(patterns: Patterns) -> tuple[Floats, float]:
    """Even quantiles of the chances' beta distribution, and the share who are never active."""
    from scipy.special import betaincinv, expit
    from scipy.stats import betabinom

    def parts(theta: Floats) -> tuple[float, float, float]:
        (mean, never), size = expit(theta[:2].clip(-15, 15)), np.exp(theta[2].clip(-5.0, 10.0))
        return mean * size, (1 - mean) * size, never

    def llf(theta: Floats) -> float:
        (a, b, never), days = parts(theta), patterns.used
        chance = (1 - never) * betabinom.pmf(days, patterns.count, a, b) + never * (days == 0)
        return float(patterns.weights @ np.log(chance + 1e-300))

    a, b, never = parts(mode(llf, _PRIOR))
    found = betaincinv(a, b, (np.arange(_CHANCES) + 0.5) / _CHANCES)
    return found.clip(_MARGIN * a / (a + b), 1 - _MARGIN * b / (a + b)), never


def _levels(patterns: Patterns, active: ReadingLaw) -> Floats:
    """Even quantiles of the active days' means, drawn in to the levels' own variance."""
    days = patterns.used[patterns.which]
    means, days = patterns.means[days > 0], days[days > 0]
    noise = np.mean(active.sd(means) ** 2 / days) / (means.var() or np.inf)
    marks = np.quantile(means, (np.arange(_LEVELS) + 0.5) / _LEVELS)
    return np.asarray(means.mean() + (marks - means.mean()) * max(1 - noise, _LEAST_SIGNAL) ** 0.5)


def _by_product(chances: Floats, levels: Floats, mass: Floats) -> tuple[Floats, Floats]:
    products = np.outer(chances, levels)
    apart = (mid_ranks(products, mass) - _RANKS[:, None, None]) / _AROUND
    near = mass * (np.exp(-(apart**2) / 2) + 1e-12)
    near /= near.sum(axis=(1, 2), keepdims=True)
    # A kind's chance is the geometric mean of its slice.
    kinds = []
    for shares in near.sum(axis=2):
        below, sums = (np.append(0.0, x.cumsum()) for x in (shares, shares * np.log(chances)))
        kinds.append(np.exp(_KINDS * np.diff(np.interp(even(0.0, 1.0, _KINDS + 1), below, sums))))
    return np.maximum.accumulate((near * products).sum(axis=(1, 2))), np.transpose(kinds)

"""Pairs of variables as they are really recorded, against their truth and against naive answers."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

import deconvstats as ds
from deconvstats._arrays import Floats

#: The boxes are the upper quadrants past these pairs of the true quantiles.
LEVELS = np.array([(0.4, 0.4), (0.6, 0.6), (0.8, 0.8), (0.4, 0.8), (0.8, 0.4)])
Rng = np.random.Generator


def _normal(rng: Rng, shape: tuple[int, ...], corr: float) -> Floats:
    return rng.multivariate_normal([0, 0], [[1, corr], [corr, 1]], shape, method="cholesky")


def _clayton(rng: Rng, n: int) -> Floats:
    frailty = rng.gamma(0.5, size=(n, 1))
    return np.asarray(special.ndtri((1 + rng.exponential(size=(n, 2)) / frailty) ** -0.5))


def _folded(rng: Rng, n: int) -> Floats:
    """The second rises with the first's distance from its middle."""
    z = _normal(rng, (n,), 0.8)
    side = rng.choice([-1, 1], n)
    return np.column_stack([side * special.ndtri(0.5 + special.ndtr(z[:, 0]) / 2), z[:, 1]])


#: Each gives pairs of standard normal scores.
COPULAS: dict[str, Callable[[Rng, int], Floats]] = {
    "normal": lambda rng, n: _normal(rng, (n,), 0.6),
    "close": lambda rng, n: _normal(rng, (n,), 0.9),
    "none": lambda rng, n: _normal(rng, (n,), 0.0),
    "lower tail": _clayton,
    "folded": _folded,
}


class Kind(NamedTuple):
    #: From scores to true values.
    truth: Callable[[Floats], Floats]
    #: From those, and two normal errors of each reading, to what is recorded.
    read: Callable[[Floats, Floats, Floats], Floats]
    #: From single readings to their sds, if those are known. Otherwise readings are repeated.
    sd: Callable[[Floats], Floats] | None = None


def _amount(z: Floats) -> Floats:
    return np.exp(1.2 + 0.9 * z)


def _level(z: Floats) -> Floats:
    return 10 + 3 * z


def _times(x: Floats, e: Floats, _: Floats) -> Floats:
    return x * np.exp(e / 2 - 1 / 8)


def _episodes(x: Floats, e: Floats, u: Floats) -> Floats:
    chance = -np.expm1(-x / 4)
    return np.asarray(_times(x, e, u) * (special.ndtr(-u) < chance) / chance)


def _counts(x: Floats, e: Floats, u: Floats) -> Floats:
    return np.asarray(stats.poisson.ppf(special.ndtr(u), _times(x, e, u)))


def _visits(x: Floats, e: Floats, u: Floats) -> Floats:
    """A count, and what its events cost, so that the two are zero together."""
    count = stats.poisson.ppf(special.ndtr(u[..., 1]), x[..., 1])
    return np.stack([_times(x, e, u)[..., 0] * count / x[..., 1], count], axis=-1)


KINDS = {
    "A factor": Kind(_amount, _times),
    "Days of zero": Kind(_amount, _episodes),
    "Subjects of zero": Kind(lambda z: _amount(z) * (z > -0.5), _times),
    "Counts": Kind(lambda z: _amount(z) / 2, _counts),
    "Visits and their cost": Kind(lambda z: _amount(z) * [40, 0.6], _visits),
    "Sums of amounts": Kind(
        lambda z: np.exp(0.4 + 0.6 * z),
        lambda x, e, u: stats.poisson.ppf(special.ndtr(u), x) * _times(1 + 0 * x, e, u),
    ),
    "Yes or no": Kind(special.ndtr, lambda x, e, _: np.where(special.ndtr(e) < x, 1.0, 0.0)),
    "Titres": Kind(
        lambda z: 20 * _amount(z),
        lambda x, e, u: 10 * 2 ** np.round(np.log2(_times(x, e, u) / 10) - 0.029),
    ),
    "A floor, repeated": Kind(_level, lambda x, e, _: np.maximum(x + 2.5 * e, 8)),
    "Long tails, repeated": Kind(_level, lambda x, e, u: x + 1.3 * e * np.exp(0.7 * u)),
    "A floor": Kind(_level, lambda x, e, _: np.maximum(x + 1.8 * e, 8), lambda w: 0 * w + 1.8),
    "Ratings": Kind(
        lambda z: 3 + z, lambda x, e, _: np.round(x + 0.6 * e).clip(1, 5), lambda w: 0 * w + 0.6
    ),
    "Sds from the readings": Kind(
        _amount, lambda x, e, _: x * (1 + 0.25 * e), lambda w: abs(w) / 4
    ),
}


def sample(
    kind: str, copula: str, n: int, seed: int, corr: float = 0.0, readings: int = 3
) -> tuple[Floats, Floats, ds.DeconvJoint]:
    """The true values, the naive ones, and the model. `corr` is that of an occasion's errors."""
    rng = np.random.default_rng([seed, *kind.encode(), *copula.encode()])
    truth, read, sd = KINDS[kind]
    x = truth(COPULAS[copula](rng, n))
    w = read(x[:, None], *_normal(rng, (2, n, 1 if sd else readings), corr))
    if sd is None:
        return x, w.mean(axis=1), ds.DeconvJoint.from_replicates([w[..., 0], w[..., 1]])
    sds = sd(w[:, 0])
    cov = sds[:, None] * sds[..., None] * np.array([[1, corr], [corr, 1]])
    return x, w[:, 0], ds.DeconvJoint(w[:, 0], ds.MultivariateNormal(cov=cov))


def answers(x: Floats, corners: Floats) -> Floats:
    """The boxes' shares, and then the correlation."""
    return np.append((x[:, None] > corners).all(axis=2).mean(axis=0), stats.pearsonr(*x.T)[0])


def corners_of(x: Floats) -> Floats:
    return np.column_stack([np.quantile(x[:, k], LEVELS[:, k]) for k in range(2)])


@cache
def population(kind: str, copula: str) -> tuple[Floats, Floats]:
    """The boxes' corners, and the true answers."""
    x = KINDS[kind].truth(COPULAS[copula](np.random.default_rng(0), 1_000_000))
    return corners_of(x), answers(x, corners_of(x))


def scored(kind: str, copula: str, n: int, seed: int) -> pd.DataFrame:
    """Seeds take turns at two or three readings, and at independent or correlated errors."""
    corners, truth = population(kind, copula)
    _, naive, model = sample(kind, copula, n, seed, 0.5 * (seed % 2), 2 + seed // 2 % 2)
    res = model.fit()
    found = pd.concat([res.get_prob(corners).summary_frame(), res.get_corr().summary_frame()])
    ours, _, low, high = found.to_numpy().T
    columns = {"ours": ours - truth, "naive": answers(naive, corners) - truth, "width": high - low}
    columns |= {"covered": (low <= truth) & (truth <= high)}
    return pd.DataFrame(columns).assign(
        kind=kind, copula=copula, seed=seed, answer=["share"] * len(corners) + ["correlation"]
    )


def table(scores: pd.DataFrame, by: str = "kind") -> pd.DataFrame:
    """Root mean squared errors, and the intervals' mean width and coverage."""
    squared = scores.assign(ours=scores["ours"] ** 2, naive=scores["naive"] ** 2)
    means = squared.groupby([by, "answer"], sort=False)[
        ["ours", "naive", "width", "covered"]
    ].mean()
    means[["ours", "naive"]] **= 0.5
    return pd.concat({k: means.xs(k, level=1) for k in ("share", "correlation")}, axis=1)

"""Samples from the eight densities of Achilleos and Delaigle's simulation study.

References
----------
.. [1] Achilleos, A. and Delaigle, A. (2012). Local bandwidth selectors for deconvolution kernel
   density estimation. Statistics and Computing 22, 563-577.

Examples
--------
>>> data = ds.simulate.sample("bimodal", n=250, error="laplace", nsr=0.25, rng=1)
>>> res = ds.DeconvKDE(data.w, data.error).fit()
>>> grid = data.density.grid()
>>> bool(np.mean((res.evaluate(grid) - data.density.pdf(grid)) ** 2) < 0.01)
True
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

from deconvstats._arrays import Floats, Seed
from deconvstats._data.checks import look_up, positive, whole
from deconvstats._data.requests import checked_shape
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.families import Laplace, Normal

__all__ = ["DENSITIES", "Density", "Simulation", "density", "sample"]


@dataclass(frozen=True, eq=False)
class Density:
    """A mixture distribution.

    Parameters
    ----------
    name : str
        What it is called.
    components : tuple
        Pairs of a weight and a frozen scipy.stats distribution.
    """

    name: str
    components: tuple[tuple[float, Any], ...]

    def pdf(self, x: ArrayLike) -> Floats:
        """The density.

        Parameters
        ----------
        x : array-like
            Points.

        Returns
        -------
        ndarray
            Shaped like `x`.
        """
        return np.asarray(sum(weight * part.pdf(x) for weight, part in self.components))

    def cdf(self, x: ArrayLike) -> Floats:
        """The distribution function.

        Parameters
        ----------
        x : array-like
            Points.

        Returns
        -------
        ndarray
            P(X <= x), shaped like `x`.
        """
        return np.asarray(sum(weight * part.cdf(x) for weight, part in self.components))

    def quantile(self, q: float) -> float:
        """A quantile.

        Parameters
        ----------
        q : float
            A probability, between 0 and 1.

        Returns
        -------
        float
            Where the distribution function reaches `q`.
        """
        ends = [part.ppf(q) for _, part in self.components]
        return float(
            optimize.brentq(lambda x: float(self.cdf(x)) - q, min(ends) - 1, max(ends) + 1)
        )

    @cached_property
    def mean(self) -> float:
        """The mean."""
        return float(sum(weight * part.mean() for weight, part in self.components))

    @cached_property
    def variance(self) -> float:
        """The variance."""
        return float(sum(w * (p.var() + (p.mean() - self.mean) ** 2) for w, p in self.components))

    def grid(self, size: int = 80) -> Floats:
        """Even points from the 0.001 to the 0.999 quantile.

        Parameters
        ----------
        size : int
            The number of points.

        Returns
        -------
        ndarray
            The points, in increasing order.
        """
        return np.linspace(*self._extent, size)

    @cached_property
    def _extent(self) -> tuple[float, float]:
        return self.quantile(0.001), self.quantile(0.999)

    def rvs(self, size: int, rng: Seed = None) -> Floats:
        """Random draws.

        Parameters
        ----------
        size : int
            The number of draws.
        rng : int or numpy.random.Generator, optional
            The source of randomness.

        Returns
        -------
        ndarray
            The draws.
        """
        generator, shape = np.random.default_rng(rng), checked_shape(size)
        which = generator.choice(len(self.components), shape, p=[w for w, _ in self.components])
        draws = np.empty(shape)
        for number, (_, part) in enumerate(self.components):
            draws[which == number] = part.rvs(np.sum(which == number), random_state=generator)
        return draws


def _normal(mean: float, variance: float) -> Any:
    return stats.norm(mean, math.sqrt(variance))


_COMB = tuple(
    (2 ** (5 - k) / 63, _normal((65 - 96 / 2**k) / 21, (32 / 63 / 2**k) ** 2)) for k in range(6)
)
_COMPONENTS = {
    "comb": _COMB,
    "gammas-normal": ((0.3, stats.gamma(10)), (0.4, _normal(40, 25)), (0.3, stats.gamma(70))),
    "three-normals": (
        (0.5, _normal(0, 0.25)),
        (0.3, _normal(1.5, 0.01)),
        (0.2, _normal(-1, 0.025)),
    ),
    "beta-normals": ((0.35, stats.beta(2, 2)), (0.3, _normal(4, 0.25**2)), (0.35, _normal(-3, 1))),
    "gamma-mixture": ((0.4, stats.gamma(5)), (0.6, stats.gamma(13))),
    "kurtotic": ((2 / 3, _normal(0, 1)), (1 / 3, _normal(0, 0.1**2))),
    "bimodal": ((0.5, _normal(-3, 1)), (0.5, _normal(2, 1))),
    "normal": ((1.0, _normal(0, 1)),),
}
#: By name, in Achilleos and Delaigle's order.
DENSITIES = {name: Density(name, components) for name, components in _COMPONENTS.items()}


def density(which: int | str | Density) -> Density:
    """One of the eight densities.

    Parameters
    ----------
    which : int, str or Density
        Its number in Achilleos and Delaigle (2012), from 1 to 8, or its name in `DENSITIES`.

    Returns
    -------
    Density
        The distribution.
    """
    if isinstance(which, Density):
        return which
    if isinstance(which, str):
        return look_up(which, "density", DENSITIES)
    return list(DENSITIES.values())[whole(which, "density", 1, len(DENSITIES)) - 1]


@dataclass(frozen=True, eq=False)
class Simulation:
    """A sample whose truth is known.

    Parameters
    ----------
    w, x : ndarray
        The observations, and their true values.
    error : ErrorModel
        The distribution of ``w - x``.
    density : Density
        The distribution of `x`.
    """

    w: Floats
    x: Floats
    error: ErrorModel
    density: Density


def sample(
    which: int | str | Density, n: int, error: str = "normal", nsr: float = 0.1, rng: Seed = None
) -> Simulation:
    """Draw W = X + U.

    Parameters
    ----------
    which : int, str or Density
        The density of X, as for `density`.
    n : int
        The number of observations.
    error : {"normal", "laplace"}
        The family of U.
    nsr : float
        The noise-to-signal ratio var(U) / var(X).
    rng : int or numpy.random.Generator, optional
        The source of randomness.

    Returns
    -------
    Simulation
        The observations, with the truth behind them.
    """
    truth, generator = density(which), np.random.default_rng(rng)
    families: dict[str, type[Normal | Laplace]] = {"normal": Normal, "laplace": Laplace}
    model = look_up(error, "error", families)(sd=math.sqrt(positive(nsr, "nsr") * truth.variance))
    x = truth.rvs(whole(n, "n", 1, 100_000_000), generator)
    return Simulation(x + model.rvs(len(x), generator), x, model, truth)

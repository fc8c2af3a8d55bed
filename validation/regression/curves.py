"""Simulated regression problems. No constant of the estimator is tuned on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

import deconvstats as ds
from deconvstats._arrays import Floats, Function

FAMILIES = {"normal": ds.Normal, "laplace": ds.Laplace}


@dataclass(frozen=True)
class Data:
    y: Floats
    w: Floats
    family: str
    sd: float

    def model(self) -> ds.DeconvReg:
        return ds.DeconvReg(self.y, self.w, FAMILIES[self.family](sd=self.sd))


@dataclass(frozen=True)
class Curve:
    mean: Function
    #: A frozen scipy distribution.
    x: Any
    #: The sd of the response's normal noise, or None for a binary response.
    noise: float | None
    #: var(U) / var(X).
    ratio: float
    seed: int

    def sample(self, family: str, index: int, n: int = 250) -> Data:
        rng = np.random.default_rng([self.seed, list(FAMILIES).index(family), index, n])
        x, sd = self.x.ppf(rng.random(n)), float(np.sqrt(self.ratio * self.x.var()))
        w, mean = x + FAMILIES[family](sd=sd).rvs(n, rng), self.mean(x)
        if self.noise is None:
            return Data((rng.random(n) < mean).astype(float), w, family, sd)
        return Data(mean + rng.normal(0, self.noise, n), w, family, sd)

    @property
    def grid(self) -> Floats:
        """Even points over the central 90% of X."""
        return np.linspace(self.x.ppf(0.05), self.x.ppf(0.95), 101)

    def ise(self, estimate: Floats) -> float:
        """The integrated squared error over `grid`. It is infinite if any value is missing."""
        error = np.mean((estimate - self.mean(self.grid)) ** 2) * np.ptp(self.grid)
        return float(np.inf if np.isnan(error) else error)


def _damped(x: Floats) -> Floats:
    return np.asarray(np.sin(np.pi * x / 2) / (1 + 2 * x**2 * (np.sign(x) + 1)))


CURVES = {
    "damped": Curve(_damped, stats.norm(), 0.15, 0.2, 7101),
    "parabola": Curve(lambda x: x**2 / 2 - x / 2, stats.norm(), 0.4, 0.25, 7102),
    "wave": Curve(lambda x: np.cos(2 * x), stats.uniform(-2, 4), 0.3, 0.1, 7103),
    "binary": Curve(lambda x: special.expit(2 * x - 0.5), stats.norm(), None, 0.25, 7104),
    "saturating": Curve(lambda x: 3 * x / (2 + x), stats.gamma(4), 0.2, 0.2, 7105),
    "bump": Curve(
        lambda x: x / 2 + 1.5 * np.exp(-2 * x**2), stats.beta(3, 3, -3, 6), 0.3, 0.15, 7106
    ),
}

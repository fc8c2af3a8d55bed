"""A seeded generator of data that are hard on an estimator."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import deconvstats as ds
from deconvstats._arrays import Floats

Generator = np.random.Generator

# Each has features about one unit wide, so that the noise ratio means the same throughout.
SHAPES: dict[str, Callable[[Generator, int], Any]] = {
    "normal": lambda rng, n: rng.normal(size=n),
    "uniform": lambda rng, n: rng.uniform(-2, 2, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "very skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "clusters": lambda rng, n: (
        rng.normal(size=n) + 10 ** rng.uniform(1, 9) * rng.integers(rng.integers(2, 6), size=n)
    ),
    "small far cluster": lambda rng, n: rng.normal(size=n) + 1e5 * (rng.random(n) < 0.08),
    "few values": lambda rng, n: rng.integers(rng.integers(2, 6), size=n) * 2.0,
    "mostly zero": lambda rng, n: rng.gamma(3, size=n) * (rng.random(n) < rng.uniform(0.02, 0.6)),
}
_SIZES = [3, 4, 5, 8, 15, 40, 100, 400, 2000, 25_000]
_SIZE_ODDS = np.array([3, 3, 3, 3, 4, 5, 6, 5, 2, 0.5])
_ERRORS = ["normal", "laplace", "per row", "six orders", "skewed", "pure errors", "replicates"]


@dataclass(frozen=True)
class Awkward:
    description: str
    x: Floats
    w: Floats
    weights: Floats | None
    #: Makes a model from its class, any leading arguments that the class needs, and options.
    model: Callable[..., Any]
    #: What the data were made from: three readings of each row, some missing, and their error.
    readings: Floats = field(default_factory=lambda: np.empty((3, 0)))
    error: ds.ErrorModel = field(default_factory=lambda: ds.Normal(sd=0))
    unit: float = 1.0
    origin: float = 0.0
    seed: int = 0
    #: Makes a model of other data from its class and all its arguments.
    built: Callable[..., Any] = operator.call

    def generator(self, purpose: str) -> Generator:
        return np.random.default_rng([self.seed, *purpose.encode()])


def awkward(seed: int) -> Awkward:
    rng = np.random.default_rng([2718, seed])
    n = int(rng.choice(_SIZES, p=_SIZE_ODDS / _SIZE_ODDS.sum()))
    shape, kind = str(rng.choice(list(SHAPES))), str(rng.choice(_ERRORS))
    unit = 10 ** rng.uniform(-9, 9) if rng.random() < 0.5 else 1.0
    origin = unit * 10 ** rng.uniform(0, 9) * (rng.random() < 0.2)
    noise = float(rng.choice([0, 1e-8, 1e-3, 0.1, 0.3, 0.3, 0.5, 0.5, 1, 3, 30]))
    x = SHAPES[shape](rng, n) * unit + origin
    if wild := rng.random() < 0.15:
        x[0] = origin + unit * rng.choice([-1, 1]) * 10 ** rng.uniform(1, 14)

    sd: Any = unit * noise
    if kind == "per row":
        sd = sd * rng.uniform(0, 2, n) * (rng.random(n) < 0.9)
    elif kind == "six orders":
        sd = sd * 10 ** rng.uniform(-3, 3, n)
    error: ds.ErrorModel = ds.Laplace(sd=sd) if rng.random() < 0.5 else ds.Normal(sd=sd)
    if kind in ("normal", "laplace"):
        error = ds.Normal(sd=sd) if kind == "normal" else ds.Laplace(sd=sd)
    elif kind == "skewed" and noise:
        error = ds.CustomError(lambda t: np.exp(-1j * sd * t) / (1 - 1j * sd * t), sd=sd)
    readings = x + error.rvs((3, n), rng)
    if rounded := rng.random() < 0.2:
        step = unit * rng.choice([0.1, 1, 3])
        readings = np.round(readings / step) * step
    weights = None
    if rng.random() < 0.2:
        weights = rng.lognormal(0, rng.choice([0.5, 3]), n) * (rng.random(n) < 0.9)
    pure = error.rvs(int(rng.choice([10, 50, 1000])), rng) if kind == "pure errors" else None
    readings[1:][rng.random((2, n)) < 0.3] = np.nan

    def model(cls: Any, *response: Floats, **options: Any) -> Any:
        if kind == "replicates":
            return cls.from_replicates(readings.T, *response, weights=weights, **options)
        known = error if pure is None else ds.EmpiricalError(pure)
        return cls(*response, readings[0], known, weights=weights, **options)

    flags = {"wild value": wild, "rounded": rounded, "weighted": weights is not None}
    description = f"n={n}, {shape}, {kind}, noise {noise:g}, unit {unit:.0e}, origin {origin:.0e}"
    description += "".join(f", {name}" for name, on in flags.items() if on)
    w = np.nanmean(readings, axis=0) if kind == "replicates" else readings[0]
    return Awkward(description, x, w, weights, model, readings, error, unit, origin, seed)

"""Populations in which X depends on age and sex, and the ways in which it is read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

import deconvstats as ds

#: Skewed shapes, a milder and a stronger one. Constants were chosen on "tune" alone.
SHAPES: dict[str, tuple[Any, Any]] = {
    "tune": (stats.gamma(4), stats.gamma(2)),
    "report": (stats.lognorm(0.35), stats.weibull_min(1.3)),
}
FORMULA = "w ~ age + C(sex)"

#: Maps a probability, the age in sds from its mean, whether male, and the shapes to a value of X.
Quantile = Callable[[Any, Any, Any, tuple[Any, Any]], Any]
#: Maps a frame that has x to a model.
Reader = Callable[[pd.DataFrame, np.random.Generator], ds.DeconvMLE]


def _standard(shape: Any, p: Any) -> Any:
    return (shape.ppf(p) - shape.mean()) / shape.std()


def shifted(p: Any, age: Any, male: Any, shapes: tuple[Any, Any]) -> Any:
    return 0.5 * age + 0.4 * male + _standard(shapes[1], p)


def fanned(p: Any, age: Any, male: Any, shapes: tuple[Any, Any]) -> Any:
    return 0.5 * age + 0.4 * male + np.exp(0.15 * age - 0.2 * male) * _standard(shapes[0], p)


def reshaped(p: Any, age: Any, male: Any, shapes: tuple[Any, Any]) -> Any:
    """Men's skew is the other way."""
    own = np.where(male, -_standard(shapes[0], 1 - p), _standard(shapes[1], p))
    return 0.5 * age + 0.4 * male + own


def arched(p: Any, age: Any, male: Any, shapes: tuple[Any, Any], by: float = 1.0) -> Any:
    """A curve and an interaction, which the formula lacks."""
    return shifted(p, age, male, shapes) + by * (np.cos(1.2 * age) - 0.4 * age * male)


def bent(p: Any, age: Any, male: Any, shapes: tuple[Any, Any]) -> Any:
    """So slightly that a test on 1,000 rows may miss it."""
    return arched(p, age, male, shapes, 0.15)


def scaled(p: Any, age: Any, male: Any, shapes: tuple[Any, Any]) -> Any:
    return 2 * np.exp(0.3 * age + 0.4 * male) * shapes[1].ppf(p) / shapes[1].mean()


def with_zeros(p: Any, age: Any, male: Any, shapes: tuple[Any, Any]) -> Any:
    return scaled(np.maximum(p - 0.15, 0) / 0.85, age, male, shapes)


def bounded(p: Any, age: Any, male: Any, shapes: tuple[Any, Any]) -> Any:
    return special.expit(-1 + 0.4 * age + 0.4 * male + 0.8 * _standard(shapes[0], p))


def normal(data: pd.DataFrame, rng: np.random.Generator, **options: Any) -> ds.DeconvMLE:
    data["w"] = data.x + rng.normal(0, 0.6, len(data))
    return ds.DeconvMLE.from_formula(FORMULA, data, ds.Normal(sd=0.6), **options)


def censored(data: pd.DataFrame, rng: np.random.Generator) -> ds.DeconvMLE:
    return normal(data, rng, censored=(-0.7, None))


def own_sds(data: pd.DataFrame, rng: np.random.Generator) -> ds.DeconvMLE:
    data["sd"] = rng.uniform(0.3, 1.2, len(data))
    data["w"] = rng.normal(data.x, data.sd)
    return ds.DeconvMLE.from_formula(FORMULA, data, ds.Normal(sd="sd"))


def replicates(data: pd.DataFrame, rng: np.random.Generator) -> ds.DeconvMLE:
    readings = data.x.to_numpy()[:, None] * rng.gamma(3, 1 / 3, (len(data), 3))
    return ds.DeconvMLE.from_replicates(readings, exog=data[["age", "sex"]])


def events(data: pd.DataFrame, rng: np.random.Generator) -> ds.DeconvMLE:
    data["years"] = rng.uniform(1, 4, len(data))
    data["w"] = rng.poisson(data.x * data.years)
    return ds.DeconvMLE.from_formula(FORMULA, data, ds.Poisson(exposure="years"))


def successes(data: pd.DataFrame, rng: np.random.Generator) -> ds.DeconvMLE:
    data["trials"] = rng.integers(10, 40, len(data))
    data["w"] = rng.binomial(data.trials, data.x)
    return ds.DeconvMLE.from_formula(FORMULA, data, ds.Binomial(trials="trials"))


def surveyed(data: pd.DataFrame, rng: np.random.Generator) -> ds.DeconvMLE:
    """Forty clusters, whose members are alike in age and in X, with unequal weights."""
    age, x = data.age.rank(pct=True), data.x.groupby(data.sex).rank(pct=True)
    order = np.argsort((age + x + rng.normal(0, 1.5, len(data))).to_numpy())
    clusters = order.reshape(-1, 40)[rng.choice(len(data) // 40, 40, replace=False)]
    data = data.iloc[clusters.ravel()].assign(
        cluster=np.arange(40).repeat(40), weight=rng.uniform(1, 4, 1600)
    )
    return normal(data, rng, clusters="cluster", weights="weight")


@dataclass(frozen=True)
class Scenario:
    quantile: Quantile
    reader: Reader
    rows: int
    #: The quantiles that are asked for.
    levels: tuple[float, ...] = field(default=(0.1, 0.5, 0.9))

    def model(self, shapes: tuple[Any, Any], rng: np.random.Generator) -> ds.DeconvMLE:
        age, male = rng.normal(size=self.rows), rng.permutation(self.rows) % 2
        x = self.quantile(rng.random(self.rows), age, male, shapes)
        sex = np.where(male, "m", "f")
        return self.reader(pd.DataFrame({"age": 50 + 10 * age, "sex": sex, "x": x}), rng)


SCENARIOS = {
    "15 studies": Scenario(shifted, own_sds, 15),
    "60 studies": Scenario(shifted, own_sds, 60),
    "shift": Scenario(shifted, normal, 500),
    "shift and spread": Scenario(fanned, normal, 1000),
    "shift and spread, large": Scenario(fanned, own_sds, 20_000),
    "shapes differ by sex": Scenario(reshaped, normal, 2000),
    "a wrong formula": Scenario(arched, normal, 2000),
    "a slightly wrong formula": Scenario(bent, normal, 1000),
    "a quarter censored": Scenario(shifted, censored, 1000, (0.3, 0.5, 0.9)),
    "skewed replicates with zeros": Scenario(with_zeros, replicates, 1000, (0.3, 0.5, 0.9)),
    "a survey of 40 clusters": Scenario(shifted, surveyed, 40_000),
    "Poisson counts": Scenario(scaled, events, 1000),
    "binomial counts": Scenario(bounded, successes, 1000),
}

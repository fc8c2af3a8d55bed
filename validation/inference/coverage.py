"""How often the default 95% intervals hold the truth, over the central 90% of X."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

import deconvstats as ds
from deconvstats.simulate import Density

LEVELS = np.linspace(0.05, 0.95, 19)
KINDS = [
    "Density",
    "Density, worst point",
    "Density band",
    "CDF",
    "CDF band",
    "Probability",
    "Quantile",
    "Quantile band",
]


@dataclass(frozen=True)
class Case:
    label: str
    truth: Density
    family: str = "laplace"
    n: int = 500
    #: How the error is known: "known", "per row", "replicates" or "pure errors".
    source: str = "known"
    bw: str = "pi"
    bounds: tuple[float, None] | None = None

    def model(self, kind: Any, seed: int) -> Any:
        rng = np.random.default_rng(seed)
        data = ds.simulate.sample(self.truth, self.n, self.family, 0.25, rng)
        if self.source == "replicates":
            noise = data.error.rvs((self.n, 2), rng) * 2**0.5
            return kind.from_replicates(data.x[:, None] + noise)
        if self.source == "pure errors":
            return kind(data.w, ds.EmpiricalError(data.error.rvs(100, rng)))
        if self.source == "per row":
            factor = rng.uniform(0.4, 1.5, self.n)
            return kind(data.x + (data.w - data.x) * factor, ds.Laplace(sd=data.error.sd * factor))
        return kind(data.w, data.error, bounds=self.bounds)


_PAPER = ds.simulate.DENSITIES
_GUMBEL = Density("gumbel", ((1.0, stats.gumbel_r()),))
_EXPONENTIAL = Density("exponential", ((1.0, stats.expon()),))
_SMOOTH = [_PAPER["normal"], _PAPER["bimodal"], _PAPER["gamma-mixture"], _GUMBEL]
CASES = [
    *(Case(truth.name, truth) for truth in _SMOOTH),
    *(Case(f"{truth.name}, normal error", truth, "normal") for truth in _SMOOTH),
    Case("bimodal, n = 100", _PAPER["bimodal"], n=100),
    Case("bimodal, n = 10,000", _PAPER["bimodal"], n=10_000),
    Case("bimodal, one sd per row", _PAPER["bimodal"], source="per row"),
    Case("bimodal, two replicates", _PAPER["bimodal"], source="replicates"),
    Case("bimodal, 100 pure errors", _PAPER["bimodal"], source="pure errors"),
    Case("bimodal, EBBSD1", _PAPER["bimodal"], bw="ebbsd1"),
    Case("exponential, with its bound", _EXPONENTIAL, bounds=(0, None)),
    *(Case(name, _PAPER[name]) for name in ("kurtotic", "three-normals", "comb")),
]


def coverage(case: Case, samples: int) -> list[float]:
    """One figure for each of `KINDS`."""
    x = np.array([case.truth.quantile(level) for level in LEVELS])
    pointwise, simultaneous = np.zeros((2, 4, len(x)))
    for seed in range(800_000, 800_000 + samples):
        density = case.model(ds.DeconvKDE, seed).fit(case.bw)
        cdf = case.model(ds.DeconvCDF, seed).fit()
        targets = [
            (density.get_prediction(x), case.truth.pdf(x)),
            (cdf.get_prediction(x), LEVELS),
            # From each point to the one five places on, and into the upper tail at the end.
            (cdf.get_prob(x, [*x[5:], *[np.inf] * 5]), np.minimum(0.25, 1 - LEVELS)),
            (cdf.get_quantile(LEVELS), x),
        ]
        for row, (prediction, truth) in enumerate(targets):
            lower, upper = prediction.conf_int().T
            pointwise[row] += (lower <= truth) & (truth <= upper)
            lower, upper = prediction.conf_int(simultaneous=True).T
            simultaneous[row] += np.all((lower <= truth) & (truth <= upper))
    each, band = pointwise.mean(axis=1), simultaneous[:, 0]
    counts = [each[0], pointwise[0].min(), band[0], each[1], band[1], each[2], each[3], band[3]]
    return [float(count / samples) for count in counts]

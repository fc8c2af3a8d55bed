"""Densities that are not normal mixtures, in two halves that were fixed before any fit.

The halves are paired row by row: two skewed, one heavy-tailed, two bounded, one kinked, one with
a jump at its mode, and two multimodal. Tune on DEVELOPMENT only.
"""

from typing import Any

from scipy import stats

from deconvstats.simulate import DENSITIES, Density


def _densities(parts: dict[str, Any]) -> list[Density]:
    return [Density(k, v if isinstance(v, tuple) else ((1.0, v),)) for k, v in parts.items()]


PAPER = list(DENSITIES.values())
DEVELOPMENT = _densities(
    {
        "lognormal": stats.lognorm(0.6),
        "Weibull": stats.weibull_min(1.7),
        "t(3)": stats.t(3),
        "beta(2, 2)": stats.beta(2, 2),
        "uniform": stats.uniform(),
        "Laplace": stats.laplace(),
        "exponential": stats.expon(),
        "two triangles": ((0.55, stats.triang(0.3, -3, 3.5)), (0.45, stats.triang(0.6, 0, 3))),
        "three logistics": (
            (0.3, stats.logistic(-4, 0.6)),
            (0.45, stats.logistic(0, 0.5)),
            (0.25, stats.logistic(4, 0.8)),
        ),
    }
)
HELD_OUT = _densities(
    {
        "inverse Gaussian": stats.invgauss(0.4),
        "Gumbel": stats.gumbel_l(),
        "noncentral t(4)": stats.nct(4, 1),
        "beta(2, 4)": stats.beta(2, 4),
        "truncated normal": stats.truncnorm(-1, 1.3),
        "triangle": stats.triang(0.25),
        "generalised Pareto": stats.genpareto(0.1),
        "Laplace and beta": ((0.5, stats.laplace(-2, 0.7)), (0.5, stats.beta(2, 3, 0, 4))),
        "three Gumbels": (
            (0.35, stats.gumbel_r(-4, 0.8)),
            (0.4, stats.gumbel_r(0, 0.7)),
            (0.25, stats.gumbel_r(4, 1)),
        ),
    }
)

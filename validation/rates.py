"""Rates and shares that come with textbook standard errors, against their truth.

python -m validation.rates [samples]
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special, stats

import deconvstats as ds
from deconvstats._arrays import Floats
from validation.shares import scored_shares

ROWS, FIRST_SEED = 1500, 5200
Rng = np.random.Generator
#: From each row's normal score and its size in typical sizes, to X, the rate and its sd.
Kind = Callable[[Rng, Floats, Floats], tuple[Floats, Floats, Floats]]


def _events(rng: Rng, score: Floats, exposure: Floats) -> tuple[Floats, Floats]:
    x = np.exp(0.4 * score)
    return x, rng.poisson(x * exposure).astype(float)


def _successes(rng: Rng, score: Floats, size: Floats, logit: float) -> tuple[Floats, ...]:
    x, trials = special.expit(logit + 0.5 * score), np.ceil(12 * size)
    return x, rng.binomial(trials.astype(int), x) / trials, trials


def rates(rng: Rng, score: Floats, size: Floats) -> tuple[Floats, Floats, Floats]:
    x, k = _events(rng, score, exposure := 4 * size)
    return x, k / exposure, np.sqrt(k) / exposure


def rare_events(rng: Rng, score: Floats, size: Floats) -> tuple[Floats, Floats, Floats]:
    return rates(rng, score, size / 4)


def rates_that_rise_with_size(
    rng: Rng, score: Floats, size: Floats
) -> tuple[Floats, Floats, Floats]:
    return rates(rng, score, size**0.8 * np.exp(0.6 * score))


def rates_to_three_digits(rng: Rng, score: Floats, size: Floats) -> tuple[Floats, Floats, Floats]:
    x, w, sd = (30 * each for each in rates(rng, score, size))
    return x, w.round(1), sd.round(1)


def rates_with_pooled_sds(rng: Rng, score: Floats, size: Floats) -> tuple[Floats, Floats, Floats]:
    x, k = _events(rng, score, exposure := 2 * size)
    return x, k / exposure, np.sqrt(k.sum() / exposure.sum() / exposure)


def rates_with_exact_limits(rng: Rng, score: Floats, size: Floats) -> tuple[Floats, Floats, Floats]:
    x, k = _events(rng, score, exposure := 4 * size)
    width = stats.gamma.ppf(0.975, k + 1) - np.nan_to_num(stats.gamma.ppf(0.025, k))
    return x, k / exposure, width / exposure / 3.92


def rates_with_upper_limits(rng: Rng, score: Floats, size: Floats) -> tuple[Floats, Floats, Floats]:
    x, k = _events(rng, score, exposure := 4 * size)
    return x, k / exposure, (stats.gamma.ppf(0.975, k + 1) - k) / exposure / 1.96


def rates_adjusted_for_age(rng: Rng, score: Floats, size: Floats) -> tuple[Floats, Floats, Floats]:
    x, standard = np.exp(0.4 * score), np.array([0.5, 0.3, 0.2])
    exposure = 4 * size[:, None] * rng.dirichlet(30 * standard, len(x))
    k = rng.poisson(x[:, None] * exposure)
    return x, k / exposure @ standard, np.sqrt(k / exposure**2 @ standard**2)


def zeros_given_half_an_event(
    rng: Rng, score: Floats, size: Floats
) -> tuple[Floats, Floats, Floats]:
    x, k = _events(rng, score, exposure := 4 * size)
    k = k.clip(0.5)
    return x, k / exposure, np.sqrt(k) / exposure


def shares(rng: Rng, score: Floats, size: Floats) -> tuple[Floats, Floats, Floats]:
    x, w, trials = _successes(rng, score, size, -1.2)
    return x, w, np.sqrt(w * (1 - w) / trials)


def shares_to_two_digits(rng: Rng, score: Floats, size: Floats) -> tuple[Floats, Floats, Floats]:
    x, w, sd = shares(rng, score, size)
    return x, w.round(2), sd.round(2)


def shares_with_clipped_limits(
    rng: Rng, score: Floats, size: Floats
) -> tuple[Floats, Floats, Floats]:
    x, w, sd = shares(rng, score, size)
    return x, w, ((w + 1.96 * sd).clip(max=1) - (w - 1.96 * sd).clip(0)) / 3.92


def shares_with_exact_limits(
    rng: Rng, score: Floats, size: Floats
) -> tuple[Floats, Floats, Floats]:
    x, w, trials = _successes(rng, score, size, -1.2)
    yes, no = w * trials, (1 - w) * trials
    upper = np.nan_to_num(stats.beta.ppf(0.975, yes + 1, no), nan=1.0)
    return x, w, (upper - np.nan_to_num(stats.beta.ppf(0.025, yes, no + 1))) / 3.92


def percentages_near_the_top(
    rng: Rng, score: Floats, size: Floats
) -> tuple[Floats, Floats, Floats]:
    x, w, trials = _successes(rng, score, 2 * size, 2.0)
    return 100 * x, (100 * w).round(1), (100 * np.sqrt(w * (1 - w) / trials)).round(2)


def shares_with_pooled_sds(rng: Rng, score: Floats, size: Floats) -> tuple[Floats, Floats, Floats]:
    x, w, trials = _successes(rng, score, size, -1.2)
    return x, w, np.sqrt(w.mean() * (1 - w.mean()) / trials)


def shares_with_wilson_limits(
    rng: Rng, score: Floats, size: Floats
) -> tuple[Floats, Floats, Floats]:
    x, w, trials = _successes(rng, score, size, -1.2)
    return x, w, np.sqrt(trials * w * (1 - w) + 1.96**2 / 4) / (trials + 1.96**2)


KINDS: list[Kind] = [
    rates,
    rare_events,
    rates_that_rise_with_size,
    rates_to_three_digits,
    rates_with_pooled_sds,
    rates_with_exact_limits,
    rates_with_upper_limits,
    rates_adjusted_for_age,
    zeros_given_half_an_event,
    shares,
    shares_to_two_digits,
    shares_with_clipped_limits,
    shares_with_exact_limits,
    percentages_near_the_top,
    shares_with_pooled_sds,
    shares_with_wilson_limits,
]


def draw(kind: Kind, rows: int, seed: int) -> tuple[Floats, Floats, Floats]:
    rng = np.random.default_rng(seed)
    return kind(rng, rng.normal(size=rows), rng.lognormal(0, 1, rows))


def scored(kind: Kind, samples: int) -> dict[str, float]:
    drawn = (draw(kind, ROWS, FIRST_SEED + k) for k in range(samples))
    models = ((ds.DeconvMLE(w, ds.Normal(sd=sd)), w) for _, w, sd in drawn)
    return scored_shares(draw(kind, 200_000, 0)[0], models, "naive")


if __name__ == "__main__":
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    table = {kind.__name__.replace("_", " "): scored(kind, samples) for kind in KINDS}
    print("The shares' RMSE:", pd.DataFrame(table).T.round(3), sep="\n")

"""Repeated amounts as they are really held, against their truth and against the subjects' means.

python -m validation.amounts [samples]
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

import deconvstats as ds
from deconvstats._arrays import Floats
from validation.shares import scored_shares

SUBJECTS, FIRST_SEED = 2000, 2600
Rng = np.random.Generator
#: From each subject's positive level and normal score, repeated by readings, to X and the readings.
Kind = Callable[[Rng, Floats, Floats], tuple[Floats, Floats]]


def _factors(rng: Rng, spread: float | Floats, x: Floats) -> Floats:
    return rng.lognormal(-(spread**2) / 2, spread, x.shape)


def _days(rng: Rng, chance: Floats) -> Floats:
    return np.where(rng.random(chance.shape) < chance, 1.0, 0.0)


def _episodes(rng: Rng, x: Floats, spread: float | Floats = 0.5) -> Floats:
    return _days(rng, -np.expm1(-x)) * x / -np.expm1(-x) * _factors(rng, spread, x)


def sums(rng: Rng, x: Floats, _: Floats) -> tuple[Floats, Floats]:
    return x, rng.gamma(2.0 * rng.poisson(x), 0.5)


def steady_portions(rng: Rng, x: Floats, _: Floats) -> tuple[Floats, Floats]:
    return x / (1 + x), _days(rng, x / (1 + x)) * _factors(rng, 0.25, x)


def zeros_at_random(rng: Rng, x: Floats, _: Floats) -> tuple[Floats, Floats]:
    return 0.7 * x, x * _days(rng, 0.7 + 0 * x) * _factors(rng, 0.3, x)


def steady_pay(rng: Rng, x: Floats, own: Floats) -> tuple[Floats, Floats]:
    chance = special.expit(own + np.log(x))
    return chance * x, x * _days(rng, chance) * _factors(rng, 0.03, x)


def common_prices(rng: Rng, x: Floats, _: Floats) -> tuple[Floats, Floats]:
    prices, shares = np.array([4.99, 9.99, 24.5]), np.array([0.6, 0.3, 0.1])
    return x * (shares @ prices), (rng.poisson(x[..., None] * shares) @ prices).round(2)


def amounts_of_own_spread(rng: Rng, x: Floats, own: Floats) -> tuple[Floats, Floats]:
    return x, _episodes(rng, x, 0.5 * np.exp(0.45 * own))


def factors_of_own_spread(rng: Rng, x: Floats, own: Floats) -> tuple[Floats, Floats]:
    return x, x * _factors(rng, 0.4 * np.exp(own / 2), x)


def amounts_reversed_at_random(rng: Rng, x: Floats, _: Floats) -> tuple[Floats, Floats]:
    return 0.8 * x, _episodes(rng, x) * np.where(rng.random(x.shape) < 0.1, -1, 1) + 0.0


def refunds_of_one_size(rng: Rng, x: Floats, _: Floats) -> tuple[Floats, Floats]:
    back = rng.random(x.shape) < 0.06
    return 0.94 * x - 0.03, np.where(back, -rng.random(x.shape), _episodes(rng, x))


def sums_net_of_refunds(rng: Rng, x: Floats, own: Floats) -> tuple[Floats, Floats]:
    return 0.85 * x, sums(rng, x, own)[1] - sums(rng, 0.15 * x, own)[1]


def debits_with_own_credits(rng: Rng, x: Floats, own: Floats) -> tuple[Floats, Floats]:
    credits = 0.2 * np.exp(1.2 * own)
    return credits - x, sums(rng, credits, own)[1] - sums(rng, x, own)[1]


def gains_on_own_days(rng: Rng, x: Floats, own: Floats) -> tuple[Floats, Floats]:
    level, chance = 5 + 5 * np.log(x), special.expit(np.log(x) + own)
    return chance * level, rng.normal(level, 6) * _days(rng, chance) + 0.0


def gains_at_own_stakes(rng: Rng, x: Floats, own: Floats) -> tuple[Floats, Floats]:
    edge = 0.2 + 0.6 * own
    return 0.7 * x * edge, x * (edge + rng.standard_t(5, x.shape)) * _days(rng, 0.7 + 0 * x) + 0.0


def gains_with_rare_large_losses(rng: Rng, x: Floats, own: Floats) -> tuple[Floats, Floats]:
    risk = special.expit(0.7 * own - 1.5)
    days = x * (1 - 4 * _days(rng, risk)) * _factors(rng, 0.4, x)
    return 0.6 * x * (1 - 4 * risk), days * _days(rng, 0.6 + 0 * x) + 0.0


KINDS: list[Kind] = [
    sums,
    steady_portions,
    zeros_at_random,
    steady_pay,
    common_prices,
    amounts_of_own_spread,
    factors_of_own_spread,
    amounts_reversed_at_random,
    refunds_of_one_size,
    sums_net_of_refunds,
    debits_with_own_credits,
    gains_on_own_days,
    gains_at_own_stakes,
    gains_with_rare_large_losses,
]


def draw(kind: Kind, subjects: int, readings: int, seed: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(seed)
    score, own = rng.normal(size=(2, subjects, 1)).repeat(readings, axis=2)
    x, table = kind(rng, np.exp(0.3 + 0.65 * score), own)
    return x[:, 0], table


def scored(kind: Kind, samples: int) -> dict[str, float]:
    """Samples take turns at two, three and five readings."""
    tables = (draw(kind, SUBJECTS, (2, 3, 5)[k % 3], FIRST_SEED + k)[1] for k in range(samples))
    models = ((ds.DeconvMLE.from_replicates(table), table.mean(axis=1)) for table in tables)
    return scored_shares(draw(kind, 500_000, 1, 0)[0], models, "subjects' means")


if __name__ == "__main__":
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 12
    rows = {kind.__name__.replace("_", " "): scored(kind, samples) for kind in KINDS}
    print("The shares' RMSE:", pd.DataFrame(rows).T.round(3), sep="\n")

"""Laws of readings that are often zero, signed or of each subject's own spread."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import deconvstats as ds
from deconvstats.errors.reading_refunds import Refunds
from deconvstats.errors.reading_signed import RefundLaw
from deconvstats.errors.reading_two_part import CompoundLaw

LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


def tweedie():
    """At the level x, a Poisson number of mean x of gamma amounts of shape two and mean one."""
    form = np.log(0.98), 0.0, special.logit(1 / CompoundLaw.steepest), 0.0, -20.0
    theta = np.append(np.full(9, np.log(0.5) / 2), form)
    knots = np.linspace(-1, 1, 9)
    return CompoundLaw("compound Poisson", knots, theta, np.empty((0, 14)), convolved=True)


@pytest.mark.parametrize("count", [1, 3, 30])
@pytest.mark.parametrize("x", [0.05, 0.5, 2.0])
def test_a_compound_law_is_tweedies(x, count):
    w, events = np.linspace(0, 4 * x + 3 / count, 40), np.arange(1, 200)
    below = stats.gamma.cdf(w[:, None] * count, 2 * events, scale=0.5)
    exact = np.exp(-x * count) + below @ stats.poisson.pmf(events, x * count)
    law = tweedie()
    assert law.cdf(w, np.array(x), count) == pytest.approx(exact, abs=0.003)
    assert law.sd(np.array(x)) == pytest.approx((1.5 * x) ** 0.5, rel=1e-6)


@pytest.mark.parametrize("count", [1, 4, 400])
def test_a_mean_with_refunds_follows_its_simulation(count):
    rng, shape = np.random.default_rng(0), (2_000_000 // count, count)
    amounts = rng.gamma(2.0 * rng.poisson(1.5, shape), 0.5)
    w = np.where(rng.random(shape) < 0.1, -rng.gamma(4, 0.9 / 4, shape), amounts).mean(axis=1)
    refunds = Refunds(np.array([-1.0, 1.0]), np.full(2, 0.1), np.full(2, 0.6), np.log([0.5, 1.0]))
    law, x = RefundLaw.of(tweedie(), refunds), np.array(0.9 * 1.5 - 0.1 * 0.9)
    at = np.quantile(w, np.linspace(0.01, 0.99, 30))
    seen = (w[:, None] <= at).mean(axis=0)
    assert law.cdf(at, x, count) == pytest.approx(seen, abs=0.002 + 1.5 / len(w) ** 0.5)
    assert law.sd(x) / count**0.5 == pytest.approx(w.std(), rel=0.03)
    for low, high in ((-2, -1e-3), (1e-3, 3)):
        grid = np.linspace(low, high, 4000)
        mass = integrate.trapezoid(law.pdf(grid, x, count), grid)
        assert mass == pytest.approx(np.ptp(law.cdf(grid, x, count)), abs=0.002)


def episodes(rng, x, spread=0.5):
    chance, shape = -np.expm1(-x), (len(x), 3)
    return (
        (rng.random(shape) < chance) / chance * x * rng.lognormal(-(spread**2) / 2, spread, shape)
    )


def sums(rng, x, _):
    return x, rng.gamma(2.0 * rng.poisson(x, (len(x), 3)), 0.5)


def reversed_at_random(rng, x, _):
    w = episodes(rng, x)
    return 0.8 * x, np.where(rng.random(w.shape) < 0.1, -w, w)


def refunds_of_one_size(rng, x, _):
    w = episodes(rng, x)
    return 0.94 * x - 0.03, np.where(rng.random(w.shape) < 0.06, -rng.uniform(0, 1, w.shape), w)


def net_of_refunds(rng, x, own):
    return 0.85 * x, sums(rng, x, own)[1] - sums(rng, 0.15 * x, own)[1]


def debits_with_credits(rng, x, own):
    return tuple(-each for each in net_of_refunds(rng, x, own))


def some_trade_more_often(rng, x, own):
    level, chance = 5 + 5 * np.log(x), special.expit(np.log(x) + own)
    return chance * level, rng.normal(level, 6, (len(x), 3)) * (rng.random((len(x), 3)) < chance)


def some_trade_more_wildly(rng, x, own):
    level, sd = 2 + 5 * np.log(x), 5 * np.exp(own / 2)
    return 0.7 * level, rng.normal(level, sd, (len(x), 3)) * (rng.random((len(x), 3)) < 0.7)


def some_vary_by_larger_factors(rng, x, own):
    spread = 0.4 * np.exp(own / 2)
    return x, x * rng.lognormal(-(spread**2) / 2, spread, (len(x), 3))


def some_amounts_vary_more(rng, x, own):
    return x, episodes(rng, x, 0.5 * np.exp(0.45 * own))


@pytest.mark.parametrize(
    ("kind", "word"),
    [
        (sums, "compound"),
        (reversed_at_random, "refunds"),
        (refunds_of_one_size, "refunds"),
        (net_of_refunds, "refunds"),
        (debits_with_credits, "refunds"),
        (some_trade_more_often, "zero or"),
        (some_trade_more_wildly, "zero or scattered"),
        (some_vary_by_larger_factors, "scattered"),
        (some_amounts_vary_more, "scattered"),
    ],
)
def test_shares_and_moments_are_those_of_the_long_run_means(kind, word, tmp_path):
    rng = np.random.default_rng(77)
    x, w = kind(rng, rng.lognormal(0.3, 0.65, (20_000, 1)), rng.normal(size=(20_000, 1)))
    ds.DeconvMLE.from_replicates(w).fit().save(tmp_path / "fit")
    res, at, means = ds.load(tmp_path / "fit"), np.quantile(x, LEVELS), w.mean(axis=1)
    assert word in repr(res.model.error)
    errors = res.prob(upper=at) - LEVELS, (means[:, None] <= at).mean(axis=0) - LEVELS
    assert np.abs(errors[0]).max() < min(0.035, np.abs(errors[1]).max() / 2)
    assert res.mean() == pytest.approx(means.mean(), abs=0.03 * x.std())
    assert res.std() == pytest.approx(x.std(), rel=0.08)
    assert np.std(res.posterior_mean() - x[:, 0]) < 0.9 * np.std(means - x[:, 0])


def test_those_who_never_trade_are_an_atom():
    rng = np.random.default_rng(1)
    level, chance = rng.normal(5, 10, (4000, 1)), 0.7 * (rng.random((4000, 1)) < 0.75)
    w = rng.normal(level, 6, (4000, 4)) * (rng.random((4000, 4)) < chance)
    found = ds.DeconvMLE.from_replicates(w).fit().prob(-0.01, 0.01)
    assert found == pytest.approx(np.mean(chance == 0), abs=0.02)


def test_losses_of_subjects_who_differ_in_their_spread_are_no_refunds():
    rng = np.random.default_rng(0)
    level, sd = rng.normal(2, 2, (300, 1)), 5 * rng.lognormal(0, 0.5, (300, 1))
    w = rng.normal(level, sd, (300, 40)) * (rng.random((300, 40)) < 0.6)
    found = ds.DeconvMLE.from_replicates(w).fit().prob(upper=0)
    assert found == pytest.approx(np.mean(level < 0), abs=0.05)


@pytest.mark.parametrize("kind", [net_of_refunds, some_trade_more_often])
def test_signed_readings_give_one_answer_in_any_order_and_unit(kind):
    rng = np.random.default_rng(3)
    x, w = kind(rng, rng.lognormal(0.3, 0.65, (500, 1)), rng.normal(size=(500, 1)))
    at = np.quantile(x, LEVELS)
    found = ds.DeconvMLE.from_replicates(w).fit().prob(upper=at)
    again = ds.DeconvMLE.from_replicates(1e-9 * w[::-1]).fit().prob(upper=1e-9 * at)
    assert again == pytest.approx(found, abs=0.002)

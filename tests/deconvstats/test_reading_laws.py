"""Laws of readings that are often zero, signed or of each subject's own spread."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import deconvstats as ds
from deconvstats.errors.reading_laws.refunds import Refunds
from deconvstats.errors.reading_laws.signed import RefundLaw
from deconvstats.errors.reading_laws.two_part import CompoundLaw
from validation import amounts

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
    for low, high in ((-2, -1e-3), (1e-3, 3)) if count < 10 else ((1.1, 1.3),):
        grid = np.linspace(low, high, 4000)
        mass = integrate.trapezoid(law.pdf(grid, x, count), grid)
        assert mass == pytest.approx(np.ptp(law.cdf(grid, x, count)), abs=0.002)


@pytest.mark.parametrize(
    ("kind", "word"),
    [
        (amounts.sums, "compound"),
        (amounts.steady_portions, "portions"),
        (amounts.zeros_at_random, "two-part"),
        (amounts.steady_pay, "free shape"),
        (amounts.common_prices, "free shape"),
        (amounts.amounts_of_own_spread, "scattered"),
        (amounts.factors_of_own_spread, "scattered"),
        (amounts.amounts_reversed_at_random, "refunds"),
        (amounts.refunds_of_one_size, "refunds"),
        (amounts.sums_net_of_refunds, "refunds"),
        (amounts.debits_with_own_credits, "free shape"),
        (amounts.gains_on_own_days, "zero or"),
        (amounts.gains_at_own_stakes, "free shape"),
        (amounts.gains_with_rare_large_losses, "free shape"),
    ],
)
def test_shares_and_moments_are_those_of_the_long_run_means(kind, word, tmp_path):
    x, w = amounts.draw(kind, 20_000, 4, 77)
    ds.DeconvMLE.from_replicates(w).fit().save(tmp_path / "fit")
    res, at, means = ds.load(tmp_path / "fit"), np.quantile(x, LEVELS), w.mean(axis=1)
    assert word in repr(res.model.error)
    errors = res.prob(upper=at) - LEVELS, (means[:, None] <= at).mean(axis=0) - LEVELS
    ours, naive = np.sqrt(np.mean(np.square(errors), axis=1))
    assert ours < min(0.035, 0.6 * naive)
    assert res.mean() == pytest.approx(means.mean(), abs=0.04 * x.std())
    assert res.std() == pytest.approx(x.std(), rel=0.12)
    # Pay differs so widely between subjects that shrinking gains little.
    gain = 0.95 if kind is amounts.steady_pay else 0.9
    assert np.std(res.posterior_mean() - x) < gain * np.std(means - x)


@pytest.mark.parametrize("count", [1, 4, 400])
def test_the_law_of_stakes_has_the_moments_that_it_claims(count):
    law = ds.DeconvMLE.from_replicates(
        amounts.draw(amounts.gains_at_own_stakes, 800, 4, 0)[1]
    ).error.law
    grid = np.sinh(np.linspace(-6, 6, 40_000)) / count**0.5
    for x in np.array([-0.5, 0.3, 1.5]):
        masses, middles = np.diff(law.cdf(grid, x, count)), grid[1:] / 2 + grid[:-1] / 2
        sd = law.sd(x) / count**0.5
        assert masses @ middles == pytest.approx(x, abs=0.03 * sd)
        assert np.sqrt(masses @ (middles - x) ** 2) == pytest.approx(sd, rel=0.05)
        assert integrate.trapezoid(law.pdf(grid, x, count), grid) + law.idle(
            x, count
        ) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(("refund", "weight"), [(-100, 0), (-2000, 1), (-5000, 1)])
def test_one_wild_refund_leaves_the_other_subjects_alone(refund, weight):
    x, w = amounts.draw(amounts.sums, 3000, 3, 0)
    w[3, 1], at = refund, np.quantile(x, LEVELS)
    res = ds.DeconvMLE.from_replicates(w, weights=np.where(np.arange(3000) == 3, weight, 1)).fit()
    assert res.prob(upper=at) == pytest.approx(LEVELS, abs=0.07)


@pytest.mark.parametrize("kind", [amounts.common_prices, amounts.gains_at_own_stakes])
def test_one_wild_gain_leaves_the_other_subjects_alone(kind):
    x, w = amounts.draw(kind, 1000, 3, 1)
    w[3, 1] = 1e6
    found = ds.DeconvMLE.from_replicates(w).fit().prob(upper=np.quantile(x, LEVELS))
    assert found == pytest.approx(LEVELS, abs=0.08)


def test_subjects_whose_credits_outweigh_their_debits_keep_their_share():
    x, w = amounts.draw(amounts.debits_with_own_credits, 500, 30, 1)
    w[np.arange(30) > 10 + np.arange(500)[:, None] % 20] = np.nan
    res = ds.DeconvMLE.from_replicates(w).fit()
    assert res.prob(lower=0) == pytest.approx(np.mean(x > 0), abs=0.03)


@pytest.mark.parametrize("chance", [0.5, 0.8])
@pytest.mark.parametrize("spread", [0.0, 0.2, 0.35])
def test_two_readings_show_that_zeros_strike_at_random(spread, chance):
    rng = np.random.default_rng(8)
    level = rng.lognormal(4, 0.5, (6000, 1))
    w = (
        level
        * rng.lognormal(-(spread**2) / 2, spread, (6000, 2))
        * (rng.random((6000, 2)) < chance)
    )
    res = ds.DeconvMLE.from_replicates(w).fit()
    assert res.prob(upper=np.quantile(chance * level, LEVELS)) == pytest.approx(LEVELS, abs=0.035)
    assert res.mean() == pytest.approx(w.mean(), rel=0.02)


@pytest.mark.parametrize(("subjects", "count"), [(800, 6), (2000, 2), (2000, 12)])
def test_idle_days_beside_large_counts_are_no_failures_and_no_limit(subjects, count):
    rng = np.random.default_rng(2)
    level, chance = rng.lognormal(6, 0.4, (subjects, 1)), rng.beta(4, 1, (subjects, 1))
    w = rng.poisson(level, (subjects, count)) * (rng.random((subjects, count)) < chance)
    res, at = ds.DeconvMLE.from_replicates(w).fit(), np.quantile(chance * level, LEVELS)
    assert res.prob(upper=at) == pytest.approx(LEVELS, abs=0.04)
    assert res.mean() == pytest.approx(w.mean(), rel=0.02)


@pytest.mark.parametrize("count", [3, 12])
def test_a_few_fees_beside_zeros_are_no_rating_scale(count):
    rng = np.random.default_rng(4)
    fee = rng.choice([10, 15, 25, 40, 60], (1500, 1))
    w = fee * (rng.random((1500, count)) < 0.8)
    res = ds.DeconvMLE.from_replicates(w).fit()
    assert res.prob(upper=[16, 26]) == pytest.approx(
        [np.mean(fee < 20), np.mean(fee < 30)], abs=0.04
    )
    assert res.mean() == pytest.approx(w.mean(), rel=0.02)


def test_narrow_pay_keeps_its_spread():
    rng = np.random.default_rng(5)
    pay = rng.lognormal(8, 0.15, (2000, 1))
    w = pay * rng.lognormal(0, 0.02, (2000, 2)) * (rng.random((2000, 2)) < 0.8)
    res = ds.DeconvMLE.from_replicates(w, true_zeros=True).fit()
    assert res.std() == pytest.approx(0.8 * pay.std(), rel=0.2)


def test_zeros_far_below_all_subjects_are_failures_unless_they_are_declared_true():
    rng = np.random.default_rng(3)
    hours = rng.normal(8, 0.8, (2000, 1))
    w = rng.normal(hours, 0.4, (2000, 5)).round(1) * (rng.random((2000, 5)) < 0.8)
    failed = ds.DeconvMLE.from_replicates(w).fit()
    assert failed.mean() == pytest.approx(8, abs=0.06)
    assert "true_zeros=True" in str(failed.summary())
    real = ds.DeconvMLE.from_replicates(w, true_zeros=True).fit()
    assert real.mean() == pytest.approx(6.4, abs=0.1)
    assert real.std() == pytest.approx(0.64, abs=0.2)


def test_zeros_beside_fixed_fees_are_neither_codes_nor_limits():
    rng = np.random.default_rng(0)
    fee, rate = rng.choice([0, 9.99, 19.99], (1000, 1)), rng.exponential(0.5, (1000, 1))
    w = (fee + rng.gamma(4.0 * rng.poisson(rate, (1000, 6)), 2)).round(2)
    res, x = ds.DeconvMLE.from_replicates(w).fit(), fee + 8 * rate
    assert res.prob(upper=7) == pytest.approx(np.mean(x <= 7), abs=0.04)
    assert res.mean() == pytest.approx(w.mean(), rel=0.06)
    assert "Censored" not in str(res.summary())


@pytest.mark.parametrize("kind", [amounts.common_prices, amounts.gains_at_own_stakes])
def test_intervals_stay_wide_where_few_subjects_are_active_twice(kind):
    x, w = amounts.draw(kind, 4000, 3, 5)
    w = np.where(np.random.default_rng(0).random(w.shape) < 0.05, w, 0.0)
    found = ds.DeconvMLE.from_replicates(w).fit().get_prob(upper=np.quantile(0.05 * x, LEVELS))
    low, high = found.conf_int().T
    assert ((low < LEVELS) & (high > LEVELS)).all()


def test_rare_amounts_are_no_exact_zeros():
    rng = np.random.default_rng(0)
    w = (rng.random((4000, 2)) < 0.05) * rng.lognormal(0, 0.5, (4000, 2))
    assert ds.DeconvMLE.from_replicates(w).fit().prob(upper=0.005) < 0.5


def test_a_slope_on_gains_at_unequal_stakes():
    x, w = amounts.draw(amounts.gains_at_own_stakes, 3000, 5, 2)
    data = {"y": np.random.default_rng(0).normal(x, 0.5)}
    res = ds.DeconvGLM.from_formula("y ~ x", data, {"x": ds.Replicates(w)}).fit()
    assert res.params["x"] == pytest.approx(1, abs=0.2)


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


@pytest.mark.parametrize(
    ("kind", "word"),
    [
        (amounts.sums_net_of_refunds, "refunds"),
        (amounts.gains_on_own_days, "zero or"),
        (amounts.gains_at_own_stakes, "free shape"),
    ],
)
def test_signed_readings_give_one_answer_in_any_order_and_unit(kind, word):
    x, w = amounts.draw(kind, 1000, 3, 3)
    at = np.quantile(x, LEVELS)
    res = ds.DeconvMLE.from_replicates(w).fit()
    assert word in repr(res.model.error)
    again = ds.DeconvMLE.from_replicates(1e-9 * w[::-1]).fit().prob(upper=1e-9 * at)
    assert again == pytest.approx(res.prob(upper=at), abs=0.002)

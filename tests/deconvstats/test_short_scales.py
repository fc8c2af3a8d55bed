"""Ratings, and other readings whose steps are too coarse to show a limit or zeros by themselves."""

import numpy as np
import pytest
from scipy import stats

import deconvstats as ds

TRUTH = stats.norm(2.1, 1)


def ratings(readings, sd=0.6, n=3000):
    rng = np.random.default_rng(0)
    return rng.normal(TRUTH.rvs((n, 1), rng), sd, (n, readings)).round().clip(1, 3)


def assert_shares(res, truth, at, atol):
    np.testing.assert_allclose(res.get_prob(upper=at).predicted_mean, truth.cdf(at), atol=atol)


@pytest.mark.parametrize("censored", [None, (1, 3), (1.5, 2.5)])
@pytest.mark.parametrize("sd", [0.15, 0.6])
def test_three_levels_are_rounded_and_censored(censored, sd):
    res = ds.DeconvMLE(ratings(1, sd)[:, 0], ds.Normal(sd=sd), censored=censored).fit()
    rows = res.summary().rows
    assert rows["Rounding"] == "steps of 1"
    assert {"Censored below", "Censored above"} <= set(rows)
    assert_shares(res, TRUTH, [1.5, 2, 2.5], 0.06)


@pytest.mark.parametrize("censored", [None, (1, 3)])
def test_replicates_on_three_levels(censored):
    res = ds.DeconvMLE.from_replicates(ratings(2), censored=censored).fit()
    assert_shares(res, TRUTH, [1.3, 1.75, 2.25, 2.7], 0.03)
    assert "as given" not in res.summary().rows["Censored above"]


def test_a_few_values_between_the_levels_leave_them_ratings():
    table = ratings(2)
    table[:12, 0] = 2.08
    assert_shares(ds.DeconvMLE.from_replicates(table).fit(), TRUTH, [1.3, 2.7], 0.03)


@pytest.mark.parametrize("kind", ["amounts", "counts"])
def test_a_top_level_that_stands_for_more_is_a_ceiling(kind):
    rng, unit = np.random.default_rng(0), 10 if kind == "amounts" else 1
    x = stats.lognorm(1, scale=0.9).rvs((3000, 1), rng)
    table = (
        np.round(x * rng.gamma(1.2, 1 / 1.2, (3000, 2)))
        if kind == "amounts"
        else rng.poisson(x, (3000, 2))
    )
    res = ds.DeconvMLE.from_replicates(unit * table.clip(max=3)).fit()
    assert_shares(res, stats.lognorm(1, scale=0.9 * unit), unit * np.array([0.7, 1.5, 2.5]), 0.06)


def test_the_commonest_value_at_an_end_is_a_limit_under_a_small_error():
    rng, truth = np.random.default_rng(0), stats.lognorm(1, scale=3.5)
    w = (2 * np.round(rng.normal(truth.rvs(1000, rng), 0.4) / 2)).clip(2)
    res = ds.DeconvMLE(w, ds.Normal(sd=0.4)).fit()
    assert_shares(res, truth, [2, 2.5, 4], 0.08)


def test_rounded_amounts_that_start_at_zero_have_no_limit():
    rng, truth = np.random.default_rng(0), stats.expon(0.2, 0.6)
    w = rng.normal(truth.rvs(2000, rng), 0.1).round()
    res = ds.DeconvMLE(w, ds.Normal(sd=0.1)).fit()
    assert not any("ensored" in name for name in res.summary().rows)


@pytest.mark.parametrize("steps", [[1.0], [0.05, 0.5]])
def test_exact_zeros_stand_out_from_few_rounded_values(steps):
    found = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(0, 0.9, 160) * (rng.random(160) > 0.45)
        step = rng.choice(steps, 160)
        w = np.round(rng.laplace(x, 0.5**0.5) / step) * step * (x > 0)
        found.append(ds.DeconvMLE(w, ds.Laplace(sd=1)).sample.recording.exact == 0)
    assert sum(found) >= 11


def test_smooth_rounded_values_have_no_exact_zeros():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        w = rng.laplace(rng.normal(0, 0.7, 160), 0.5**0.5).round()
        assert ds.DeconvMLE(w, ds.Laplace(sd=1)).sample.recording.exact is None


def test_ratings_may_be_printed_to_a_few_decimals():
    table = ratings(2)
    whole, thirds = (ds.DeconvMLE.from_replicates(t).fit() for t in (table, (table / 3).round(2)))
    assert 3 * thirds.std() == pytest.approx(whole.std(), rel=0.05)


def test_a_stray_row_leaves_the_ends_of_ratings():
    w = np.append(ratings(1, 0.15), [99, 4])
    res = ds.DeconvMLE(w, ds.Normal(sd=0.15), weights=1.0 * (w != 4)).fit()
    assert res.prob(lower=3.5) > 0.02

"""Exact zeros among rounded values, where the rounding gives zeros of its own."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from deconvstats.errors.reading_tables.exact_zeros import exact_share
from deconvstats.results.naive import layers

LEVELS = np.linspace(0.1, 0.9, 5)
#: The rest of X, the share of zeros, and the error. Steps are one.
KINDS = {
    "on a slope": (stats.gamma(3.5, scale=0.6), 0.14, ds.Normal(sd=1.2)),
    "as a spike might be": (stats.norm(0.7, 0.7), 0.3, ds.StudentT(scale=0.44, df=6)),
    "as if heaped on even numbers": (stats.norm(3, 0.95), 0.18, ds.Normal(sd=0.57)),
    "at the end": (stats.beta(1, 1.5, 0, 3), 0.6, ds.Laplace(sd=0.3)),
}


def drawn(rest, share, error, shape=(20_000,)):
    rng = np.random.default_rng(5)
    x = rest.rvs(shape[0], random_state=rng) * (rng.random(shape[0]) > share)
    w = (x + error.rvs(np.prod(shape), rng).reshape(shape[::-1])).round() * (x != 0)
    return x, w.T, rng


@pytest.mark.parametrize("kind", KINDS)
def test_shares_beside_them_are_right(kind):
    rest, share, error = KINDS[kind]
    res = ds.DeconvMLE(drawn(rest, share, error)[1], error).fit()
    at = rest.ppf(LEVELS[1:])
    assert res.prob(upper=at) == pytest.approx(share + (1 - share) * LEVELS[1:], abs=0.03)


@pytest.mark.parametrize("kind", ["on a slope", "as a spike might be"])
def test_a_curve_beside_them_is_right(kind):
    rest, _, error = KINDS[kind]
    x, w, rng = drawn(*KINDS[kind])
    res, at = ds.DeconvReg(rng.normal(np.sin(x), 0.3), w, error).fit(), rest.ppf(LEVELS)
    assert res.evaluate(at) == pytest.approx(np.sin(at), abs=0.12)


def test_a_rounded_zero_is_corrected_to_the_mean_of_all_that_give_one():
    x, w, _ = drawn(*KINDS["on a slope"])
    corrected = np.asarray(ds.DeconvMLE(w, KINDS["on a slope"][2]).fit().posterior_mean())
    assert corrected[w == 0] == pytest.approx(x[w == 0].mean(), abs=0.12)
    assert x[w == 0].mean() > 0.4


def test_a_steep_edge_of_x_gets_no_atom():
    rest, error = stats.expon(0, 2), stats.gamma(3, -1.35, 0.45)
    rng = np.random.default_rng(0)
    w = (rest.rvs(30_000, random_state=rng) + error.rvs(30_000, random_state=rng)).round()
    res = ds.DeconvMLE(w, error).fit()
    assert res.prob(lower=-0.01, upper=0.01) < 0.02


def test_a_spike_next_to_a_declared_limit_is_no_pile():
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1.8, 9000) * (rng.random(9000) > 0.6)
    w = (x + rng.laplace(0, 0.5, 9000)).round().clip(-1)
    w[:8] = -0.17
    res = ds.DeconvMLE(w, ds.Laplace(sd=0.5**0.5), censored=(-1, None)).fit()
    assert "Zeros" not in str(res.summary())
    assert res.prob(upper=-0.5) == pytest.approx(np.mean(x <= -0.5), abs=0.04)


@pytest.mark.parametrize("readings", [2, 3])
@pytest.mark.parametrize(
    ("rest", "sd"), [(stats.expon(0, 0.9), 0.75), (stats.gamma(6, 0, 0.8), 2.3)]
)
def test_subjects_who_are_always_zero_leave_the_error_as_it_is(rest, sd, readings):
    x, table, _ = drawn(rest, 0.25, ds.Normal(sd=sd), (10_000, readings))
    by_chance = np.mean(x[~table.any(axis=1)] != 0)
    assert exact_share(table, None) == pytest.approx(1 - by_chance, abs=0.05)
    res = ds.DeconvMLE.from_replicates(table).fit()
    assert res.prob(upper=rest.ppf(LEVELS[1:])) == pytest.approx(0.25 + 0.75 * LEVELS[1:], abs=0.04)


@pytest.mark.parametrize("readings", [2, 4])
@pytest.mark.parametrize("sd", [0.5, 2])
@pytest.mark.parametrize("spread", [0, 0.6, 3])
def test_true_values_of_zero_that_are_read_with_error_are_not_exact(spread, sd, readings):
    rng = np.random.default_rng(0)
    x = rng.normal(0, spread, (5000, 1)) * (rng.random((5000, 1)) < 0.3)
    assert not exact_share(rng.normal(x, sd, (5000, readings)).round(), None)


CHANGES = stats.norm(-0.15, 1), 0.3, ds.Normal(sd=1)


@pytest.mark.parametrize("unit", [1, 1.33322], ids=["as read", "converted"])
def test_changes_beside_subjects_who_report_none_keep_their_spread(unit):
    x, table, _ = drawn(*CHANGES, (10_000, 2))
    res = ds.DeconvMLE.from_replicates((table * unit).round(2) / unit).fit()
    assert res.std() == pytest.approx(x.std(), rel=0.03)
    assert res.prob(lower=-0.05, upper=0.05) == pytest.approx(np.mean(abs(x) < 0.05), abs=0.02)


def test_neither_row_order_nor_weightless_subjects_have_a_say():
    _, table, rng = drawn(*CHANGES, (10_000, 2))
    padded = rng.permutation(np.block([[table, np.ones((10_000, 1))], [np.zeros((600, 3))]]))
    assert exact_share(padded[:, :2], padded[:, 2]) == exact_share(table, None) > 0.5


def test_the_naive_curve_has_no_hole_at_zero():
    res = ds.DeconvMLE(drawn(*CHANGES)[1], CHANGES[2]).fit()
    (naive,) = layers(res.model.sample, "density", np.array([0.0, -1.0, 1.0]), False)
    centre, *beside = naive.y
    assert centre == pytest.approx(np.mean(beside), rel=0.1)


def slope(x, w, rng, error):
    data = pd.DataFrame({"w": w, "y": rng.normal(x, 0.5)})
    return ds.DeconvGLM.from_formula("y ~ w", data, {"w": error}).fit()


def test_a_slope_beside_them_is_right():
    res = slope(*drawn(*CHANGES), CHANGES[2])
    assert res.params["w"] == pytest.approx(1, abs=0.035)
    assert res.bse["w"] < 0.03


@pytest.mark.parametrize("rest", [stats.gamma(4, 0, 1), stats.expon(0, 2.5)], ids=["gap", "edge"])
def test_a_slopes_interval_allows_for_exact_zeros_that_pass_for_a_limit(rest):
    rng = np.random.default_rng(0)
    x = rest.rvs(2000, random_state=rng) * (rng.random(2000) < 0.6)
    w = rng.normal(x, 1).round().clip(0) * (x > 0)
    low, high = slope(x, w, rng, ds.Normal(sd=1)).conf_int().loc["w"]
    assert 0.7 < low < 1 < high < 1.3


@pytest.mark.parametrize("seed", range(4))
def test_rounding_under_a_wide_error_costs_a_slope_little_precision(seed):
    rng = np.random.default_rng(seed)
    w = rng.normal(x := rng.normal(size=1600), 1)
    exact, rounded = (slope(x, each, rng, ds.Normal(sd=1)).bse["w"] for each in (w, w.round()))
    assert rounded < 1.4 * exact


@pytest.mark.parametrize("exact", [True, False])
def test_the_noisiest_rows_tell_them_from_a_spike_that_has_an_error(exact):
    rng, rest = np.random.default_rng(3), stats.t(4, 0.8, 0.8)
    x = rest.rvs(6000, random_state=rng) * (rng.random(6000) > 0.24)
    sd = rng.lognormal(np.log(0.53), 0.4, 6000)
    res = ds.DeconvMLE(rng.normal(x, sd * (x != 0 if exact else 1)).round(), ds.Normal(sd=sd)).fit()
    assert ("Excess zeros" in str(res.summary())) == exact
    if exact:
        at = rest.ppf(LEVELS[1:])
        assert res.prob(upper=at) == pytest.approx(0.24 + 0.76 * LEVELS[1:], abs=0.03)

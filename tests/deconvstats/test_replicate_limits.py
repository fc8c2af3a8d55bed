"""Repeated readings that stop at limits: wide errors, each subject's own, and rating scales."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from deconvstats.errors.reading_laws.shapes import NormalInverseGaussian

TRUTH = stats.gamma(9, scale=10 / 9)


def sd_at(model, x):
    return model.error.law.unrounded.sd(np.array([float(x)]))[0]


def test_a_ceiling_does_not_narrow_a_wide_error():
    rng = np.random.default_rng(0)
    table = rng.exponential(size=(6000, 1)) * rng.gamma(0.55, 1 / 0.55, (6000, 3))
    model = ds.DeconvMLE.from_replicates(table.clip(max=1.0), censored=(None, 1.0))
    assert sd_at(model, 0.5) == pytest.approx(0.5 / 0.55**0.5, rel=0.035)


def test_a_lognormal_error_keeps_its_tail_above_a_limit():
    rng = np.random.default_rng(0)
    table = rng.exponential(size=(5000, 1)) * rng.lognormal(-0.5, 1, (5000, 3))
    model = ds.DeconvMLE.from_replicates(table.clip(0.25), censored=(0.25, None))
    assert sd_at(model, 1) == pytest.approx(np.expm1(1) ** 0.5, rel=0.035)


def test_a_skewed_shape_may_have_no_kurtosis_to_spare():
    shape, one = NormalInverseGaussian(), np.ones(1)
    assert np.isfinite(shape.pdf(one, one, one, np.array([3.0, -45.0]), 1.0)).all()


@pytest.fixture(scope="module")
def own_limits():
    rng = np.random.default_rng(0)
    x, limits = TRUTH.rvs(2500, rng), rng.uniform(3, 10, 2500)
    table = rng.normal(x[:, None], 2.5, (2500, 2)).clip(limits[:, None])
    return table, limits, rng.normal(x / 3, 0.3)


def test_each_subject_may_have_its_own_limit(own_limits):
    table, limits, _ = own_limits
    model, at = ds.DeconvMLE.from_replicates(table, censored=(limits, None)), [7, 9, 12]
    assert sd_at(model, 10) == pytest.approx(2.5, rel=0.05)
    shares = model.fit().get_prob(upper=at).predicted_mean
    np.testing.assert_allclose(shares, TRUTH.cdf(at), atol=0.025)


def test_those_limits_do_not_bend_a_curve(own_limits):
    table, limits, y = own_limits
    res, at = (
        ds.DeconvReg.from_replicates(table, y, censored=(limits, None)).fit(),
        np.arange(7, 15),
    )
    np.testing.assert_allclose(res.evaluate(at), at / 3, atol=0.07)


def test_those_limits_are_matched_by_label_and_in_long_tables(own_limits):
    wide, limits = pd.DataFrame(own_limits[0][:300]), pd.Series(own_limits[1][:300])
    expected = ds.DeconvMLE.from_replicates(wide, censored=(limits.to_numpy(), None))
    long = wide.melt(ignore_index=False).assign(limit=np.tile(limits, 2)).reset_index()
    for model in (
        ds.DeconvMLE.from_replicates(wide, censored=(limits[::-1], None)),
        ds.DeconvMLE.from_formula("value", long, subject="index", censored=("limit", None)),
    ):
        np.testing.assert_allclose(model.sample.observed, expected.sample.observed, atol=1e-3)


def test_exact_zeros_beside_a_ceiling_do_not_bend_a_curve():
    rng = np.random.default_rng(3)
    x = TRUTH.rvs(10_000, rng) * (rng.random(10_000) > 0.3)
    table = rng.normal(x[:, None], 2.5, (10_000, 2)).clip(max=10) * (x > 0)[:, None]
    res = ds.DeconvReg.from_replicates(table, rng.normal(np.sin(x / 2), 0.1), censored=(None, 10))
    at = np.arange(6, 11)
    errors = res.fit().evaluate(at) - np.sin(at / 2)
    assert np.abs(errors).max() < 0.09


@pytest.mark.parametrize(("low", "high", "unit"), [(1, 5, 1), (1, 4, 0.1), (0, 4, 25), (-2, 2, 1)])
def test_the_ends_of_a_rating_scale_are_limits(low, high, unit):
    rng, truth = np.random.default_rng(1), stats.norm((low + high) / 2 + 0.2, (high - low) / 4)
    table = rng.normal(truth.rvs((3000, 1), rng), 0.6, (3000, 3)).round().clip(low, high)
    model, at = ds.DeconvMLE.from_replicates(unit * table), unit * truth.ppf([0.25, 0.5, 0.75])
    assert sd_at(model, unit * truth.mean()) == pytest.approx(0.6 * unit, rel=0.03)
    shares = model.fit().get_prob(upper=at).predicted_mean
    np.testing.assert_allclose(shares, [0.25, 0.5, 0.75], atol=0.02)


def test_successes_out_of_a_few_trials_are_no_ratings():
    rng = np.random.default_rng(0)
    table = rng.binomial(3, rng.beta(2, 3, (1500, 1)), (1500, 3))
    sd = ds.DeconvMLE.from_replicates(table).fit().std()
    assert sd == pytest.approx(3 * stats.beta(2, 3).std(), rel=0.1)


def test_negative_readings_that_were_set_to_zero_are_censored():
    rng, truth = np.random.default_rng(0), stats.norm(2, 1)
    table = rng.normal(truth.rvs((3000, 1), rng), 1.5, (3000, 3)).clip(0)
    model = ds.DeconvMLE.from_replicates(table)
    assert sd_at(model, 0.5) == pytest.approx(1.5, rel=0.04)
    assert model.fit().prob(upper=1) == pytest.approx(truth.cdf(1), abs=0.02)


@pytest.mark.parametrize("kind", ["counts", "amounts", "dropouts"])
def test_true_zeros_keep_the_mean_of_the_readings(kind):
    rng, shape = np.random.default_rng(0), (1000, 2)
    x = rng.gamma(20, 1 / 20, (1000, 1))
    table = {
        "counts": rng.poisson(2 * x, shape),
        "amounts": (rng.random(shape) < 0.85) * rng.gamma(4, x, shape),
        "dropouts": (rng.random(shape) < 0.9) * rng.normal(5 * x, 1, shape).clip(0.1),
    }[kind]
    res = ds.DeconvMLE.from_replicates(table).fit()
    assert "Censored below" not in res.summary().rows
    assert res.mean() == pytest.approx(table.mean(), rel=0.02)


def test_one_high_limit_hides_no_other_subject():
    rng = np.random.default_rng(0)
    x, limits = TRUTH.rvs(900, rng), np.append(60, rng.uniform(3, 6, 899))
    table = rng.normal(x[:, None], 1.5, (900, 2)).clip(limits[:, None])
    res = ds.DeconvMLE.from_replicates(table, censored=(limits, None)).fit()
    assert np.std(res.posterior_mean() - x) < 1.5 / 2**0.5


def test_each_subject_may_have_a_narrow_window():
    rng = np.random.default_rng(0)
    x = rng.normal(10, 3, 600)
    low, high = rng.normal(x, 1) + np.array([[-3], [3]])
    table = rng.normal(x[:, None], 1, (600, 2)).clip(low[:, None], high[:, None])
    res = ds.DeconvMLE.from_replicates(table, censored=(low, high)).fit()
    assert res.mean() == pytest.approx(10, abs=0.5)


def test_limits_may_leave_no_rating_between_them():
    rng = np.random.default_rng(0)
    table = rng.normal(rng.normal(2.5, 1, (500, 1)), 0.5, (500, 2)).round().clip(1, 4)
    share = ds.DeconvMLE.from_replicates(table, censored=(2, 3)).fit().prob(upper=2.5)
    assert share == pytest.approx(0.5, abs=0.08)


def pressures(n=3000):
    rng = np.random.default_rng(0)
    x = rng.normal(120, 15, n)
    return x, rng.normal(x[:, None], 5, (n, 3)), rng


def test_zeros_that_stand_for_not_detected_are_censored():
    x, table, rng = pressures()
    table = table.round() * (table > 103)
    assert ds.DeconvMLE.from_replicates(table).fit().std() == pytest.approx(15, rel=0.05)
    data, error = {"y": rng.normal(x, 10)}, {"x": ds.Replicates(table)}
    slope = ds.DeconvGLM.from_formula("y ~ x", pd.DataFrame(data), error).fit().params["x"]
    assert slope == pytest.approx(1, abs=0.05)


def test_zeros_at_any_level_are_failures_and_no_limit():
    _, table, rng = pressures()
    res = ds.DeconvMLE.from_replicates(table * (rng.random(table.shape) > 0.02)).fit()
    assert "Censored below" not in res.summary().rows
    assert res.std() == pytest.approx(15, rel=0.05)


@pytest.mark.parametrize("shift", [0.015, 0.06])
def test_shifted_columns_do_not_hide_coarse_rounding(shift):
    x, table, _ = pressures()
    table = (table * (1 + shift * np.array([1, 0, -1]))).round(-1)
    low, high = np.ravel(ds.DeconvMLE.from_replicates(table).fit().get_prob(lower=135).conf_int())
    assert low < np.mean(x > 135) < high < low + 0.05


def test_a_ceiling_that_few_rounded_readings_reach_stays_where_it_is():
    table = pressures()[1].round().clip(max=156)
    res = ds.DeconvMLE.from_replicates(table, censored=(None, 156)).fit()
    assert res.summary().rows["Censored above"].startswith("156 ")


def test_a_floor_over_skewed_amounts_hides_no_negative_values():
    rng, shape = np.random.default_rng(0), (2000, 4)
    x, own = rng.lognormal(4.3, 1.3, (2000, 1)), rng.lognormal(0, 0.4, (2000, 1))
    often = -np.expm1(-x / 25)
    table = (rng.random(shape) < often) * x / often * rng.lognormal(-(own**2) / 2, own, shape)
    res = ds.DeconvMLE.from_replicates(table.clip(20)).fit()
    assert res.prob(upper=-1) < 0.001
    assert res.quantile(0.25) == pytest.approx(np.quantile(x, 0.25), rel=0.15)


def test_a_heap_on_zero_does_not_hide_those_on_fives():
    rng, shape = np.random.default_rng(0), (8000, 3)
    x = rng.normal(0, 20, (8000, 1)) * (rng.random((8000, 1)) < 0.15)
    step = rng.choice([1, 5, 10], shape, p=[0.45, 0.25, 0.3])
    table = ((rng.normal(x, 7.5, shape) / step).round() * step).clip(-10)
    model = ds.DeconvMLE.from_replicates(table, censored=(-10, None))
    assert [sd_at(model, -7), sd_at(model, 7)] == pytest.approx([7.5, 7.5], rel=0.05)

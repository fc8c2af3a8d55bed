"""Codes for missing values, and real values that only look like them."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
from deconvstats.errors.reading_tables.codes import without_codes


def readings(n, count, mean=130, spread=14, seed=0):
    """The true values, their readings with an sd of 0.4 times X's, and the generator."""
    rng = np.random.default_rng(seed)
    x = rng.normal(mean, spread, n)
    return x, rng.normal(x[:, None], 0.4 * spread, (n, count)), rng


def fit(table, sd, **options):
    if table.shape[1] > 1:
        return ds.DeconvMLE.from_replicates(table, **options).fit()
    return ds.DeconvMLE(table[:, 0], ds.Normal(sd=sd), **options).fit()


@pytest.mark.parametrize("count", [1, 2])
def test_negative_class_midpoints_are_no_codes(count):
    x, table, _ = readings(2000, count, mean=2, spread=10)
    res = fit(np.floor(table / 10).clip(-3, 2) * 10 + 5, 4)
    assert res.prob(upper=0) == pytest.approx(np.mean(x < 0), abs=0.03)


def test_the_negative_half_of_a_scale_without_zero_is_no_codes():
    x, table, _ = readings(2000, 1, mean=0.2, spread=1.5)
    res = fit(np.sign(table) * np.ceil(np.abs(table)).clip(1, 3), 0.6)
    assert res.prob(upper=0) == pytest.approx(np.mean(x < 0), abs=0.04)


@pytest.mark.parametrize("count", [1, 2])
def test_the_top_of_a_doubling_series_is_no_code(count):
    x, table, _ = readings(2000, count, mean=1.5, spread=1.2)
    res = fit(2 ** table.round().clip(-1, 3), 0.48 * np.log(2), transform="log")
    assert res.prob(lower=4) == pytest.approx(np.mean(x > 2), abs=0.07)


@pytest.mark.parametrize("unit", [1, 0.4536])
def test_a_central_heap_of_replicates_was_not_filled_in(unit):
    x, table, rng = readings(1000 if unit < 1 else 200, 3, spread=4)
    fine = table.round(0 if unit < 1 else 1)
    table = (unit * np.where(rng.random(table.shape) < 0.4, table.round(-1), fine)).round(1)
    assert fit(table, None).std() / unit == pytest.approx(x.std(), rel=0.08)


def test_a_few_unrounded_fills_among_whole_replicates_are_missing():
    _, table, rng = readings(1000, 2)
    lost = rng.random(table.shape) < 0.03
    res = fit(np.where(lost, table.mean(), table.round()), None)
    assert res.model.error.reading_sd == pytest.approx(5.6, rel=0.04)


@pytest.mark.parametrize("end", [None, np.nan, np.full(1000, np.inf)])
def test_codes_are_found_at_an_open_end_however_it_is_written(end):
    x, table, rng = readings(1000, 3)
    table = np.where(rng.random(table.shape) < 0.02, 999, table.round().clip(110))
    assert fit(table, None, censored=(110, end)).std() == pytest.approx(x.std(), abs=1)


def test_zeros_for_failures_are_found_under_a_declared_ceiling():
    x, table, rng = readings(1000, 2)
    table = table.clip(max=150) * (rng.random(table.shape) > 0.03)
    assert fit(table, None, censored=(None, 150)).std() == pytest.approx(x.std(), abs=1)


@pytest.mark.parametrize(("n", "count"), [(1500, 1), (20_000, 1), (1500, 2)])
def test_a_negative_code_close_to_the_readings(n, count):
    x, table, rng = readings(n, count, mean=50, spread=10)
    res = fit(np.where(rng.random(table.shape) < 0.1, -9, table.round()), 4)
    assert (res.mean(), res.std()) == pytest.approx((x.mean(), x.std()), abs=0.4)


@pytest.mark.parametrize("whole_subjects", [False, True])
def test_a_negative_code_below_amounts_that_start_at_zero(whole_subjects):
    rng = np.random.default_rng(0)
    x = rng.gamma(1.2, 10, 1000)
    table = x[:, None] * rng.lognormal(-0.02, 0.2, (1000, 2))
    lost = rng.random((1000, 1 if whole_subjects else 2)) < 0.1
    assert fit(np.where(lost, -9, table), None).mean() == pytest.approx(x.mean(), abs=0.5)


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize(("n", "count"), [(200_000, 1), (20_000, 2)])
def test_rare_codes_among_many_rows(n, count, rounded):
    x, table, _ = readings(n, count)
    table[1:20:2, -1] = 9999
    assert fit(table.round() if rounded else table, 5.6).std() == pytest.approx(x.std(), abs=0.2)


@pytest.mark.parametrize(("code", "censored"), [(99, (1, None)), (-9, (None, 3))])
def test_a_code_beside_three_levels_of_which_one_is_declared(code, censored):
    x, table, rng = readings(1500, 1, mean=2, spread=1)
    table = np.where(rng.random(table.shape) < 0.05, code, table.round().clip(1, 3))
    res = fit(table, 0.4, censored=censored)
    assert res.prob(upper=2) == pytest.approx(np.mean(x < 2), abs=0.04)


def test_a_regression_counts_the_codes_that_it_left_out():
    x, table, rng = readings(300, 2)
    table[:12, 0] = 999
    data = pd.DataFrame({"y": rng.normal(x)})
    res = ds.DeconvGLM.from_formula("y ~ x", data, {"x": ds.Replicates(table)}).fit()
    assert "12 readings taken as missing" in str(res.summary())
    assert res.params["x"] == pytest.approx(1, abs=0.06)


def test_a_sharp_peak_of_whole_replicates_was_not_filled_in():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(1000) < 0.6, 28, rng.normal(28, 5, 1000))
    res = fit(rng.normal(x[:, None], 0.3, (1000, 2)).round(), None)
    assert res.prob(27, 29) == pytest.approx(np.mean(abs(x - 28) < 1), abs=0.03)


@pytest.mark.parametrize("count", [1, 2])
def test_a_code_inside_a_long_tail(count):
    rng = np.random.default_rng(0)
    x = rng.lognormal(5, 1, 2000)
    table = x[:, None] * rng.lognormal(-0.045, 0.3, (2000, count))
    res = fit(np.where(rng.random(table.shape) < 0.08, 999, table), 0.3, transform="log")
    assert res.prob(lower=500) == pytest.approx(np.mean(x > 500), abs=0.025)


def test_the_naive_slope_leaves_codes_out_too():
    rng = np.random.default_rng(0)
    x = rng.gamma(4, 2, 1000)
    table = x[:, None] * rng.gamma(10, 0.1, (1000, 3))
    data, lost = pd.DataFrame({"y": rng.normal(x)}), rng.random(table.shape) < 0.03
    coded, blank = (
        ds.DeconvGLM.from_formula("y ~ x", data, {"x": ds.Replicates(np.where(lost, k, table))})
        for k in (999, np.nan)
    )
    assert coded.fit().naive.params["x"] == pytest.approx(blank.fit().naive.params["x"])


@pytest.mark.parametrize("filled", [1, 400])
@pytest.mark.parametrize("mean", [0.02, 0.3, 1])
def test_a_filled_in_mean_does_not_make_negative_levels_codes(mean, filled):
    x, table, _ = readings(4000, 1, mean, spread=1)
    table = table.round()
    table[:filled] = table.mean()
    assert fit(table, 0.4).prob(upper=-0.25) == pytest.approx(np.mean(x < -0.25), abs=0.025)


def test_heaps_on_two_digit_nines_are_real():
    x, table, rng = readings(2000, 2, mean=92, spread=10)
    table = np.where(rng.random(table.shape) < 0.8, 4 * (table / 4).round(), table.round())
    assert fit(table, None).prob(85, 100) == pytest.approx(np.mean((x > 85) & (x < 100)), abs=0.03)


def test_negative_steps_are_no_codes_beside_a_few_unrounded_values():
    steps = np.repeat(np.arange(-6.0, 12, 2), [1, 4, 17, 61, 115, 155, 135, 84, 39])
    w = np.append(steps, [1.434, 1.933, 2.458, 2.828, 3.785, 3.846, 4.439, 7.534, 7.984])
    assert "Filled in" not in str(ds.DeconvMLE(w, ds.Normal(sd=0.8)).fit().summary())


@pytest.mark.parametrize("seed", [0, 9])
def test_the_first_step_above_zero_is_no_fill_in_skewed_replicates(seed):
    rng = np.random.default_rng(seed)
    readings = rng.exponential(1, (2100, 1)) * rng.lognormal(-0.3, 0.6**0.5, (2100, 3))
    table = np.where(rng.random(readings.shape) < 0.01, readings, readings.round())
    assert not without_codes(table)[1]

"""Limits and piles that lie far from the other values."""

import numpy as np
import pytest

import deconvstats as ds


def two_groups(n, readings=1, sd=0.5):
    """Three tenths of X are near 5, and the rest near 50."""
    rng = np.random.default_rng(0)
    x = rng.normal(np.where(np.arange(n) < 0.3 * n, 5, 50))
    return rng.normal(x[:, None], sd, (n, readings))


@pytest.mark.parametrize(("spread", "sd"), [(0, 0), (1, 0.5)])
@pytest.mark.parametrize("side", [-1, 1])
def test_censored_rows_lie_past_their_limit_however_far_the_others_are(spread, sd, side):
    rng = np.random.default_rng(0)
    w = np.append(np.zeros(120), -side * rng.normal(50, np.hypot(spread, sd), 280))
    censored = (0, None) if side < 0 else (None, 0)
    res = ds.DeconvMLE(w, ds.Normal(sd=sd), censored=censored).fit()
    assert res.prob(upper=-side * 10) == pytest.approx(0.3 if side < 0 else 0.7, abs=0.02)
    assert res.prob(-side * 50 - 1, -side * 50 + 1) == pytest.approx(0.48 if sd else 0.7, abs=0.05)


@pytest.mark.parametrize("n", [50, 2000])
@pytest.mark.parametrize("readings", [1, 2])
def test_a_distant_pile_that_is_no_code_keeps_its_share_and_its_place(n, readings):
    table = two_groups(n, readings).clip(12.3)
    model = ds.DeconvMLE.from_replicates(table) if readings > 1 else None
    res = (model or ds.DeconvMLE(table[:, 0], ds.Normal(sd=0.5))).fit()
    assert res.prob(upper=[20, 40]) == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("code", [-1, -999, 99, 888, 998, 999.9, 1e6])
def test_a_code_is_still_ignored(code):
    w = two_groups(2000)[:, 0]
    res = ds.DeconvMLE(np.where(w < 20, code, w), ds.Normal(sd=0.5)).fit()
    assert res.mean() == pytest.approx(50, abs=0.1)


def test_a_declared_limit_of_rounded_replicates_stays_where_it_is():
    res = ds.DeconvMLE.from_replicates(two_groups(400, 2).round(), censored=(12, None)).fit()
    assert res.summary().rows["Censored below"].startswith("12 ")
    assert res.prob(upper=20) == pytest.approx(0.3, abs=0.02)


def test_zeros_for_not_detected_under_a_wide_error():
    rng = np.random.default_rng(0)
    table = rng.normal(rng.normal(105, 1, (400, 1)), 1, (400, 3))
    res = ds.DeconvMLE.from_replicates(table * (table > 104)).fit()
    assert (res.mean(), res.std()) == pytest.approx((105, 1), abs=0.15)


def test_two_peaks_near_round_numbers_are_no_heaps():
    rng = np.random.default_rng(0)
    x = rng.normal(rng.choice([9, 29], (4000, 1)))
    res = ds.DeconvMLE.from_replicates(2 * np.round(rng.normal(x, 1, (4000, 3)) / 2)).fit()
    assert res.summary().rows["Rounding of a reading"] == "steps of 2"


def pressures(readings, n=1000):
    rng = np.random.default_rng(0)
    return rng.normal(rng.normal(120, 15, (n, 1)), 5, (n, readings)), rng


def fit(table):
    if table.shape[1] > 1:
        return ds.DeconvMLE.from_replicates(table).fit()
    return ds.DeconvMLE(table[:, 0], ds.Normal(sd=5)).fit()


@pytest.mark.parametrize("readings", [1, 2])
@pytest.mark.parametrize("share", [0.006, 0.15])
@pytest.mark.parametrize("code", [999, -9, 9_999_999, 1000, [998, 999]])
def test_codes_are_missing_values(code, share, readings):
    table, rng = pressures(readings)
    lost, marks = rng.random(table.shape) < share, rng.choice(np.ravel(code), table.shape)
    res = fit(np.where(lost, marks, table))
    assert (res.mean(), res.std()) == pytest.approx((119.3, 14.7), abs=1)


@pytest.mark.parametrize("readings", [1, 2])
@pytest.mark.parametrize(("code", "low", "high"), [(999, 0, 135), (-9, 108, np.inf)])
def test_a_code_does_not_join_a_limit(code, low, high, readings):
    table, rng = pressures(readings, 3000)
    table = np.where(table < low, low / 2, table.clip(max=high))
    res = fit(np.where(rng.random(table.shape) < 0.1, code, table))
    assert res.prob(upper=120) == pytest.approx(0.51, abs=0.025)


def test_a_code_beside_a_cliff_is_past_a_limit():
    table, _ = pressures(1, 3000)
    assert fit(np.where(table < 110, -99, table)).prob(upper=120) == pytest.approx(0.51, abs=0.025)


@pytest.mark.parametrize("fill", ["zero", "mean", "column means"])
def test_many_filled_in_replicates_are_missing(fill):
    table, rng = pressures(2)
    marks = {"zero": 0.0, "mean": table.mean(), "column means": table.mean(axis=0)}[fill]
    res = fit(np.where(rng.random(table.shape) < 0.12, marks, table))
    assert (res.mean(), res.std()) == pytest.approx((119.3, 14.7), abs=0.7)


def test_what_is_filled_in_past_a_limit_does_not_change_the_error():
    table, _ = pressures(2)
    sds = [fit(np.where(table < 110, fill, table)).model.error.reading_sd for fill in (110, 55)]
    assert sds[1] == pytest.approx(sds[0], rel=0.02)


@pytest.mark.parametrize("cause", ["failure", "ceiling"])
def test_other_readings_tell_what_a_code_beside_a_cliff_means(cause):
    rng = np.random.default_rng(0)
    table = rng.normal(rng.uniform(0, 6, (5000, 1)), 0.05, (5000, 2))
    lost = rng.random(table.shape) < 0.15 if cause == "failure" else table > 5.1
    assert fit(np.where(lost, 999, table)).prob(upper=4) == pytest.approx(2 / 3, abs=0.03)

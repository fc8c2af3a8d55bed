"""Slopes from readings that were cut off at a limit, rounded, or both. The true slope is one."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds

N = 2000


def fits(read, samples, related=False, n=N):
    """`read` gives the true values, their readings, the error and any limits."""
    for seed in range(samples):
        rng = np.random.default_rng(seed)
        x, w, error, censored = read(rng, n)
        data = pd.DataFrame({"x": w, "z": rng.normal(0.4 * x)})
        data["y"] = rng.normal(x + related * data.z / 2, 0.5)
        formula = "y ~ x" + " + z" * related
        yield ds.DeconvGLM.from_formula(formula, data, {"x": error}, censored=censored).fit()


def mean_slope(*arguments, **options):
    return np.mean([res.params["x"] for res in fits(*arguments, **options)])


def skewed(rng, n):
    return (rng.gamma(3, size=n) - 3) / 3**0.5


def limit_and_sds_that_follow_x(rng, n):
    x = rng.normal(np.where(rng.random(n) < 0.3, 1.37, -0.59), 0.44)
    sd = 0.6 * rng.lognormal(x / 2, 0.3)
    return x, rng.normal(x, sd).clip(-0.7), ds.Normal(sd=sd), (-0.7, None)


def limit_and_rounding(rng, n):
    x = rng.normal(size=n)
    return x, rng.normal(x, 0.7).round().clip(-1), ds.Normal(sd=0.7), (-1, None)


def rounded_laplace(rng, n):
    x = skewed(rng, n)
    w = 1.5 * ((x + rng.laplace(0, 0.6, n)) / 1.5).round()
    return x, w, ds.Laplace(sd=0.6 * 2**0.5), None


def rounded_student(rng, n):
    x = skewed(rng, n)
    return x, (x + 0.75 * rng.standard_t(5, n)).round(), ds.StudentT(scale=0.75, df=5), None


def limit_and_mixed_precision(rng, n):
    x = rng.uniform(0, 3.4, n)
    step = rng.choice([1, 0.1], n, p=[0.4, 0.6])
    w = ((x + rng.laplace(0, 0.55, n)) / step).round() * step
    return x, w.clip(0), ds.Laplace(sd=0.55 * 2**0.5), None


def ceiling_rounding_and_sds_in_proportion(rng, n):
    x = rng.exponential(1.5, n)
    w = (2 * rng.normal(x, 0.25 * x)).round() / 2
    return x, w.clip(max=3), ds.Normal(sd=0.25 * x), (None, 3)


def heaps_and_sds_from_the_reading(rng, n):
    x = rng.normal(np.where(rng.random(n) < 0.4, 9.0, 3.0), 0.5)
    step = rng.choice([1, 5, 10], n, p=[0.5, 0.25, 0.25])
    w = (rng.normal(x, 0.3 * x) / step).round() * step
    return x, w, ds.Normal(sd=0.3 * np.abs(w)), None


def heaps_wider_than_the_error(rng, n):
    x = rng.normal(np.where(rng.random(n) < 0.4, 28.0, 22.0), 1.0)
    step = rng.choice([1, 5, 10], n, p=[0.5, 0.25, 0.25])
    return x, (rng.normal(x, 1.5) / step).round() * step, ds.Normal(sd=1.5), None


@pytest.mark.parametrize("related", [False, True], ids=["alone", "beside z"])
@pytest.mark.parametrize(
    "read",
    [
        limit_and_sds_that_follow_x,
        limit_and_rounding,
        rounded_laplace,
        rounded_student,
        limit_and_mixed_precision,
        ceiling_rounding_and_sds_in_proportion,
        heaps_and_sds_from_the_reading,
        heaps_wider_than_the_error,
    ],
)
def test_the_slope_is_not_flattened(read, related):
    assert mean_slope(read, 5, related) == pytest.approx(1, abs=0.05)


def test_a_limit_with_little_signal():
    def read(rng, n):
        x = rng.normal(size=n)
        return x, rng.normal(x, 1.9).clip(-1.2), ds.Normal(sd=1.9), (-1.2, None)

    assert mean_slope(read, 10, n=4000) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("side", [1, -1], ids=["floor", "ceiling"])
def test_fine_readings_count_beside_a_limit_in_a_wide_coarse_step(side):
    def read(rng, n):
        x, step = 4.2 * rng.beta(1, 1.9, n), rng.choice([5, 0.5], n, p=[0.4, 0.6])
        w = ((x + rng.laplace(0, 1.3, n)) / step).round() * step
        censored = (0, None) if side > 0 else (None, 0)
        return side * x, side * w.clip(0), ds.Laplace(sd=1.3 * 2**0.5), censored

    found = np.array([(res.params["x"], res.bse["x"]) for res in fits(read, 6, True, 4000)])
    assert found[:, 0].mean() == pytest.approx(1, abs=0.12)
    assert found[:, 1].mean() < 0.3


@pytest.mark.parametrize("step", [0, 0.9])
def test_a_limit_hides_the_most_precise_rows(step):
    def read(rng, n):
        if step:
            x = np.where(rng.random(n) < 0.45, rng.uniform(1.2, 2.1, n), rng.uniform(3, 4.4, n))
            w = (rng.normal(x, 0.15 * x) / step).round() * step
            return x, w.clip(2 * step), ds.Normal(sd=0.15 * x), (2 * step, None)
        x = 4.2 * rng.beta(1, 1.9, n)
        return x, rng.normal(x, 0.35 * x).clip(0.5), ds.Normal(sd=0.35 * x), None

    assert mean_slope(read, 5) == pytest.approx(1, abs=0.025)


def test_intervals_allow_for_a_shape_that_rounding_hides():
    def read(rng, n):
        x = rng.normal(np.where(rng.random(n) < 0.5, -0.9, 0.9) + 2.3, 0.4)
        w = 1.5 * ((x + rng.laplace(0, 0.6, n)) / 1.5).round()
        return x, w, ds.Laplace(sd=0.6 * 2**0.5), None

    ends = np.array([res.conf_int().loc["x"] for res in fits(read, 20, related=True)])
    assert np.mean((ends[:, 0] < 1) & (ends[:, 1] > 1)) >= 0.8


def test_the_order_of_rows_does_not_matter():
    rng = np.random.default_rng(0)
    x, w, error, _ = limit_and_mixed_precision(rng, 600)
    data = pd.DataFrame({"x": w, "z": (z := rng.normal(0.4 * x)), "y": rng.normal(x + z, 0.5)})
    for formula in ("y ~ x", "y ~ x + z"):
        one, other = (
            ds.DeconvGLM.from_formula(formula, rows, {"x": error}).fit()
            for rows in (data, data[::-1])
        )
        np.testing.assert_allclose(other.params, one.params, atol=0.02 * one.bse["x"])
        np.testing.assert_allclose(other.bse, one.bse, rtol=0.02)


@pytest.mark.parametrize("code", [-99, -9999])
def test_the_code_for_a_censored_reading_does_not_matter(code):
    rng = np.random.default_rng(0)
    w = rng.normal(x := skewed(rng, 1000), 0.6)
    data, error = pd.DataFrame({"y": rng.normal(x, 0.5)}), {"x": ds.Normal(sd=0.6)}
    at_limit, coded = (
        ds.DeconvGLM.from_formula("y ~ x", data.assign(x=each), error, censored=(-0.5, None)).fit()
        for each in (w.clip(-0.5), np.where(w < -0.5, code, w))
    )
    assert coded.params["x"] == pytest.approx(1, abs=0.12)
    np.testing.assert_allclose(coded.params, at_limit.params, atol=0.005)
    np.testing.assert_allclose(coded.bse, at_limit.bse, rtol=0.05)

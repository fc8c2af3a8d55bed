"""Rows whose errors differ by orders of magnitude. The true slope is one."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import deconvstats as ds

N = 1500
SDS = {
    "six orders": lambda rng: 10 ** rng.uniform(-3, 3, N),
    "mostly noisy": lambda rng: 10 ** rng.uniform(-1, 3, N),
    "a few wild": lambda rng: np.where(rng.random(N) < 0.05, 500, 0.5),
    "a few noisy": lambda rng: np.where(rng.random(N) < 0.05, 6, 0.5),
    "two instruments": lambda rng: np.where(rng.random(N) < 0.85, 6, 0.3),
}
DECLARED = {
    "right": lambda sd: ds.Normal(sd=sd),
    "Student": lambda sd: ds.StudentT(scale=sd / 2**0.5, df=4),
    "overstated": lambda sd: ds.Normal(sd=sd * np.where(sd > 3, 1.1, 1)),
}


def draw(sds="six orders", seed=0):
    rng = np.random.default_rng(seed)
    z, sd = rng.normal(size=N), SDS[sds](rng)
    x = 0.3 * z + (rng.gamma(4, size=N) - 4) / 2
    data = pd.DataFrame({"true": x, "x": rng.normal(x, sd), "z": z, "sd": sd})
    return data.assign(y=rng.normal(x + z / 2, 0.5)), rng


def fit(data, error, formula="y ~ x + z", family=None):
    return ds.DeconvGLM.from_formula(formula, data, {"x": error}, family).fit()


@pytest.mark.parametrize("declared", DECLARED)
@pytest.mark.parametrize("sds", SDS)
def test_noisy_rows_do_not_flatten_the_slope(sds, declared):
    data, _ = draw(sds)
    res = fit(data, DECLARED[declared](data.sd))
    assert res.params["x"] == pytest.approx(1, abs=0.13)
    assert res.converged
    assert res.bse["x"] < 0.07


def test_a_vast_sd_is_like_an_infinite_one():
    data, _ = draw("a few wild")
    infinite = fit(data, ds.Normal(sd=data.sd.replace(500, np.inf)))
    assert_allclose(fit(data, ds.Normal(sd=data.sd)).params, infinite.params, atol=0.01)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_other_families(family):
    data, rng = draw()
    eta = data.true + data.z / 2
    data["y"] = (
        rng.poisson(np.exp(eta)) if family == "poisson" else rng.random(N) < special.expit(eta)
    )
    assert fit(data, ds.Normal(sd=data.sd), family=family).params["x"] == pytest.approx(1, abs=0.2)


def test_a_square():
    data, _ = draw()
    res = fit(data.assign(y=data.y + data.true**2 / 2), ds.Normal(sd="sd"), "y ~ x + I(x**2) + z")
    assert_allclose(res.params, [0, 1, 0.5, 0.5], atol=0.1)


def test_two_covariates():
    data, rng = draw()
    v, sd = rng.normal(data.true / 2), SDS["six orders"](rng)
    data = data.assign(y=data.y - v, v=rng.normal(v, sd))
    error = {"x": ds.Normal(sd="sd"), "v": ds.Normal(sd=sd)}
    res = ds.DeconvGLM.from_formula("y ~ x + v + z", data, error).fit()
    assert_allclose(res.params, [0, 1, -1, 0.5], atol=0.15)


def test_rows_that_are_noisy_since_their_x_is_large_are_heard():
    data, rng = draw()
    x = np.exp(1.5 * data.z)
    sd = 0.2 * x * rng.lognormal(0, 0.2, N)
    res = fit(data.assign(x=rng.normal(x, sd), y=rng.normal(x, 0.5)), ds.Normal(sd=sd), "y ~ x")
    assert res.params["x"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("per_row", [False, True])
def test_cauchy_errors(per_row):
    data, rng = draw()
    scale = data.sd.to_numpy() if per_row else 0.5
    data["x"] = data.true + scale * rng.standard_cauchy(N)
    assert fit(data, ds.StudentT(scale=scale, df=1)).params["x"] == pytest.approx(1, abs=0.13)


def readings(data, rng, count=2):
    return rng.normal(data.true, data.sd, (count, N)).T


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("sds", ["six orders", "a few wild", "a few noisy"])
def test_replicates(sds, count):
    data, rng = draw(sds)
    res = fit(data, ds.Replicates(readings(data, rng, count)))
    assert res.params["x"] == pytest.approx(1, abs=0.08)
    assert res.bse["x"] < 0.04


def test_replicates_of_some_subjects():
    data, rng = draw()
    table = readings(data, rng)
    table[np.arange(N) % 3 > 0, 1] = np.nan
    table[:5] = np.nan
    assert fit(data, ds.Replicates(table)).params["x"] == pytest.approx(1, abs=0.12)


def test_noisy_subjects_do_not_hide_an_offset():
    data, rng = draw()
    res = fit(data, ds.Replicates(readings(data, rng) + np.array([0.7, -0.7])))
    assert res.params["x"] == pytest.approx(1, abs=0.08)
    assert "offsets removed" in " ".join(str(res.summary()).split())


def test_subjects_own_errors_are_saved(tmp_path):
    data, rng = draw()
    res = fit(data, ds.Replicates(readings(data, rng)))
    for each in (res, res.without_data()):
        each.save(tmp_path / "fit.npz")
        assert str(ds.load(tmp_path / "fit.npz").summary()) == str(res.summary())


def test_subjects_own_errors_are_distributions():
    data, rng = draw()
    error = ds.DeconvGLM.from_formula(
        "y ~ x", data, {"x": ds.Replicates(readings(data, rng))}
    ).error["x"]
    draws, sd = error.rvs((20, N), rng), error.sd
    assert np.mean(draws < 3 * sd) == pytest.approx(error.cdf_given(3 * sd, sd).mean(), abs=0.01)
    assert np.mean(np.cos(draws / sd)) == pytest.approx(error.cf_given(1 / sd, sd).mean(), abs=0.02)
    rise = error.cdf_given(1.001 * sd, sd) - error.cdf_given(0.999 * sd, sd)
    assert_allclose(error.pdf_given(sd, sd), rise / (0.002 * sd), rtol=1e-3)


@pytest.mark.parametrize("days_of_zero", [False, True])
def test_replicates_whose_error_grows_with_the_level(days_of_zero):
    slopes = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(3, 0.7, (1500, 1))
        often = -np.expm1(-x / 20) if days_of_zero else 1.0
        readings = (rng.random((1500, 3)) < often) * rng.gamma(3, 1 / 3, (1500, 3)) * x / often
        readings[::3, 2] = np.nan
        data = pd.DataFrame(readings, columns=list("abc"))
        data["y"] = 1.0 * (rng.logistic(size=1500) < 0.04 * x[:, 0] - 1)
        error = {"x": ds.Replicates(list("abc"))}
        slopes.append(ds.DeconvGLM.from_formula("y ~ x", data, error, "binomial").fit().params["x"])
    assert np.mean(slopes) == pytest.approx(0.04, rel=0.1)
    assert np.std(slopes) < 0.008


def sds_in_proportion(x, rng):
    return rng.normal(x, 0.3 * x), ds.Normal(sd=0.3 * x), {}


def the_same_with_a_limit(x, rng):
    w, error, _ = sds_in_proportion(x, rng)
    return np.maximum(w, 0.3), error, {"censored": (0.3, None)}


def rough_sds_from_the_readings(x, rng):
    w = rng.normal(x, 0.3 * x)
    return w, ds.Normal(sd=0.3 * np.abs(w) * rng.lognormal(0, 0.08, len(x))), {}


@pytest.mark.parametrize(
    "read", [sds_in_proportion, rough_sds_from_the_readings, the_same_with_a_limit]
)
def test_slopes_from_readings_as_laboratories_give_them(read):
    slopes = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.gamma(2, 0.7, 2000)
        w, error, options = read(x, rng)
        data = pd.DataFrame({"x": w, "y": rng.normal(x, 0.5)})
        res = ds.DeconvGLM.from_formula("y ~ x", data, {"x": error}, **options).fit()
        slopes.append(res.params["x"])
    assert np.mean(slopes) == pytest.approx(1, abs=0.03)


def test_exact_zeros_under_a_student_error():
    rng = np.random.default_rng(0)
    x = rng.normal(2, 1, 1600) * (rng.random(1600) < 0.6)
    w = np.where(x == 0, 0, x + 1.3 * rng.standard_t(5, 1600))
    data, error = pd.DataFrame({"x": w, "y": rng.normal(x, 0.7)}), ds.StudentT(scale=1.3, df=5)
    res = ds.DeconvGLM.from_formula("y ~ x", data, {"x": error}).fit()
    assert res.params["x"] == pytest.approx(1, abs=0.1)


def test_a_chance_trend_in_the_sds_does_not_carry_noisy_rows_off():
    rng = np.random.default_rng([77, 49])
    x = (rng.gamma(3, size=N) - 3) / 3**0.5 + 0.4 * (z := rng.normal(size=N))
    table = rng.normal(x[:, None], 0.7 * rng.lognormal(0, 1.5, (N, 1)), (N, 2))
    data = pd.DataFrame({"y": rng.normal(x + z / 2, 0.5), "z": z})
    assert fit(data, ds.Replicates(table)).params["x"] == pytest.approx(1, abs=0.1)


def test_twenty_rows_seldom_lose_the_slope():
    slopes = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        z, sd = rng.normal(size=20), 10 ** rng.uniform(-1, 2, 20)
        x = 0.4 * z + (rng.gamma(3, size=20) - 3) / 3**0.5
        data = pd.DataFrame({"x": rng.normal(x, sd), "z": z, "y": rng.normal(x + z / 2, 0.5)})
        with warnings.catch_warnings(action="ignore"):  # Some samples do not bound the slope.
            slopes.append(fit(data, ds.Normal(sd=sd)).params["x"])
    assert np.median(slopes) == pytest.approx(1, abs=0.15)
    assert np.quantile(slopes, 0.1) > 0.35

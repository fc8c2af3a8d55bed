"""A GLM's scatter about the true line, and the response's own error in the naive fit."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds


def line(n, seed, scatter=0.5):
    rng = np.random.default_rng(seed)
    x, sd = rng.normal(size=n), rng.uniform(0.1, 1, n)
    w, again = rng.normal(x, 0.5, (2, n))
    y = rng.normal(x, scatter)
    return pd.DataFrame({"y": y, "read": rng.normal(y, sd), "sd": sd, "w": w, "again": again})


def fit(formula, data, sd=0.5, **options):
    return ds.DeconvGLM.from_formula(formula, data, {"w": ds.Normal(sd=sd)}, **options).fit()


def test_the_naive_fit_ignores_only_the_covariates_error():
    data = line(200, 0)
    naive, exact = (fit("read ~ w", data, sd, endog_sd="sd") for sd in (0.5, 0))
    naive = naive.naive
    np.testing.assert_allclose(naive.params, exact.params, atol=1e-4)
    assert naive.residual_std() == pytest.approx(exact.residual_std(), rel=1e-3)
    weighted = np.polyfit(data.w, data.read, 1, w=(naive.scale + data.sd**2) ** -0.5)
    np.testing.assert_allclose(naive.params, weighted[::-1], atol=1e-3)


def test_with_no_error_and_light_tails_the_interval_is_the_chi_square():
    data = line(30, 0).assign(y=lambda d: d.w + np.resize([-1, 1], 30))
    res = fit("y ~ w", data, 0)
    expected = np.sqrt(res.scale * 28 / stats.chi2.isf([0.025, 0.975], 28))
    np.testing.assert_allclose(res.get_residual_std().conf_int()[0], expected, rtol=1e-3)


def test_the_standard_error_is_the_spread_over_samples():
    found = [fit("read ~ w", line(800, k), endog_sd="sd").get_residual_std() for k in range(40)]
    estimates, errors = np.array([[p.predicted_mean[0], p.se_mean[0]] for p in found]).T
    assert estimates.mean() == pytest.approx(0.5, abs=0.03)
    assert errors.mean() == pytest.approx(estimates.std(), rel=0.3)
    assert sum(low < 0.5 < high for p in found for low, high in p.conf_int()) >= 35


def test_no_scatter_gives_an_interval_from_zero_which_outlives_the_rows(tmp_path):
    res = fit("read ~ w", line(300, 1, scatter=0), endog_sd="sd")
    res.without_data().save(tmp_path / "fit")
    limits = ds.load(tmp_path / "fit").get_residual_std().conf_int()
    np.testing.assert_array_equal(limits, res.get_residual_std().conf_int())
    assert limits[0, 0] == 0 < limits[0, 1] < 0.5
    assert "(0 to " in res.summary().rows["Intrinsic scatter (95% interval)"]


def test_other_families_have_none():
    res = fit("ill ~ w", line(200, 0).eval("ill = y > 0"), family="binomial")
    with pytest.raises(ValueError, match="no single residual sd"):
        res.get_residual_std()

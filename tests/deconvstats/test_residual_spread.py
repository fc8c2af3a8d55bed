"""The sd of X that covariates leave, against known truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import deconvstats as ds
from deconvstats.results.description import with_interval

N = 3000


def assert_near(res, truth):
    found = res.get_residual_std()
    lower, upper = found.conf_int(0.001)[0]
    assert lower < truth < upper
    assert res.residual_std() == pytest.approx(truth, rel=0.08)
    assert found.se_mean[0] < 0.08 * truth


def studies(tau, count=40):
    rng = np.random.default_rng(0)
    dose, vi = rng.uniform(0, 4, count), rng.uniform(0.02, 0.1, count)
    data = {"dose": dose, "vi": vi, "yi": rng.normal(0.5 * dose, np.sqrt(tau**2 + vi))}
    return ds.DeconvMLE.from_formula("yi ~ dose", data, ds.Normal(var="vi")).fit()


def test_a_meta_regression_shows_tau_beside_the_whole_sd(tmp_path):
    res = studies(0.3)
    lower, upper = res.get_residual_std().conf_int()[0]
    assert 0 < lower < 0.3 < upper < res.std()
    assert with_interval(res.get_residual_std()) in res.summary().as_text()
    res.without_data().save(tmp_path / "fit.npz")
    assert_allclose(ds.load(tmp_path / "fit.npz").get_residual_std().conf_int()[0], [lower, upper])


def test_the_interval_reaches_zero_if_the_covariates_explain_all():
    res = studies(0.0)
    assert res.get_residual_std().conf_int()[0, 0] == 0
    assert res.get_std().conf_int()[0, 0] > 0.3


def test_spreads_that_differ_are_averaged_with_the_weights():
    rng = np.random.default_rng(0)
    group = rng.random(N) < 0.5
    sd, weights = np.where(group, 3.0, 1.0), np.where(group, 1.0, 3.0)
    w = rng.normal(10.0 * group, np.hypot(sd, 1))
    res = ds.DeconvMLE(w, ds.Normal(sd=1), exog=1.0 * group, weights=weights).fit()
    assert_near(res, np.sqrt(np.average(sd**2, weights=weights)))


@pytest.mark.parametrize("options", [{"bounds": (0, None)}, {"transform": "log"}])
def test_it_is_in_the_observations_units_where_covariates_multiply(options):
    rng = np.random.default_rng(0)
    z = rng.uniform(-1, 1, N)
    x, noise = np.exp(z) * rng.gamma(4, 0.25, N), rng.normal(0, 0.2, N)
    w = x * np.exp(noise) if "transform" in options else x + noise
    res = ds.DeconvMLE(w, ds.Normal(sd=0.2), exog=z, **options).fit()
    assert_near(res, 0.5 * np.sqrt(np.mean(np.exp(2 * z))))


def test_a_spike_stays_where_it_is():
    rng = np.random.default_rng(0)
    z = rng.uniform(-1, 1, N)
    x = np.where(rng.random(N) < 0.5, 0.0, rng.normal(4 + z, 0.5))
    res = ds.DeconvMLE(rng.normal(x, 0.3), ds.Normal(sd=0.3), exog=z, spike=0).fit()
    assert_near(res, np.sqrt(np.mean((4 + z) ** 2) / 4 + 0.5**2 / 2))

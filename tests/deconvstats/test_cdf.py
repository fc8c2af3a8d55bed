import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from tests import reference

DATA = ds.simulate.sample("gamma-mixture", 400, "laplace", 0.25, rng=0)
X = np.linspace(-10, 40, 26)


@pytest.fixture(scope="module")
def res():
    return ds.DeconvCDF(DATA.w, DATA.error).fit()


def inversion_formula(w, cf, h, x, kernel, weights=None):
    """Gil-Pelaez: F(x) = 1/2 - (1/pi) int Im(exp(-itx) phi(t)) / t dt."""
    ft, end, _ = reference.KERNELS[kernel]
    t, dt = reference.quadrature(end / h, 400)
    spectrum = reference.row_terms(w, cf, t, weights).sum(axis=0) * ft(h * t)
    return 0.5 - (np.exp(-1j * np.outer(x, t)) @ (spectrum * dt / t)).imag / np.pi


@pytest.mark.parametrize("kernel", reference.KERNELS)
@pytest.mark.parametrize("per_row", [False, True])
def test_raw_cdf_matches_the_inversion_formula(kernel, per_row):
    w, x = np.append(DATA.w[:99], 250), np.append(X, [-120, 200, 251, 300])
    sd = np.geomspace(0.1, 30, 100) if per_row else 2.0
    weights = np.linspace(1, 3, 100)
    fit = ds.DeconvCDF(w, ds.Laplace(sd=sd), kernel=kernel, weights=weights).fit(0.8)
    expected = inversion_formula(w, reference.laplace(sd), 0.8, x, kernel, weights)
    np.testing.assert_allclose(fit.evaluate(x, raw=True), expected, atol=1e-6)
    np.testing.assert_allclose(fit.evaluate([-1e200, 1e200], raw=True), [0, 1], atol=1e-6)


def test_cdf_is_monotone_where_the_formula_is_not(res):
    x = np.linspace(-100, 150, 20_001)
    raw, proper = res.evaluate(x, raw=True), res.evaluate(x)
    assert np.diff(raw).min() < 0 <= np.diff(proper).min()
    assert (proper[0], proper[-1]) == (0, 1)
    truth = DATA.density.cdf(x)
    assert np.sum((proper - truth) ** 2) < np.sum((raw - truth) ** 2)


def test_probabilities_and_quantiles_agree_with_the_cdf(res):
    assert res.prob() == 1
    assert res.prob(None, 12) == res.evaluate(12)
    assert res.prob(lower=12) == pytest.approx(1 - res.evaluate(12))
    np.testing.assert_allclose(res.prob(X[:-1], X[1:]), np.diff(res.evaluate(X)))
    q = np.array([0.01, 0.25, 0.5, 0.9])
    np.testing.assert_allclose(res.evaluate(res.quantile(q)), q, atol=1e-12)
    assert -60 < res.quantile(0) < res.quantile(0.001) < res.quantile(0.999) < res.quantile(1) < 90
    assert list(res.get_quantile(pd.Series(q, list("abcd"))).summary_frame().index) == list("abcd")


def test_density_results_take_their_cdf_from_it(res):
    kde = ds.DeconvKDE(DATA.w, DATA.error).fit()
    np.testing.assert_array_equal(kde.cdf, res.evaluate(kde.support))
    np.testing.assert_array_equal(kde.sf, 1 - kde.cdf)
    np.testing.assert_array_equal(kde.icdf, res.quantile(np.linspace(0, 1, 512)))


@pytest.mark.parametrize("bw", ["pi", "normal_reference", "bootstrap"])
@pytest.mark.parametrize("kernel", ["flat-top", "sinc"])
def test_it_beats_the_empirical_cdf(bw, kernel):
    ours = naive = 0
    for seed in range(10):
        data = ds.simulate.sample(8, 2000, "normal", 0.25, rng=seed)
        x = data.density.grid()
        fit = ds.DeconvCDF(data.w, data.error, kernel=kernel).fit(bw)
        ours += np.sum((fit.evaluate(x) - stats.norm.cdf(x)) ** 2)
        naive += np.sum((stats.ecdf(data.w).cdf.evaluate(x) - stats.norm.cdf(x)) ** 2)
    assert ours < 0.5 * naive


@pytest.mark.parametrize("wild", [1e3, -1e12])
def test_one_wild_value_adds_one_step(res, wild):
    fit = ds.DeconvCDF(np.append(DATA.w, wild), DATA.error).fit()
    np.testing.assert_allclose(fit.evaluate(X), res.evaluate(X), atol=0.004)
    assert fit.prob(wild - 100, wild + 100) == pytest.approx(1 / 401, rel=0.1)


def test_bad_arguments(res):
    with pytest.raises(ValueError, match="between 0 and 1"):
        res.quantile(90)
    with pytest.raises(ValueError, match="must not exceed"):
        res.prob(2, 1)
    with pytest.raises(ValueError, match="is for densities"):
        res.model.fit("cv")

"""Errors whose characteristic function has zeros, known or estimated."""

import numpy as np
import pytest
from scipy import integrate, stats

import deconvstats as ds
from deconvstats.bandwidth import SELECTORS

N = 20_000
RNG = np.random.default_rng(0)
X, U = RNG.normal(size=N), RNG.uniform(-1.5, 1.5, (N, 3))
GRID = np.linspace(-2, 2, 21)
UNIFORM = ds.Uniform(half_width=1.5)
WIDTHS = RNG.uniform(1.4, 1.6, N)
ERRORS = {
    "known": (U[:, 0], UNIFORM),
    "custom": (U[:, 0], ds.CustomError(lambda t: np.sinc(1.5 * t / np.pi), sd=UNIFORM.sd)),
    "sample": (U[:, 0] + 1, ds.EmpiricalError(U[:, 1] + 1)),
    "per row": (U[:, 0] / 1.5 * WIDTHS, ds.Uniform(half_width=WIDTHS)),
    "triangular": (U[:, 0] + U[:, 1], stats.triang(0.5, -3, 6)),
}


def miss(res, truth):
    return np.abs(res.evaluate(GRID) - truth).max()


@pytest.mark.parametrize("name", ERRORS)
@pytest.mark.parametrize("model", [ds.DeconvKDE, ds.DeconvCDF, ds.DeconvMLE])
def test_distributions_are_far_better_than_naive(model, name):
    u, error = ERRORS[name]
    truth = stats.norm.cdf(GRID) if model is ds.DeconvCDF else stats.norm.pdf(GRID)
    naive = model(X + u - u.mean(), ds.Normal(sd=0)).fit()
    factor = 1.2 if (model, name) == (ds.DeconvKDE, "triangular") else 2
    assert miss(model(X + u, error).fit(), truth) < miss(naive, truth) / factor


@pytest.mark.parametrize(("stretch", "gain"), [(0.5, 2), (1, 1.2)])
@pytest.mark.parametrize("known", [True, False])
def test_regression_beats_naive(known, stretch, gain):
    """The kernel curve stops at the first zero, so it gains less where that comes early."""
    w, y = X + stretch * U[:, 0], np.sin(X) + np.random.default_rng(1).normal(0, 0.3, N)
    error = ds.Uniform(half_width=1.5 * stretch) if known else ds.EmpiricalError(stretch * U[:, 1])
    corrected, naive = (
        np.std(ds.DeconvReg(y, w, assumed).fit("simex").evaluate(GRID) - np.sin(GRID))
        for assumed in (error, ds.Normal(sd=0))
    )
    assert corrected < naive / gain


@pytest.mark.parametrize("readings", [2, 3])
def test_replicates_are_followed_through_the_zeros(readings):
    model = ds.DeconvKDE.from_replicates(X[:, None] + 2 * U[:, :readings])
    t = np.linspace(0, 2.5 * readings * np.pi / 3, 50)
    truth = np.sinc(3 * t / readings / np.pi) ** readings
    np.testing.assert_allclose(model.error.cf(t), truth, atol=0.015)
    assert model.error.frequency_limit == pytest.approx(readings * np.pi / 3, rel=0.1)
    naive, truth = ds.DeconvKDE(model.endog, ds.Normal(sd=0)).fit(), stats.norm.pdf(GRID)
    assert miss(model.fit(), truth) < miss(naive, truth) / 1.5


@pytest.mark.parametrize("selector", SELECTORS)
def test_every_selector_crosses_the_zero(selector):
    res = ds.DeconvKDE((X + U[:, 0])[:4000], UNIFORM).fit(selector)
    assert res.bw_at(0) < 1.5 / np.pi
    assert miss(res, stats.norm.pdf(GRID)) < 0.08


@pytest.mark.parametrize("kernel", ["gaussian", "sinc", "flat-top"])
def test_every_kernel_works(kernel):
    res = ds.DeconvKDE(X + U[:, 0], UNIFORM, kernel=kernel).fit()
    assert miss(res, stats.norm.pdf(GRID)) < 0.05


def test_short_of_the_zero_the_formula_has_no_ridge():
    w, h = (X + U[:, 0])[:100], 0.5

    def integrand(t):
        waves = np.cos(t * (GRID[:, None] - w)).mean(axis=1)
        return waves * (1 - (h * t) ** 2) ** 3 / np.sinc(1.5 * t / np.pi) / np.pi

    got = ds.DeconvKDE(w, UNIFORM).fit(h).evaluate(GRID, raw=True)
    np.testing.assert_allclose(got, integrate.quad_vec(integrand, 0, 1 / h)[0], atol=1e-6)


def test_standard_errors_match_the_scatter():
    rng, x = np.random.default_rng(2), [0.0, 1.0]
    samples = rng.normal(size=(60, 1000)) + rng.uniform(-1.5, 1.5, (60, 1000))
    fits = [ds.DeconvKDE(w, UNIFORM).fit(0.25) for w in samples]
    scatter = np.std([res.evaluate(x, raw=True) for res in fits], axis=0)
    np.testing.assert_allclose(fits[0].get_prediction(x).se_mean, scatter, rtol=0.3)


def test_a_samples_cf_and_cdf_are_its_own():
    error, t = ds.EmpiricalError(U[:, 0]), np.linspace(-8, 8, 101)
    np.testing.assert_allclose(error.cf(t), UNIFORM.cf(t), atol=0.025)
    assert error.frequency_limit == pytest.approx(np.pi / 1.5, rel=0.02)
    # Smoothing may move the sample's CDF by less than its own standard error.
    below = (U[:, :1] <= t).mean(axis=0)
    np.testing.assert_allclose(error.cdf_given(t - error.mean, error.sd), below, atol=0.5 / N**0.5)
    u = np.linspace(-3, 3, 6001)
    variance = np.diff(error.cdf_given(u, error.sd)) @ (u[1:] / 2 + u[:-1] / 2) ** 2
    assert variance == pytest.approx(U[:, 0].var(), rel=1e-3)


@pytest.mark.parametrize("family", ["normal", "laplace"])
@pytest.mark.parametrize("digits", [0, 9])
def test_no_zero_is_found_where_there_is_none(family, digits):
    rng = np.random.default_rng(3)
    for size in [20, 200, 5000] * 4:
        sample = getattr(rng, family)(size=size).round(digits)
        assert ds.EmpiricalError(sample).frequency_limit == np.inf


def test_an_estimated_errors_zeros_are_saved(tmp_path):
    res = ds.DeconvKDE((X + U[:, 0])[:500], ds.EmpiricalError(U[:2000, 1])).fit(0.3)
    res.save(tmp_path / "fit")
    error = ds.load(tmp_path / "fit").model.error
    assert error.cf(3.0).real < -0.1
    np.testing.assert_array_equal(error.cf(3 * GRID), res.model.error.cf(3 * GRID))

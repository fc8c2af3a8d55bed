"""The raw estimate against direct quadrature, and the proper one against its definition."""

import numpy as np
import pytest
from scipy import stats

import deconvstats as ds
from tests import reference

FAMILIES = {"normal": (ds.Normal, reference.normal), "laplace": (ds.Laplace, reference.laplace)}
PAIRS = [(k, f) for k in reference.KERNELS for f in FAMILIES if (k, f) != ("gaussian", "normal")]
X = np.concatenate([np.linspace(-6, 6, 37), [-25, 14.2, 41.7, 88.1, -190.3]])


def observations(n, sd, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=n) + rng.choice([-1.5, 1.0], n) + sd * rng.normal(size=n)


def assert_matches(got, expected):
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize(("kernel", "family"), PAIRS)
@pytest.mark.parametrize("per_row", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_raw_estimate_matches_quadrature(kernel, family, per_row, weighted):
    rng = np.random.default_rng(1)
    sd = rng.uniform(0.2, 1.2, 150) if per_row else 0.5
    weights = rng.exponential(size=150) if weighted else None
    w, (model, cf) = observations(150, sd), FAMILIES[family]
    res = ds.DeconvKDE(w, model(sd=sd), kernel=kernel, weights=weights).fit(0.25)
    assert_matches(
        res.evaluate(X, raw=True), reference.density(w, cf(sd), 0.25, X, kernel, weights)
    )


@pytest.mark.parametrize(("kernel", "family"), PAIRS)
@pytest.mark.parametrize("deriv", [1, 2, 4])
def test_derivatives_match_quadrature(kernel, family, deriv):
    w, (model, cf) = observations(100, 0.4), FAMILIES[family]
    res = ds.DeconvKDE(w, model(sd=0.4), kernel=kernel).fit(0.3)
    expected = reference.density(w, cf(0.4), 0.3, X[:37], kernel, deriv=deriv)
    np.testing.assert_allclose(
        res.evaluate(X[:37], raw=True, deriv=deriv), expected, atol=1e-5 * np.abs(expected).max()
    )


@pytest.mark.parametrize("h", [0.05, 0.1, 3.0])
def test_extreme_bandwidths_match_quadrature(h):
    w = observations(80, 0.5)
    res = ds.DeconvKDE(w, ds.Normal(sd=0.5)).fit(h)
    assert_matches(res.evaluate(X, raw=True), reference.density(w, reference.normal(0.5), h, X))


@pytest.mark.parametrize("kind", ["plain", "rounded", "per row", "weighted", "outliers", "narrow"])
def test_binned_data_match_quadrature(kind):
    n, rng = 25_000, np.random.default_rng(2)
    sd = rng.choice([0.3, 0.31, 0.9], n) if kind == "per row" else 0.4
    weights = rng.exponential(size=n) if kind == "weighted" else None
    w = observations(n, sd)
    w = w.round() if kind == "rounded" else w
    if kind == "outliers":
        w[:300] = rng.uniform(20, 40, 300)
    h, x = (0.02 if kind == "narrow" else 0.15), X[:37]
    res = ds.DeconvKDE(w, ds.Laplace(sd=sd), weights=weights).fit(h)
    expected = reference.density(w, reference.laplace(sd), h, x, weights=weights)
    assert_matches(res.evaluate(x, raw=True), expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_error_sds_spanning_orders_of_magnitude(family):
    rng, (model, cf) = np.random.default_rng(3), FAMILIES[family]
    sd = np.append(10 ** rng.uniform(-3, 2.3, 59), 0.0)
    w = rng.normal(size=60) + model(sd=sd).rvs(rng=rng)
    res = ds.DeconvKDE(w, model(sd=sd)).fit(0.3)
    assert_matches(res.evaluate(X, raw=True), reference.density(w, cf(sd), 0.3, X, span=3000))


def test_sinc_tail_is_exact_at_any_distance():
    w = np.append(observations(50, 0), 3e4)
    x = np.array([0.0, 1.0, 500.5, 2.99e4, 3e4, -1e5, 7e6])
    expected = np.sinc((x[:, None] - w) / (0.3 * np.pi)).mean(axis=1) / (0.3 * np.pi)
    res = ds.DeconvKDE(w, ds.Normal(sd=0), kernel="sinc").fit(0.3)
    np.testing.assert_allclose(res.evaluate(x, raw=True), expected, rtol=0, atol=3e-8)


def test_heavy_tails_match_the_closed_form():
    w = np.random.default_rng(4).standard_cauchy(30_000)
    x = np.concatenate([np.sort(w)[[0, 3, 40, -100, -1]] + 0.1, X])
    u = (x[:, None] - w) / 0.2
    expected = (stats.norm.pdf(u) * (1 + (0.3 / 0.2) ** 2 * (1 - u**2))).mean(axis=1) / 0.2
    res = ds.DeconvKDE(w, ds.Laplace(scale=0.3), kernel="gaussian").fit(0.2)
    assert_matches(res.evaluate(x, raw=True), expected)


def test_gaussian_kernel_undoes_normal_error_only_above_its_sd():
    w = observations(100, 0.3)
    model = ds.DeconvKDE(w, ds.Normal(sd=0.3), kernel="gaussian")
    expected = stats.norm.pdf(X[:, None], w, 0.4).mean(axis=1)
    assert_matches(model.fit(0.5).evaluate(X, raw=True), expected)
    for bw in (0.3, 0.1, "pi", "cv"):
        with pytest.raises(ValueError, match=r"diverges.*fourier-triweight"):
            model.fit(bw)


def test_asymmetric_error_with_a_mean():
    rng = np.random.default_rng(5)
    w = rng.normal(size=2000) + rng.gamma(2, 0.4, 2000) + 30

    def cf(t):
        return np.exp(30j * t) * (1 - 0.4j * t) ** -2

    res = ds.DeconvKDE(w, ds.CustomError(cf, sd=0.4 * 2**0.5)).fit()
    x = X[:37]
    assert_matches(res.evaluate(x, raw=True), reference.density(w, cf, res.bw, x))
    assert np.abs(res.density - stats.norm.pdf(res.support)).max() < 0.06


@pytest.mark.parametrize("kernel", reference.KERNELS)
def test_bandwidth_function_matches_quadrature(kernel):
    def h(x):
        return 0.15 + 0.1 * np.abs(x)

    w = observations(100, 0.4)
    res = ds.DeconvKDE(w, ds.Laplace(sd=0.4), kernel=kernel).fit(h)
    expected = [reference.density(w, reference.laplace(0.4), h(x), x, kernel)[0] for x in X]
    assert_matches(res.evaluate(X, raw=True), expected)
    np.testing.assert_allclose(res.bw, h(res.support))


@pytest.mark.parametrize("bw", ["pi", 0.09, 2.0, lambda x: 0.2 + 0.05 * np.abs(np.tanh(x))])
@pytest.mark.parametrize("kernel", ["fourier-triweight", "sinc", "flat-top"])
def test_default_estimate_is_a_density(bw, kernel):
    res = ds.DeconvKDE(observations(200, 0.5), ds.Laplace(sd=0.5), kernel=kernel).fit(bw)
    x = np.linspace(-90, 90, 18_001)
    assert res.evaluate(x).min() == 0
    assert np.trapezoid(res.evaluate(x), x) == pytest.approx(1, abs=1e-3)
    np.testing.assert_array_equal(res.density, res.evaluate(res.support))


@pytest.mark.parametrize("number", range(1, 9))
def test_making_it_proper_never_increases_the_error(number):
    data = ds.simulate.sample(number, 100, nsr=0.25, rng=number)
    res = ds.DeconvKDE(data.w, data.error).fit()
    x = data.density.mean + np.sqrt(data.density.variance) * np.linspace(-12, 12, 4001)
    raw, proper = (np.sum((res.evaluate(x, r) - data.density.pdf(x)) ** 2) for r in (True, False))
    assert proper < raw
    assert np.trapezoid(res.density, res.support) == pytest.approx(1, abs=1e-3)


def test_derivative_of_the_proper_density():
    res = ds.DeconvKDE(observations(300, 0.4), ds.Normal(sd=0.4)).fit()
    x = np.array([-30, -2, 0.3, 1.7])
    slope = (res.evaluate(x + 1e-4) - res.evaluate(x - 1e-4)) / 2e-4
    np.testing.assert_allclose(res.evaluate(x, deriv=1), slope, atol=1e-6)


@pytest.mark.parametrize("bw", ["pi", lambda x: 0.2 + 0.05 * np.abs(x)])
def test_value_does_not_depend_on_the_other_points(bw):
    res = ds.DeconvKDE(observations(300, 0.4), ds.Normal(sd=0.4)).fit(bw)
    together = res.evaluate([1e9, 0.5, -40, np.nan, np.inf])
    np.testing.assert_allclose(together, [0, res.evaluate(0.5), 0, np.nan, 0], rtol=1e-13)


def test_millions_of_tied_rows_fit_as_their_counts_do():
    values, counts = np.array([-1.3, 0.1, 0.77, 2.9]), np.array([5, 2_200_000, 300_001, 40_000])
    res = ds.DeconvKDE(values.repeat(counts), ds.Normal(sd=0)).fit(0.3)
    expected = reference.density(values, reference.normal(0), 0.3, X[:37], weights=counts)
    assert_matches(res.evaluate(X[:37], raw=True), expected)

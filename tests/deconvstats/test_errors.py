import numpy as np
import pytest
from scipy import stats

import deconvstats as ds

T = np.array([-2.0, 0.0, 0.3, 1.5])
MODELS = [
    (ds.Normal(sd=0.7), stats.norm(0, 0.7)),
    (ds.Laplace(sd=0.7), stats.laplace(0, 0.7 / 2**0.5)),
    (ds.Laplace(scale=0.7), stats.laplace(0, 0.7)),
    (ds.CustomError(lambda t: (1 - 0.5j * t) ** -4, sd=1), stats.gamma(4, scale=0.5)),
    (ds.CustomError(lambda t: np.pi * t / np.sinh(np.pi * t), sd=np.pi / 3**0.5), stats.logistic()),
]


@pytest.mark.parametrize(("error", "truth"), MODELS)
def test_model_agrees_with_scipy(error, truth):
    expected = [truth.expect(lambda u, t=t: np.exp(1j * t * u), complex_func=True) for t in T]
    np.testing.assert_allclose(error.cf(T), expected, atol=1e-7)
    np.testing.assert_allclose(error.pdf(T), truth.pdf(T), atol=1e-4)
    assert error.variance == pytest.approx(truth.var())
    assert error.mean == pytest.approx(truth.mean())
    assert stats.kstest(error.rvs(20_000, rng=0), truth.cdf).pvalue > 0.01


def test_one_sd_per_observation():
    error = ds.Normal(sd=[0.1, 1, 10])
    np.testing.assert_allclose(error.cf(T)[2], ds.Normal(sd=10).cf(T))
    np.testing.assert_allclose(error.rvs((5000, 3), rng=0).std(axis=0), [0.1, 1, 10], rtol=0.05)


def test_custom_sampler_is_used():
    error = ds.CustomError(np.cos, sd=1, rvs=lambda size, rng: rng.choice([-1, 1], size))
    assert set(error.rvs(50, rng=0)) == {-1, 1}


@pytest.mark.parametrize(
    ("make", "problem", "message"),
    [
        (lambda: ds.Normal(1), TypeError, "positional"),
        (lambda: ds.Normal(sd=-1), ValueError, "negative"),
        (lambda: ds.Normal(sd=[1, -1]), ValueError, "negative"),
        (lambda: ds.Normal(sd=np.nan), ValueError, "finite"),
        (lambda: ds.Laplace(), TypeError, "exactly one"),
        (lambda: ds.Laplace(sd=1, scale=1), TypeError, "exactly one"),
        (lambda: ds.CustomError(stats.norm.pdf, sd=1), ValueError, "not a characteristic"),
        (lambda: ds.CustomError(lambda t: 1.0, sd=1), ValueError, "vectorised"),
        (lambda: ds.CustomError(lambda t: 1 / (1 + t * t), sd=1), ValueError, "sd 1.414"),
        (lambda: setattr(ds.Normal(sd=1), "sd", 2), AttributeError, "immutable"),
    ],
)
def test_bad_error_models(make, problem, message):
    with pytest.raises(problem, match=message):
        make()

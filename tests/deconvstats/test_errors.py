import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from deconvstats.errors import as_error

T = np.array([-2.0, 0.0, 0.3, 1.5])
MODELS = [
    (ds.Normal(sd=0.7), stats.norm(0, 0.7)),
    (ds.Laplace(sd=0.7), stats.laplace(0, 0.7 / 2**0.5)),
    (ds.Laplace(scale=0.7), stats.laplace(0, 0.7)),
    (ds.CustomError(lambda t: (1 - 0.5j * t) ** -4, sd=1), stats.gamma(4, scale=0.5)),
    (ds.CustomError(lambda t: np.pi * t / np.sinh(np.pi * t), sd=np.pi / 3**0.5), stats.logistic()),
    (ds.Normal(var=0.49), stats.norm(0, 0.7)),
    (ds.Laplace(var=2), stats.laplace()),
    (ds.Uniform(half_width=1.7), stats.uniform(-1.7, 3.4)),
    *((ds.StudentT(scale=0.7, df=df), stats.t(df, 0, 0.7)) for df in (5, 99, 101, 1e6)),
    (ds.StudentT(scale=0.7, df=np.inf), stats.norm(0, 0.7)),
    *(
        (as_error(frozen), frozen)
        for frozen in (
            stats.norm(1, scale=2),
            stats.laplace(loc=-1),
            stats.uniform(-1, 3),
            stats.t(7, 0.5, 2),
            stats.logistic(0.2, 0.5),
            stats.skewnorm(4, -1),
            stats.gamma(a=3, scale=0.5),
        )
    ),
]


@pytest.mark.parametrize(("error", "truth"), MODELS)
def test_model_agrees_with_scipy(error, truth):
    expected = [truth.expect(lambda u, t=t: np.exp(1j * t * u), complex_func=True) for t in T]
    np.testing.assert_allclose(error.cf(T), expected, atol=1e-7)
    np.testing.assert_allclose(error.pdf(T), truth.pdf(T), atol=1e-4)
    np.testing.assert_allclose(error.cdf_given(T - error.mean, error.sd), truth.cdf(T), atol=1e-5)
    assert error.variance == pytest.approx(truth.var())
    assert error.mean == pytest.approx(truth.mean())
    assert stats.kstest(error.rvs(20_000, rng=0), truth.cdf).pvalue > 0.01


def test_one_sd_per_observation():
    error = ds.Normal(sd=[0.1, 1, 10])
    np.testing.assert_allclose(error.cf(T)[2], ds.Normal(sd=10).cf(T))
    np.testing.assert_allclose(error.rvs((5000, 3), rng=0).std(axis=0), [0.1, 1, 10], rtol=0.05)


def test_student_without_a_variance():
    cauchy, three = ds.StudentT(scale=2, df=1), ds.StudentT(scale=3**-0.5, df=3)
    np.testing.assert_allclose(cauchy.cf(T), np.exp(-2 * abs(T)))
    np.testing.assert_allclose(three.cf(T), (1 + abs(T)) * np.exp(-abs(T)))
    np.testing.assert_allclose(cauchy.cdf_given(T, cauchy.sd), stats.cauchy(0, 2).cdf(T))
    assert (cauchy.variance, three.variance) == (np.inf, pytest.approx(1))


def test_one_df_per_observation():
    scale, df = np.array([1.0, 1, 1, 9]), np.array([1, 1, 3, 30])
    error, truth = ds.StudentT(scale=scale, df=df), stats.t(df[:, None], 0, scale[:, None])
    np.testing.assert_allclose(error.pdf(T), truth.pdf(T))
    pooled = error.cdf_given(T, error.sd[:, None])
    np.testing.assert_allclose(pooled[[0, 3]], [truth.cdf(T)[:3].mean(axis=0), truth.cdf(T)[3]])
    draws = error.rvs_given(np.full(20_000, error.sd[0]), np.random.default_rng(0))
    assert stats.kstest(draws, lambda u: error.cdf_given(u, error.sd[0])).pvalue > 0.01


FRAME = pd.DataFrame(np.random.default_rng(0).uniform(0.2, 0.6, (200, 2)), columns=["s", "df"])
FRAME = FRAME.assign(df=FRAME["df"] * 10, w=np.random.default_rng(1).normal(size=200))
FRAME.loc[3, "df"] = FRAME.loc[5, "s"] = np.nan


@pytest.mark.parametrize(
    "make",
    [
        lambda column: ds.Normal(var=column("s")),
        lambda column: ds.Uniform(half_width=column("s")),
        lambda column: ds.StudentT(scale=column("s"), df=column("df")),
        lambda column: ds.StudentT(scale=0.3, df=column("df")),
        lambda column: ds.StudentT(scale=column("s"), df=2),
    ],
)
def test_parameters_by_name_by_label_and_by_position(make):
    named = ds.DeconvKDE.from_formula("w", FRAME, make(str))
    labelled = make(lambda name: FRAME[name].sample(frac=1, random_state=len(name)))
    for error in (labelled, make(lambda name: FRAME[name].tolist())):
        model = ds.DeconvKDE(FRAME["w"], error, missing="drop")
        np.testing.assert_array_equal(model.error.cf(T), named.error.cf(T))
        assert model.fit().bw == named.fit().bw


@pytest.mark.parametrize(
    "error",
    [
        ds.Uniform(half_width=0.5),
        ds.StudentT(scale=0.2, df=np.linspace(1, 9, 200)),
        stats.norm(1, 0.3),
        stats.gamma(3, scale=0.2),
        stats.logistic(scale=np.linspace(0.1, 0.3, 200)),
    ],
)
def test_new_errors_are_saved(error, tmp_path):
    res = ds.DeconvKDE(FRAME["w"], error).fit()
    res.save(tmp_path / "fit")
    loaded = ds.load(tmp_path / "fit")
    np.testing.assert_allclose(loaded.evaluate(T), res.evaluate(T))
    np.testing.assert_array_equal(loaded.model.error.cf(T), res.model.error.cf(T))


@pytest.mark.parametrize("model", [ds.DeconvCDF, ds.DeconvMLE])
@pytest.mark.parametrize(
    "error",
    [
        stats.cauchy(0, 0.4),
        stats.t(2, 0, 0.5),
        stats.t(np.tile([1, 2, 5, 30], 5000), 0, np.linspace(0.3, 0.7, 20_000)),
        stats.expon(scale=0.7),
    ],
)
def test_heavy_and_skewed_errors_are_undone(error, model):
    rng = np.random.default_rng(0)
    w = rng.normal(size=20_000) + error.rvs(20_000, random_state=rng)
    right = stats.norm.sf(1.5)
    assert abs(model(w, error).fit().prob(1.5) - right) < abs(np.mean(w > 1.5) - right) / 4


def test_custom_sampler_is_used():
    error = ds.CustomError(np.cos, sd=1, rvs=lambda size, rng: rng.choice([-1, 1], size))
    assert set(error.rvs(50, rng=0)) == {-1, 1}


@pytest.mark.parametrize(
    ("make", "problem", "message"),
    [
        (lambda: ds.Normal(1), TypeError, "pass sd= or var="),
        (lambda: ds.Normal(sd=-1), ValueError, "negative"),
        (lambda: ds.Normal(sd=[1, -1]), ValueError, "negative"),
        (lambda: ds.Normal(sd=np.nan), ValueError, "finite"),
        (lambda: ds.Normal(sd=1, var=1), TypeError, "exactly one"),
        (lambda: ds.Normal(var=-1), ValueError, "var must not be negative"),
        (lambda: ds.StudentT(scale=1, df=0), ValueError, "df must be positive"),
        (lambda: ds.StudentT(scale=[1, 2], df=[3, 4, 5]), ValueError, "length of df"),
        (lambda: as_error(stats.norm), TypeError, "Call it"),
        (lambda: as_error(stats.norm([0, 1], 1)), ValueError, "subtract it"),
        (lambda: as_error(stats.gamma([1, 2])), ValueError, "same for all rows"),
        (lambda: as_error(stats.gamma(-1)), ValueError, "not valid"),
        (lambda: setattr(ds.Normal(sd=1), "mean", 2), AttributeError, "immutable"),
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


@pytest.mark.parametrize(
    ("make", "choices"),
    [
        (lambda: ds.Normal(5), "sd= or var="),
        (lambda: ds.Laplace(5), "sd= or var= or scale="),
        (lambda: ds.Uniform(-1, 1), "half_width= or sd= or var="),
        (lambda: ds.StudentT(5, df=4), "scale= and df="),
        (lambda: ds.UnknownError((1, 2)), "sd="),
        (lambda: ds.MultivariateNormal(np.eye(2)), "cov="),
        (lambda: ds.CustomError(np.cos, 1), "sd="),
    ],
)
def test_a_width_without_a_name_is_told_its_names(make, choices):
    with pytest.raises(TypeError, match=f"without a name means. Name it: pass {choices}.$"):
        make()

"""Errors whose sd is a function of the level: given as one, or computed from the readings."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds

TRUTH = stats.lognorm(0.5, scale=20)
CUTS = TRUTH.ppf([0.1, 0.3, 0.5, 0.7, 0.9])


def readings(n=4000, seed=0, cv=0.3):
    rng = np.random.default_rng(seed)
    x = TRUTH.rvs(n, rng)
    return x, rng.normal(x, cv * x)


def shares(x, cuts=CUTS):
    return np.mean(x[:, None] <= cuts, axis=0)


def test_a_proportional_error_is_undone():
    x, w = readings(20_000)
    miss = ds.DeconvMLE(w, ds.Normal(sd=lambda x: 0.3 * x)).fit().prob(upper=CUTS) - shares(x)
    assert np.abs(miss).max() < 0.012 < np.abs(shares(w) - shares(x)).max() / 4


@pytest.mark.parametrize(
    ("error", "frozen"),
    [
        (ds.Normal(sd=lambda x: 1 + 0.1 * x), lambda x: stats.norm(x, 1 + 0.1 * x)),
        (ds.Normal(var=lambda x: x), lambda x: stats.norm(x, np.sqrt(x))),
        (ds.Laplace(scale=lambda x: 0.1 * x), lambda x: stats.laplace(x, 0.1 * x)),
        (ds.Normal(sd=lambda x: 2), lambda x: stats.norm(x, 2)),
    ],
)
def test_the_reading_given_the_level(error, frozen):
    error = ds.DeconvMLE(readings()[1], error).error
    w, x = np.linspace(5, 50, 7), np.array([[10.0], [20.0], [45.0]])
    np.testing.assert_allclose(error.cdf_at(w, x, error.sd), frozen(x).cdf(w), atol=1e-5)
    np.testing.assert_allclose(error.pdf_at(w, x, error.sd), frozen(x).pdf(w), atol=1e-5)


def test_under_a_transform_the_level_keeps_its_units():
    w = readings(cv=0.1)[1]
    error = ds.DeconvMLE(w, ds.Normal(sd=lambda x: 2 / x), transform="log").error
    assert error.sd_at(np.log([10, 40]), error.sd) == pytest.approx([0.2, 0.05], rel=1e-4)


@pytest.mark.parametrize("var", [lambda x: x, lambda x: np.maximum(x, 0)])
def test_x_stays_where_the_function_is_valid(var):
    rng = np.random.default_rng(1)
    x = rng.gamma(2, size=5000)
    w = rng.normal(x, np.sqrt(x))
    res, cuts = ds.DeconvMLE(w, ds.Normal(var=var)).fit(), np.array([1, 2, 4])
    assert np.mean(w < 0) > 0.1
    assert res.prob(upper=-1e-9) == 0
    np.testing.assert_allclose(res.prob(upper=cuts), shares(x, cuts), atol=0.04)


@pytest.mark.parametrize(
    ("function", "problem", "message"),
    [
        (lambda x: -x * x, ValueError, "must be positive over the data"),
        (lambda x: 0.01 * (x - 20), ValueError, "must be positive over the data"),
        (lambda x: np.sqrt(x - 30), ValueError, "must be positive over the data"),
        (lambda x: np.sin(x), ValueError, "must be positive over the data"),
        (lambda x: max(x, 1), TypeError, "NumPy functions"),
        (lambda x: np.ones(4000), ValueError, "pass the column itself"),
    ],
)
def test_bad_functions(function, problem, message):
    with pytest.raises(problem, match=message):
        ds.DeconvMLE(readings()[1], ds.Normal(sd=function))


def test_a_function_has_no_sd_until_it_meets_data():
    error = ds.Normal(sd=lambda x: 0.1 * x)
    with pytest.raises(ValueError, match="function of the level"):
        error.rvs(3)
    w = readings(cv=0.1)[1]
    model = ds.DeconvKDE.from_formula("w", pd.DataFrame({"w": w}), error)
    assert model.error.sd == pytest.approx(0.1 * np.median(w), rel=1e-3)
    plain = ds.DeconvKDE(w, ds.Normal(sd=model.error.sd)).fit(2).evaluate(CUTS, raw=True)
    np.testing.assert_allclose(model.fit(2).evaluate(CUTS, raw=True), plain)


@pytest.mark.parametrize("transform", [None, "log"])
def test_a_saved_fit_holds_the_function_as_a_table(transform, tmp_path):
    error = ds.Laplace(sd=lambda x: 0.02 * np.sqrt(x))
    res = ds.DeconvMLE(readings(300, cv=0.1)[1], error, transform=transform).fit()
    res.save(tmp_path / "fit")
    copy = ds.load(tmp_path / "fit")
    np.testing.assert_array_equal(copy.posterior_mean(), res.posterior_mean())
    assert str(copy.summary()) == str(res.summary())


FORMULAS = {
    "proportional": lambda w: 0.2 * np.abs(w),
    "root": lambda w: np.sqrt(np.abs(w)),
    "linear": lambda w: 1 + 0.1 * w,
    "valley": lambda w: np.hypot(1, 0.2 * (w - 25)),
    "peak": lambda w: 1 + 3 * np.exp(-((w / 10 - 2) ** 2)),
}


@pytest.mark.parametrize("recorded", ["exact", "sd rounded", "w rounded", "edited"])
@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_sds_computed_from_the_readings_are_recognised(formula, recorded):
    w = readings(9000, cv=0.2)[1]
    sd = formula(w).round(1) if recorded == "sd rounded" else formula(w)
    w = w.round() if recorded == "w rounded" else w
    if recorded == "edited":
        sd[:5] = 9.0
    for rows in (slice(None), np.argsort(w), np.argsort(-sd)):
        error = ds.DeconvMLE(w[rows], ds.Normal(sd=sd[rows])).error
        within = {"atol": 0.05} if recorded == "sd rounded" else {"rtol": 0.02}
        np.testing.assert_allclose(error.sd_at(CUTS, error.sd), formula(CUTS), **within)


def test_computed_sds_give_the_right_shares():
    x, w = readings(10_000, cv=0.2)
    res = ds.DeconvMLE(w, ds.Normal(sd=0.2 * np.abs(w))).fit()
    np.testing.assert_allclose(res.prob(upper=CUTS), shares(x), atol=0.012)
    assert "function of its observation" in " ".join(str(res.summary()).split())


@pytest.mark.parametrize("n", [5, 30, 9000])
@pytest.mark.parametrize("kind", ["independent", "of the true level", "rounded", "two", "one odd"])
def test_other_sds_are_left_alone(kind, n):
    x, w = readings(n, 3, cv=0.2)
    sd = {
        "independent": np.random.default_rng(0).uniform(1, 2, n),
        "of the true level": 0.2 * x,
        "rounded": (0.2 * x).round(),
        "two": np.where(w < 20, 1.0, 2.0),
        "one odd": np.append(3.0, np.ones(n - 1)),
    }[kind]
    w = (w / 10).round() * 10 if kind == "rounded" else w
    np.testing.assert_array_equal(ds.DeconvMLE(w, ds.Normal(sd=sd)).error.sd, sd)


def test_a_few_sds_that_are_all_zero_are_no_formula():
    model = ds.DeconvMLE([1.5, 2, 3, 4.7], ds.Normal(sd=np.zeros(4)))
    assert model.error.additive


def test_a_few_negative_values_keep_their_sign_under_a_proportional_sd():
    rng = np.random.default_rng(0)
    x = np.append(-5.0, rng.normal(10, 4, 1999))
    w = rng.normal(x, 0.1 * np.abs(x))
    res = ds.DeconvMLE(w, ds.Normal(sd=0.1 * np.abs(w))).fit()
    assert res.prob(upper=0) == pytest.approx(np.mean(x < 0), abs=0.003)
    assert res.posterior_mean()[0] == pytest.approx(-5, abs=1.5)

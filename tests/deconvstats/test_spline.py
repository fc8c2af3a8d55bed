"""The default regression curve, against known truths and against ignoring the error."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats

import deconvstats as ds
from deconvstats._likelihood.curve import rows
from validation.regression import compare, rivals
from validation.regression.curves import RECORDED

N, GRID, ERROR = 800, np.linspace(-1.5, 1.5, 31), ds.Normal(sd=0.5)
X, U, NOISE = np.random.default_rng(0).normal(size=(3, N))
W, Y = X + 0.5 * U, np.sin(1.5 * X) + 0.3 * NOISE


def rmse(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def covered(prediction, truth):
    lower, upper = prediction.conf_int(0.01, simultaneous=True).T
    return np.all((lower <= truth) & (truth <= upper))


@pytest.fixture(scope="module")
def fitted():
    return ds.DeconvReg(Y, W, ERROR).fit()


def rising(x):
    return np.exp(1 + np.tanh(1.5 * x))


RESPONSES = {
    "normal": (rising, lambda m, r: r.normal(m, 0.5), "normal"),
    "growing": (rising, lambda m, r: r.normal(m, 0.25 * m), "normal, varying sd"),
    "heavy": (rising, lambda m, r: m + 0.4 * r.standard_t(2.5, N), "normal mixture"),
    "skewed": (rising, lambda m, r: m + r.exponential(0.8, N) - 0.8, "normal mixture"),
    "count": (rising, lambda m, r: r.poisson(m), "negative binomial"),
    "binary": (lambda x: special.expit(3 * x), lambda m, r: r.random(N) < m, "Bernoulli"),
}


@pytest.mark.parametrize("kind", RESPONSES)
def test_every_kind_of_response_is_corrected(kind):
    mean, draw, family = RESPONSES[kind]
    y = draw(mean(X), np.random.default_rng(1))
    res, naive = (ds.DeconvReg(y, W, ds.Normal(sd=sd)).fit() for sd in (0.5, 0))
    assert res.models["model"][0].startswith(family)
    assert res.converged
    assert rmse(res.evaluate(GRID), mean(GRID)) < 0.6 * rmse(naive.evaluate(GRID), mean(GRID))
    assert covered(res.get_prediction(GRID), mean(GRID))


def test_it_beats_the_kernel_estimator_and_the_recorded_peers():
    table = compare.accuracy(samples=1, curves=RECORDED)
    assert stats.gmean(table["ours"] / table["kernel"]) < 0.6
    assert stats.gmean(table["ours"] / table[rivals.PEERS].min(axis=1)) < 0.35
    assert table["coverage"].mean() > 0.92


def test_noise_of_no_known_family_leaves_the_curve_right():
    y = X + np.sign(NOISE) * (1 + np.sin(3 * X) / 2)
    assert rmse(ds.DeconvReg(y, W, ERROR).fit().evaluate(GRID), GRID) < 0.15


def test_a_steep_curve_and_a_long_tail():
    res = ds.DeconvReg(np.exp(2 * X) + 0.3 * NOISE, X + 0.3 * U, ds.Normal(sd=0.3)).fit()
    np.testing.assert_allclose(res.evaluate(GRID), np.exp(2 * GRID), rtol=0.12, atol=0.12)
    x = np.exp(2 * X)
    res = ds.DeconvReg(np.log(x) + 0.3 * NOISE, x + 0.02 * U, ds.Normal(sd=0.02)).fit()
    assert np.isfinite(res.fittedvalues).all()
    assert rmse(res.evaluate(np.exp(2 * GRID)), 2 * GRID) < 0.08


def test_without_error_a_line_is_least_squares():
    z = X + U
    y = 2 * X - z + NOISE
    res = ds.DeconvReg(y, X, ds.Normal(sd=0), covariates=z).fit()
    plain = sm.OLS(y, np.column_stack([np.ones(N), X, z])).fit()
    line = plain.get_prediction(np.column_stack([np.ones(31), GRID, np.full(31, 0.5)]))
    np.testing.assert_allclose(res.predict(GRID, [0.5]), line.predicted_mean, atol=0.06)
    assert res.params["x1"] == pytest.approx(plain.params[2], abs=0.015)
    assert res.bse["x1"] == pytest.approx(plain.bse[2], rel=0.15)
    assert res.llf == pytest.approx(plain.llf, abs=6)


def test_slopes_are_those_of_the_curve(fitted):
    counts = np.random.default_rng(2).poisson(rising(X))
    logged = ds.DeconvReg(counts, np.exp(W), ERROR, transform="log").fit()
    for res, x in ((fitted, GRID), (logged, np.exp(GRID))):
        differences = (res.evaluate(x + 1e-6) - res.evaluate(x - 1e-6)) / 2e-6
        np.testing.assert_allclose(res.derivative(x), differences, atol=1e-6)
    assert covered(fitted.get_derivative(GRID), 1.5 * np.cos(1.5 * GRID))
    assert np.median(fitted.get_derivative(GRID).se_mean) < 0.4
    plain = ds.DeconvReg(counts, W, ERROR).fit().get_derivative(GRID).summary_frame()
    scaled = logged.get_derivative(np.exp(GRID)).summary_frame().mul(np.exp(GRID), axis=0)
    np.testing.assert_allclose(scaled, plain, atol=0.02)


def test_residuals(fitted):
    np.testing.assert_allclose(fitted.resid, Y - fitted.evaluate(W))
    assert np.std(fitted.resid_pearson) == pytest.approx(1, abs=0.06)
    # Plain residuals carry the attenuation, and these do not.
    wave = np.sin(1.5 * W)
    assert abs(stats.pearsonr(fitted.resid_pearson, wave)[0]) < 0.05
    assert stats.pearsonr(fitted.resid, wave)[0] < -0.2


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(3)
    age, sex = rng.uniform(20, 70, 1500), rng.choice(["f", "m"], 1500)
    x = (age - 45) / 20 + 0.6 * (sex == "m") + rng.gamma(4, 0.35, 1500) - 1.7
    data = pd.DataFrame({"age": age, "sex": sex, "w": np.exp(rng.normal(x, 0.5))})
    data["y"] = rng.normal(2 * np.tanh(x) + 0.02 * age - 0.5 * (sex == "m"), 0.5)
    data.loc[7, "age"] = np.nan
    return data, ds.DeconvReg.from_formula("y ~ np.log(w) + age + C(sex)", data, ERROR).fit()


def test_covariates_that_x_depends_on(people):
    data, res = people
    naive = ds.DeconvReg.from_formula("y ~ np.log(w) + age + C(sex)", data, ds.Normal(sd=0)).fit()
    truth = pd.Series({"age": 0.02, "C(sex)[T.m]": -0.5})
    assert ((res.params - truth).abs() < 2.5 * res.bse).all()
    assert ((naive.params - truth).abs() > 3 * res.bse).all()
    assert "C(sex)[T.m]" in res.summary().as_text()
    assert res.fittedvalues.index.equals(data.index.drop(7))


def test_the_formula_is_applied_to_new_data_also_after_loading(people, tmp_path):
    data, res = people
    new = pd.DataFrame({"w": np.exp(GRID), "age": 30, "sex": "m"}, index=np.arange(31) + 100)
    assert covered(res.get_prediction(new), 2 * np.tanh(GRID) + 0.1)
    res.save(tmp_path / "fit")
    for each in (res, ds.load(tmp_path / "fit")):
        pd.testing.assert_series_equal(each.predict(new), res.predict(new))
        np.testing.assert_allclose(each.predict(GRID, {"age": 30, "sex": "m"}), res.predict(new))
        np.testing.assert_allclose(each.predict(data).dropna(), res.fittedvalues)
    with pytest.raises(ValueError, match=r"C\(sex\) has categories .*'x'"):
        res.predict(new.assign(sex="x"))
    columns = ds.DeconvReg(
        data.y, np.log(data.w), ERROR, covariates=data[["sex", "age"]][::-1], missing="drop"
    ).fit()
    np.testing.assert_allclose(columns.predict(new.assign(w=GRID)), res.predict(new), atol=0.01)
    assert res.chart(band=None).layers[0].label == "Adjusted"


def test_a_known_error_in_the_response_weights_the_rows():
    sd = np.where(np.arange(N) % 8, 4.0, 0.1)
    data = pd.DataFrame({"y": np.sin(1.5 * X) + sd * NOISE, "w": W, "s": sd})
    told, untold = (
        ds.DeconvReg.from_formula("y ~ w", data, ERROR, endog_sd=given).fit().get_prediction(GRID)
        for given in ("s", None)
    )
    assert covered(told, np.sin(1.5 * GRID))
    assert told.se_mean.mean() < 0.5 * untold.se_mean.mean()


def test_intervals_include_the_noise_of_an_estimated_error():
    """Its mean shifts the line, and its variance tilts it. Both have known standard errors."""
    errors = 0.5 * stats.norm.ppf((np.arange(40) + 0.5) / 40)
    y = X + 0.1 * NOISE
    known, estimated = (
        ds.DeconvReg(y, W, error).fit().get_prediction([-1.0, 1.0]).se_mean.mean()
        for error in (ERROR, ds.EmpiricalError(errors))
    )
    assert np.sqrt(estimated**2 - known**2) == pytest.approx(
        np.hypot(0.5, 0.25 * 2**0.5) / 40**0.5, rel=0.25
    )


def test_an_sd_that_follows_x_and_a_detection_limit():
    x = np.random.default_rng(4).gamma(3, size=N)
    w, y, grid = x * (1 + 0.3 * U), x + 0.3 * NOISE, np.linspace(1, 6, 11)
    res = ds.DeconvReg(y, np.minimum(w, 7), ds.Normal(sd=0.3 * x), censored=(None, 7)).fit()
    np.testing.assert_allclose(res.evaluate(grid), grid, rtol=0.1)


def test_many_rows_are_finished_in_blocks(people, monkeypatch):
    _, whole = people
    monkeypatch.setattr(rows, "PILOT_ROWS", 400)
    monkeypatch.setattr(rows, "_BLOCK_ROWS", 600)
    blocks, expected = whole.model.fit(), whole.get_prediction(GRID)
    assert (np.abs(blocks.evaluate(GRID) - expected.predicted_mean) < expected.se_mean).all()
    np.testing.assert_allclose(blocks.bse, whole.bse, rtol=0.15)


@pytest.mark.parametrize("n", [3, 5])
def test_few_rows_and_constant_responses(n):
    res = ds.DeconvReg(Y[:n], np.arange(n), ERROR).fit()
    assert np.isfinite(res.conf_int()).all()
    assert Y[:n].min() <= res.predict().min() <= res.predict().max() <= Y[:n].max()
    np.testing.assert_allclose(ds.DeconvReg(np.full(n, 2), W[:n], ERROR).fit().fittedvalues, 2)


def test_there_is_no_curve_at_infinity_or_outside_the_bounds(fitted):
    assert np.isnan(fitted.evaluate([-np.inf, np.inf, np.nan])).all()
    res = ds.DeconvReg(Y, np.abs(X) + 0.5 * U, ERROR, bounds=(0, None)).fit()
    assert np.isnan(res.evaluate([-0.1, 0.0])).tolist() == [True, False]
    assert np.isfinite(res.fittedvalues).all()


def test_kernel_options_give_the_kernel_estimator(fitted):
    assert isinstance(ds.DeconvReg(Y, W, ERROR, degree=0).fit(), ds.KernelRegResults)
    for ask in (lambda: fitted.bw, lambda: fitted.ridge, lambda: fitted.evaluate(0, raw=True)):
        with pytest.raises((AttributeError, ValueError), match=r"fit\(bw='simex'\)"):
            ask()
    with pytest.raises(ValueError, match="takes no covariates"):
        ds.DeconvReg(Y, W, ERROR, covariates=U).fit("simex")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ w * z", {}, "first term has the error"),
        ("y ~ w**2 + z", {}, "first term has the error"),
        ("y ~ w + z - 1", {}, "keep the intercept"),
        ("y ~ w + I(w**2)", {}, "made from w"),
        ("y ~ w + z + I(2 * z)", {}, "collinear with z"),
        ("y ~ w", {"link": "log"}, "needs responses from 0"),
        ("y ~ w", {"endog_sd": -1}, "not negative"),
        ("y ~ w", {"covariates": U}, "name the covariates in it"),
    ],
)
def test_bad_models_are_refused(formula, options, message):
    with pytest.raises(ValueError, match=message):
        ds.DeconvReg.from_formula(formula, {"y": Y, "w": W, "z": U}, ERROR, **options)


def test_a_response_of_two_labels_is_the_later_one_s_probability():
    rng = np.random.default_rng(0)
    data, error = pd.DataFrame({"w": rng.normal(size=200)}), ds.Normal(sd=0.3)
    data["ill"] = np.where(rng.normal(data.w) > 0, "Yes", "No")
    expected = ds.DeconvReg(data.ill == "Yes", data.w, error).fit().evaluate([-1, 1])
    named = ds.DeconvReg.from_formula("ill ~ w", data, error).fit()
    for res in (named, ds.DeconvReg(list(data.ill), data.w, error).fit()):
        np.testing.assert_allclose(res.evaluate([-1, 1]), expected)
    assert named.summary().rows["Response"] == "ill = Yes"

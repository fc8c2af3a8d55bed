"""Corrected coefficients, against closed forms, quadrature and known truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, special, stats

import deconvstats as ds
from deconvstats._likelihood.glm import constants
from validation.glm.designs import Case

NORMAL = {"x": ds.Normal(sd=0.7)}


def fit(formula, data, error=NORMAL, family=None, **options):
    return ds.DeconvGLM.from_formula(formula, data, error, family, **options).fit()


def linear(n, seed, noise=0.5):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    x = rng.normal(0.5 * z)
    first, second = rng.normal(x, 0.7, (2, n))
    return pd.DataFrame(
        {"y": rng.normal(x - z, noise), "x": first, "x2": second, "z": z, "true": x}
    )


@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("y", sm.families.Gaussian()),
        ("event", sm.families.Binomial(sm.families.links.Probit())),
        ("count", sm.families.Poisson()),
        ("count", sm.families.NegativeBinomial(alpha=0.5)),
        ("np.exp(y)", sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_with_no_error_it_is_the_usual_fit(response, family):
    d = linear(300, 0).eval("event = 1.0 * (y > 0)").assign(count=lambda d: np.exp(d.y).round())
    formula = f"{response} ~ x * z"
    res, usual = fit(formula, d, {"x": ds.Normal(sd=0)}, family), smf.glm(formula, d, family=family)
    usual = usual.fit(tol=1e-13)
    for each in (res, res.naive):
        np.testing.assert_allclose(each.params, usual.params, atol=1e-6)
        assert each.llf == pytest.approx(usual.llf, rel=1e-6)
        assert each.scale == pytest.approx(usual.scale, rel=1e-6)
    np.testing.assert_allclose(res.naive.bse, usual.bse, rtol=1e-5)
    np.testing.assert_allclose(res.predict(d[:5]), usual.predict(d[:5]), rtol=1e-5)


@pytest.mark.parametrize("noise", [1.0, 0.001])
def test_a_normal_linear_model_gives_the_method_of_moments(noise):
    d = linear(4000, 1, noise)
    columns = sm.add_constant(d[["x", "z"]]).to_numpy()
    correction = np.diag([0, 0.49, 0])
    inverse = np.linalg.inv(columns.T @ columns - len(d) * correction)
    params = inverse @ columns.T @ d.y
    scores = columns * (d.y - columns @ params).to_numpy()[:, None] + correction @ params
    se = np.sqrt(np.diag(inverse @ scores.T @ scores @ inverse))
    res = fit("y ~ x + z", d)
    assert np.abs((res.params - params) / se).max() < 0.3
    np.testing.assert_allclose(res.bse, se, rtol=0.05)
    assert res.scale == pytest.approx(noise**2, abs=0.06)


def test_a_logistic_fit_is_the_likelihood_under_the_true_skewed_distribution():
    rng, shape = np.random.default_rng(2), stats.gamma(2, -1.4, 0.7)
    x = shape.rvs(6000, rng)
    d = pd.DataFrame({"x": rng.normal(x, 0.7), "y": rng.random(len(x)) < special.expit(2 * x)})
    grid = np.linspace(-1.4, 9, 150)
    posterior = shape.pdf(grid) * stats.norm.pdf(d.x.to_numpy()[:, None], grid, 0.7)
    posterior /= posterior.sum(axis=1, keepdims=True)

    def loss(b):
        return -stats.bernoulli.logpmf(d.y, posterior @ special.expit(b[0] + b[1] * grid)).sum()

    best, res = optimize.minimize(loss, [0.0, 2.0]), fit("y ~ x", d, family="binomial")
    assert res.params["x"] == pytest.approx(best.x[1], abs=0.5 * res.bse["x"])
    assert res.llf == pytest.approx(-best.fun, abs=3)
    assert res.naive.params["x"] < 1.2
    assert res.converged
    assert res.models["weight"].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "case",
    [
        Case("binomial", "gamma", {"x": 2.0}, "validation"),
        Case("binomial", "gamma", {"x": 1.0, "v": -0.7, "u": 0.7}),
        Case("gaussian", "gamma", noise=0.02, error="per row"),
        Case("binomial", "gamma", {"x": 1.5}, stretched=True),
        Case("gaussian", "bimodal", noise=0.5, error="Laplace"),
        Case("gaussian", "gamma", noise=1.0, error="level"),
        Case("gaussian", "gamma", {"x": 1.0, "I(x ** 2)": 0.5, "z:x": 0.5}, noise=0.5),
        Case("gaussian", "normal", {"x": 1.0, "v": 1.0, "x:v": 0.5}, "replicates", 0.5),
        Case("poisson", "gamma", {"x": 0.5}, noise=1.0),
    ],
    ids=lambda case: case.label,
)
def test_true_coefficients_are_recovered_where_the_naive_ones_are_not(case):
    data, error = case.draw(5000, np.random.default_rng(3))
    res, truth = fit(case.formula, data, error, case.family), pd.Series(case.slopes | {"z": 0.5})
    assert ((res.params - truth) / res.bse).abs().max() < 3
    assert ((res.naive.params - truth) / res.bse).abs().max() > 3.5


def test_standard_errors_include_an_error_from_few_replicates():
    d = linear(5000, 4)
    d.loc[60:, "x2"] = np.nan
    res = fit("y ~ x + z", d, {"x": ds.Replicates(["x2"])})
    # The slope is c / (v - s), for an error variance s that has 60 degrees of freedom.
    s, v = (d.x - d.x2).pow(2).mean() / 2, smf.ols("x ~ z", d).fit().scale
    assert res.bse["x"] == pytest.approx(res.params["x"] * s * (2 / 60) ** 0.5 / (v - s), rel=0.3)


def test_intervals_reach_the_slope_at_the_bound_of_an_error_that_few_clusters_show():
    clusters, reached = np.arange(30).repeat([100] * 8 + [800] * 22), []
    for seed in range(9):
        rng = np.random.default_rng(seed)
        x, sd = rng.normal(size=len(clusters)), rng.lognormal(-0.2, 0.2, 30)[clusters]
        y, (first, second) = rng.normal(x, 0.5), rng.normal([x, x], sd)
        table = np.column_stack([first, np.where(clusters < 8, second, np.nan)])
        res = fit("y ~ x", {"y": y}, {"x": ds.Replicates(table)}, clusters=clusters)
        # The slope is c / (v - s), and each of eight clusters gives an s. Their spread goes
        # with their size, so the standard error at the bound is larger in proportion.
        s = np.bincount(clusters, (first - second) ** 2 / 200)[:8]
        bound = s.mean() / (1 - stats.t.ppf(0.975, 7) * stats.sem(s) / s.mean())
        v, c = np.cov(first, y)[0]
        tangent = c / (v - s.mean()) ** 2 * stats.t.ppf(0.975, 7) * stats.sem(s)
        rise = min(c / (v - bound) - c / (v - s.mean()), tangent / constants.LEAST_LEFT)
        reached.append((res.conf_int().loc["x", 1] - res.params["x"]) / rise)
    assert np.median(reached) == pytest.approx(1, abs=0.1)


def test_intervals_cover_if_few_clusters_show_an_error_that_differs_between_them():
    clusters, covered = np.arange(600) % 30, []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        x, sd = rng.normal(size=len(clusters)), rng.lognormal(-0.5, 0.4, 30)[clusters]
        y, (first, second) = rng.normal(x, 0.5), rng.normal([x, x], sd)
        table = np.column_stack([first, np.where(clusters < 5, second, np.nan)])
        res = fit("y ~ x", {"y": y}, {"x": ds.Replicates(table)}, clusters=clusters)
        lower, upper = res.conf_int().loc["x"]
        covered.append(lower < 1 < upper)
    assert np.mean(covered) > 0.9


def test_a_squares_standard_errors_match_its_scatter():
    case = Case("gaussian", "beta", {"x": 1.0, "I(x ** 2)": -0.5}, noise=0.3)
    found = [fit(case.formula, *case.draw(700, np.random.default_rng(k))) for k in range(300)]
    params, bse = np.transpose([(res.params["x"], res.bse["x"]) for res in found])
    assert bse.mean() / params.std() == pytest.approx(1, abs=0.06)


def test_standard_errors_include_a_small_validation_sample():
    d = linear(5000, 5)
    d.loc[100:, "true"] = np.nan
    res, line = fit("y ~ x + z", d, {"x": ds.Validation("true")}), smf.ols("true ~ x + z", d).fit()
    # The other rows' slope is as uncertain as the calibration's. Validated rows give a second.
    calibrated = res.params["x"] * line.bse["x"] / line.params["x"]
    validated = smf.ols("y ~ true + z", d).fit().bse["true"]
    assert res.bse["x"] == pytest.approx((calibrated**-2 + validated**-2) ** -0.5, rel=0.15)


def test_standard_errors_include_an_error_from_a_sample_of_errors():
    d, errors = linear(3000, 6), np.random.default_rng(6).normal(0.0, 0.7, 80)
    res = fit("y ~ x + z", d, {"x": ds.EmpiricalError(errors)})
    assert res.bse["Intercept"] == pytest.approx(0.7 / 80**0.5, rel=0.35)
    assert res.bse["x"] > 2 * fit("y ~ x + z", d).bse["x"]


def test_errors_of_readings_taken_together_may_be_correlated():
    rng = np.random.default_rng(7)
    x = rng.normal(size=(2, 4000))
    readings = x[..., None] + rng.normal(0, 0.8, (4000, 2)) + rng.normal(0, 0.5, (2, 4000, 2))
    error = {"a": ds.Replicates(readings[0]), "b": ds.Replicates(readings[1])}
    res = fit("y ~ a + b", pd.DataFrame({"y": rng.normal(x[0], 0.3)}), error)
    np.testing.assert_allclose(res.params, [0, 1, 0], atol=0.05)
    assert res.naive.params["b"] < -0.1


def test_scale_is_the_intrinsic_scatter():
    d, rng = linear(4000, 8), np.random.default_rng(8)
    d["sd"] = rng.uniform(0.1, 1.5, len(d))
    d["y"] = rng.normal(d.y, d.sd)
    assert fit("y ~ x + z", d, endog_sd="sd").scale == pytest.approx(0.25, abs=0.06)


def test_a_log_is_of_the_true_value_though_readings_are_negative():
    rng = np.random.default_rng(9)
    x = rng.gamma(4, 0.4, 3000)
    d = pd.DataFrame({"x": rng.normal(x, 0.7), "y": rng.normal(np.log(x), 0.3)})
    assert d.x.min() < 0
    np.testing.assert_allclose(fit("y ~ np.log(x)", d).params, [0, 1], atol=0.12)


def test_rounding_is_a_further_error():
    d = linear(10_000, 15).assign(x=lambda d: d.x.round())
    res = fit("y ~ x + z", d)
    assert res.params["x"] == pytest.approx(1, abs=0.04)
    assert "and rounding" in str(res.summary())


def test_an_exact_line_converges():
    res = fit("I(x + z) ~ x + z", linear(100, 16), {"x": ds.Normal(sd=0)})
    np.testing.assert_allclose(res.params, [0, 1, 1], atol=1e-9)
    assert res.converged


def test_an_error_with_no_variance():
    d = linear(3000, 10)
    d["x"] = d.true + 0.3 * np.random.default_rng(10).standard_t(1.5, len(d))
    res = fit("y ~ x + z", d, {"x": ds.StudentT(scale=0.3, df=1.5)})
    np.testing.assert_allclose(res.params, [0, 1, -1], atol=0.07)


def test_weights_undo_sampling_by_the_response():
    d, rng = linear(8000, 11), np.random.default_rng(11)
    d["weight"] = np.where(d.y > 0, 5.0, 1.0)
    d = d[rng.random(len(d)) < 1 / d.weight]
    res = fit("y ~ x + z", d, weights="weight")
    assert ((res.params - [0, 1, -1]) / res.bse).abs().max() < 3
    assert fit("y ~ x + z", d).params["Intercept"] < -4 * res.bse["Intercept"]


@pytest.mark.parametrize("column", ["x", "z"])
def test_a_weightless_row_may_have_a_mean_that_overflows(column):
    d = linear(500, 17).assign(weight=1.0)
    d["y"] = np.random.default_rng(17).poisson(np.exp(d.true / 2 + d.z))
    d.loc[0, [column, "weight"]] = 999, 0
    res, without = (
        fit("y ~ x + z", rows, NORMAL, "poisson", weights="weight") for rows in (d, d[1:])
    )
    np.testing.assert_allclose(res.params, without.params, atol=1e-3)
    np.testing.assert_allclose(res.bse, without.bse, rtol=0.02)


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_extreme_units_of_the_response_and_the_covariate(unit):
    d = linear(300, 18)
    res = fit("y ~ x + z", d.assign(x=unit * d.x, y=unit * d.y), {"x": ds.Normal(sd=0.7 * unit)})
    found = res.summary_frame().loc["x"]
    np.testing.assert_allclose(found, fit("y ~ x + z", d).summary_frame().loc["x"], 1e-3, 1e-9)


def test_copies_in_one_cluster_add_no_precision():
    d = linear(400, 12).assign(id=range(400))
    copies = fit("y ~ x + z", pd.concat([d] * 4), clusters="id")
    np.testing.assert_allclose(copies.bse, fit("y ~ x + z", d).bse, rtol=0.1)


def test_row_order_units_and_origin_do_not_matter():
    d = linear(500, 13).assign(y=lambda d: d.y > 0)
    res = fit("y ~ x + z", d, family="binomial")
    moved = d.assign(x=1e6 + 1e-2 * d.x, z=1e9 * d.z).sample(frac=1, random_state=0)
    other = fit("y ~ x + z", moved, {"x": ds.Normal(sd=0.007)}, "binomial")
    for name in ("params", "bse"):
        found = getattr(other, name)[1:] * [1e-2, 1e9]
        np.testing.assert_allclose(found, getattr(res, name)[1:], rtol=2e-3)
    pd.testing.assert_series_equal(other.fittedvalues.sort_index(), res.fittedvalues, atol=1e-3)


def test_blocks_that_are_remade_give_the_same_fit(monkeypatch):
    d = linear(500, 14)
    whole = fit("y ~ x * z", d)
    monkeypatch.setattr(constants, "BLOCK", 1000)
    monkeypatch.setattr(constants, "KEPT", 0)
    pd.testing.assert_frame_equal(fit("y ~ x * z", d).summary_frame(), whole.summary_frame())


def test_a_correction_far_below_the_standard_error_is_still_made():
    # The noise cancels at each reading, so the fitted shape of X cannot pick any of it up.
    x = stats.norm.ppf(np.arange(0.5, 100) / 100).repeat(2)
    data = pd.DataFrame({"x": x, "y": x + np.tile([-5, 5], 100)})
    res = fit("y ~ x", data, {"x": ds.Normal(sd=0.04)})
    gain = res.params["x"] / res.naive.params["x"] - 1
    assert gain == pytest.approx(0.04**2 / (x.var() - 0.04**2), rel=0.1)


def scored(top, rounded, seed=0):
    """True values, and two readings of each on a scale that ends at `top`."""
    rng = np.random.default_rng(seed)
    x = rng.normal(top - 0.9, 1, 2000)
    table = rng.normal(x[:, None], 0.6, (2000, 2))
    table = table.round().clip(1) if rounded else table
    return x, {"x": ds.Replicates(table.clip(max=top))}, rng


@pytest.mark.parametrize("rounded", [False, True])
def test_a_ceiling_of_replicates_is_recognised(rounded):
    slopes = []
    for seed in range(4):
        x, error, rng = scored(7, rounded, seed)
        slopes.append(fit("y ~ x", pd.DataFrame({"y": rng.normal(x, 0.5)}), error).params["x"])
    assert np.mean(slopes) == pytest.approx(1, abs=0.04)


def test_four_levels_measure_the_long_run_mean_unless_their_ends_are_declared():
    x, error, rng = scored(4, rounded=True)
    long_run = 1 + sum(special.ndtr((x - cut) / 0.6) for cut in (1.5, 2.5, 3.5))
    data = pd.DataFrame({"y": rng.normal(x, 0.5), "v": rng.normal(long_run, 0.5)})
    assert fit("v ~ x", data, error).params["x"] == pytest.approx(1, abs=0.08)
    assert fit("y ~ x", data, error, censored=(1, 4)).params["x"] == pytest.approx(1, abs=0.1)


def test_a_related_covariate_does_not_move_a_spike():
    slopes = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.normal(0, 2.5, 4000) * (rng.random(4000) < 0.16)
        d = pd.DataFrame({"x": rng.normal(x, 1.2), "z": rng.normal(0.4 * x, 0.9)})
        d["y"] = rng.logistic(size=4000) < x + d.z / 2 - 0.5
        slopes.append(fit("y ~ x + z", d, {"x": ds.Normal(sd=1.2)}, "binomial").params["x"])
    assert np.mean(slopes) == pytest.approx(1, abs=0.2)


def test_a_spike_beside_a_covariate_whose_errors_covary():
    rng = np.random.default_rng(0)
    a = rng.normal(0, 2.5, 4000) * (rng.random(4000) < 0.16)
    b, shared = rng.normal(0.4 * a), rng.normal(0, 0.7, (4000, 2))
    first, second = (ds.Replicates(rng.normal(x[:, None] + shared, 0.7)) for x in (a, b))
    res = fit("y ~ a + b", pd.DataFrame({"y": rng.normal(a + b, 0.5)}), {"a": first, "b": second})
    np.testing.assert_allclose(res.params, [0, 1, 1], atol=0.12)

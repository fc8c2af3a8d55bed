"""What DeconvGLM takes, gives and refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.tools.sm_exceptions import ConvergenceWarning, PerfectSeparationError

import deconvstats as ds

RNG = np.random.default_rng(0)
TRUE = RNG.normal(size=300)
DATA = pd.DataFrame(
    {
        "x": RNG.normal(TRUE, 0.5),
        "x2": RNG.normal(TRUE, 0.5),
        "z": RNG.normal(size=300),
        "g": RNG.choice(["a", "<b>"], 300),
        "y": RNG.normal(TRUE),
        "sd": RNG.uniform(0.4, 0.6, 300),
    },
    index=[f"row {k}" for k in range(300)],
).assign(ill=lambda d: np.where(d.y > 0, "Yes", "No"), count=lambda d: np.exp(d.y).round())
NORMAL = {"x": ds.Normal(sd=0.5)}


def fit(formula, error=NORMAL, family=None, data=DATA, **options):
    return ds.DeconvGLM.from_formula(formula, data, error, family, **options).fit()


def test_arrays_frames_and_formulas_agree():
    before, exog = DATA.copy(), sm.add_constant(DATA[["x", "z"]])
    expected = fit("y ~ x + z", {"x": ds.Normal(sd="sd")})
    frame = ds.DeconvGLM(DATA.y[::-1], exog, {"x": ds.Normal(sd=DATA.sd[::-1])}).fit()
    array = ds.DeconvGLM(list(DATA.y), exog.to_numpy(), {1: ds.Normal(sd=list(DATA.sd))}).fit()
    for res in (frame, array):
        np.testing.assert_allclose(res.summary_frame(), expected.summary_frame())
    assert list(array.params.index) == ["const", "x1", "x2"]
    np.testing.assert_allclose(array.predict(exog.to_numpy()), expected.predict())
    pd.testing.assert_frame_equal(DATA, before)


def test_replicates_are_named_or_given_and_terms_stand_for_a_formula():
    expected = fit("y ~ level + I(level**2)", {"level": ds.Replicates(["x", "x2"])})
    res = ds.DeconvGLM(
        DATA.y,
        DATA[["x", "x2"]],
        {"x": ds.Replicates("x2")},
        terms=lambda d: d.assign(square=d.x**2, one=1.0)[["one", "x", "square"]],
    ).fit()
    np.testing.assert_allclose(res.summary_frame(), expected.summary_frame(), rtol=1e-6)


@pytest.mark.parametrize("data", [DATA, DATA.reset_index(drop=True)], ids=["named", "numbered"])
@pytest.mark.parametrize(
    "term", ["times_z(x)", "x:times_z(sd)", "I(x * data.z)", "I(x / x.std())", "I(x - x.min())"]
)
def test_a_term_that_reads_beyond_its_row_is_refused(term, data):
    def times_z(values):
        return values * data.z

    with pytest.raises(ValueError, match="must be computed from each row alone"):
        ds.DeconvGLM.from_formula(f"y ~ {term}", data, NORMAL)


def test_a_function_for_the_terms_must_go_row_by_row():
    with pytest.raises(ValueError, match="x must be computed from each row alone"):
        ds.DeconvGLM(DATA.y, DATA[["x"]], NORMAL, terms=lambda d: d - d.mean())


def test_an_exact_term_may_read_beyond_its_row():
    def times_z(values):
        return values * DATA.z

    res = ds.DeconvGLM.from_formula("y ~ x + I(x**2) + times_z(sd)", DATA, NORMAL).fit()
    expected = fit("y ~ x + I(x**2) + product", data=DATA.assign(product=DATA.sd * DATA.z))
    np.testing.assert_allclose(res.params, expected.params)
    for found, layer in zip(res.chart().layers, expected.chart().layers, strict=True):
        np.testing.assert_allclose(found.y, layer.y)


def test_incomplete_rows_are_dropped_or_refused():
    gaps = DATA.convert_dtypes()
    for row, column in enumerate(["x", "g", "ill", "sd"]):
        gaps.loc[f"row {row}", column] = pd.NA
    arguments = "ill ~ x + g", {"x": ds.Normal(sd="sd")}, "binomial"
    res = fit(*arguments, gaps)
    pd.testing.assert_series_equal(res.fittedvalues, fit(*arguments, DATA[4:]).fittedvalues)
    with pytest.raises(ValueError, match="missing values"):
        fit(*arguments, gaps, missing="raise")


def test_exposure_shifts_the_intercept():
    plain, doubled = (fit("count ~ x", family="poisson", exposure=e) for e in (None, 2))
    np.testing.assert_allclose(plain.params - doubled.params, [np.log(2), 0], atol=1e-6)
    np.testing.assert_allclose(doubled.predict(DATA, exposure=2), plain.predict(), rtol=1e-5)
    np.testing.assert_allclose(doubled.predict(), plain.predict(), rtol=1e-5)


def test_predictions_and_summaries_survive_saving(tmp_path):
    family = sm.families.Binomial(sm.families.links.CLogLog())
    res = fit("ill ~ center(x) * g", {"x": ds.Replicates(["x", "x2"])}, family)
    new, b = pd.DataFrame({"x": [1.0, np.nan], "g": "a"}, index=[7, 9]), res.params.to_numpy()
    x = 1 - DATA[["x", "x2"]].to_numpy().mean()
    expected = pd.Series([1 - np.exp(-np.exp(b @ [1, x, 1, x])), np.nan], new.index)
    res.save(tmp_path / "fit")
    for each in (res, ds.load(tmp_path / "fit"), pickle.loads(pickle.dumps(res))):
        pd.testing.assert_series_equal(each.predict(new), expected)
        pd.testing.assert_frame_equal(each.naive.conf_int(), res.naive.conf_int())
        assert str(each.summary()) == str(res.summary())
    assert "ill = Yes" in str(res.summary())
    assert f"{res.naive.params.iloc[1]:.4g} {b[1]:.4g}" in " ".join(str(res.summary()).split())


def test_separation_is_named():
    rare = DATA.assign(rare=(DATA.y < -2) & (DATA["count"] == 0))
    for response, family in (("ill", "binomial"), ("count", "poisson")):
        with pytest.raises(PerfectSeparationError, match=r"exactly by rare,"):
            fit(f"{response} ~ x + z + rare", NORMAL, family, rare)
    with pytest.raises(PerfectSeparationError, match=r"exactly by y,"):
        fit("ill ~ x + y", NORMAL, "binomial")


def test_a_slope_that_the_data_do_not_bound_is_named():
    # The readings predict the response better than their error allows.
    data = DATA.assign(event=DATA.x + 0.1 * DATA.z > 0)
    with pytest.warns(ConvergenceWarning, match="do not bound the effect of x"):
        assert not fit("event ~ x", NORMAL, "binomial", data).converged


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + z + I(2 * z)", {}, "collinear with z"),
        ("x + z", {}, "needs a response"),
        ("y ~ z", {}, "not a covariate"),
        ("y ~ x", {"error": ds.Normal(sd=1)}, "must map each"),
        ("y ~ x", {"error": {"w": ds.Normal(sd=1)}}, "which data lacks"),
        ("y ~ x", {"error": {"x": ds.Normal(sd=9)}}, "no signal"),
        ("y ~ x", {"error": {"x": ds.UnknownError()}}, "unknown error"),
        ("y ~ count", {"error": {"count": ds.Poisson()}}, "For a count"),
        ("y ~ C(count)", {"error": {"count": ds.Normal(sd=1)}}, "cannot be categorical"),
        ("y ~ w", {"error": {"w": ds.Replicates(["x"])}}, "two or more columns"),
        ("y ~ x", {"error": {"x": ds.Validation(DATA.y.where(DATA.y > 9))}}, "Too few rows"),
        ("y ~ x", {"family": "binomial"}, "from 0 to 1"),
        ("y ~ x", {"family": "poisson"}, "not negative"),
        ("y ~ x", {"family": sm.families.Poisson}, "statsmodels family"),
        ("I(0 * y) ~ x", {}, "response is constant"),
        ("ill ~ x", {"family": "binomial", "endog_sd": 1}, "continuous response"),
        ("y ~ x", {"endog_sd": "z"}, "not be negative"),
        ("y ~ x", {"exposure": 2}, "log link"),
        ("y ~ x", {"weights": [1, 2]}, "length of weights"),
        ("y ~ x", {"offset": DATA.z.reset_index(drop=True)}, "index of offset"),
        ("ill ~ x + y", {"family": ("binomial", "log")}, "does not converge"),
    ],
)
def test_bad_input_is_named(formula, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(formula, **options)


@pytest.mark.parametrize(
    ("formula", "family"),
    [("I(1 * (y > 0)) ~ x + z", sm.families.Binomial()), ("count ~ x + z", sm.families.Poisson())],
)
def test_predictions_have_statsmodels_intervals_where_there_is_no_error(formula, family):
    new = pd.DataFrame({"x": [-1, 0.5, np.nan], "z": 0.3}, index=list("abc"))
    res = fit(formula, family=family)
    plain = sm.GLM.from_formula(formula, DATA, family=family).fit()
    plain._results.normalized_cov_params = res.naive.cov_params().to_numpy()
    found = res.naive.get_prediction(new).summary_frame()
    expected = plain.get_prediction(new[:2]).summary_frame()
    np.testing.assert_allclose(found[:2], expected, rtol=1e-3)
    assert found.loc["c"].isna().all()
    np.testing.assert_array_equal(res.get_prediction(new).predicted_mean, res.predict(new))


def test_a_difference_of_linear_predictions_is_the_coefficient():
    res = fit("y ~ x + z").without_data()
    high, low = (res.get_prediction({"x": [x], "z": [2]}, which="linear") for x in (4, 3))
    expected = res.params_table().loc["x", ["coef", "std_err", "ci_lower", "ci_upper"]]
    np.testing.assert_allclose((high - low).summary_frame().iloc[0], expected, rtol=1e-6)


def test_the_plot_outlives_the_rows(tmp_path):
    res = fit("y ~ x * z + g")
    res.without_data().save(tmp_path / "fit")
    layers = ds.load(tmp_path / "fit").chart().layers
    expected = [layer for layer in res.chart().layers if layer.kind != "points"]
    assert [layer.label for layer in layers] == [layer.label for layer in expected]
    for found, layer in zip(layers, expected, strict=True):
        np.testing.assert_array_equal([found.x, found.y], [layer.x, layer.y])


@pytest.mark.parametrize("term", ["z", "I(x * z)", "I(1.0 * (x > 0))"])
def test_a_function_that_copies_a_variable_may_use_it_in_other_terms(term):
    def terms(d):
        return d.assign(one=1.0, other=eval(term, {"I": lambda v: v}, dict(d)))[
            ["one", "x", "other"]
        ]

    res = ds.DeconvGLM(DATA.y, DATA[["x", "z"]], NORMAL, terms=terms).fit()
    np.testing.assert_allclose(res.params, fit(f"y ~ x + {term}").params, rtol=1e-6)

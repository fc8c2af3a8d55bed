"""A covariate's category whose rows are all dropped, or have no weight."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import deconvstats as ds

RNG = np.random.default_rng(0)
X = RNG.normal(size=240)
DATA = pd.DataFrame({"g": list("abc") * 80, "x": X + RNG.normal(0, 0.4, 240)})
DATA["y"] = X + (DATA.g == "b") + RNG.normal(0, 0.5, 240)
DATA["z"], DATA["two"] = RNG.normal(size=240), DATA.g == "c"
ERROR = ds.Normal(sd=0.4)


def curve(formula, data, **options):
    return ds.DeconvReg.from_formula(formula, data, ERROR, **options).fit()


def glm(formula, data, **options):
    return ds.DeconvGLM.from_formula(formula, data, {"x": ERROR}, **options).fit()


@pytest.mark.parametrize(
    ("fit", "formula", "tolerance"),
    [(curve, formula, 1e-3) for formula in ("y ~ x + g", "y ~ x + z + g + z:g")]
    + [(glm, formula, 1e-4) for formula in ("y ~ x + g", "y ~ x * g", "y ~ 0 + g + x")],
)
@pytest.mark.parametrize("lost", ["a", "c"])
def test_the_fit_is_that_of_the_other_rows(fit, formula, tolerance, lost):
    used = DATA.g != lost
    expected = fit(formula, DATA[used])
    weighted = fit(formula, DATA, weights=1.0 * used)
    dropped = fit(formula, DATA, weights=np.where(used, 1.0, np.nan))
    for res in (weighted, dropped):
        assert list(res.params.index) == list(expected.params.index)
        assert_allclose(res.params, expected.params, atol=tolerance)
        assert_allclose(res.predict(DATA)[used], expected.predict(DATA[used]), atol=10 * tolerance)
        assert res.predict(DATA)[~used].isna().all()
    assert weighted.get_prediction(DATA).summary_frame()[~used].isna().all(axis=None)
    if fit is curve:
        assert np.isnan(weighted.derivative([0.0], {"g": lost, "z": 0.0})).all()
    else:
        assert_array_equal(weighted.predict().isna(), ~used)
    for values in (weighted.fittedvalues, weighted.resid_pearson):
        assert_array_equal(values.isna(), ~used)


def test_covariates_as_columns():
    res = ds.DeconvReg(DATA.y, DATA.x, ERROR, covariates=DATA[["g"]], weights=1.0 * ~DATA.two).fit()
    assert_allclose(res.params, [1], atol=0.25)
    assert_array_equal(np.isnan(res.predict([0, 0], {"g": ["b", "c"]})), [False, True])


def test_the_only_covariate_may_be_left_with_one_category():
    res = curve("y ~ x + two", DATA, weights=1.0 * ~DATA.two)
    assert_allclose(res.evaluate([-1, 1]), curve("y ~ x", DATA[~DATA.two]).evaluate([-1, 1]), 1e-3)


@pytest.mark.parametrize("options", [{}, {"bw": 0.5}])
def test_the_lost_category_of_the_only_covariate_has_no_prediction(options):
    res = ds.DeconvReg.from_formula("y ~ x + two", DATA, ERROR, weights=1.0 * ~DATA.two)
    res, new = res.fit(**options), DATA[DATA.x.abs() < 1]
    expected = pd.Series(res.evaluate(new.x), new.index).mask(new.two)
    for other in (res, res.without_data()) if not options else (res,):
        pd.testing.assert_series_equal(other.predict(new), expected, check_names=False)
        assert_array_equal(other.get_prediction(new).summary_frame().isna().all(axis=1), new.two)
        assert_array_equal(np.isnan(other.predict([0, 0], {"two": [False, True]})), [False, True])
        assert other.predict(0.0, {"two": False}) == other.predict(0.0)


@pytest.mark.parametrize("fit", [curve, glm])
def test_a_saved_fit_knows_what_it_lacks(fit, tmp_path):
    res = fit("y ~ x + g", DATA, weights=1.0 * (DATA.g != "c"))
    res.save(tmp_path / "fit.npz")
    for other in (ds.load(tmp_path / "fit.npz"), res.without_data()):
        assert_array_equal(other.predict(DATA), res.predict(DATA))
        assert "lack of rows" in str(other.summary())


@pytest.mark.parametrize("fit", [curve, glm])
def test_columns_that_are_collinear_in_every_row_are_still_refused(fit):
    with pytest.raises(ValueError, match="collinear"):
        fit("y ~ x + g + h", DATA.assign(h=DATA.g), weights=1.0 * (DATA.g != "c"))

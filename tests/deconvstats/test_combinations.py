"""Features that are each right alone, used together in the models that have covariates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import deconvstats as ds

ERROR = ds.Normal(sd=0.5)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 200))
    columns = {"w": rng.normal(x, 0.5), "z": z, "y": rng.normal(2 * x + z, 0.5)}
    return pd.DataFrame(columns | {"g": rng.choice(["a", "b"], 200)})


@pytest.mark.parametrize(
    "model",
    [
        lambda data, given: ds.DeconvMLE(data.y, ERROR, exog=given(["z"])),
        lambda data, given: ds.DeconvReg(data.y, data.w, ERROR, covariates=given(["z"])),
        lambda data, given: ds.DeconvGLM(data.y, given(["w", "z"]), {"w": ERROR}),
    ],
)
def test_a_dict_of_series_is_matched_by_its_labels(data, model):
    backwards = model(data, lambda names: {name: data[name][::-1] for name in names})
    expected = model(data, lambda names: data[names]).fit().params
    assert_allclose(backwards.fit().params, expected, rtol=1e-6)


def test_new_covariates_are_matched_to_x_by_their_labels(data):
    res, new = ds.DeconvReg.from_formula("y ~ w + z", data, ERROR).fit(), data[:5]
    assert_allclose(res.predict(new.w, new[::-1]), res.predict(new))


@pytest.mark.parametrize("bw", [None, 0.4])
def test_a_blank_row_has_no_residual(data, bw):
    sd = np.where(data.index == 3, np.inf, 0.5)
    res = ds.DeconvReg(data.y, data.w, ds.Normal(sd=sd)).fit(bw)
    assert np.isnan(res.resid[3])
    assert_allclose(res.resid, data.y - res.fittedvalues)


def test_a_group_keeps_its_labels_whatever_its_name(data):
    res = ds.DeconvMLE.from_formula("w ~ q", data.assign(q=data.g), ERROR).fit()
    table = res.by_group("q", q=0.5)
    assert (table.q_group.tolist(), table.q.tolist()) == (["a", "b"], [0.5, 0.5])


@pytest.mark.parametrize(("model", "error"), [(ds.DeconvReg, ERROR), (ds.DeconvGLM, {"w": ERROR})])
def test_an_identifier_is_refused_before_its_indicators_are_made(data, model, error):
    many = pd.concat([data] * 10, ignore_index=True)
    with pytest.raises(ValueError, match="id has 2,000 categories"):
        model.from_formula("y ~ w + id", many.assign(id=many.index.astype(str)), error)


@pytest.fixture(scope="module")
def long(data):
    second = data.assign(w=data.w + np.random.default_rng(1).normal(0, 0.3, len(data)))
    return pd.concat([data, second]).reset_index(names="id").sample(frac=1, random_state=0)


def test_a_long_table_takes_arrays_and_outside_variables_row_by_row(long):
    expected = ds.DeconvGLM.from_formula("y ~ w + z", long, subject="id").fit().params
    outside = long.z
    formula = ds.DeconvGLM.from_formula("y ~ w + outside", long, subject="id")
    matrix = np.column_stack([np.ones(len(long)), long.w, outside])
    arrays = ds.DeconvGLM(long.y, matrix, subject=long.id.to_numpy())
    assert_allclose([formula.fit().params, arrays.fit().params], [expected] * 2, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"occasion": "g"}, "needs subject="),
        ({"terms": np.square}, "not both"),
    ],
)
def test_what_a_glm_cannot_combine_is_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        ds.DeconvGLM.from_formula("y ~ w", data, **{"error": {"w": ERROR}} | options)


def test_a_glm_says_how_it_repaired_the_readings(data):
    first = 100 + 10 * data.w
    second = np.random.default_rng(1).normal(first + 5, 2) * (data.index >= 9)
    error = {"w": ds.Replicates(np.column_stack([first, second]))}
    summary = str(ds.DeconvGLM.from_formula("y ~ w", data, error).fit().summary())
    assert "9 readings taken as missing; offsets removed" in summary


@pytest.mark.parametrize("formula", ["w + y**2", "z + w - y", "w * y"])
def test_a_joint_formula_does_not_lose_arithmetic(data, formula):
    with pytest.raises(ValueError, match="Wrap arithmetic"):
        ds.DeconvJoint.from_formula(formula, data, ERROR)
    assert ds.DeconvJoint.from_formula("I(w - z) + I(y**2 + 1)", data, ERROR).nobs == len(data)


def test_a_label_never_stands_for_another_variable(data):
    misspelt = pd.Series({"y": 0.1, "W": 0.5})
    with pytest.raises(ValueError, match="labels of the error"):
        ds.DeconvJoint(data[["w", "y"]], ds.Normal(sd=misspelt))
    with pytest.raises(ValueError, match="labels of lower"):
        ds.DeconvJoint(data[["w", "y"]], ERROR).fit().prob(misspelt)

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import deconvstats as ds

W = np.random.default_rng(0).normal(100, 20, 60).round()
SD = np.linspace(2, 8, 60)
ERROR = ds.Normal(sd=5)


def density(model):
    return model.fit().evaluate([80, 100, 130])


@pytest.mark.parametrize(
    "convert",
    [
        list,
        tuple,
        pa.array,
        pd.DataFrame,
        lambda w: w.astype(np.uint8),
        lambda w: w.astype(np.float32),
        lambda w: w[:, None],
        lambda w: [Decimal(v) for v in w],
        lambda w: pd.Series(w, dtype="Int64"),
        lambda w: pd.Series(w, dtype="float64[pyarrow]"),
    ],
)
def test_containers(convert):
    np.testing.assert_allclose(
        density(ds.DeconvKDE(convert(W), ERROR)), density(ds.DeconvKDE(W, ERROR))
    )


@pytest.mark.parametrize(
    "gappy",
    [
        [*W, None],
        [*W, pd.NA],
        np.append(W, np.nan),
        np.ma.masked_equal(np.append(W, -999), -999),
        pd.Series([*W, None], dtype="Int64"),
        pd.Series([*W, None], dtype="float64[pyarrow]"),
    ],
)
def test_missing_values(gappy):
    with pytest.raises(ValueError, match=r"missing.*position 60.*missing='drop'"):
        ds.DeconvKDE(gappy, ERROR)
    np.testing.assert_array_equal(ds.DeconvKDE(gappy, ERROR, missing="drop").endog, W)


def test_one_mask_serves_values_sds_and_weights():
    w, sd, weights = W.copy(), SD.copy(), SD[::-1].copy()
    w[0] = sd[1] = weights[2] = np.nan
    dropped = ds.DeconvKDE(w, ds.Normal(sd=sd), weights=weights, missing="drop")
    expected = ds.DeconvKDE(W[3:], ds.Normal(sd=SD[3:]), weights=weights[3:])
    assert dropped.nobs == 57
    np.testing.assert_array_equal(density(dropped), density(expected))


def test_series_align_by_index():
    frame = pd.DataFrame({"w": W, "sd": SD, "weight": SD[::-1]}, [f"id{i}" for i in range(60)])
    shuffled = frame.sample(frac=1, random_state=0)
    model = ds.DeconvKDE(frame.w, ds.Normal(sd=shuffled.sd), weights=shuffled.weight)
    np.testing.assert_array_equal(model.error.sd, SD)
    np.testing.assert_array_equal(model.weights, SD[::-1])


def test_data_are_copied_and_left_unchanged():
    w, sd = W.copy(), SD.copy()
    model = ds.DeconvKDE(w, ds.Normal(sd=sd))
    before = density(model)
    np.testing.assert_array_equal(w, W)
    w[:], sd[:] = 0, 1
    np.testing.assert_array_equal(density(model), before)


@pytest.mark.parametrize(
    ("make", "problem", "message"),
    [
        (lambda: ds.DeconvKDE([*W, np.inf], ERROR, missing="drop"), ValueError, "infinite"),
        (lambda: ds.DeconvKDE(["1", "2", "3"], ERROR), TypeError, "text"),
        (lambda: ds.DeconvKDE(pd.Series([1.0, "n/a", 3]), ERROR), TypeError, "'n/a'"),
        (lambda: ds.DeconvKDE(pd.Series(W, dtype="category"), ERROR), TypeError, "categorical"),
        (lambda: ds.DeconvKDE(pd.date_range("2020", periods=9), ERROR), TypeError, "dates"),
        (lambda: ds.DeconvKDE(W + 1j, ERROR), TypeError, "complex"),
        (lambda: ds.DeconvKDE([1, 2], ERROR), ValueError, "Too few"),
        (lambda: ds.DeconvKDE([], ERROR), ValueError, "Too few"),
        (lambda: ds.DeconvKDE([0.1] * 50, ERROR), ValueError, "constant"),
        (lambda: ds.DeconvKDE([0.1] * 50_000, ds.Normal(sd=0)), ValueError, "constant"),
        (lambda: ds.DeconvKDE(W.reshape(30, 2), ERROR), ValueError, "one-dimensional"),
        (lambda: ds.DeconvKDE(W, 5.0), TypeError, "error model"),
        (lambda: ds.DeconvKDE(W, ds.Normal(sd=SD[1:])), ValueError, "length"),
        (lambda: ds.DeconvKDE(W, ds.Normal(sd="err")), ValueError, "from_formula"),
        (lambda: ds.DeconvKDE(W, ERROR, weights=-SD), ValueError, "negative"),
        (lambda: ds.DeconvKDE(W, ERROR, weights=0 * SD), ValueError, "carry weight"),
        (lambda: ds.DeconvKDE(W, ERROR, kernel="box"), ValueError, "'sinc'"),
        (lambda: ds.DeconvKDE(W, ERROR, missing="none"), ValueError, "'drop'"),
        (
            lambda: ds.DeconvKDE(pd.Series(W), ds.Normal(sd=pd.Series(SD, range(1, 61)))),
            ValueError,
            "index",
        ),
        (lambda: ds.DeconvKDE(W, ERROR).fit("scott"), ValueError, "'pi'"),
        (lambda: ds.DeconvKDE(W, ERROR).fit(0), ValueError, "positive"),
        (lambda: ds.DeconvKDE(W, ERROR).fit(True), TypeError, "number"),
        (lambda: ds.DeconvKDE(W, ERROR).fit(ds.PlugIn), TypeError, "Call it"),
        (lambda: ds.DeconvKDE(W, ERROR).fit(0.1), ValueError, "overflows"),
        (lambda: ds.DeconvKDE(W, ds.Laplace(sd=5)).fit(1e-9), ValueError, "too small"),
        (lambda: ds.DeconvKDE(W, ERROR).fit(lambda x: x - 100), ValueError, "positive"),
        (lambda: ds.DeconvKDE(W, ERROR).fit().evaluate(1, deriv=0.5), ValueError, "whole"),
        (lambda: ds.DeconvKDE(W, ERROR).fit(lambda x: 3 if x < 0 else 4), ValueError, "np.where"),
        (lambda: ds.DeconvKDE(W, ERROR, bounds=(100, None)), ValueError, "do not fit"),
        (lambda: ds.PlugIn(stages=-1), ValueError, "stages"),
        (lambda: ds.CrossValidation("smallest"), ValueError, "'largest'"),
    ],
)
def test_bad_input_names_the_cause(make, problem, message):
    with pytest.raises(problem, match=message):
        make()


def test_formula():
    frame = pd.DataFrame({"my w": W, "w": pd.array(W, "Int64"), "err": SD / 100, "note": None})
    frame.loc[0, "w"] = frame.loc[1, "err"] = None
    frame.index = frame.index // 2
    model = ds.DeconvKDE.from_formula("np.log(w)", frame, ds.Laplace(scale="err"), weights="my w")
    np.testing.assert_allclose(model.endog, np.log(W[2:]))
    np.testing.assert_allclose(model.error.sd, SD[2:] / 100 * 2**0.5)
    np.testing.assert_array_equal(model.weights, W[2:])
    assert "np.log(w)" in model.fit().summary().as_text()

    def halve(x):
        return x / 2

    for formula, expected in [
        ("my w", W),
        ("halve(`my w`)", W / 2),
        ("I(2 * w)", 2 * W[1:]),
        ("I((w - 1) * 2)", 2 * W[1:] - 2),
        ("center(w)", W[1:] - W[1:].mean()),
    ]:
        np.testing.assert_array_equal(
            ds.DeconvKDE.from_formula(formula, frame, ERROR).endog, expected
        )


@pytest.mark.parametrize(
    "formula",
    [
        "absent",
        "w + sd",
        "w - sd",
        "(w - sd)",
        "w**2",
        "w ~ sd",
        "w:sd",
        "np.log(",
        "I(text)",
        "np.log(sd - 5)",
    ],
)
def test_bad_formula(formula):
    frame = pd.DataFrame({"w": W, "sd": SD, "text": ["a", "b"] * 30})
    with pytest.raises((ValueError, TypeError), match=r"formula|numeric|undefined"):
        ds.DeconvKDE.from_formula(formula, frame, ERROR)

"""Design matrices from formulas, at the fitted rows, at new ones, and after saving."""

import io

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
from deconvstats._data.design import Design, read_formula
from deconvstats._data.rank import check_rank
from deconvstats._io import files
from deconvstats._io.storage import fields_of
from deconvstats.sample.covariates import Covariates

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=40),
        "w": RNG.uniform(1, 2, 40),
        "my age": pd.array(RNG.integers(20, 70, 40), "Int64"),
        "sex": pd.array(["f", "m"] * 20, "string"),
        "site": [1, 2, 3, 4] * 10,
        "arm": pd.Categorical(["a", "b", "b", "b", "a"] * 8, ["unused", "b", "a"]),
    },
    index=np.arange(40)[::-1] * 3,
)


def reloaded(design):
    files.write(design, file := io.BytesIO(), complete=True)
    return files.read(file, "file", {}, Design)


def test_columns_and_missing_rows():
    data = DATA.copy()
    data.loc[0, "my age"] = data.loc[3, "sex"] = None
    y, matrix, design, _ = read_formula("y ~ center(w) + `my age` + sex + C(site) + arm", data, {})
    assert design.names == (
        *("Intercept", "center(w)", "my age", "sex[T.m]"),
        *("C(site)[T.2]", "C(site)[T.3]", "C(site)[T.4]", "arm[T.a]"),
    )
    assert design.variables == ["w", "my age", "sex", "site", "arm"]
    assert matrix.loc[[0, 3]].isna().all(axis=None)
    kept = data.drop([0, 3])
    pd.testing.assert_series_equal(y.dropna(), kept["y"])
    np.testing.assert_allclose(matrix["center(w)"].dropna(), kept["w"] - kept["w"].mean())
    np.testing.assert_array_equal(matrix["sex[T.m]"].dropna(), kept["sex"] == "m")


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ scale(w) * sex + C(site, contr.treatment(3))",
        "y ~ bs(w, df=4) + poly(`my age`, 2) + arm",
        "y ~ 0 + np.log(w + shift):C(sex) + I(Q('my age') > 40) + C(site, levels=order)",
    ],
)
def test_new_rows_get_the_fitted_columns_also_after_saving(formula):
    _, matrix, design, _ = read_formula(
        formula, DATA, {"shift": 2, "order": [4, 3, 2, 1], "np": np}
    )
    for each in (design, reloaded(design)):
        pd.testing.assert_frame_equal(each.matrix(DATA.iloc[[5]]), matrix.iloc[[5]])
        np.testing.assert_allclose(each.matrix(DATA.iloc[7].to_dict()), matrix.iloc[[7]])


def test_bad_new_data_are_named():
    design = read_formula("y ~ w + sex + C(site)", DATA, {}).design
    row = {"w": 1.0, "sex": "f", "site": 2.0}
    assert design.matrix(row).iloc[0].tolist() == [1, 1, 0, 1, 0, 0]
    assert design.matrix(row | {"sex": None}).isna().all(axis=None)
    for change, message in [({"sex": "x"}, r"sex .*\['x'\]"), ({"site": 9}, r"C\(site\) .*\[9\]")]:
        with pytest.raises(ValueError, match=message):
            design.matrix(row | change)
    with pytest.raises(ValueError, match=r"lack \['sex', 'site'\]"):
        design.matrix({"w": [1.0]})
    with pytest.raises(TypeError, match="to_numeric"):
        design.matrix(row | {"w": "1"})


@pytest.mark.parametrize("term", ["halve(w)", "log(w)", "w.abs()", "np.sort(w)", "I(len(w) * w)"])
def test_a_saved_formula_runs_only_standard_functions(term):
    design = read_formula(f"y ~ {term}", DATA, {"halve": lambda x: x / 2, "log": np.log10}).design
    assert design.matrix(DATA).notna().all(axis=None)
    with pytest.raises(ValueError, match="holds no code"):
        reloaded(design).matrix(DATA)


def test_series_from_outside_are_aligned_by_index():
    z, other = DATA["w"].sort_values(), DATA.sort_values("y")
    matrix = read_formula("y ~ z + I(other.w)", DATA.iloc[5:], {"z": z, "other": other}).matrix
    np.testing.assert_array_equal(matrix.iloc[:, 1:].T, [DATA["w"].iloc[5:]] * 2)
    with pytest.raises(ValueError, match="index of z"):
        read_formula("y ~ z", DATA, {"z": z.reset_index(drop=True)})


def test_the_callers_functions_win_but_not_its_numbers():
    log, center = np.log10, 3  # noqa: F841
    model = ds.DeconvKDE.from_formula("center(log(w))", DATA, ds.Normal(sd=0.001))
    np.testing.assert_allclose(model.endog, np.log10(DATA["w"]) - np.log10(DATA["w"]).mean())


def test_collinear_columns_are_named():
    a, b, one = *RNG.normal(size=(2, 30)), np.ones(30)
    check_rank(np.column_stack([one, a + 1e9, b * 1e-9]), ["1", "a", "b"])
    with pytest.raises(ValueError, match="c is collinear with b:"):
        check_rank(np.column_stack([one, a, b, 3 - 2 * b]), ["1", "a", "b", "c"])
    with pytest.raises(ValueError, match="b is constant"):
        check_rank(np.column_stack([one, a, 2 * one]), ["1", "a", "b"])


def test_a_matrix_gets_the_design_that_a_formula_would_give_it():
    names = ["(Intercept)", "ns(age, 2)1", "sexm:age", "1"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 4)), columns=names)
    made = Covariates.of_matrix(frame.to_numpy(), names, frame).design
    assert fields_of(made) == fields_of(Covariates.of(frame).design)

"""Every model reads any library's frames, and matches labelled rows by their labels."""

import subprocess
import sys
from functools import partial
from types import ModuleType, SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import deconvstats as ds

N = 90
RNG = np.random.default_rng(4)
X = RNG.normal(10, 2, N)
#: Its labels are the numbers of its rows in another order, so that a mix-up raises no error.
DATA = pd.DataFrame(
    {
        "w": X + RNG.normal(0, 0.5, N),
        "v": X / 2 + RNG.normal(0, 1, N),
        "y": X + RNG.normal(0, 1, N),
        "s": RNG.uniform(0.3, 0.7, N),
        "k": RNG.uniform(1, 3, N),
        "age": RNG.uniform(20, 60, N),
        "sex": RNG.choice(["f", "m"], N),
    },
    RNG.permutation(N),
).rename_axis("row")
SORTED, NORMAL = DATA.sort_index(), ds.Normal(sd=0.5)
FRAMES = {
    "polars": lambda d: pl.DataFrame(d.to_dict("list")),
    "lazy": lambda d: pl.LazyFrame(d.to_dict("list")),
    "arrow": lambda d: pa.table(d.to_dict("list")),
    "batch": lambda d: pa.RecordBatch.from_pydict(d.to_dict("list")),
    "xarray": lambda d: d.to_xarray(),
    "dict": lambda d: d.to_dict("list"),
}
#: Each model's formula, with a place for the mismeasured term.
FORMULAS = {
    ds.DeconvKDE: "{}",
    ds.DeconvCDF: "{}",
    ds.DeconvMLE: "{} ~ age + sex",
    ds.DeconvReg: "y ~ {} + age + sex",
    ds.DeconvGLM: "y ~ w + {} + sex",
    ds.DeconvJoint: "{} + v",
}
every_frame = pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
every_model = pytest.mark.parametrize("model", FORMULAS)


def error_for(model, error=NORMAL):
    return {"w": error} if model is ds.DeconvGLM else NORMAL if model is ds.DeconvJoint else error


def numbers(model):
    """All that a model has read, side by side."""
    sample = model.sample
    columns = [model.endog, getattr(model, "exog", None), model.weights]
    columns += [getattr(sample, "exact_covariates", None)]
    columns += [getattr(getattr(sample, "covariates", None), "matrix", None)]
    columns += [sample.error.sd if len(np.atleast_1d(sample.error.sd)) == model.nobs else None]
    return np.column_stack([column for column in columns if column is not None])


def expected(model, values=DATA.k, error=NORMAL, **options):
    formula = FORMULAS[model].format("z")
    made = model.from_formula(formula, DATA.assign(z=values), error_for(model, error), **options)
    return numbers(made)


@every_model
@every_frame
def test_a_formula_reads_any_frame(model, convert):
    formula, error = FORMULAS[model].format("y2"), ds.Normal(sd="s")
    data = convert(DATA.assign(y2=2 * DATA.y + DATA.k))
    made = model.from_formula(formula, data, error_for(model, error), weights="k")
    assert_array_equal(numbers(made), expected(model, 2 * DATA.y + DATA.k, error, weights="k"))


@every_model
@pytest.mark.parametrize("convert", [pd.DataFrame, FRAMES["polars"]])
def test_an_argument_may_be_an_expression(model, convert):
    def scale(x):
        return np.sqrt(x)

    data, error = convert(DATA.assign(vi=DATA.s**2, z=DATA.k * 9)), ds.Normal(sd="scale(vi)")
    formula = FORMULAS[model].format("z")
    made = model.from_formula(formula, data, error_for(model, error), weights="1 / k")
    right = expected(model, DATA.k * 9, ds.Normal(sd="s"), weights=1 / DATA.k)
    assert_allclose(numbers(made), right, rtol=1e-14)


@every_model
@pytest.mark.parametrize(
    "term", ["outside", "array", "other.age", "held['age']", "space.age", "I(lookup(k) - k)"]
)
def test_columns_from_outside_are_matched_by_label(model, term):
    outside, other = SORTED.age * 1, SORTED
    array, held, space = outside.to_xarray(), {"age": outside}, SimpleNamespace(age=outside)  # noqa: F841

    def lookup(k):
        return k + other.age

    formula = FORMULAS[model].format(f"I({term} ** 2)")
    made = model.from_formula(formula, DATA, error_for(model))
    assert_allclose(numbers(made), expected(model, DATA.age**2), rtol=1e-13)


@every_model
def test_the_callers_functions_beat_the_built_in_ones(model):
    log, scale = np.log10, 900  # noqa: F841
    formula = FORMULAS[model].format("I(scale * log(k))")
    made = [model.from_formula(formula, DATA, error_for(model)) for _ in range(1)]
    assert_array_equal(numbers(made[0]), expected(model, 900 * np.log10(DATA.k)))


def test_categories_from_outside_are_matched_by_label():
    def group(k):
        return SORTED.sex.where(k > 0)

    made = ds.DeconvMLE.from_formula("w ~ C(group(k))", DATA, NORMAL)
    assert_array_equal(made.sample.covariates.matrix[:, 1], DATA.sex == "m")


@pytest.mark.parametrize("function", ["method", "bound", "module.plus_age"])
def test_any_kind_of_function_may_sort_its_rows(function):
    data, age = DATA.rename(lambda k: k + 1), SORTED.age.rename(lambda k: k + 1)
    method, bound, module = age.add, partial(pd.Series.add, age), ModuleType("module")  # noqa: F841
    module.plus_age = lambda w: w + age
    made = ds.DeconvKDE.from_formula(f"{function}(w)", data, NORMAL)
    assert_array_equal(made.endog, DATA.w + DATA.age)


@every_model
def test_labels_are_never_evaluated(model):
    labels, formula = [f"age-group{k % 9}" for k in range(N)], FORMULAS[model].format("k")
    made = model.from_formula(formula, DATA, error_for(model), clusters=labels)
    assert_array_equal(numbers(made), expected(model))


def test_a_choice_is_never_evaluated():
    made = ds.DeconvKDE.from_formula("w", DATA.assign(top=1), NORMAL, kernel="flat-top")
    assert_array_equal(made.endog, DATA.w)


@pytest.mark.parametrize("name", ["1", "", ".", "a\\", "a`b", "k) + I(v"])
def test_a_covariate_may_have_any_name(name):
    exog = DATA[["age", "v"]].rename(columns={"age": name})
    made = ds.DeconvMLE(DATA.w, NORMAL, exog=exog)
    assert_array_equal(made.sample.covariates.matrix[:, 1:], exog)
    curve = ds.DeconvReg(DATA.y, DATA.w, NORMAL, covariates=exog).fit()
    right = ds.DeconvReg(DATA.y, DATA.w, NORMAL, covariates=DATA[["age", "v"]]).fit()
    assert_allclose(curve.predict(DATA.w, as_arrow(exog)), right.predict(DATA.w, DATA))


def test_a_functions_new_numbering_is_not_taken_for_labels():
    def twice(k):
        return pd.Series(2 * k.to_numpy())

    made = ds.DeconvKDE.from_formula("I(twice(w) - w)", DATA.rename(lambda k: k + 1), NORMAL)
    assert_array_equal(made.endog, DATA.w)
    with pytest.raises(ValueError, match="twice gives rows numbered from 0"):
        ds.DeconvKDE.from_formula("twice(w)", DATA, NORMAL)


def test_repeated_labels_are_not_looked_up_in_a_column_as_long():
    stacked = pd.concat([SORTED[:45], SORTED[45:].reset_index(drop=True)])
    outside = SORTED.k  # noqa: F841
    with pytest.raises(ValueError, match="index of outside does not match"):
        ds.DeconvKDE.from_formula("I(w - outside)", stacked, NORMAL)


@every_model
def test_a_frame_without_labels_is_matched_by_position(model):
    data, outside = FRAMES["polars"](DATA), DATA.k * 9  # noqa: F841
    error = ds.Normal(sd=DATA.s)
    made = model.from_formula(FORMULAS[model].format("outside"), data, error_for(model, error))
    assert_array_equal(numbers(made), expected(model, DATA.k * 9, error))


def test_only_the_named_columns_are_read():
    failing = pl.col("sex").cast(pl.Float64).alias("failing")
    data = FRAMES["lazy"](DATA).with_columns(failing)
    res = ds.DeconvKDE.from_formula("w", data, ds.Normal(sd="s")).fit()
    assert_array_equal(res.predict(data), res.evaluate(DATA.w))
    with pytest.raises(ValueError, match=r"'sd', which data lacks.*'age'"):
        ds.DeconvKDE.from_formula("w", data, ds.Normal(sd="sd"))
    with pytest.raises(ValueError, match=r"with the columns.*'age'"):
        ds.DeconvKDE.from_formula("np.log(W)", data, NORMAL)


def test_polars_types_keep_their_meaning():
    data = pl.DataFrame(
        {
            "w": DATA.w.to_numpy(),
            "size": pl.Series(
                np.where(DATA.k > 2, "large", "small"), dtype=pl.Enum(["small", "large"])
            ),
            "id": [None, None, *(2**60 + np.arange(N - 2) // 2).tolist()],
            "day": pl.Series(range(N)).cast(pl.Date),
        }
    )
    made = ds.DeconvMLE.from_formula("w ~ size", data, NORMAL)
    assert list(made.sample.covariates.names) == ["Intercept", "size[T.large]"]
    assert ds.DeconvKDE.from_formula("w", data, NORMAL, subject="id").nobs == N // 2 - 1
    with pytest.raises(TypeError, match="'day' must be numeric, but holds dates"):
        ds.DeconvJoint(data.select("w", "day"), NORMAL)


def constructed(lead, other):
    """Each model from columns. `lead` makes the first argument, and `other` the rest."""
    error, k, exact = ds.Normal(sd=other(DATA.s)), other(DATA.k), other(DATA[["age", "v"]])
    w, y, pair = lead(DATA.w), other(DATA.y), DATA[["w", "v"]]
    sds = other(pd.DataFrame({"v": DATA.s, "w": DATA.k / 4}))
    return [
        ds.DeconvKDE(w, error, weights=k, censored=(other(DATA.s + 7), None)),
        ds.DeconvCDF(w, ds.StudentT(scale=lead(DATA.s), df=other(DATA.k + 4))),
        ds.DeconvMLE(w, error, exog=exact, weights=k),
        ds.DeconvMLE(w, error, exog={"age": other(DATA.age), "v": other(DATA.v)}),
        ds.DeconvReg(y, w, error, covariates=exact),
        ds.DeconvReg(other(DATA.y > 10), w, error),
        ds.DeconvGLM(y, lead(pair), {"w": error}, weights=k),
        ds.DeconvJoint(lead(pair), ds.Normal(sd=sds), weights=k),
        ds.DeconvKDE.from_replicates(lead(DATA[["w", "y"]]), weights=k),
    ]


def as_polars(x):
    return pl.Series(x.name, x.to_numpy()) if x.ndim == 1 else FRAMES["polars"](x)


def as_arrow(x):
    return pa.chunked_array([x.to_numpy()]) if x.ndim == 1 else FRAMES["arrow"](x)


def same(x):
    return x


@pytest.mark.parametrize(
    ("lead", "other"),
    [
        (xr.DataArray, lambda x: xr.DataArray(x.sort_index())),
        (same, lambda x: x.sort_index().to_xarray()),
        (lambda x: x.to_xarray(), lambda x: x.sort_index()),
        (same, as_polars),
        (as_polars, same),
        (as_arrow, as_arrow),
    ],
)
def test_columns_of_any_library_are_matched_rightly(lead, other):
    for made, right in zip(constructed(lead, other), constructed(same, same), strict=True):
        assert_array_equal(numbers(made), numbers(right), repr(made))


def test_a_stack_of_covariances_is_matched_by_its_coordinates():
    cov = SORTED.s.to_numpy()[:, None, None] * np.array([[0.1, 0.5], [0.9, 0.1]])
    coords = {"row": SORTED.index, "down": ["w", "v"], "across": ["v", "w"]}
    error = ds.MultivariateNormal(cov=xr.DataArray(cov, coords))
    right = DATA.s.to_numpy()[:, None, None] * np.array([[0.5, 0.1], [0.1, 0.9]])
    assert_allclose(ds.DeconvJoint(DATA[["w", "v"]], error).error.cov, right)


@pytest.fixture(scope="module")
def fits():
    terms = {ds.DeconvGLM: "np.log(age)", ds.DeconvReg: "I(w - 10)"}
    return {
        model: model.from_formula(text.format(terms.get(model, "w")), DATA, error_for(model)).fit()
        for model, text in FORMULAS.items()
    }


@every_frame
def test_new_data_may_be_any_frame(fits, convert):
    new = DATA[DATA.columns[::-1]][:5]
    for model in (ds.DeconvKDE, ds.DeconvCDF, ds.DeconvMLE, ds.DeconvReg, ds.DeconvGLM):
        assert_array_equal(fits[model].predict(convert(new)), fits[model].predict(new))
    curve, joint, mle = fits[ds.DeconvReg], fits[ds.DeconvJoint], fits[ds.DeconvMLE]
    assert_array_equal(curve.predict(new.w - 10, convert(new)), curve.predict(new))
    assert_array_equal(curve.get_prediction(convert(new)).predicted_mean, curve.predict(new))
    assert_array_equal(joint.evaluate(convert(new)), joint.evaluate(new[["w", "v"]].to_numpy()))
    row = new[["sex", "age"]][:1]
    if convert is not FRAMES["dict"]:  # `given` takes a dict of single values.
        assert mle.given(convert(row)).mean() == mle.given(**row.iloc[0]).mean()


def test_questions_are_matched_by_their_coordinates(fits):
    res, curve, new = fits[ds.DeconvKDE], fits[ds.DeconvReg], DATA[:6]
    w, other = new.w.to_xarray(), new.sort_index().to_xarray()
    pd.testing.assert_series_equal(res.posterior_mean(w, other.s), res.posterior_mean(new.w, new.s))
    assert_array_equal(res.prob(other.w - other.k, w), res.prob(new.w - new.k, new.w))
    pd.testing.assert_series_equal(curve.predict(w - 10, other), curve.predict(new))
    grid = xr.DataArray(new.w.to_numpy().reshape(2, 3), {"a": [1, 2], "b": [5, 6, 7]})
    turned = (grid / 20).T[::-1]
    assert_array_equal(
        res.posterior_mean(grid, turned), res.posterior_mean(grid.values, grid.values / 20)
    )
    assert_array_equal(res.predict(grid), res.evaluate(grid.values))
    with pytest.raises(ValueError, match="index of covariates does not match"):
        curve.predict(new.w, DATA[1:7])


@pytest.mark.parametrize(("action", "printed"), [("ignore", ""), ("error", "raised\n")])
def test_the_users_warning_filters_hold_for_the_first_warning(action, printed):
    code = f"""
import warnings
from deconvstats._likelihood.convergence import warn
warnings.simplefilter({action!r})
try:
    warn("stuck", 1)
except Warning as warning:
    print("raised" if str(warning) == "stuck" else warning)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (printed, "")

"""A fit without its data gives the same answers, and holds nobody's rows."""

import io
import pickle
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
from deconvstats._saved import read

SAVED = Path(__file__).with_name("saved")
X = np.array([-50, 2.5, 6, 9, 12.25, 19])
NEW = pd.DataFrame({"w": [7.0, 10.0], "age": [30.0, 60.0]})


def table(n):
    rng = np.random.default_rng(1)
    age, sd = rng.uniform(20, 80, n), rng.uniform(0.5, 1, n)
    x = rng.gamma(9, size=n) + age / 40
    columns = {name: rng.normal(x, sd) for name in ("w", "second", "third")}
    columns |= {f"amount{k}": x * rng.lognormal(0, 0.4, n) for k in range(2)}
    columns |= {"sd": sd, "age": age, "weight": rng.uniform(1, 3, n), "df": rng.uniform(3, 9, n)}
    columns |= {"y": rng.normal(np.sin(x / 2), 0.3), "pure": rng.normal(0, 0.8, n)}
    columns |= {"limit": rng.uniform(4, 7, n), "tenth": 0.1 * np.abs(columns["w"])}
    return pd.DataFrame(columns, [f"person {k}" for k in range(n)])


class Own(ds.ScaleFamily):
    def cf_given(self, t, sd):
        return 1 / (1 + (sd * t) ** 2 / 2)


def long_fit(d):
    rows = pd.concat([d.w, d.second[::2]]).rename("w").rename_axis("id").reset_index()
    error = ds.Laplace(sd=d.sd[rows.id].to_numpy())
    return ds.DeconvKDE.from_formula("w", rows, error, subject="id").fit()


D, NORMAL, SITE = table(60), ds.Normal(sd=0.8), np.arange(60) % 12
FITS = {
    "kde": lambda d: ds.DeconvKDE(d.w, ds.Normal(sd=d.sd), weights=d.weight).fit(),
    "local": lambda d: ds.DeconvKDE(d.w, NORMAL).fit("adaptive"),
    "own": lambda d: ds.DeconvKDE(d.w, Own(sd=d.sd / 9), transform=(np.sqrt, np.square)).fit(),
    "cdf": lambda d: ds.DeconvCDF(d.w, ds.EmpiricalError(d.pure)).fit(),
    "replicates": lambda d: ds.DeconvKDE.from_replicates(d[["w", "second"]]).fit(),
    "amounts": lambda d: ds.DeconvMLE.from_replicates(d[["amount0", "amount1"]]).fit(),
    "long": long_fit,
    "student": lambda d: ds.DeconvMLE(d.w, ds.StudentT(scale=d.sd, df=d.df), spike=9).fit(),
    "level": lambda d: ds.DeconvMLE(d.w, ds.Normal(sd=d.tenth), censored=(d.limit, None)).fit(),
    "counts": lambda d: ds.DeconvMLE((d.w * d.weight).round(), ds.Poisson(d.weight)).fit(),
    "unknown": lambda d: ds.DeconvMLE(d.w, ds.UnknownError(sd=(0.7, 0.9))).fit(),
    "covariates": lambda d: ds.DeconvMLE.from_formula(
        "w ~ age", d, ds.Normal(sd="sd"), clusters=SITE
    ).fit(),
    "subgroup": lambda d: fitted("covariates").among(age=(20, 50)),
    "kernel curve": lambda d: ds.DeconvReg(d.y, d.w, NORMAL).fit(0.6),
    "spline": lambda d: ds.DeconvReg.from_formula("y ~ w + age", d, ds.Normal(sd="sd")).fit(),
    "glm": lambda d: ds.DeconvGLM.from_formula(
        "y ~ w + age", d, {"w": ds.Replicates(["second", "third"])}, offset="pure", clusters=SITE
    ).fit(),
    "joint": lambda d: ds.DeconvJoint(d[["w", "y"]], ds.Normal(sd=np.c_[d.sd, d.sd / 3])).fit(),
}
NEW_ROWS = {"counts": {"exposure": 2.0}, "student": {"sd": 1.0}, "own": {"sd": 0.1}}


@cache
def fitted(name):
    return FITS[name](D)


def answers(res, new):
    if isinstance(res, ds.DeconvGLMResults):
        return [res.summary_frame(), res.naive.bse, res.llf, res.predict(NEW[res.params.index[1:]])]
    if isinstance(res, ds.DeconvJointResults):
        found = [res.get_corr().summary_frame(), res.prob([7, 0]), res.rvs(2, rng=0)]
        found += [res.get_posterior([[9, 0.5]], ds.Normal(sd=[0.8, 0.3])).mean]
        return [*found, *answers(res.marginal(0), new)]
    found = [res.support, res.get_prediction(X).summary_frame(), res.conf_int(simultaneous=True)]
    if isinstance(res, ds.DeconvRegResults):
        return [*found, res.evaluate(X, raw=isinstance(res, ds.KernelRegResults))]
    difference = res.get_prob(upper=11) - res.get_prob(upper=8)
    predictions = [difference, res.get_quantile(0.3), res.get_mean(), res.get_std()]
    found += [each.summary_frame() for each in (*predictions, res.get_posterior([5, 12], **new))]
    if isinstance(res, ds.ConditionalResults):
        found += [res.params_table(), res.given(age=40).get_mean().summary_frame()]
    return [*found, res.evaluate(X, raw=True), res.rvs(3, rng=0), getattr(res, "llf", 0)]


def assert_same(copy, res, new, tolerance=1e-5):
    assert str(copy.summary()) == str(res.summary())
    assert copy.nobs == res.nobs
    assert repr(copy).startswith(f"<{type(res).__name__}: {res.nobs:,} observations")
    for got, wanted in zip(answers(copy, new), answers(res, new), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)


def held(content, column):
    """How many of these numbers the bytes hold, as they are or measured from their median."""
    parts = (content[k : k + (len(content) - k) // 8 * 8] for k in range(8))
    numbers = np.concatenate([np.frombuffer(part, np.float64) for part in parts])
    with np.errstate(invalid="ignore"):
        numbers = np.sort(numbers[(np.abs(numbers) > 1e-4) & (np.abs(numbers) < 1e4)])
    values = np.concatenate([column, column - np.sort(column)[len(column) // 2]])
    low, high = numbers.searchsorted([values - 1e-12, values + 1e-12])
    return np.count_nonzero(high > low)


@pytest.mark.parametrize("name", FITS)
def test_the_answers_stay_and_the_rows_go(name, tmp_path):
    res, new = fitted(name), NEW_ROWS.get(name, {"sd": 0.7})
    bare = res.without_data()
    bare.save(tmp_path / "fit")
    # An sd that depends on the level is tabulated afresh, at levels that are nobody's readings.
    for copy in (bare, ds.load(tmp_path / "fit")):
        assert_same(copy, res, new, 1e-4 if name == "level" else 1e-5)
    pickled = pickle.dumps(bare)
    assert str(pickle.loads(pickled).summary()) == str(res.summary())
    for content in (pickled, (tmp_path / "fit").read_bytes()):
        assert b"person" not in content
        # The median and the extremes may stay.
        assert max(held(content, column.to_numpy()) for _, column in D.items()) <= 5
    if name != "glm":
        assert [layer for layer in bare.chart().layers if layer.kind == "line"]


def test_the_search_finds_rows_that_are_there():
    content = pickle.dumps(fitted("kde"))
    assert b"person" in content
    assert min(held(content, D[name].to_numpy()) for name in ("w", "sd", "weight")) >= 60


@pytest.mark.parametrize(
    ("name", "ask"),
    [
        ("kde", lambda res: res.posterior_mean()),
        ("kde", lambda res: res.get_posterior()),
        ("kde", lambda res: res.model.fit()),
        ("kde", lambda res: np.asarray(res.model.endog)),
        ("counts", lambda res: res.posterior_mean()),
        ("counts", lambda res: res.model.fit()),
        ("replicates", lambda res: res.chart("error")),
        ("cdf", lambda res: ds.DeconvKDE(D.w, res.model.error).fit().conf_int()),
        ("covariates", lambda res: res.among(age=(20, 50))),
        ("covariates", lambda res: res.by_group({"age": [20, 50, 80]})),
        ("kernel curve", lambda res: res.fittedvalues),
        ("spline", lambda res: res.resid),
        ("spline", lambda res: res.resid_pearson),
        ("glm", lambda res: res.fittedvalues),
        ("glm", lambda res: res.predict()),
        ("joint", lambda res: res.get_posterior()),
        ("joint", lambda res: res.get_prob([7, 0])),
    ],
)
def test_what_needs_the_rows_says_so(name, ask):
    with pytest.raises(ValueError, match=r"needs the rows, which without_data\(\) has left out"):
        ask(fitted(name).without_data())


def test_the_fit_itself_keeps_its_rows():
    res = fitted("glm")
    assert str(res.without_data().naive.summary()) == str(res.naive.summary())
    assert res.fittedvalues.index.equals(D.index)


def test_the_file_is_small_with_many_rows(tmp_path):
    rng, sizes = np.random.default_rng(0), []
    for n in (20_000, 400_000):
        sd = rng.uniform(0.3, 0.6, n)
        res = ds.DeconvKDE(rng.normal(rng.normal(size=n), sd), ds.Normal(sd=sd)).fit()
        res.without_data().save(tmp_path / "fit")
        sizes.append((tmp_path / "fit").stat().st_size)
    # More rows give a smaller bandwidth and so finer tables. The rows would take 6.4 MB.
    assert sizes[1] < min(2 * sizes[0], 2e6)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
@pytest.mark.parametrize("name", ["cdf", "ebbs", "mle", "regression"])
def test_released_files(release, name, tmp_path):
    res = ds.load(SAVED / release / f"{name}.npz")
    res.without_data().save(tmp_path / "fit")
    assert_same(ds.load(tmp_path / "fit"), res, {"sd": float(np.max(res.model.error.sd))})
    assert held((tmp_path / "fit").read_bytes(), res.model.sample.observed) <= 5


def test_released_likelihood_models():
    with zipfile.ZipFile(SAVED / "0.2.0" / "models.zip") as files:
        for name in files.namelist():
            res = read(io.BytesIO(files.read(name)), name)
            bare = pickle.loads(pickle.dumps(res.without_data()))
            assert str(bare.summary()) == str(res.summary())


def test_kernel_differences_are_joint_with_one_sd_per_row():
    data = table(400)
    res = ds.DeconvCDF(data.w, ds.Normal(sd=data.sd)).fit()
    assert res.by_likelihood is None
    difference = res.get_prob(upper=11) - res.get_prob(upper=10)
    np.testing.assert_allclose(difference.se_mean, res.get_prob(10, 11).se_mean, rtol=1e-6)

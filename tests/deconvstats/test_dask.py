"""Dask's rows are summarised where they lie, and give the answers of the same rows in memory."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import deconvstats as ds
from deconvstats._data import blocks

N, X = 16_000, np.array([3.0, 6, 9, 14])
RNG = np.random.default_rng(0)
TRUE, SD = RNG.gamma(9, size=N), RNG.uniform(0.6, 1.2, N)
DATA = pd.DataFrame(
    {
        "w": RNG.normal(TRUE, SD),
        "sd": SD,
        "weight": RNG.exponential(size=N) * (RNG.random(N) < 0.9),
        "positive": TRUE * RNG.lognormal(0, 0.1, N),
    }
)
DATA["rounded"] = DATA.w.round().clip(lower=5).astype(int)
DATA["gaps"] = DATA.w.where(RNG.random(N) < 0.9).astype("Float64")
DATA["blank"] = DATA.sd.where(RNG.random(N) < 0.95, np.inf)
DATA["related"] = np.sqrt(TRUE) * SD / 3
DATA["computed"] = 0.1 * DATA.w.abs()
DATA["wild"] = DATA.w + 1e6 * (np.arange(N) % 5000 == 7)
NORMAL = ds.Normal(sd=0.9)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Several blocks, whose ends are not those of the partitions."""
    monkeypatch.setattr(blocks, "BLOCK", 7000)
    with dask.config.set(scheduler="sync"):
        yield


def frame():
    return dd.from_pandas(DATA, npartitions=3)


def chunked():
    return xr.Dataset.from_dataframe(DATA[["w", "sd"]]).chunk(5000)


def assert_same(res, wanted):
    assert str(res.summary()) == str(wanted.summary())
    for ask in (
        lambda res: res.get_prediction(X).summary_frame(),
        lambda res: res.get_prob(upper=X).summary_frame(),
    ):
        np.testing.assert_allclose(ask(res), ask(wanted), rtol=1e-6, atol=1e-8)


def test_parquet_on_a_cluster(tmp_path):
    frame().to_parquet(tmp_path)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as cluster,
        Client(cluster) as client,
    ):
        for model, column in ((ds.DeconvKDE, "gaps"), (ds.DeconvMLE, "rounded")):
            arguments = {"error": ds.Normal(sd="sd"), "weights": "weight"}
            with dask.config.set(scheduler=client):
                res = model.from_formula(column, dd.read_parquet(tmp_path), **arguments).fit()
                assert_same(res, model.from_formula(column, DATA, **arguments).fit())
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1]
    assert res.model.sample.recording.floors
    assert res.model.sample.recording.rounding.lattices


CASES = {
    "blank rows": lambda d: ds.DeconvCDF(d.w, ds.Laplace(var=d.blank**2)),
    "log": lambda d: ds.DeconvKDE(d.positive, ds.Normal(sd=0.1), transform="log", bounds=(0, 50)),
    "own transform": lambda d: ds.DeconvKDE(
        d.positive, ds.Normal(sd=0.1), transform=(np.sqrt, np.square)
    ),
    "outliers": lambda d: ds.DeconvKDE(d[["wild"]], ds.StudentT(scale=d.sd / 2, df=9)),
    "censored": lambda d: ds.DeconvCDF(d.w, NORMAL, censored=(6, 15)),
    "related sds": lambda d: ds.DeconvMLE(d.w, ds.Normal(sd=d.related)),
    "computed sds": lambda d: ds.DeconvMLE(d.w, ds.Normal(sd=d.computed)),
}


@pytest.mark.parametrize("name", CASES)
def test_columns_of_a_frame(name):
    assert_same(CASES[name](frame()).fit(), CASES[name](DATA).fit())


@pytest.mark.parametrize("n", [200, N])
def test_arrays_of_any_chunks(n):
    w, sd, weights = DATA[["w", "sd", "weight"]][:n].to_numpy(np.float32).T
    padded = da.from_array(np.append(w, -99), 5000)
    error = ds.Normal(sd=da.from_array(sd, 9000))
    res = ds.DeconvKDE(padded[padded > -99], error, weights=weights).fit()
    assert_same(res, ds.DeconvKDE(w, ds.Normal(sd=sd), weights=weights).fit())


def test_a_shuffled_frame_keeps_its_rows_together():
    with dask.config.set(scheduler="threads"):
        shuffled = frame().shuffle("rounded", ignore_index=True)
        res = ds.DeconvKDE(shuffled.w, ds.Normal(sd=shuffled.sd)).fit(0.5)
    wanted = ds.DeconvKDE(DATA.w, ds.Normal(sd=DATA.sd)).fit(0.5)
    np.testing.assert_allclose(res.evaluate(X), wanted.evaluate(X), rtol=1e-5)


def test_a_fit_is_saved_without_the_rows(tmp_path):
    res = ds.DeconvKDE.from_formula("w", frame(), ds.Normal(sd="sd")).fit()
    res.save(tmp_path / "fit")
    loaded = ds.load(tmp_path / "fit")
    assert_same(loaded, res)
    assert loaded.posterior_mean(7, sd=1) == res.posterior_mean(7, sd=1)
    assert [layer.kind for layer in res.chart().layers] == ["band", "line"]
    for ask in (res.posterior_mean, res.get_posterior, lambda: res.model.fit("lsimex")):
        with pytest.raises(ValueError, match="needs every row"):
            ask()


@pytest.mark.parametrize(
    "make",
    [
        lambda d: ds.DeconvReg(d.sd, d.w, NORMAL),
        lambda d: ds.DeconvReg.from_formula("sd ~ w", d, NORMAL),
        lambda d: ds.DeconvGLM.from_formula("sd ~ w", d, {"w": NORMAL}),
        lambda d: ds.DeconvGLM(d.sd, d[["w"]], {"w": NORMAL}),
        lambda d: ds.DeconvJoint(d[["w", "sd"]], NORMAL),
        lambda d: ds.DeconvJoint.from_formula("w + sd", d, NORMAL),
        lambda d: ds.DeconvMLE.from_formula("w ~ sd", d, NORMAL),
        lambda d: ds.DeconvMLE(d.w, NORMAL, exog=d.sd),
        lambda d: ds.DeconvMLE(d.rounded, ds.Poisson()),
        lambda d: ds.DeconvMLE(d.rounded, ds.Poisson(d.sd)),
        lambda d: ds.DeconvKDE.from_replicates(d[["w", "positive"]]),
        lambda d: ds.DeconvKDE.from_formula("w", d, subject="rounded"),
        lambda d: ds.DeconvKDE(d.w, NORMAL, clusters=d.rounded),
        lambda d: ds.DeconvKDE(d.w, NORMAL, censored=(d.sd, None)),
        lambda d: ds.DeconvKDE(DATA.w, ds.Normal(sd=d.sd)),
        lambda d: ds.DeconvKDE(DATA.w, NORMAL).fit().evaluate(d.w.values),
        lambda d: ds.EmpiricalError(d.w),
        lambda d: ds.DeconvKDE(chunked().w, NORMAL),
        lambda d: ds.DeconvKDE(d.w, ds.Normal(sd=chunked().sd)),
        lambda d: ds.DeconvKDE.from_formula("w", chunked(), NORMAL),
        lambda d: ds.DeconvJoint(chunked(), NORMAL),
    ],
)
def test_what_needs_every_row_says_so_before_reading_any(make):
    def scheduler(*args, **options):
        pytest.fail("Rows were read.")

    with dask.config.set(scheduler=scheduler), pytest.raises(ValueError, match="needs every row"):
        make(frame())


def test_a_dataset_may_hold_chunked_variables_that_are_not_named():
    data = chunked().assign(sd=chunked().sd.compute())
    with dask.config.set(scheduler=lambda *args, **options: pytest.fail("Rows were read.")):
        model = ds.DeconvKDE.from_formula("sd", data, ds.Normal(sd=0.05))
    np.testing.assert_array_equal(model.endog, DATA.sd)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda d: ds.DeconvKDE(d.gaps, NORMAL),
            f"the first at position {DATA.gaps.isna().argmax()}",
        ),
        (lambda d: ds.DeconvKDE(d.blank, NORMAL), "infinite values"),
        (lambda d: ds.DeconvKDE(d.w, ds.Normal(var=-d.sd)), "must not be negative"),
        (lambda d: ds.DeconvKDE(d.w, NORMAL, weights=-d.sd), "must not be negative"),
        (lambda d: ds.DeconvKDE(d.w - 9, NORMAL, transform="log"), "undefined for"),
        (lambda d: ds.DeconvKDE(d.w, NORMAL, weights=d[d.w > 5].sd), "do not hold the same rows"),
        (lambda d: ds.DeconvKDE(d.w, NORMAL, weights=DATA.sd), "by its index"),
        (lambda d: ds.DeconvKDE(d.w, NORMAL, weights=SD[1:]), "The length of weights"),
        (lambda d: ds.DeconvKDE(d.w.astype(str), NORMAL), "must be numeric"),
        (lambda d: ds.DeconvKDE(d[d.w > 1e9].w, NORMAL), "Too few"),
        (lambda d: ds.DeconvKDE(d.w * 0, NORMAL), "constant"),
        (lambda d: ds.DeconvKDE(d, NORMAL), "one-dimensional"),
        (lambda d: ds.DeconvKDE.from_formula("np.log(w)", d, NORMAL), "add the column with assign"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make(frame())


@pytest.mark.parametrize("digits", [0, 9], ids=["rounded", "unrounded"])
def test_many_rows_with_sds_in_proportion_to_x(digits):
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 1, 25_000)
    w, sd = rng.normal(x, x / 3).round(digits), x / 3
    lazy = ds.DeconvMLE(da.from_array(w, 5000), ds.Normal(sd=da.from_array(sd, 5000))).fit()
    whole = ds.DeconvMLE(w, ds.Normal(sd=sd)).fit()
    assert lazy.prob(upper=[1, 2, 4]) == pytest.approx(whole.prob(upper=[1, 2, 4]), abs=0.005)

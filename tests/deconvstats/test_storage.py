import json
import os
import pickle
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds

W = ds.simulate.sample(7, 60, rng=0).w
SD = np.linspace(0.3, 1, 60)
X = np.linspace(-9, 9, 41)
RELEASED = Path(__file__).with_name("saved")


def reloaded(res, folder):
    res.save(folder / "fit")
    return ds.load(folder / "fit")


def test_round_trip_is_exact(tmp_path):
    w = pd.Series(W, name="größe")
    res = ds.DeconvKDE(w, ds.Laplace(scale=SD), kernel="flat-top", weights=SD).fit("cv")
    for copy in (reloaded(res, tmp_path), pickle.loads(pickle.dumps(res))):
        np.testing.assert_array_equal(copy.evaluate(X, raw=True), res.evaluate(X, raw=True))
        np.testing.assert_array_equal(copy.selection.criterion, res.selection.criterion)
        assert str(copy.summary()) == str(res.summary())
        assert copy.model.fit().bw == res.model.fit().bw


def test_functions_are_saved_as_tables(tmp_path):
    error = ds.CustomError(lambda t: np.exp(-0.1 * t**2) / (1 - 0.5j * t), sd=0.67)
    res = ds.DeconvKDE(W, error).fit(lambda x: 0.3 + 0.1 * np.sin(x))
    copy = reloaded(res, tmp_path)
    np.testing.assert_allclose(copy.evaluate(X), res.evaluate(X), atol=1e-6)
    np.testing.assert_allclose(copy.model.error.cf(X), error.cf(X), atol=1e-10)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 125, 2, name="row"),
        pd.Index([f"id{i}" for i in range(60)]),
        pd.Index([*range(59), "last"]),
        pd.date_range("2020", periods=60, tz="Europe/Paris", name="day"),
        pd.Index(pd.date_range("2020", periods=60).date),
        pd.Index(pd.cut(W, 4)),
        pd.period_range("2020", periods=60, freq="M"),
        pd.CategoricalIndex(["b", "a"] * 30, ["b", "a"], ordered=True),
        pd.MultiIndex.from_product([["a", "b"], range(30)], names=["site", None]),
    ],
)
def test_row_labels_survive(index, tmp_path):
    res = ds.DeconvKDE(pd.Series(W, index), ds.Normal(sd=1)).fit()
    assert reloaded(res, tmp_path).model.sample.index.equals(index)


def test_permissions_and_the_home_folder(tmp_path, monkeypatch):
    res, path = ds.DeconvKDE(W, ds.Normal(sd=1)).fit(), tmp_path / "fit"
    monkeypatch.setenv("HOME", str(tmp_path))
    usual = os.umask(0o027)
    try:
        res.save("~/fit")
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o600)
        res.save("~/fit")
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    finally:
        os.umask(usual)
    assert ds.load("~/fit").bw == res.bw


def test_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(file, members):
        file.write(b"partial")
        raise OSError("disk full")

    model = ds.DeconvKDE(W, ds.Normal(sd=1))
    model.fit(0.5).save(tmp_path / "fit")
    monkeypatch.setattr("deconvstats._io.archive.write", fail)
    with pytest.raises(OSError, match="disk full"):
        model.fit(0.7).save(tmp_path / "fit")
    assert ds.load(tmp_path / "fit").bw == 0.5
    assert [path.name for path in tmp_path.iterdir()] == ["fit"]


@pytest.mark.parametrize(
    ("version", "name"),
    [(path.parent.name, path.stem) for path in sorted(RELEASED.glob("*/*.npz"))],
)
def test_files_of_released_versions_open_whole(version, name, tmp_path):
    res = reloaded(ds.load(RELEASED / version / f"{name}.npz"), tmp_path)
    assert res.version == version
    expected = json.loads((RELEASED / version / "values.json").read_text())[name]
    frame = res.get_prediction([7, 8, 9, 10]).summary_frame()
    np.testing.assert_allclose(frame["mean"], expected, rtol=1e-6)
    for column, values in json.loads((RELEASED / version / "intervals.json").read_text())[
        name
    ].items():
        np.testing.assert_allclose(frame[column], values, rtol=1e-4)
    assert res.model.sample.index[-1] == "id39"
    assert "No. observations" in str(res.summary())


@pytest.mark.parametrize("name", ["mle", "floored"])
def test_released_files_keep_their_corrected_values(name, tmp_path):
    res = reloaded(ds.load(RELEASED / "0.1.0" / f"{name}.npz"), tmp_path)
    expected = json.loads((RELEASED / "0.1.0" / "corrected.json").read_text())[name]
    np.testing.assert_allclose(res.posterior_mean(), expected, atol=2e-3)

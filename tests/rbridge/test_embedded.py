"""rbridge from Python, with R in this process."""

import datetime

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
import rbridge
from rbridge import _plain

pytestmark = pytest.mark.r

W = np.random.default_rng(0).normal(size=100)


@pytest.fixture
def r():
    rbridge.load()
    from rpy2 import robjects

    return robjects.r


def test_arrays_outlive_their_vectors_in_r(r):
    from rpy2 import rinterface

    from rbridge import _rpy2

    array = _rpy2._as_python(rinterface.evalr("matrix(1:300 + 0, 150)"))
    r("gc(); invisible(lapply(1:2000, function(i) rep(7, 300)))")
    assert np.array_equal(array, np.arange(1, 301).reshape(2, 150).T)


def test_results_go_to_r_and_back(r):
    res = ds.DeconvKDE(pd.Series(W, name="größe"), ds.Normal(sd=0.3)).fit("ebbsd1")
    fit = rbridge.to_r(res)
    _plain._LIVE.clear()
    assert fit.rx2("data.name")[0] == "größe"
    assert list(r["predict"](fit, rbridge.to_r([0, 1]))) == list(res.evaluate([0, 1]))
    _plain._LIVE.clear()
    np.testing.assert_array_equal(rbridge.from_r(fit).bw, res.bw)


def test_a_fit_made_in_python_takes_r_s_new_data(r):
    data = pd.DataFrame({"w": W, "y": W + np.sin(np.arange(100)), "g": ["a", "b"] * 50})
    error, new = ds.Normal(sd=0.3), data[:3]
    curve = ds.DeconvReg.from_formula("y ~ I(w - 10) + g", data, error).fit()
    line = ds.DeconvGLM.from_formula("y ~ I(w - 10) + g", data, {"w": error}).fit()
    for res in curve, line:
        found = r["predict"](rbridge.to_r(res), rbridge.to_r(new))
        np.testing.assert_allclose(found, res.predict(new), rtol=1e-12)


def test_data_frames_keep_their_values(r):
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None], "Int64"),
            "large": [2**40, 1],
            "arrow": pd.array([None, 2], "int64[pyarrow]"),
            "group": pd.Categorical([5, 3]),
            "a b": ["é", None],
        },
        index=["first", "second"],
    )
    converted = rbridge.to_r(frame)
    classes = list(r("function(d) sapply(d, class)")(converted))
    assert classes == ["numeric", "numeric", "numeric", "factor", "character"]
    back = rbridge.from_r(converted)
    numbers = ["whole", "large", "arrow"]
    pd.testing.assert_frame_equal(back[numbers], frame[numbers].astype(float))
    assert (list(back.group), back["a b"].iloc[0]) == (["5", "3"], "é")


def test_missing_integers_and_dates_are_not_misread(r):
    frame = rbridge.from_r(
        r('data.frame(i = c(1L, NA), l = c(NA, TRUE), d = as.Date("2020-02-03"))')
    )
    np.testing.assert_array_equal(frame[["i", "l"]], [[1, np.nan], [np.nan, 1]])
    assert (str(frame.d[0].date()), list(frame.index)) == ("2020-02-03", [0, 1])
    matrix = r("matrix(c(1:5, NA), 2)")
    np.testing.assert_array_equal(rbridge.from_r(matrix), [[1, 3, 5], [2, 4, np.nan]])
    with pytest.raises(TypeError, match="numeric vector"):
        rbridge.from_r(r("factor(c(10, 20))"))


def test_times_keep_their_kind(r):
    made = r("""data.frame(
      day = as.Date(c("1600-02-03", NA)), wait = as.difftime(c(1.5, NA), units = "hours"),
      moment = as.POSIXct(c("2020-07-01 12:30:00.25", NA), tz = "Europe/Paris")
    )""")
    frame = rbridge.from_r(made)
    assert list(map(str, frame.iloc[0])) == [
        "1600-02-03 00:00:00",
        "0 days 01:30:00",
        "2020-07-01 12:30:00.250000+02:00",
    ]
    assert frame.iloc[1].isna().all()
    same = r("function(a, b) identical(class(a), class(b)) && a[1] == b[1] && is.na(b[2])")
    for k, (name, column) in enumerate(frame.items()):
        assert same(made[k], rbridge.to_r(frame)[k])[0], name
        assert same(made[k], rbridge.to_r(column))[0], name
        pd.testing.assert_series_equal(rbridge.from_r(made[k]), column.rename(None))
    assert rbridge.to_r(frame).rx2("moment").do_slot("tzone")[0] == "Europe/Paris"


@pytest.mark.parametrize(
    ("values", "printed"),
    [
        ([datetime.date(2020, 2, 3), None], "Date 2020-02-03"),
        (np.array(["2020-02-03"], "datetime64[D]"), "Date 2020-02-03"),
        (pd.Series([datetime.date(2020, 2, 3)], dtype="date32[pyarrow]"), "Date 2020-02-03"),
        (pd.to_datetime(["2020-02-03 04:05:06"]), "POSIXct 2020-02-03 04:05:06"),
        (pd.to_datetime(["2020-02-03 04:05:06+01:00"]), "POSIXct 2020-02-03 03:05:06"),
    ],
)
def test_pythons_dates_reach_r(r, values, printed):
    assert r("function(x) paste(class(x)[1], format(x[1]))")(rbridge.to_r(values))[0] == printed


def test_matrix_columns_go_to_python_and_back(r):
    made = r("""local({
      d <- data.frame(k = c(5, 6))
      d$sbp <- cbind(a = c(1, 2), b = c(3, NA))
      d$m <- matrix(c(7, 8, 9, 10), 2)
      d$z <- c(0, 1)
      d
    })""")
    frame = rbridge.from_r(made)
    assert list(frame) == ["k", "sbp.a", "sbp.b", "m.1", "m.2", "z"]
    np.testing.assert_array_equal(frame, [[5, 1, 3, 7, 9, 0], [6, 2, np.nan, 8, 10, 1]])
    equal = r("function(a, b) isTRUE(all.equal(as.list(a), as.list(b)))")
    assert equal(made, rbridge.to_r(frame))[0]
    levels = [("k", ""), ("sbp", "a"), ("sbp", "b"), ("m", 1), ("m", 2), ("z", "")]
    two = pd.DataFrame(frame.to_numpy(), columns=pd.MultiIndex.from_tuples(levels))
    assert equal(made, rbridge.to_r(two))[0]
    assert list(rbridge.from_r(r("data.frame(x = I(scale(1:3)))")).x) == [-1, 0, 1]


def test_notebook_cells(r, tmp_path, monkeypatch):
    from IPython.core.interactiveshell import InteractiveShell

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    res = ds.DeconvKDE(W, ds.Normal(sd=0.3)).fit()
    shell = InteractiveShell.instance(user_ns={"w": W, "given": rbridge.to_r(res)})
    shell.run_line_magic("load_ext", "rpy2.ipython")
    cell = "fit <- deconv_kde(w, error_normal(sd = 0.3)); peak <- predict(given, 0); plot(fit)"
    shell.run_cell_magic("R", "-i w -i given -o fit -o peak", cell)
    _plain._LIVE.clear()
    np.testing.assert_array_equal(rbridge.from_r(shell.user_ns["fit"]).density, res.density)
    assert shell.user_ns["peak"][0] == res.evaluate(0)
    cell = "large <- deconv_kde(~w, data.frame(w = rep(w, 200)), error_normal(sd = 0.3))"
    shell.run_cell_magic("R", "-o large", cell)
    _plain._LIVE.clear()
    np.testing.assert_array_equal(
        rbridge.from_r(shell.user_ns["large"]).model.endog, np.tile(W, 200)
    )
    InteractiveShell.clear_instance()

"""Log axes, naive curves and bands in plots."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import deconvstats as ds
from deconvstats.results.log_axis import spans_magnitudes

RNG = np.random.default_rng(0)
X = RNG.lognormal(6, 1.5, 1500)
W = pd.Series(X * RNG.lognormal(0, 0.4, 1500), name="$ a_1 $")
ERROR = ds.Normal(sd=0.4)


@pytest.fixture(scope="module")
def skewed():
    return ds.DeconvMLE(W, ERROR, transform="log").fit()


@pytest.fixture(scope="module")
def narrow():
    return ds.DeconvKDE(np.log(W) + 100, ERROR).fit()


def layer(chart, kind):
    return next(one for one in chart.layers if one.kind == kind)


def area(curve, first=0, last=None):
    return np.trapezoid(curve.y[first:last], np.log10(curve.x[first:last]))


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_areas_on_a_log_axis_are_shares(skewed):
    chart = skewed.chart()
    line, naive, band = (layer(chart, kind) for kind in ("line", "dashed", "band"))
    assert area(line, 150, 301) == pytest.approx(skewed.prob(line.x[150], line.x[300]), abs=1e-4)
    assert_allclose(naive.y, stats.gaussian_kde(np.log10(W))(np.log10(naive.x)), atol=0.01)
    limits = skewed.get_prediction(line.x).conf_int().T * line.x * np.log(10)
    assert_allclose([band.y, band.upper], limits, atol=0.01)
    assert_array_equal(layer(skewed.without_data().chart(), "line").y, line.y)


def test_a_log_axis_has_plain_labels(skewed):
    ax = skewed.plot()
    ax.figure.canvas.draw()
    assert ax.get_xscale() == "log"
    assert {"10", "100", "1,000", "10,000"} <= {text.get_text() for text in ax.get_xticklabels()}
    assert ax.get_ylabel() == "Density per unit of log10($ a_1 $)"
    assert not ax.yaxis.label.get_parse_math()


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_axis_depends_on_the_shape_and_not_the_unit(unit):
    def is_log(values):
        return ds.DeconvCDF(values * unit, ds.Normal(sd=0.01), transform="log").fit().chart().log_x

    levels = np.linspace(0.001, 0.999, 500)
    assert is_log(W)
    assert not is_log(stats.expon.ppf(levels))
    assert not is_log(np.where(levels > 0.93, 1000, 1) * stats.norm.ppf(levels, 10))


def test_sparse_effects_of_either_sign_are_not_amounts():
    nulls = np.zeros(200 * len(X))
    assert spans_magnitudes(np.concatenate([nulls, X]))
    assert not spans_magnitudes(np.concatenate([nulls, X, -X]))


@pytest.mark.parametrize("events", [[], [4], [4, 4]])
def test_counts_that_are_nearly_all_zero_have_a_log_plot(events):
    res = ds.DeconvMLE([0] * (50 - len(events)) + events, ds.Poisson()).fit()
    assert f"Naive: {100 - 2 * len(events)}.0% at 0 (off axis)" in legend(res.plot(log_x=True))


def test_a_cdf_keeps_its_heights():
    res = ds.DeconvCDF(W, ERROR, transform="log").fit()
    line, naive = (layer(res.chart(), kind) for kind in ("line", "dashed"))
    assert_allclose(line.y, res.prob(upper=line.x))
    assert_allclose(naive.y, (W.to_numpy() <= naive.x[:, None]).mean(axis=1), atol=0.005)


def test_a_kernel_with_one_bandwidth_is_evened_on_a_log_axis():
    res = ds.DeconvKDE(X, ds.Normal(sd=1), bounds=(0, None)).fit(bw=20)
    line = layer(res.chart(band=None), "line")
    assert area(line, 200, 401) == pytest.approx(res.prob(line.x[200], line.x[400]), abs=0.02)
    assert np.abs(np.diff(line.y)).sum() < 2.5 * line.y.max()
    assert "smoothed on the log scale" in legend(res.plot(band=None))


def test_zeros_are_stated_and_errors_take_two_log_axes():
    rng = np.random.default_rng(1)
    readings = (X * (np.arange(1500) >= 450))[:, None] * rng.lognormal(0, 0.4, (1500, 3))
    res = ds.DeconvMLE.from_replicates(readings).fit()
    share = float(res.prob(upper=0))
    assert {f"{share:.1%} at 0 (off axis)", "Naive: 30.0% at 0 (off axis)"} < {*legend(res.plot())}
    assert legend(res.plot(label="all")) == ["all", f"all: {share:.1%} at 0 (off axis)"]
    assert area(layer(res.chart(), "line")) == pytest.approx(1 - share, abs=0.005)
    assert area(layer(res.chart(), "dashed")) == pytest.approx(0.7, abs=0.005)
    ax = res.plot(kind="error")
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    subjects = layer(res.chart("error", log_x=False), "points")
    assert_array_equal(ax.collections[0].get_offsets().T, [subjects.x, subjects.y])


def test_either_axis_can_be_forced(skewed, narrow):
    assert_array_equal(skewed.plot(log_x=False).lines[0].get_ydata(), skewed.density)
    assert area(layer(narrow.chart(log_x=True), "line")) == pytest.approx(1, abs=0.01)
    with pytest.raises(ValueError, match="above zero"):
        ds.DeconvKDE(-np.log(W) - 100, ERROR).fit().plot(log_x=True)
    with pytest.raises(TypeError, match="log_x must be True or False"):
        skewed.plot(log_x="log")


def test_the_first_fit_settles_the_axis(skewed, narrow):
    ax = narrow.plot(skewed.plot(label="a"), label="b")
    x, y = ax.lines[1].get_data()
    assert np.trapezoid(y, np.log10(x)) == pytest.approx(1, abs=0.01)
    with pytest.raises(ValueError, match="same log_x"):
        narrow.plot(ax, log_x=False)
    _, (top, bottom) = plt.subplots(2, sharex=True)
    narrow.plot(top)
    assert_array_equal(skewed.plot(bottom).lines[0].get_ydata(), skewed.density)
    assert top.get_xscale() == "linear"


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_users_histogram_keeps_its_scale_and_unit(skewed, scale):
    _, ax = plt.subplots(subplot_kw={"xscale": scale})
    ax.hist(W, np.geomspace(1, 1e5), density=True)
    assert_array_equal(skewed.plot(ax).lines[0].get_ydata(), skewed.density)
    assert ax.get_xscale() == scale


def test_the_naive_density_of_counts_is_smooth_and_keeps_their_shares():
    rng = np.random.default_rng(2)
    counts = rng.poisson(rng.gamma(4, 1, 5000))
    naive = layer(ds.DeconvMLE(counts, ds.Poisson()).fit().chart(), "dashed")
    assert np.abs(np.diff(naive.y)).max() < 0.02 * naive.y.max()
    at = np.arange(2, 7)
    assert_allclose(np.interp(at, naive.x, naive.y), np.bincount(counts)[at] / 5000, atol=0.01)
    assert np.trapezoid(naive.y, naive.x) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("bw", [None, 0.3])
def test_a_naive_curve_stops_at_the_limits(bw):
    rng = np.random.default_rng(3)
    x = rng.normal(size=600)
    y, w = x + rng.normal(0, 0.3, 600), x + rng.normal(0, 0.4, 600)
    model = ds.DeconvReg(y, w, ERROR, censored=(-1, 1))
    naive = layer((model.fit(bw) if bw else model.fit()).chart(band=None), "dashed")
    assert naive.x[0] < -1.5 < 1.5 < naive.x[-1]
    assert_array_equal(np.isfinite(naive.y), np.abs(naive.x) <= 1)


def test_a_surveys_band_for_a_rare_outcome_is_whole():
    rng = np.random.default_rng(4)
    w, ill, weights = rng.lognormal(1, 0.5, 2000), rng.random(2000) < 0.1, rng.lognormal(0, 1, 2000)
    res = ds.DeconvReg(ill * 1.0, w, ERROR, weights=weights).fit()
    assert res.plot().get_ylim()[1] > res.conf_int().max()


def test_a_bandwidth_that_the_estimate_does_not_use_says_so():
    model = ds.DeconvKDE(np.log(W[:20]), ERROR)
    assert "Unused by this fit" in legend(model.fit().plot(kind="bandwidth"))
    assert legend(model.fit(0.5).plot(kind="bandwidth")) == ["Method: fixed"]

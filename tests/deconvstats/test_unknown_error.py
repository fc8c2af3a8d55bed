"""An error that is not given, against the truth that made the data."""

import numpy as np
import pytest
from scipy import stats

import deconvstats as ds


def test_a_skewed_x_gives_the_error_away(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.exponential(size=5000)
    w = x + rng.normal(0, 0.5, 5000)
    ds.DeconvCDF(w, ds.UnknownError()).fit().save(tmp_path / "fit")
    res = ds.load(tmp_path / "fit")
    low, high = res.error.interval
    # No data can rule out a smaller error: X may itself be blurred.
    assert low < 0.5 < high < 0.65
    assert res.error.sd == pytest.approx(0.5, abs=0.06)
    points = np.array([0.1, 0.5, 2.0])
    np.testing.assert_allclose(res.evaluate(points), stats.expon.cdf(points), atol=0.025)
    units = res.get_posterior()
    least, most = units.conf_int().T
    assert np.mean((least < x) & (x < most)) > 0.92
    assert np.mean((units.mean - x) ** 2) < 0.7 * 0.5**2
    assert "Error sd (95% interval)" in str(res.summary())


def test_a_normal_x_stays_in_doubt_unless_the_sd_is_bounded():
    w = np.random.default_rng(1).normal(size=20_000)

    def sd_of_x(error):
        return ds.DeconvMLE(w, error).fit().get_std().conf_int()[0]

    low, high = sd_of_x(ds.UnknownError())
    assert low < 0.6
    assert high > 0.97
    # The sd of X is the root of one less the error's variance.
    np.testing.assert_allclose(sd_of_x(ds.UnknownError(sd=(0.4, 0.7))), [0.71, 0.92], atol=0.04)


def test_the_unit_does_not_matter():
    rng = np.random.default_rng(2)
    w = rng.gamma(2, size=200) + rng.normal(0, 0.5, 200)
    first, second = (
        ds.DeconvMLE(w * unit, ds.UnknownError(sd=(0.5 * unit, 0.5 * unit))).fit().error
        for unit in (1, 1000)
    )
    assert (first.sd, second.sd) == pytest.approx((0.5, 500))
    np.testing.assert_allclose(first.weights, second.weights, atol=1e-3)


@pytest.mark.parametrize("sd", [1, (2, 1), (-1, 1), (0, 0), (np.inf, None), (1, 2, 3)])
def test_bad_limits_are_refused(sd):
    with pytest.raises(ValueError, match=r"\(low, high\)"):
        ds.UnknownError(sd=sd)


def test_what_it_cannot_do_is_refused():
    w = np.random.default_rng(3).normal(size=300)
    with pytest.raises(ValueError, match="no signal"):
        ds.DeconvMLE(w, ds.UnknownError(sd=(5, None)))
    with pytest.raises(TypeError, match="distribution of X alone"):
        ds.DeconvReg(w, w, ds.UnknownError())


def test_a_smooth_peak_is_not_taken_for_a_spike():
    rng = np.random.default_rng(4)
    x = rng.normal(4 * (rng.random(1000) < 0.3))
    res, points = ds.DeconvMLE(rng.normal(x, 0.9), ds.UnknownError()).fit(), np.linspace(-4, 8, 400)
    truth = 0.7 * stats.norm.pdf(points) + 0.3 * stats.norm.pdf(points, 4)
    # Two spikes under a wider error explain the readings as well, so the intervals allow for them.
    assert np.trapezoid((res.evaluate(points) - truth) ** 2, points) < 0.01
    assert res.get_prob(-0.5, 0.5).conf_int()[0, 1] > 0.55
